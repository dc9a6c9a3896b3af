"""Runs `reberth demo` as a user does."""

import os
import sys
from pathlib import Path

REBERTH = str(Path(sys.executable).with_name("reberth"))


def environment(scratch):
    kept = {
        name: value for name, value in os.environ.items() if name not in ("FORCE_COLOR", "TTY_COMPATIBLE")
    }
    return {**kept, "TMPDIR": str(scratch), "COLUMNS": "200", "PYTHONUTF8": "1"}

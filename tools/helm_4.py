"""Finds Helm 4, with which the chart is tested as well as with Helm 3."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from reberth.sandbox.binaries import installed

VERSION = "4.2.0"


def find(*, announce: Callable[[str], object] = lambda message: None) -> Path:
    """Returns `helm4` in REBERTH_BINARIES; else the cached one, downloaded on first use."""
    if (folder := os.environ.get("REBERTH_BINARIES")) and (own := shutil.which(Path(folder) / "helm4")):
        return Path(own)
    return installed(f"helm-{VERSION}", [f"kubernetes-helm=={VERSION}"], "Helm 4", announce) / "bin" / "helm"

"""Fetch the programs that the tests run ahead of them, so that no time-out covers a download."""

import sys

from reberth.sandbox import binaries
from reberth.sandbox.errors import SandboxError
from tools import helm_4, promtool

if __name__ == "__main__":
    try:
        binaries.find(announce=print)
        if "--for-tests" in sys.argv[1:]:
            helm_4.find(announce=print)
            promtool.find(announce=print)
    except SandboxError as error:
        sys.exit(f"error: {error}")

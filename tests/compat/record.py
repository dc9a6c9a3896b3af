"""Records what a release stores in a cluster: `python -m tests.compat.record CHECKOUT [STORY...]`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of the release, after `make setup`")
    parser.add_argument("stories", nargs="*", help="functions of recorder/; all, unless some are named")
    arguments = parser.parse_args()
    checkout = arguments.checkout.resolve()
    python = checkout / ".venv" / "bin" / "python"
    if not python.exists():
        parser.error(f"there is no {python}. Run `make setup` in the checkout.")
    describe = ["git", "describe", "--tags", "--always", "--dirty"]
    release = subprocess.check_output(describe, cwd=checkout, text=True).strip()
    if release.endswith("-dirty"):
        parser.error(f"{checkout} has uncommitted changes, so it is not a release.")
    # In the checkout and with its Python, so that the controller, the CRDs and the sandbox are the release's.
    command = [python, "-B", "-m", "recorder", HERE / "releases" / release, *arguments.stories]
    sys.exit(subprocess.call(command, cwd=checkout, env={**os.environ, "PYTHONPATH": str(HERE)}))


if __name__ == "__main__":
    main()

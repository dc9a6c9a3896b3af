"""The source of the last release, from git's history, for the test of an upgrade."""

import io
import subprocess
import tarfile
from pathlib import Path

COMMIT = "2b5d73a"


def extract(folder: Path) -> bool:
    """Writes the release's files into `folder`. Returns False where git or that commit is missing."""
    command = ["git", "-C", str(Path(__file__).resolve().parents[1]), "archive", COMMIT]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return True

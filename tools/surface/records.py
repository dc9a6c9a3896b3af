"""The two files that record the surface: what was released, and what has been added since."""

from collections.abc import Iterable
from pathlib import Path

_FOLDER = Path(__file__).resolve().parents[2] / "tests/compat"
RELEASED = _FOLDER / "surface.txt"
ADDED = _FOLDER / "surface_added.txt"


def read(path: Path) -> set[str]:
    return set(path.read_text(encoding="utf-8").splitlines())


def write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8")


def gone(released: set[str], current: set[str]) -> set[str]:
    """Returns the released lines that no longer hold. A flag that has become optional breaks no script."""
    return {line for line in released - current if line.removesuffix(" is required") not in current}


def record(current: set[str], *, release: bool = False) -> None:
    """Records the lines that are not released yet, or releases them. No released line is ever dropped."""
    released = read(RELEASED)
    if release:
        released |= current
        write(RELEASED, released)
    write(ADDED, current - released)

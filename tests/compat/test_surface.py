"""What outside programs may rely on stays, and grows only on purpose."""

import subprocess
import sys
from pathlib import Path

from tools.surface import records

GONE = """These lines were released, and programs may rely on them. Bring each back, with its value.
Add a new name beside an old one; do not edit tests/compat/surface.txt."""
UNRECORDED = """These lines are new, and will have to stay once they are released.
If you meant to add them, run `make surface` and commit tests/compat/surface_added.txt."""
WITHDRAWN = """These lines were added since the last release, and are gone again.
If you meant that, run `make surface` and commit tests/compat/surface_added.txt."""


def complaints(current, released, added):
    gone = records.gone(released, current)
    found = {GONE: gone, UNRECORDED: current - released - added, WITHDRAWN: added - current}
    return ["\n    ".join([advice, *sorted(lines)]) for advice, lines in found.items() if lines]


def test_nothing_that_programs_may_rely_on_has_gone_or_come_unrecorded():
    command = [sys.executable, "-m", "tools.surface"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    released, added = records.read(records.RELEASED), records.read(records.ADDED)
    assert len(released) >= 1851, "tests/compat/surface.txt has lost lines. Restore it from git."

    found = complaints(set(done.stdout.splitlines()), released, added)

    assert not found, "\n\n".join(found)


def test_each_kind_of_difference_gets_its_own_advice():
    assert complaints({"kept", "recorded"}, {"kept"}, {"recorded"}) == []
    assert complaints({"kept", "new"}, {"kept", "removed"}, {"withdrawn"}) == [
        f"{GONE}\n    removed",
        f"{UNRECORDED}\n    new",
        f"{WITHDRAWN}\n    withdrawn",
    ]


def test_a_flag_may_become_optional_but_not_go():
    released = {"reberth a --to", "reberth a --to is required"}
    assert records.gone(released, {"reberth a --to"}) == set()
    assert records.gone(released, set()) == released


def test_recording_never_drops_a_released_line(tmp_path, monkeypatch):
    released, added = tmp_path / "released", tmp_path / "added"
    monkeypatch.setattr(records, "RELEASED", released)
    monkeypatch.setattr(records, "ADDED", added)
    released.write_text("kept\nremoved\n")

    records.record({"kept", "new"})
    assert (released.read_text(), added.read_text()) == ("kept\nremoved\n", "new\n")

    records.record({"kept", "new"}, release=True)
    assert (released.read_text(), added.read_text()) == ("kept\nnew\nremoved\n", "")

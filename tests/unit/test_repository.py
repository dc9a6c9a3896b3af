"""Rules for the layout of this repository."""

import re
from collections import Counter
from pathlib import Path

import pytest

from reberth.sandbox.sandbox import Sandbox

ROOT = Path(__file__).parents[2]
MAX_MODULES = 20


def modules():
    """Returns every Python file of the project, leaving out virtual environments and build output."""
    tops = (top for top in ROOT.glob("[!.]*/") if top.name != "build" and not (top / "pyvenv.cfg").exists())
    return [path.relative_to(ROOT) for top in tops for path in top.rglob("*.py")]


def test_no_folder_has_more_than_twenty_modules():
    counts = Counter(str(path.parent) for path in modules() if path.name != "__init__.py")
    assert {"reberth/api", "tests/support"} <= counts.keys()
    assert {folder: count for folder, count in counts.items() if count > MAX_MODULES} == {}


def test_unit_tests_and_shared_helpers_import_no_integration_test():
    imports = re.compile(r"^\s*(from|import) tests\.integration\b", re.MULTILINE)
    paths = [*(ROOT / "tests/unit").rglob("*.py"), *(ROOT / "tests/support").rglob("*.py")]
    assert [path for path in paths if imports.search(path.read_text())] == []


def test_an_unmarked_test_cannot_start_a_control_plane():
    with pytest.raises(pytest.fail.Exception, match=r"pytest\.mark\.control_plane"), Sandbox():
        pass


def test_no_example_goes_untested():
    tests = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert [path.name for path in (ROOT / "examples").iterdir() if f'"{path.name}"' not in tests] == []

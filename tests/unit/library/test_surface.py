import doctest
import subprocess
import sys
from pathlib import Path

import reberth

PAGE = Path(__file__).parents[3] / "docs" / "library.md"


def test_the_examples_in_the_manual_run_as_shown():
    text = PAGE.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted
    assert not failed


def test_the_manual_covers_every_public_name():
    text = PAGE.read_text(encoding="utf-8")
    methods = [name for name in vars(reberth.ClusterManager) if not name.startswith("_")]
    assert [name for name in [*reberth.__all__, *methods] if f"`{name}" not in text] == []


def test_importing_the_library_loads_nothing_of_the_servers():
    code = "import sys, reberth; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "reberth" in loaded.split()
    assert not {"aiohttp", "fastapi", "kopf", "kubernetes", "pydantic", "typer"} & set(loaded.split())

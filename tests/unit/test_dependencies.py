"""Each package that the code imports is declared, so that none is there only because another needs it."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SHIPPED = ("reberth", "controller", "extender")
OWN = {"reberth", "reberth_controller", "reberth_extender"}
SANDBOX_ONLY = {"py-rattler"}


def normalised(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def modules_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_package_that_the_programs_import_is_a_dependency():
    providers, declared = packages_distributions(), set(map(normalised, PROJECT["dependencies"]))
    undeclared = set()
    for path in (path for folder in SHIPPED for path in (ROOT / folder).rglob("*.py")):
        allowed = declared | SANDBOX_ONLY if path.is_relative_to(ROOT / "reberth/sandbox") else declared
        for module in set(modules_in(path)) - OWN - sys.stdlib_module_names:
            if allowed.isdisjoint(map(normalised, providers.get(module, [module]))):
                undeclared.add(f"{module} in {path.relative_to(ROOT)}")
    assert undeclared == set()
    assert set(map(normalised, PROJECT["optional-dependencies"]["sandbox"])) == SANDBOX_ONLY


def test_the_extender_loads_numpy_only_for_completion_time():
    check = "import sys, reberth_extender.main; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"

"""Lists what outside programs may rely on, a name a line: resource fields, chart values, flags, Python names.

tests/compat/surface.txt has the list, and a test fails when a line of it is gone. To record additions:

    python -m tools.surface > tests/compat/surface.txt
"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main
import yaml

import reberth
from reberth.api.resources import RESOURCES
from tools.definitions import Schema, definition

VALUES = Path(__file__).resolve().parent.parent / "charts/reberth/values.yaml"


def surface() -> list[str]:
    from reberth.cli.main import app as cli
    from reberth_controller.main import app as controller
    from reberth_extender.main import command as extender

    lines = [*_values(yaml.safe_load(VALUES.read_text(encoding="utf-8")), "values"), *_python()]
    for resource in RESOURCES:
        [version] = definition(resource)["spec"]["versions"]
        for part in ("spec", "status"):
            schema = version["schema"]["openAPIV3Schema"]["properties"].get(part, {})
            lines += _fields(schema, f"{resource.__name__}.{part}")
    for name, app in (("reberth", cli), ("reberth-controller", controller), ("reberth-extender", extender)):
        lines += _flags(typer.main.get_command(app), name)
    return sorted(set(lines))


def _fields(schema: Schema, path: str) -> Iterator[str]:
    schema = schema.get("items", schema)
    yield " ".join([path, schema.get("type", "")])
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    if "matchExpressions" not in schema.get("properties", {}):
        for name, field in schema.get("properties", {}).items():
            yield from _fields(field, f"{path}.{name}")


def _values(values: dict[str, Any], path: str) -> Iterator[str]:
    for name, value in values.items():
        yield from (
            _values(value, f"{path}.{name}") if isinstance(value, dict) and value else [f"{path}.{name}"]
        )


def _flags(command: Any, path: str) -> Iterator[str]:
    yield from (f"{path} {flag}" for option in command.params for flag in option.opts if flag[0] == "-")
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(inner, f"{path} {name}")


def _python() -> Iterator[str]:
    for name in reberth.__all__:
        thing = getattr(reberth, name)
        yield f"reberth.{name}"
        members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
        for member, value in members:
            if inspect.isfunction(value) and (member == "__init__" or not member.startswith("_")):
                called = ".".join(filter(None, ("reberth", name, member)))
                yield from (f"{called}({argument})" for argument in inspect.signature(value).parameters)


if __name__ == "__main__":
    print(*surface(), sep="\n")

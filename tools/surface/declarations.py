"""What the product declares: resource fields, chart values, flags, Python names and names in a cluster."""

import dataclasses
import inspect
import json
from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from typing import Any, get_args

import yaml

import reberth
from reberth import manifests
from reberth.api import names
from reberth.api.resources import RESOURCES
from reberth.sandbox.kubelet import behaviour
from tools.definitions import Schema, definition
from tools.surface import programs

_VALUES = Path(__file__).resolve().parents[2] / "charts/reberth/values.yaml"
_KIND_OF_NAME = {
    "ACCOUNT": "ServiceAccount",
    "CLASS": "PriorityClass",
    "CONFIGURATION": "MutatingWebhookConfiguration",
    "FENCE": "taint",
    "MANAGER": "field-manager",
    "NAME": "scheduler",
    "NAMESPACES": "ignored-namespace",
}
"""By the last word of the name's constant. Other words stand for themselves, as LABEL and GATE do."""


def lines() -> Iterator[str]:
    yield from _resources()
    yield from _values(yaml.safe_load(_VALUES.read_text(encoding="utf-8")), "values")
    yield from (f"program {name}" for name in programs.ENTRY_POINTS.names)
    for program in "reberth", "reberth-controller", "reberth-extender":
        yield from _flags(programs.root_command(program), program)
    yield from _python()
    yield from _names()
    yield from _installed_objects()


def _default(path: str, value: object) -> str:
    return f"{path} default {json.dumps(value, sort_keys=True)}"


def _resources() -> Iterator[str]:
    for resource in RESOURCES:
        spec, kind = definition(resource)["spec"], resource.__name__
        [version] = spec["versions"]
        yield f"{kind} is {spec['scope']} in {spec['group']}/{version['name']}"
        yield from (f"{kind} is called {name}" for name in (resource.kind.plural, *resource.short_names))
        for part in ("spec", "status"):
            schema = version["schema"]["openAPIV3Schema"]["properties"].get(part, {})
            yield from _fields(schema, f"{kind}.{part}")


def _fields(schema: Schema, path: str) -> Iterator[str]:
    if "default" in schema and "properties" not in schema:  # an object's default repeats those of its fields
        yield _default(path, schema["default"])
    schema = schema.get("items", schema)
    yield " ".join([path, schema.get("type", "")])
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    if "matchExpressions" not in schema.get("properties", {}):
        for name, field in schema.get("properties", {}).items():
            yield from _fields(field, f"{path}.{name}")


def _values(values: dict[str, Any], path: str) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from _values(value, f"{path}.{name}")
        else:
            yield from (f"{path}.{name}", _default(f"{path}.{name}", value))


def _flags(command: Any, path: str) -> Iterator[str]:
    for option in command.params:
        flags = [flag for flag in (*option.opts, *option.secondary_opts) if flag.startswith("-")]
        yield from (f"{path} {flag}" for flag in flags)
        if flags:
            named = f"{path} {max(option.opts, key=len)}"
            yield f"{named} is required" if option.required else _default(named, option.default)
            yield from (f"{named} = {choice}" for choice in _choices(option.type_descriptor.annotation))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(inner, f"{path} {name}")


def _choices(annotation: Any) -> Iterator[str]:
    """Yields the values of a Literal or an enum, also where it is optional or repeatable."""
    if isinstance(annotation, str):
        yield annotation
    elif isinstance(annotation, EnumType):
        yield from (member.value for member in annotation)
    for inner in get_args(annotation):
        yield from _choices(inner)


def _python() -> Iterator[str]:
    for name in reberth.__all__:
        thing = getattr(reberth, name)
        yield f"reberth.{name}"
        members = vars(thing).items() if inspect.isclass(thing) else [("", thing)]
        for member, value in members:
            if inspect.isfunction(value) and (member == "__init__" or not member.startswith("_")):
                called = ".".join(filter(None, ("reberth", name, member)))
                for argument in inspect.signature(value).parameters.values():
                    yield f"{called}({argument.name})"
                    if argument.default is not argument.empty:
                        yield f"{called}({argument.name}) default {argument.default!r}"


def _names() -> Iterator[str]:
    """Yields the labels, annotations, taints, gates, finalizers and fixed names, the sandbox's too."""
    for constant, value in vars(names).items():
        if constant.isupper() and not constant.startswith("_"):
            word = constant.rpartition("_")[2]
            kind = _KIND_OF_NAME.get(word, word).lower()
            yield from (f"name {kind} {name}" for name in ([value] if isinstance(value, str) else value))
    yield from (f"name annotation {behaviour.FAULT_ANNOTATION} = {fault}" for fault in behaviour.NodeFault)
    for field in dataclasses.fields(behaviour.PodBehaviour):
        yield f"name annotation {behaviour.PREFIX}{field.name.replace('_', '-')}"


def _installed_objects() -> Iterator[str]:
    for item in *manifests.install_objects(), *manifests.multi_cluster_objects(), *manifests.member_objects():
        yield f"object {item['kind']} {item['metadata']['name']}"
        for webhook in item.get("webhooks", ()):
            yield f"webhook {webhook['name']} calls {webhook['clientConfig']['service'].get('path', '/')}"

"""Runs each command of `reberth` to each of its endings, for the exit code and the shape of its JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import Mock, patch

from reberth.api.resources import RESOURCES
from reberth.sandbox import builders
from tools.definitions import Schema, definition
from tools.surface import programs, stub_api
from tools.surface.stub_api import Json

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
_TIME = "2030-01-01T00:00:00Z"
_JOBS = Path(__file__).resolve().parents[2] / "examples/jobs.csv"
_TRACE_NODES = """sn,cpu_milli,memory_mib,gpu,model
a,64000,262144,8,V100
b,64000,262144,8,V100
"""
_TRACE_PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli
small,1000,1024,1,1000
medium,1000,1024,4,1000
large,1000,1024,8,1000
"""


def lines() -> Iterator[str]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        yield from _without_a_cluster(folder)
        yield from _on_saved_files(folder)
        yield from _simulations(folder)
        yield from _sandbox(folder)
    yield from _followed_resources()
    yield from _cleanups()


def _ending(command: str, when: str, kubeconfig: Path, *arguments: object) -> Iterator[str]:
    """Runs the command, and yields its exit code and the shape of any JSON that was asked for."""
    result = programs.run(f"reberth {command}", kubeconfig, *arguments)
    yield f"exit reberth {command}, {when}: {result.code}"
    if "-ojson" in arguments and result.stdout:
        yield from (f"json reberth {command}: {line}" for line in _shape(json.loads(result.stdout), ""))


def _shape(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        yield f"{path or '.'} object"
        for key, item in value.items():
            yield from _shape(item, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path or '.'} array"
        for item in value:
            yield from _shape(item, f"{path}[]")
    else:
        yield f"{path} " + _JSON_TYPES.get(type(value), "null")


def _without_a_cluster(folder: Path) -> Iterator[str]:
    absent = folder / "absent"
    needed = {"plan": ["a"], "drain": ["a"], "defrag": ["--free-nodes=1"], "transfer": ["j", "--to=far"]}
    for command in "plan", "drain", "defrag", "transfer", "top", "report", "ui", "cleanup":
        yield from _ending(command, "no cluster", absent, *needed.get(command, ()))
    for command in _leaves(programs.root_command("reberth")):
        yield from _ending(command, "unknown flag", absent, "--no-such-flag")
    for command in "sandbox", "demo":
        yield from _ending(command, "no programs", absent, f"--binaries={absent}")
    yield from _ending("scheduler-config", "printed", absent, "--url=http://127.0.0.1:8888", "-ojson")
    yield from _ending("scheduler-config", "bad input", absent, "--url=nowhere")


def _leaves(group: Any) -> Iterator[str]:
    for name, command in group.commands.items():
        yield from (f"{name} {leaf}" for leaf in _leaves(command)) if hasattr(command, "commands") else [name]


def _cluster() -> list[Json]:
    """Returns a cluster in which the node a can be emptied, b cannot, and one pod waits."""
    owner = builders.deployment("web", gpu=2, namespace="default") | {"kind": "ReplicaSet"}
    reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "uid-web"}
    movable = builders.pod("web-1", gpu=2, node="a", namespace="default")
    movable["metadata"]["labels"] = {"app": "web", "reberth.dev/movable": "true"}
    movable["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    running = [movable, builders.pod("bare", gpu=2, node="b", namespace="default")]
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    nodes = [builders.node(name, gpu=8) for name in "ab"]
    return [
        *(node | {"status": node["status"] | ready} for node in nodes),
        *(pod | {"status": {"phase": "Running", **ready}} for pod in running),
        builders.pod("big", gpu=8, namespace="default"),
        owner,
    ]


def _on_saved_files(folder: Path) -> Iterator[str]:
    saved, absent = folder / "cluster.json", folder / "absent"
    saved.write_text(json.dumps({"kind": "List", "items": list(map(stub_api.stored, _cluster()))}))
    yield from _ending("plan", "a plan", absent, "a", "-f", saved, "-ojson")
    yield from _ending("plan", "blocked", absent, "b", "-f", saved, "-ojson")
    yield from _ending("plan", "bad input", absent, "a", "-f", absent)
    yield from _ending("report", "printed", absent, "-f", saved, "-ojson")
    yield from _ending("top", "printed", absent, "-f", saved, "-ojson")
    yield from _ending("top", "bad input", absent, "-f", absent)


def _simulations(folder: Path) -> Iterator[str]:
    absent = folder / "absent"
    (folder / "openb_node_list_gpu_node.csv").write_text(_TRACE_NODES)
    (folder / "openb_pod_list_default.csv").write_text(_TRACE_PODS)
    small = folder, "--seeds=1", "--policy=best-fit", "--max-moves=1"
    yield from _ending("simulate churn", "printed", absent, *small, "-ojson")
    nodes = "--nodes=K80=2x8", "--nodes=V100=1x8"
    yield from _ending("simulate mixed-gpus", "printed", absent, _JOBS, *nodes, "-ojson")
    yield from _ending("simulate churn", "bad input", absent, absent)
    yield from _ending("simulate mixed-gpus", "bad input", absent, absent, *nodes)


def _sandbox(folder: Path) -> Iterator[str]:
    """The control plane is a mock, and Ctrl-C comes at the first look at its processes."""
    with patch("reberth.sandbox.binaries.find"), patch("reberth.sandbox.clusters.Sandbox") as sandbox:
        sandbox().__enter__().processes = [Mock(check=Mock(side_effect=KeyboardInterrupt))]
        yield from _ending("sandbox", "interrupted", folder / "absent", "-ojson")


def _followed_resources() -> Iterator[str]:
    """The stub gives each new resource its final status at once, with every field that the CRD has."""
    for command, kind, arguments, phases, fields in (
        ("drain", "NodeDrain", ["a"], ["Succeeded", "PartiallyDrained", "Refused", "Failed"], {}),
        ("defrag", "Defrag", ["--free-nodes=1"], ["Succeeded", "Refused", "Failed"], {}),
        ("transfer", "JobTransfer", ["j", "--to=far"], ["Running"], {}),
        ("transfer", "JobTransfer", ["j", "--to=far"], ["Refused", "Returned"], {"startedAt": None}),
    ):
        for phase in phases:
            with stub_api.serving([], _full_status(kind) | fields | {"phase": phase}) as kubeconfig:
                yield from _ending(command, phase, kubeconfig, *arguments, "-ojson")
    with stub_api.serving(_cluster()) as kubeconfig:
        for when, node, count in ("a plan", "a", 1), ("blocked", "b", 2):
            yield from _ending("drain", f"dry run, {when}", kubeconfig, node, "--dry-run=client", "-ojson")
            dry_run = f"--free-nodes={count}", "--dry-run", "-ojson"
            yield from _ending("defrag", f"dry run, {when}", kubeconfig, *dry_run)


def _full_status(kind: str) -> Json:
    [resource] = (each for each in RESOURCES if each.__name__ == kind)
    [version] = definition(resource)["spec"]["versions"]
    return _example(version["schema"]["openAPIV3Schema"]["properties"]["status"])


def _example(schema: Schema) -> Any:
    if "enum" in schema:
        return min(schema["enum"])
    match schema.get("type"):
        case "object":
            return {name: _example(field) for name, field in schema.get("properties", {}).items()}
        case "array":
            return [_example(schema["items"])]
        case "integer" | "number":
            return 1
        case "boolean":
            return True
    return _TIME if schema.get("format") == "date-time" else "1"


def _cleanups() -> Iterator[str]:
    with stub_api.serving([]) as kubeconfig:
        yield from _ending("cleanup", "nothing left", kubeconfig, "-ojson")
    webhook = {"kind": "MutatingWebhookConfiguration", "metadata": {"name": "reberth"}}
    with stub_api.serving([webhook]) as kubeconfig:
        yield from _ending("cleanup", "dry run", kubeconfig, "--dry-run", "-ojson")
        yield from _ending("cleanup", "something left", kubeconfig, "--timeout=1s", "-ojson")

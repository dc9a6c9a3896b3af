"""Where a read-only command gets its view of a cluster: the API server, or saved files."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from reberth.api import names
from reberth.api.pod_rules import PodRule, read_pod_rules
from reberth.cli.failure import Failure
from reberth.kube.client import kinds
from reberth.kube.client.errors import Forbidden
from reberth.model.decode import node_from_wire, pod_from_wire
from reberth.model.label_keys import label_key
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, dig
from reberth.model.saved.cluster import SavedCluster, read_saved
from reberth.model.saved.documents import MOST_BYTES, Unreadable
from reberth.model.wire import WireNode, WirePod

if TYPE_CHECKING:
    from reberth.kube.client.api import Api

_CONTROLLER = "reberth-controller"


@dataclass(frozen=True)
class Installation:
    """The controller's settings that bear on a plan."""

    namespace: str = names.DEFAULT_NAMESPACE
    pod_rules: tuple[PodRule, ...] = ()
    may_recreate: bool = False
    planning_time: float = 30.0
    notes: tuple[str, ...] = ()
    max_draining_nodes: int = 0
    model_label: str = names.MODEL_LABEL

    def label_models(self, ledger: Ledger, override: str | None) -> None:
        ledger.model_label = override or self.model_label


def read_files(paths: Sequence[str]) -> SavedCluster:
    try:
        return read_saved(map(_read, paths))
    except Unreadable as error:
        raise Failure(str(error)) from error


def _read(path: str) -> tuple[str, bytes]:
    if path == "-":
        return "stdin", sys.stdin.buffer.read(MOST_BYTES + 1)
    try:
        with Path(path).open("rb") as file:
            return path, file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror}.") from error


async def read_ledger(api: "Api") -> Ledger:
    """Every node and pod. Unlike a watch it skips nothing, since a missing pod would look like free room."""
    ledger = Ledger()
    try:
        async for page in api.pages(kinds.NODE):
            for item in page.items or ():
                ledger.put_node(node_from_wire(msgspec.json.decode(item, type=WireNode)))
        async for page in api.pages(kinds.POD):
            for item in page.items or ():
                ledger.put_pod(pod_from_wire(msgspec.json.decode(item, type=WirePod)))
    except ValueError as error:
        raise Failure(f"{api.transport.server} sent a node or pod that cannot be read: {error}") from error
    return ledger


async def find_installation(api: "Api", namespace: str | None) -> Installation:
    """Looks in `namespace`, or else everywhere."""
    for scope in [namespace] if namespace else [None, names.DEFAULT_NAMESPACE]:
        try:
            found = await api.list(kinds.DEPLOYMENT, scope, fields={"metadata.name": _CONTROLLER})
        except Forbidden:
            continue
        return _installation(found, namespace)
    note = "Not allowed to list Deployments, so the pod rules of an installed Reberth were not applied."
    return Installation(namespace or names.DEFAULT_NAMESPACE, notes=(note,))


def saved_installation(saved: SavedCluster, namespace: str | None) -> Installation:
    places = [namespace] if namespace else {names.DEFAULT_NAMESPACE, *saved.ledger.namespaces()}
    found = (saved.objects.get("Deployment", _CONTROLLER, place) for place in places)
    return _installation(filter(None, found), namespace)


def _installation(deployments: Iterable[Json], namespace: str | None) -> Installation:
    found = {deployment["metadata"]["namespace"]: deployment for deployment in deployments}
    if not found:
        return Installation(namespace or names.DEFAULT_NAMESPACE)
    if len(found) > 1:
        raise Failure(f"There is a {_CONTROLLER} in {' and '.join(sorted(found))}. Set --operator-namespace.")
    place, deployment = found.popitem()
    containers = dig(deployment, "spec", "template", "spec", "containers", default=())
    arguments = (str(argument) for each in containers for argument in dig(each, "args", default=()))
    flags = dict(argument.partition("=")[::2] for argument in arguments)
    try:
        rules = read_pod_rules(flags.get("--pod-rules", "[]"))
        seconds = float(flags.get("--planning-seconds", Installation.planning_time))
        cap = int(flags.get("--max-draining-nodes", 0))
        label = label_key(flags.get("--gpu-model-label", names.MODEL_LABEL))
    except ValueError as error:
        raise Failure(
            f"Cannot read the arguments of the Deployment {place}/{_CONTROLLER}: {error}"
        ) from error
    notes = (f"Applied the pod rules of the Reberth in {place}.",) if rules else ()
    return Installation(place, rules, "--allow-recreate" in flags, seconds, notes, cap, label)

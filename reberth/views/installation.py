"""Reads the settings of an installed controller from its Deployment, so that a preview plans as it would."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from reberth.api import kinds, names
from reberth.api.pod_rules import PodRule, read_pod_rules
from reberth.kube.client.errors import Forbidden
from reberth.model.label_keys import label_key
from reberth.model.objects import Json, dig
from reberth.model.resources import GPU
from reberth.views import Failure
from reberth.views.saved.cluster import SavedCluster

if TYPE_CHECKING:
    from reberth.kube.client.api import Api

_CONTROLLER = names.CONTROLLER_DEPLOYMENT
_SERVERS = (_CONTROLLER, "reberth-scheduler")  # either can be installed alone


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
    gpu_resources: tuple[str, ...] = (GPU,)


async def find_installation(api: "Api", namespace: str | None) -> Installation:
    """Returns the settings of the controller in `namespace`, or else in any; with none, the defaults."""
    for scope in [namespace] if namespace else [None, names.DEFAULT_NAMESPACE]:
        try:
            found = [await api.list(kinds.DEPLOYMENT, scope, fields={"metadata.name": n}) for n in _SERVERS]
        except Forbidden:
            continue
        return _installation([*found[0], *found[1]], namespace)
    note = "Not allowed to list Deployments, so the pod rules of an installed Reberth were not applied."
    return Installation(namespace or names.DEFAULT_NAMESPACE, notes=(note,))


def saved_installation(saved: SavedCluster, namespace: str | None) -> Installation:
    places = [namespace] if namespace else {names.DEFAULT_NAMESPACE, *saved.ledger.namespaces()}
    found = (saved.objects.get("Deployment", name, place) for place in places for name in _SERVERS)
    return _installation(list(filter(None, found)), namespace)


def _installation(deployments: list[Json], namespace: str | None) -> Installation:
    listed = (value for each in deployments for flag, value in _flags(each) if flag == "--gpu-resource")
    gpus = tuple(dict.fromkeys(listed)) or (GPU,)
    found = {d["metadata"]["namespace"]: d for d in deployments if d["metadata"]["name"] == _CONTROLLER}
    if not found:
        return Installation(namespace or names.DEFAULT_NAMESPACE, gpu_resources=gpus)
    if len(found) > 1:
        raise Failure(f"There is a {_CONTROLLER} in {' and '.join(sorted(found))}. Set --operator-namespace.")
    place, deployment = found.popitem()
    flags = dict(_flags(deployment))
    try:
        rules = read_pod_rules(flags.get("--pod-rules", "[]"))
        seconds = float(flags.get("--planning-seconds", Installation.planning_time))
        cap = int(flags.get("--max-draining-nodes", 0))
        label = label_key(flags.get("--gpu-model-label", names.MODEL_LABEL))
    except ValueError as error:
        title = f"the Deployment {place}/{_CONTROLLER}"
        raise Failure(f"Cannot read the arguments of {title}: {error}") from error
    notes = (f"Applied the pod rules of the Reberth in {place}.",) if rules else ()
    return Installation(place, rules, "--allow-recreate" in flags, seconds, notes, cap, label, gpus)


def _flags(deployment: Json) -> list[tuple[str, str]]:
    containers = dig(deployment, "spec", "template", "spec", "containers", default=())
    arguments = (argument for each in containers for argument in dig(each, "args", default=()))
    return [str(argument).partition("=")[::2] for argument in arguments]

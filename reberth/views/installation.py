"""Reads the settings of an installed controller from its Deployment, so that a preview plans as it would."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

from reberth.api import kinds, names
from reberth.api.gang_kinds import DescribedKind, read_gang_kinds
from reberth.api.gangs import Gangs
from reberth.api.pod_rules import PodRule, read_pod_rules
from reberth.kube.client.errors import Forbidden
from reberth.model.label_keys import label_key
from reberth.model.objects import Json, dig
from reberth.model.resources import GPU
from reberth.views import Failure
from reberth.views.saved.cluster import SavedCluster

if TYPE_CHECKING:
    from reberth.kube.client.api import Api

T = TypeVar("T")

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
    gangs: Gangs = Gangs.REFUSE
    gang_kinds: tuple[DescribedKind, ...] = ()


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

    def setting(flag: str, parse: Callable[[str], T], default: T) -> T:
        try:
            return parse(flags[flag]) if flag in flags else default
        except ValueError as error:
            raise Failure(f"Cannot read {flag} of the Deployment {place}/{_CONTROLLER}: {error}") from error

    rules = setting("--pod-rules", read_pod_rules, Installation.pod_rules)
    seconds = setting("--planning-seconds", _seconds, Installation.planning_time)
    cap = setting("--max-draining-nodes", int, 0)
    label = setting("--gpu-model-label", label_key, names.MODEL_LABEL)
    gangs = setting("--gangs", lambda text: Gangs(text.title()), Installation.gangs)
    described = setting("--gang-kinds", read_gang_kinds, Installation.gang_kinds)
    notes = (f"Applied the pod rules of the Reberth in {place}.",) if rules else ()
    may_recreate = "--allow-recreate" in flags
    return Installation(place, rules, may_recreate, seconds, notes, cap, label, gpus, gangs, described)


def _seconds(text: str) -> float:
    if not 0 <= (seconds := float(text)) < math.inf:
        raise ValueError(f"{text} is not a number of seconds")
    return seconds


def _flags(deployment: Json) -> Iterator[tuple[str, str]]:
    """Yields each flag of the containers with its value, which follows `=` or is the next argument."""
    for container in dig(deployment, "spec", "template", "spec", "containers", default=()):
        arguments = _arguments(container)
        for argument, following in pairwise([*arguments, ""]):
            flag, equals, value = argument.partition("=")
            if flag.startswith("--"):
                yield flag, value if equals or following.startswith("--") else following


def _arguments(container: Json) -> list[str]:
    """Returns the container's command line, with each $(VARIABLE) whose value is in its spec expanded."""
    env = {each.get("name"): each["value"] for each in dig(container, "env", default=()) if "value" in each}
    words = [*dig(container, "command", default=()), *dig(container, "args", default=())]
    return [re.sub(r"\$\((\w+)\)", lambda found: str(env.get(found[1], found[0])), str(w)) for w in words]

"""kube-scheduler's extender protocol: bytes to requests, and verdicts to bytes.

A scheduler with `nodeCacheCapable: true` sends node names and victims' UIDs. Any other sends whole objects,
and reads only whole nodes in filter's reply.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from reberth.model.decode import node_from_wire, pod_from_wire
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.wire import WireNode, WirePod

T = TypeVar("T")

_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)


class BadRequest(Exception):
    """A request that cannot be read. The text names the field and what is wrong with it."""


class Candidates(Struct, frozen=True):
    """A filter or prioritize request: a pod, and the nodes to judge."""

    pod: PodInfo
    names: list[str]
    whole: Mapping[str, tuple[NodeInfo, Raw]] | None = None
    """Each node as read and as sent, from a scheduler that sends whole nodes."""
    has_preferences: bool = False
    """Whether the pod has a preferred affinity, or a ScheduleAnyway spread constraint."""


class Filtered(Struct, frozen=True):
    passed: list[str]
    failed: Mapping[str, str] = {}
    unresolvable: Mapping[str, str] = {}
    """Nodes on which preemption would not help."""


class Binding(Struct, frozen=True):
    name: str
    namespace: str
    uid: str
    node: str

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Victim(Struct, frozen=True):
    uid: str = field(name="UID")


class Victims(Struct, frozen=True):
    pods: list[Victim] | None = field(name="Pods", default=None)
    budget_violations: int = field(name="NumPDBViolations", default=0)


class Preemption(Struct, frozen=True):
    pod: PodInfo
    victims: Mapping[str, Victims]
    """By node name."""


class _WholeVictims(Struct):
    pods: list[WirePod] | None = field(name="Pods", default=None)
    budget_violations: int = field(name="NumPDBViolations", default=0)

    def by_uid(self) -> Victims:
        return Victims([Victim(pod.metadata.uid) for pod in self.pods or ()], self.budget_violations)


class _Preferred(Struct):
    terms: list[Raw] | None = field(name="preferredDuringSchedulingIgnoredDuringExecution", default=None)


class _Spread(Struct, rename="camel"):
    when_unsatisfiable: str = ""


class _SoftRulesSpec(Struct, rename="camel"):
    affinity: dict[str, _Preferred | None] | None = None
    topology_spread_constraints: list[_Spread] | None = None


class _SoftRules(Struct):
    """A pod's preferred affinities and ScheduleAnyway constraints, which PodInfo leaves out."""

    spec: _SoftRulesSpec = field(default_factory=_SoftRulesSpec)

    def __bool__(self) -> bool:
        affinities, spreads = self.spec.affinity or {}, self.spec.topology_spread_constraints or ()
        prefers = any(kind and kind.terms for kind in affinities.values())
        return prefers or any(spread.when_unsatisfiable == "ScheduleAnyway" for spread in spreads)


class _NodeList(Struct):
    items: list[Raw] | None = None


class _Score(Struct, rename="pascal", gc=False):
    host: str
    score: int


class _ByName(Struct, rename="pascal"):
    """A filter or prioritize request with node names only, the usual form. It is decoded in one pass."""

    pod: Raw
    node_names: list[str]


class _Envelope:
    """A request's top-level JSON fields. As in Go, keys match in any case, and null means unset."""

    def __init__(self, fields: Mapping[str, Raw]) -> None:
        self._fields = {key.lower(): value for key, value in fields.items()}

    def get(self, key: str, shape: type[T]) -> T | None:
        raw = self._fields.get(key.lower())
        if raw is None or raw == Raw(b"null"):
            return None
        try:
            return msgspec.json.decode(raw, type=shape)
        except _UNREADABLE as error:
            raise BadRequest(f"Cannot read {key}: {error}") from None

    def name(self, key: str) -> str:
        value = self.get(key, str)
        if not value:
            raise BadRequest(f"The request has no {key}")
        if value in (".", "..") or len(value) > 253 or any(sign in value for sign in "/,=%\\ "):
            raise BadRequest(f"{key} is {value[:80]!r}, which cannot name a Kubernetes object")
        return value

    def pod(self) -> PodInfo:
        wire = self.get("Pod", WirePod)
        if wire is None:
            raise BadRequest("The request has no Pod")
        try:
            return pod_from_wire(wire)
        except _UNREADABLE as error:
            raise BadRequest(f"Cannot read Pod: {error}") from None


def _open(body: bytes) -> _Envelope:
    try:
        return _Envelope(msgspec.json.decode(body, type=dict[str, Raw]))
    except _UNREADABLE as error:
        raise BadRequest(f"The body is not a JSON object: {error}") from None


def read_candidates(body: bytes) -> Candidates:
    names: list[str] | None
    try:
        usual = msgspec.json.decode(body, type=_ByName)
        envelope, names = _Envelope({"Pod": usual.pod}), usual.node_names
    except _UNREADABLE:
        envelope = _open(body)
        names = envelope.get("NodeNames", list[str])
    pod, has_preferences = envelope.pod(), bool(envelope.get("Pod", _SoftRules))
    if names is not None:
        return Candidates(pod, names, None, has_preferences)
    nodes = envelope.get("Nodes", _NodeList)
    if nodes is None:
        raise BadRequest("The request has neither NodeNames nor Nodes")
    whole = {}
    for index, raw in enumerate(nodes.items or ()):
        try:
            node = node_from_wire(msgspec.json.decode(raw, type=WireNode))
        except _UNREADABLE as error:
            raise BadRequest(f"Cannot read Nodes.items[{index}]: {error}") from None
        if not node.name:
            raise BadRequest(f"Nodes.items[{index}] has no name")
        whole[node.name] = (node, raw)
    return Candidates(pod, list(whole), whole, has_preferences)


def read_binding(body: bytes) -> Binding:
    envelope = _open(body)
    return Binding(*map(envelope.name, ("PodName", "PodNamespace", "PodUID", "Node")))


def read_preemption(body: bytes) -> Preemption:
    envelope = _open(body)
    pod = envelope.pod()
    if (victims := envelope.get("NodeNameToMetaVictims", dict[str, Victims])) is not None:
        return Preemption(pod, victims)
    whole = envelope.get("NodeNameToVictims", dict[str, _WholeVictims])
    if whole is None:
        raise BadRequest("The request has neither NodeNameToMetaVictims nor NodeNameToVictims")
    return Preemption(pod, {node: sent.by_uid() for node, sent in whole.items()})


def write_filtered(request: Candidates, verdict: Filtered) -> bytes:
    whole = request.whole
    reply: dict[str, Any] = {
        "Nodes": None if whole is None else {"items": [whole[name][1] for name in verdict.passed]},
        "NodeNames": verdict.passed if whole is None else None,
        "FailedNodes": verdict.failed,
        "FailedAndUnresolvableNodes": verdict.unresolvable,
        "Error": "",
    }
    return msgspec.json.encode(reply)


def write_scores(scores: Mapping[str, int]) -> bytes:
    """Encodes prioritize's reply. The scheduler gives 0 to a node that is left out."""
    return msgspec.json.encode(list(map(_Score, scores, scores.values())))


def write_preemption(victims: Mapping[str, Victims]) -> bytes:
    return msgspec.json.encode({"NodeNameToMetaVictims": victims})


def write_error(message: str) -> bytes:
    """Encodes an error reply. With an empty message, it is bind's reply of success."""
    return msgspec.json.encode({"Error": message})

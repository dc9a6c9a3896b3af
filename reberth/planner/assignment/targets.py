"""Works out which nodes a replacement may use, leaving aside room and the other pods on them."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from typing import Self

from reberth.api.reasons import Reason
from reberth.model.ledger import NodeState
from reberth.model.node import NodeInfo
from reberth.model.node_marks import why_going
from reberth.model.pod import PodInfo
from reberth.model.selectors import NodeTerm
from reberth.placement.rules.misfit import Misfit, shortfall
from reberth.placement.rules.volumes.claims import Claims
from reberth.placement.snapshot import Snapshot
from reberth.planner.request import PlanRequest

_HOSTNAME = "kubernetes.io/hostname"
_NAME_KEYS = (_HOSTNAME, "metadata.name")

Exclusions = Mapping[str, Mapping[str, Misfit]]
"""The nodes that a replacement may not use, each with the cause, by the replacement's UID."""
NodesFor = Callable[[PodInfo], frozenset[str]]
"""Returns the names of some nodes, which depend on the pod."""


class Targets:
    """The candidate targets (nodes not being drained), and which each pod may use, by index in `names`."""

    def __init__(self, snapshot: Snapshot, request: PlanRequest) -> None:
        self.snapshot, self.ledger, self.request = snapshot, snapshot.ledger, request
        self._exclusions: Exclusions = {}
        self._confined: frozenset[str] = frozenset()
        self._avoided: Mapping[str, frozenset[str]] = {}
        self._kept_off: tuple[NodesFor, ...] = ()
        sources, slots = set(request.nodes), snapshot.ledger.slots
        others = [name for name in slots if name not in sources]
        self.going = frozenset(name for name in self.ledger.marked - sources if why_going(slots[name].node))
        """The nodes that are being removed, restarted or emptied by another tool."""
        self._number(others)

    def _number(self, names: Iterable[str]) -> None:
        self.names = sorted(names)
        slots, preference = self.ledger.slots, self.request.policy.preferred_targets
        self._nodes = nodes = [slots[name].node for name in self.names]
        required, avoid = self.request.policy.required_targets, self.request.avoid
        self.usable = [
            index
            for index, node in enumerate(nodes)
            if node.ready
            and not (node.unschedulable or node.name in self.going or node.name in avoid)
            and (required is None or required.matches(node.labels))
        ]
        """The nodes for which `objection` leaves the answer to the pod's own rules."""
        preferred = [i for i, n in enumerate(nodes) if preference.matches(n.labels)] if preference else ()
        self.preferred = frozenset(preferred)
        self._allowed: dict[Hashable, frozenset[int]] = {}
        self._only_preferred: dict[frozenset[int], frozenset[int]] = {}
        self._remaining: dict[str, frozenset[int]] = {}
        self._off_models: dict[tuple[frozenset[int], frozenset[str]], frozenset[int]] = {}
        self._off_nodes: dict[tuple[frozenset[int], frozenset[str]], frozenset[int]] = {}

    def only(self, indices: Iterable[int]) -> Self:
        """Returns a copy with only these targets, numbered afresh."""
        other = copy(self)
        other._number(self.names[index] for index in indices)
        return other

    def with_room_for(self, pods: Sequence[PodInfo]) -> Self:
        """Returns a copy without the nodes that plainly take none of these pods, often most of them."""
        least = {r: min(pod.requests.get(r, 0) for pod in pods) for r in (pods[0].requests if pods else ())}
        least = {resource: amount for resource, amount in least.items() if amount}
        allowed = frozenset[int]().union(*{self.allowed(pod) for pod in pods})
        return self.only(index for index in allowed if not shortfall(least, self.slot(index).free))

    def confining(self, uids: Iterable[str]) -> Self:
        """Returns a copy in which the replacements with these UIDs may use only preferred nodes."""
        other = copy(self)
        other._confined = frozenset(uids)
        return other

    def avoiding(self, models: Mapping[str, frozenset[str]]) -> Self:
        """Returns a copy that keeps replacements, by UID, off some GPU models. The mapping may grow later."""
        other = copy(self)
        other._avoided = models
        return other

    def keeping_off(self, nodes_for: NodesFor) -> Self:
        """Returns a copy that also keeps each pod off the nodes given for it. No blocker will say so."""
        other = copy(self)
        other._kept_off = (*self._kept_off, nodes_for)
        return other

    def excluding(self, exclusions: Exclusions) -> Self:
        """Returns a copy that also bars each replacement, by UID, from the nodes given for it."""
        other = copy(self)
        merged = {uid: {**self._exclusions.get(uid, {}), **more} for uid, more in exclusions.items()}
        other._exclusions = {**self._exclusions, **merged}
        other._remaining = {}
        return other

    def usable_nodes(self) -> list[NodeInfo]:
        return [self._nodes[index] for index in self.usable]

    def preferred_names(self) -> set[str]:
        return {self.names[index] for index in self.preferred}

    def slot(self, index: int) -> NodeState:
        return self.ledger.slots[self.names[index]]

    def rooms(self, resources: Sequence[str]) -> list[list[int]]:
        """Returns, for each resource, how much of it each target has free now."""
        slots = self.ledger.slots
        rooms = [slots[name].free for name in self.names]
        return [[room.get(resource, 0) for room in rooms] for resource in resources]

    def allowed(self, pod: PodInfo) -> frozenset[int]:
        nodes = self._open_to(pod)
        for nodes_for in self._kept_off:
            if closed := nodes_for(pod):
                if (key := (nodes, closed)) not in self._off_nodes:
                    self._off_nodes[key] = frozenset(i for i in nodes if self.names[i] not in closed)
                nodes = self._off_nodes[key]
        if self._avoided and (models := self._avoided.get(pod.uid)):
            if (key := (nodes, models)) not in self._off_models:
                model_of = self.ledger.model_of
                self._off_models[key] = frozenset(i for i in nodes if model_of(self._nodes[i]) not in models)
            nodes = self._off_models[key]
        if pod.uid not in self._confined:
            return nodes
        if nodes not in self._only_preferred:
            self._only_preferred[nodes] = nodes & self.preferred
        return self._only_preferred[nodes]

    def _open_to(self, pod: PodInfo) -> frozenset[int]:
        shape = self.snapshot.shape(pod)
        if (nodes := self._allowed.get(shape)) is None:
            nodes = self._allowed[shape] = frozenset(self.snapshot.admitting(pod, self._nodes, self.usable))
        if not (excluded := self._exclusions.get(pod.uid)):
            return nodes
        if pod.uid not in self._remaining:
            self._remaining[pod.uid] = frozenset(i for i in nodes if self.names[i] not in excluded)
        return self._remaining[pod.uid]

    def objection(self, pod: PodInfo, name: str) -> Misfit | None:
        return objection(self.snapshot, self.request, pod, name) or self.excluded(pod).get(name)

    def room_on_wrong_models(self, pod: PodInfo) -> list[Misfit]:
        """Returns a misfit for each node with room for the pod that only its GpuProfile rules out."""
        snapshot = self.snapshot
        return [
            verdict
            for slot in map(self.slot, self.usable if snapshot.models.ruled_out(pod) else ())
            if (verdict := snapshot.models.misfit(pod, slot.node))
            and not shortfall(pod.requests, slot.free)
            and not snapshot.fixed_misfit(pod, slot.node, any_model=True)
        ]

    def excluded(self, pod: PodInfo) -> Mapping[str, Misfit]:
        return self._exclusions.get(pod.uid, {})


def objection(snapshot: Snapshot, request: PlanRequest, pod: PodInfo, name: str) -> Misfit | None:
    """Returns why the node is no target for the pod. No toleration opens one that is closed or going."""
    node, required = snapshot.ledger.slots[name].node, request.policy.required_targets
    if required and not required.matches(node.labels):
        return Misfit("TargetsRequired", "is kept off nodes that do not match targets.required")
    if node.unschedulable:
        return Misfit("NodeUnschedulable", "is kept off cordoned nodes")
    if not node.ready or node.terminating:
        return Misfit("NodeNotReady", "is kept off nodes that are not Ready")
    if why := why_going(node):
        return Misfit(Reason.NODE_GOING_AWAY, f"is kept off a node that {why}")
    if name in request.avoid:
        return Misfit("HoldFailed", "is kept off nodes on which a hold has failed, or that are being drained")
    return snapshot.fixed_misfit(pod, node)


def is_tied(pod: PodInfo, claims: Claims) -> bool:
    """True if the pod, or a volume of it, names the nodes that it may use, so that no new node would do."""
    volumes = claims.of(pod)
    return names_nodes(pod) or any(
        c.unusable or c.reach.only_node or _by_name(c.reach.affinity) for c in volumes
    )


def names_nodes(pod: PodInfo) -> bool:
    """True if the pod's own selector or affinity names the nodes that it may use."""
    return _HOSTNAME in pod.node_selector or _by_name(pod.node_affinity)


def _by_name(terms: tuple[NodeTerm, ...] | None) -> bool:
    return terms is not None and all(
        any(r.operator == "In" and r.key in _NAME_KEYS for r in t.match_expressions + t.match_fields)
        for t in terms
    )

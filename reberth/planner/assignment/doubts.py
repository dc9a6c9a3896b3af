"""Finds the doubtful targets: nodes that may not last, and so take a pod only if no other has room."""

from collections.abc import Iterable, Sequence

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo, Taint
from reberth.model.node_marks import why_doubtful
from reberth.model.pod import PodInfo, Toleration
from reberth.placement.quarantine import quarantined
from reberth.planner.assignment.targets import NodesFor, Targets
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove

Placement = tuple[PodInfo, str]
"""A pod that is yet to be bound, and the node that a plan has for it."""


class Doubts:
    """The doubtful nodes among some targets."""

    def __init__(self, targets: Targets) -> None:
        self._ledger, self._request = targets.ledger, targets.request
        nodes = targets.usable_nodes()
        self.in_quarantine = quarantined(self._ledger, self._request.now)
        named, marked = named_to_be_drained(self._ledger, self._request), self._ledger.marked
        self._to_be_drained = frozenset(
            n.name for n in nodes if n.name in named or names.DRAINING_LABEL in n.labels
        )
        self._marked = self._to_be_drained.union(
            n.name for n in nodes if n.name in marked and why_doubtful(n)
        )
        any_soft = any(taint.effect == "PreferNoSchedule" for taint in self._ledger.taints)
        self._soft_tainted = [node for node in nodes if _soft_taints(node)] if any_soft else []
        self._known: dict[tuple[bool, tuple[Toleration, ...]], frozenset[str]] = {}

    @property
    def tiers(self) -> list[NodesFor]:
        """The nodes to keep each pod off, the worst first: from another drain's it is sure to move again."""
        tiers: list[NodesFor] = [lambda _: self._to_be_drained] if self._to_be_drained else []
        if self._soft_tainted or self.in_quarantine or self._marked != self._to_be_drained:
            tiers.append(self._doubtful_for)
        return tiers

    def count(self, moves: Sequence[PlannedMove]) -> list[int]:
        """Returns how many of the moves go to a node of each tier."""
        return [sum(node in tier(new) for new, node in placements_of(moves)) for tier in self.tiers]

    def used(self, placements: Iterable[Placement]) -> dict[str, str]:
        """Returns a warning for each doubtful node among the placements, by its name."""
        found = {}
        for pod, name in placements:
            if name not in found and name in self._doubtful_for(pod):
                why = doubt(self._request, pod, self._ledger.slots[name].node) or "has just failed a GPU pod"
                found[name] = f"{name} {why}, but the plan needs its room."
        return dict(sorted(found.items()))

    def _doubtful_for(self, pod: PodInfo) -> frozenset[str]:
        on_gpus = bool(self.in_quarantine and self._ledger.wants_gpus(pod))
        if (key := (on_gpus, pod.tolerations)) not in self._known:
            tainted = (n.name for n in self._soft_tainted if not all(map(pod.tolerates, _soft_taints(n))))
            self._known[key] = self._marked.union(tainted, self.in_quarantine if on_gpus else ())
        return self._known[key]


def doubt(request: PlanRequest, pod: PodInfo, node: NodeInfo) -> str | None:
    """Returns the words, to follow its name, that say why the node is a doubtful target for the pod."""
    if drain := _drained_by(request, node):
        return f"is to be emptied by {drain}"
    soft = (f"has the taint {taint}" for taint in _soft_taints(node) if not pod.tolerates(taint))
    return why_doubtful(node) or next(soft, None)


def named_to_be_drained(ledger: Ledger, request: PlanRequest) -> frozenset[str]:
    """Returns the nodes that other drains have named, and those that a rollout has yet to service."""
    any_rollout = any(taint.key == names.ROLLOUT_TAINT for taint in ledger.taints)
    awaited = (name for name, slot in ledger.slots.items() if slot.node.awaited_by) if any_rollout else ()
    return frozenset(request.to_be_drained).union(awaited)


def placements_of(moves: Iterable[PlannedMove]) -> list[Placement]:
    return [(move.replacement, move.target) for move in moves if move.replacement and move.target]


def except_for(uids: frozenset[str], tier: NodesFor) -> NodesFor:
    """Returns the tier, but open to the pods with these UIDs."""
    return lambda pod: frozenset() if pod.uid in uids else tier(pod)


def _drained_by(request: PlanRequest, node: NodeInfo) -> str | None:
    if name := request.to_be_drained.get(node.name):
        return f"NodeDrain {name}"
    if names.DRAINING_LABEL in node.labels:
        return "another NodeDrain"
    return "a NodeRollout" if node.awaited_by else None


def _soft_taints(node: NodeInfo) -> list[Taint]:
    return [taint for taint in node.taints if taint.effect == "PreferNoSchedule"]

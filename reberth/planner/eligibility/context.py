"""The state shared by the checks of a plan's moves: snapshot, request, and findings so far."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.owners import workloads_of


@dataclass
class ReviewContext:
    snapshot: Snapshot
    request: PlanRequest
    blockers: list[Blocker] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    queues: list[list[PlannedMove]] = field(default_factory=list)
    """Moves that must go one at a time."""
    last: set[str] = field(default_factory=set)
    """UIDs of the pods that must come last in their queue, as they spend a PodDisruptionBudget for good."""

    def block(self, moves: Iterable[PlannedMove], reason: Reason, message: str) -> None:
        self.blockers += [blocker(move.pod, reason, message) for move in moves]

    def moving_elsewhere(self, pods: Sequence[PodInfo]) -> bool:
        """True if another drain is moving these pods' workloads. They then look unhealthy for a while."""
        ledger, namespace = self.snapshot.ledger, self.request.operator_namespace
        marked = (name for name, slot in ledger.slots.items() if names.DRAINING_LABEL in slot.node.labels)
        if set(marked) <= set(self.request.nodes):
            return False
        holds = (pod for pod in ledger.pods_in(namespace).values() if is_hold(pod, namespace))
        held = {hold.annotations.get(names.HOLD_FOR_ANNOTATION) for hold in holds}
        for pod in pods:
            if not pod.ready and any(toleration.key == names.FENCE for toleration in pod.tolerations):
                return True
            if pod.owner and any(workload.key in held for workload in workloads_of(pod)):
                return True
        return False

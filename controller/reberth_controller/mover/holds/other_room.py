"""Finds another node for an evicted pod's replacement, when its target will not do any more."""

from reberth.model.pod import PodInfo
from reberth.placement.scoring.strategies import BEST_FIT
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.doubts import doubt
from reberth.planner.assignment.targets import Targets
from reberth.planner.request import PlanRequest
from reberth_controller.mover.coordinator import Coordinator


def other_room(
    coordinator: Coordinator, snapshot: Snapshot, request: PlanRequest, pod: PodInfo, source: str
) -> str | None:
    """Returns the best node with free room for the pod, or None. It changes the snapshot."""
    snapshot.honour_nominations()
    snapshot.remove(pod.uid)
    targets = Targets(snapshot, request)
    # What looks free on a fenced node is being kept for another pod.
    kept = {
        *(node for operation in coordinator.active() for node in operation.status.fenced_nodes),
        *(m.source_node for m in coordinator.moves() if m.in_place and m.in_flight),
    }
    slots = [targets.slot(index) for index in targets.allowed(pod) if targets.names[index] not in kept]
    slower = snapshot.models.slower(pod, source)
    ranked = sorted(
        (
            bool(doubt(request, pod, slot.node)),
            snapshot.ledger.model_of(slot.node) in slower,
            rank,
            slot.node.name,
        )
        for slot, rank in zip(slots, BEST_FIT.rank(snapshot.ledger, pod, slots), strict=True)
    )
    return next((node for *_, node in ranked if snapshot.misfit(pod, node) is None), None)

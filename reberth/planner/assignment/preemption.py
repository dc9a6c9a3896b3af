"""Finds the waiting pods that would preempt a replacement as soon as it is bound.

Only a stuck pod counts: one that can neither bind nor preempt now, because a hold or a pod that is about
to move is in its way. Any other gets its room without the drain, or does not get it through the drain.
A pod's GpuProfile is ignored, since its scheduler may preempt on a model that it cannot run on.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from math import inf

from msgspec.structs import replace

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import Misfit, shortfall
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.targets import Exclusions, Targets
from reberth.planner.assignment.what_if import what_if
from reberth.planner.result import PlannedMove

RULE = "WouldBePreempted"


def with_contenders(ledger: Ledger, pods: Sequence[PodInfo]) -> list[PodInfo]:
    """Returns `pods`, plus waiting pods that may preempt them and have volumes or affinity to look up."""
    lowest = min((pod.priority for pod in pods), default=inf)
    waiting = (pod for pod in ledger.waiting.values() if pod.priority > lowest and pod.preempts)
    linked = (p for p in waiting if p.volumes.claims or p.volumes.ephemeral or p.affinity or p.anti_affinity)
    return [*pods, *(replace(pod, owner=None) for pod in linked if not pod.gates)]


def contenders(snapshot: Snapshot, above: int) -> list[PodInfo]:
    """Returns the waiting pods that may preempt a pod of priority `above`, one for each set of like pods."""
    found: dict[Hashable, PodInfo] = {}
    waiting = (pod for pod in snapshot.ledger.waiting.values() if pod.priority > above and pod.preempts)
    for pod in sorted(waiting, key=lambda pod: pod.key):
        if not (pod.gates or pod.terminating or pod.nominated or snapshot.unmodelled(pod)):
            sort = pod.priority, frozenset(pod.requests.items()), frozenset(pod.labels.items())
            found.setdefault((sort, snapshot.traits(pod), snapshot.shape(pod)), pod)
    return list(found.values())


def could_use(snapshot: Snapshot, waiting: PodInfo, node: str, yielding: Collection[str] = ()) -> bool:
    """True if the node's own rules and room admit the pod once lower-priority and `yielding` pods go."""
    slot = snapshot.ledger.slots[node]
    lower = [pod for pod in slot.pods.values() if pod.priority < waiting.priority or pod.uid in yielding]

    def freed(resource: str) -> int:  # No scheduler preempts for DRA devices.
        return 0 if slot.node.is_dynamic(resource) else sum(pod.requests.get(resource, 0) for pod in lower)

    return snapshot.fixed_misfit(waiting, slot.node, any_model=True) is None and all(
        needed <= slot.free.get(resource, 0) + freed(resource)
        for resource, needed in waiting.requests.items()
    )


def is_stuck(snapshot: Snapshot, waiting: PodInfo) -> bool:
    return all(_victims(snapshot, waiting, node) is None for node in list(snapshot.ledger.slots))


def preemptor(snapshot: Snapshot, preemptors: Iterable[PodInfo], bound: PodInfo) -> PodInfo | None:
    """Returns the first of `preemptors` that would preempt `bound`, a pod in the snapshot, or None."""
    for waiting in preemptors:
        if (
            waiting.priority > bound.priority
            and bound.uid in (_victims(snapshot, waiting, bound.node or "") or ())
            and all(snapshot.misfit(waiting, node, any_model=True) for node in snapshot.ledger.slots)
        ):
            return waiting
    return None


def threat(waiting: PodInfo, bound: PodInfo) -> Misfit:
    priorities = f"priority {waiting.priority} against {bound.priority}"
    return Misfit(RULE, f"would be preempted by the waiting pod {waiting.key}, at {priorities}")


def stuck_preemptors(
    snapshot: Snapshot, moves: Sequence[PlannedMove], holds: Collection[str]
) -> list[PodInfo]:
    """Returns waiting pods that cannot bind or preempt until these moves. Call before removing `holds`."""
    new = [move.replacement for move in moves if move.replacement]
    if not new:
        return []
    pods, moving = snapshot.ledger.pods, [*new, *(move.pod for move in moves)]
    held = {pods[uid].node for uid in holds if uid in pods} & snapshot.ledger.slots.keys()
    return [
        waiting
        for waiting in contenders(snapshot, min(pod.priority for pod in new))
        if any(could_use(snapshot, waiting, node, holds) for node in held if node)
        or any(snapshot.interacts(waiting, pod) for pod in moving)
        if is_stuck(snapshot, waiting)
    ]


def preempted_targets(
    preemptors: Sequence[PodInfo], moves: Sequence[PlannedMove], targets: Targets
) -> Exclusions:
    """Returns, by replacement UID, the targets on which a waiting pod would preempt it even alone."""
    snapshot = targets.snapshot
    contested = [name for name in targets.names if any(could_use(snapshot, pod, name) for pod in preemptors)]
    exclusions: dict[str, dict[str, Misfit]] = {}
    with what_if(snapshot, gone=(move.pod for move in moves)):
        for new in (move.replacement for move in moves if move.replacement):
            for name in contested:
                if targets.objection(new, name) or shortfall(new.requests, snapshot.ledger.slots[name].free):
                    continue
                bound = replace(new, node=name)
                with what_if(snapshot, bound=[bound]):
                    if waiting := preemptor(snapshot, preemptors, bound):
                        exclusions.setdefault(new.uid, {})[name] = threat(waiting, bound)
    return exclusions


def ways_to_avoid(
    snapshot: Snapshot, preemptors: Sequence[PodInfo], moves: Sequence[PlannedMove]
) -> list[Exclusions]:
    """Returns ways to avoid the first preemption of a replacement, if any: each bars a pod from the node."""
    if not preemptors:
        return []
    bound = [replace(move.replacement, node=move.target) for move in moves if move.replacement]
    with what_if(snapshot, gone=(move.pod for move in moves), bound=bound):
        for pod in bound:
            if waiting := preemptor(snapshot, preemptors, pod):
                beside = [other for other in bound if other.node == pod.node and other is not pod]
                return [{one.uid: {pod.node or "": threat(waiting, pod)}} for one in (pod, *beside)]
    return []


def _victims(snapshot: Snapshot, waiting: PodInfo, node: str) -> set[str] | None:
    """Returns the UIDs that kube-scheduler would preempt on the node, or None if the pod would not fit."""
    if not could_use(snapshot, waiting, node):
        return None
    lower = [pod for pod in snapshot.ledger.slots[node].pods.values() if pod.priority < waiting.priority]
    # It removes all of these, and puts back those that fit. Among equals a replacement is put back last.
    lower.sort(key=lambda pod: (-pod.priority, pod.phase != "Running", pod.uid))
    victims = set()
    with what_if(snapshot, gone=lower):
        if snapshot.misfit(waiting, node, any_model=True):
            return None
        for pod in lower:
            undo = snapshot.put(pod)
            if snapshot.misfit(waiting, node, any_model=True):
                undo()
                victims.add(pod.uid)
    return victims

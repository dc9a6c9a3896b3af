"""Finds what keeps a waiting pod off every node, or would take its room, whichever pods were moved."""

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, figure
from reberth.placement.rules.misfit import Misfit
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.explain import by_rule
from reberth.planner.assignment.what_if import after_moves, what_if
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.result import Plan, blocker

_DOUBTFUL = Misfit(Reason.NO_PLACEMENT, "is kept off doubtful nodes")


def why_never_fits(pod: PodInfo, movable: MovablePods) -> Blocker | None:
    """Returns a blocker if no node that the pod may use would hold it, even empty."""
    targets = movable.targets
    if not targets.names:
        return blocker(pod, Reason.NO_OTHER_NODE, "has no node to go to. Add a node.")
    if not targets.allowed(pod):
        return by_rule(pod, (targets.objection(pod, name) or _DOUBTFUL for name in targets.names), "no node")
    nodes = [targets.slot(index).node for index in sorted(targets.allowed(pod))]
    among = "that it may use"
    for resource in filter(pod.requests.get, movable.resources):
        needed = pod.requests[resource]
        if not (enough := [node for node in nodes if node.allocatable.get(resource, 0) >= needed]):
            largest = max(nodes, key=lambda node: node.allocatable.get(resource, 0))
            has = f"{figure(resource, largest.allocatable.get(resource, 0))} in all ({largest.name})"
            message = f"needs {describe(resource, needed)}; the largest node {among} has {has}."
            return blocker(pod, Reason.POD_TOO_LARGE, f"{message} Add a larger node, or ask for less.")
        if len(enough) < len(nodes):
            nodes, among = enough, "that could hold the rest of it"
    return None


def why_room_is_lost(plan: Plan, snapshot: Snapshot) -> Blocker | None:
    """Returns a blocker if the plan's moves would let another waiting pod preempt one that they are for.

    That takes pods that consent `always`: the other could preempt any that rank lower where they are.
    """
    if not (plan.moves and plan.arrivals):
        return None
    rivals = preemption.contenders(snapshot, min(pod.priority for pod in plan.arrivals))
    if not (stuck := [rival for rival in rivals if preemption.is_stuck(snapshot, rival)]):
        return None
    with after_moves(snapshot, plan.moves), what_if(snapshot, bound=plan.arrivals):
        for pod in plan.arrivals:
            if rival := preemption.preemptor(snapshot, stuck, pod):
                message = (
                    f"{plan.room_for} {preemption.threat(rival, pod).message}, once it had the room. "
                    f"Make room for that pod first, or give {plan.room_for} a priority of {rival.priority}."
                )
                return Blocker(reason=preemption.RULE, message=message)
    return None

"""Finds what keeps a waiting pod off every node, whichever pods were moved."""

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, figure
from reberth.placement.rules.misfit import Misfit
from reberth.planner.assignment.explain import by_rule
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.result import blocker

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

"""Plans a Defrag: the fewest moves that make room for a waiting pod, or that free whole nodes."""

from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.object_names import is_name, is_namespace
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, figure
from reberth.placement.rules.misfit import Misfit
from reberth.placement.rules.shared_gpus import nodes_with_uncounted_shares
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.doubts import Doubts, placements_of
from reberth.planner.assignment.explain import by_rule
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.waiting_pod import why_not_scheduled
from reberth.planner.gangs.members import with_all_members
from reberth.planner.make_room.candidates import MaySlow, MovablePods
from reberth.planner.make_room.search import make_room, not_enough_free
from reberth.planner.make_room.validate import Validator
from reberth.planner.optimize.gpu_speed import slowdowns
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, Plan, blocker
from reberth.solver.min_moves.problem import RoomGoal
from reberth.solver.result import Expired

_DOUBTFUL = Misfit(Reason.NO_PLACEMENT, "is kept off doubtful nodes")


def plan_defrag(snapshot: Snapshot, request: PlanRequest, expired: Expired) -> Answer:
    """Returns the fewest moves that reach the request's goal, or why none do. It modifies the snapshot."""
    pod = _waiting_pod(snapshot, request.room_for, request.now) if request.room_for else None
    if isinstance(pod, PodInfo):
        snapshot.remove(pod.uid)  # or it would count as a preemptor of its own plan
    elif pod is not None:
        return pod
    snapshot.honour_nominations()
    for uid in request.holds:  # the room that earlier plans hold is free to plan with
        snapshot.remove(uid)

    def task(targets: Targets, may_slow: MaySlow) -> Validator | Blocker:
        movable = MovablePods(targets, [pod] if pod else [], (), may_slow)
        return _room_for(pod, movable) if pod else _free_nodes(request.free_nodes, movable)

    targets = Targets(snapshot, request)
    doubts = Doubts(targets)
    plan = make_room(task, targets, doubts, expired)
    if not isinstance(plan, Plan):
        return plan
    doubtful = doubts.used([*placements_of(plan.moves), *((pod, node) for node in plan.cleared if pod)])
    warnings = [*plan.warnings, *slowdowns(snapshot, plan.moves), *doubtful.values()]
    moves = with_all_members(plan.moves, snapshot, request)
    return with_fields(plan, moves=moves, warnings=warnings, doubtful=frozenset(doubtful))


def _waiting_pod(snapshot: Snapshot, key: str, now: float) -> PodInfo | Answer:
    namespace, _, name = key.partition("/")
    pods = snapshot.ledger.pods_in(namespace).values()
    pod = next((p for p in pods if p.name == name and not (p.terminating or p.finished)), None)
    if pod is None:
        text = f"does not exist, or has ended. Check it against `kubectl get pods -n {namespace}`."
        if not (is_namespace(namespace) and is_name(name)):
            text = "cannot be a pod. Give makeRoomFor one namespace and one name from `kubectl get pods -A`."
        return Infeasible([Blocker(namespace=namespace, pod=name, reason=Reason.POD_NOT_FOUND, message=text)])
    if pod.node:
        return Plan([], optimal=True)
    if cause := why_not_scheduled(pod, snapshot, now):
        return Infeasible([blocker(pod, Reason.NOT_SCHEDULED, cause)])
    if why := snapshot.unmodelled(pod):
        message = f"{why.message}. Use freeNodes, or drain a node."
        return Infeasible([blocker(pod, Reason.NOT_MODELLED, message)])
    return pod


def _room_for(pod: PodInfo, movable: MovablePods) -> Validator | Blocker:
    snapshot, targets = movable.snapshot, movable.targets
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
    needs = movable.replacement_needs(pod)
    if not needs.allowed:
        without_requests = replace(pod, requests={})
        return by_rule(pod, (snapshot.misfit(without_requests, node.name) for node in nodes), "no node")
    return Validator(movable, RoomGoal(movable.free(), [needs]))


def _free_nodes(count: int, movable: MovablePods) -> Validator | Blocker:
    free, kinds = movable.free(), movable.gpu_kinds
    sizes, emptiable, among = {}, [], movable.request.free_among
    shared = nodes_with_uncounted_shares(movable.snapshot.ledger)
    for node in movable.targets.usable:
        slot = movable.targets.slot(node)
        size = sum(slot.node.allocatable.get(kind, 0) for kind in kinds)
        if size and among.matches(slot.node.labels):
            sizes[node] = size
            pods = [pod for pod in movable.pods_on(node) if pod.gpus]
            if (
                sum(free[node][: len(kinds)]) + sum(pod.gpus for pod in pods) == size
                and slot.node.name not in shared
            ):
                emptiable.append((node, sorted(pods)))
    if len(sizes) < count:
        which = " that match nodeSelector" if among.requirements else ""
        message = f"freeNodes is {count}, and the usable GPU nodes{which} number {len(sizes)}."
        return Blocker(reason=Reason.NOT_ENOUGH_NODES, message=f"{message} Lower it, or add nodes.")
    all_free = sum(max(amount, 0) for room in free for amount in room[: len(kinds)])
    if (needed := sum(sorted(sizes.values())[:count])) > all_free:
        return not_enough_free(kinds[0], needed, all_free)
    return Validator(movable, RoomGoal(free, emptiable=emptiable, empty=count))

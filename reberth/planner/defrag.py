"""Plans a Defrag: the fewest moves that make room for a waiting pod or gang, or that free whole nodes."""

from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.object_names import is_name, is_namespace
from reberth.model.pod import PodInfo
from reberth.placement.rules.misfit import shortfall
from reberth.placement.rules.shared_gpus import nodes_with_uncounted_shares
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.doubts import Doubts, placements_of
from reberth.planner.assignment.explain import by_rule
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.waiting_pod import why_not_scheduled
from reberth.planner.gangs.members import with_all_members
from reberth.planner.make_room.arrival import why_never_fits, why_room_is_lost
from reberth.planner.make_room.candidates import MaySlow, MovablePods
from reberth.planner.make_room.in_batches import batches
from reberth.planner.make_room.search import make_room, not_enough_free
from reberth.planner.make_room.validate import Validator
from reberth.planner.optimize.gpu_speed import slowdowns
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, Plan, blocker
from reberth.planner.waiting_gang.blockers import not_admitted, not_created, other_owner, why_no_pods
from reberth.planner.waiting_gang.members import WaitingGang, find_waiting_gang
from reberth.planner.waiting_gang.search import room_for_gang
from reberth.solver.min_moves.problem import RoomGoal
from reberth.solver.result import Expired
from reberth.workloads.unadmitted import unadmitted_in


def plan_defrag(snapshot: Snapshot, request: PlanRequest, expired: Expired) -> Answer:
    """Returns the fewest moves that reach the request's goal, or why none do. It modifies the snapshot."""
    wanted = _wanted(snapshot, request) if request.room_for else None
    if wanted is not None and not isinstance(wanted, PodInfo | WaitingGang):
        return wanted
    pod, gang = (None, wanted) if isinstance(wanted, WaitingGang) else (wanted, None)
    for waiting in gang.waiting if gang else filter(None, [pod]):
        snapshot.remove(waiting.uid)  # or it would count as a preemptor of its own plan
    if gang:
        request = with_fields(request, pinned=request.pinned | {member.uid for member in gang.bound})
    snapshot.honour_nominations()
    for uid in request.holds:  # the room that earlier plans hold is free to plan with
        snapshot.remove(uid)

    def task(targets: Targets, may_slow: MaySlow) -> Validator | Blocker:
        movable = MovablePods(targets, [pod] if pod else [], (), may_slow)
        return _room_for(pod, movable) if pod else _free_nodes(request.free_nodes, movable)

    targets = Targets(snapshot, request)
    doubts = Doubts(targets)
    plan = (
        room_for_gang(gang, targets, doubts, expired) if gang else make_room(task, targets, doubts, expired)
    )
    if not isinstance(plan, Plan):
        return plan
    if pod:
        plan = with_fields(plan, arrivals=(replace(pod, node=plan.cleared[0]),), room_for=pod.key)
    if lost := why_room_is_lost(plan, snapshot):
        return Infeasible([lost])
    doubtful = doubts.used([*placements_of(plan.moves), *((new, new.node or "") for new in plan.arrivals)])
    warnings = [*plan.warnings, *slowdowns(snapshot, plan.moves), *doubtful.values()]
    moves = with_all_members(plan.moves, snapshot, request)
    return with_fields(plan, moves=moves, warnings=warnings, doubtful=frozenset(doubtful))


def most_nodes_freed(snapshot: Snapshot, request: PlanRequest, expired: Expired) -> tuple[int, int]:
    """Returns how many nodes, up to `free_nodes`, are free after batches of moves, and how many moves.

    More may be possible. It modifies the snapshot.
    """
    snapshot.honour_nominations()
    validator = _free_nodes(request.free_nodes, MovablePods(Targets(snapshot, request), [], (), None))
    plans = (
        () if isinstance(validator, Blocker) else batches(validator, request.policy.max_extra_moves, expired)
    )
    return max(((nodes, found.cost[0]) for nodes, found in plans), default=(0, 0))


def _wanted(snapshot: Snapshot, request: PlanRequest) -> PodInfo | WaitingGang | Answer:
    """Returns the pod or the gang that the room is for, or the answer if there is no room to make."""
    gang = find_waiting_gang(request, snapshot.ledger, snapshot.objects, gangs_in(snapshot))
    if gang is None and request.room_for_kind:
        return Infeasible([why_no_pods(request, snapshot.ledger, snapshot.objects)])
    if gang is None:
        return _waiting_pod(snapshot, request.room_for or "", request.now)
    if not gang.unplaced:
        return Plan([], optimal=True)
    # Once room is being kept, the hand-over decides how long followers are waited for.
    if not (gang.waiting or gang.is_starting or request.waiting_members):
        return Infeasible([not_created(gang)])
    found = (_why_room_is_no_help(pod, snapshot, request.now) for pod in gang.waiting)
    return next(filter(None, found), gang)


def _waiting_pod(snapshot: Snapshot, key: str, now: float) -> PodInfo | Answer:
    namespace, _, name = key.partition("/")
    pods = snapshot.ledger.pods_in(namespace).values()
    pod = next((p for p in pods if p.name == name and not (p.terminating or p.finished)), None)
    if pod is None:
        text = f"does not exist, or has ended. Check it against `kubectl get pods -n {namespace}`."
        text += other_owner(namespace, name, snapshot.ledger)
        if not (is_namespace(namespace) and is_name(name)):
            text = "cannot be a pod. Give makeRoomFor one namespace and one name from `kubectl get pods -A`."
        return Infeasible([Blocker(namespace=namespace, pod=name, reason=Reason.POD_NOT_FOUND, message=text)])
    if pod.node:
        return Plan([], optimal=True)
    return _why_room_is_no_help(pod, snapshot, now) or pod


def _why_room_is_no_help(pod: PodInfo, snapshot: Snapshot, now: float) -> Infeasible | None:
    for queued in unadmitted_in(snapshot.objects, pod.namespace) if pod.gates else ():
        if queued.holds_back(pod):
            return Infeasible([not_admitted(queued)])
    if cause := why_not_scheduled(pod, snapshot, now):
        return Infeasible([blocker(pod, Reason.NOT_SCHEDULED, cause)])
    if why := snapshot.unmodelled(pod):
        message = f"{why.message}. Use freeNodes, or drain a node."
        return Infeasible([blocker(pod, Reason.NOT_MODELLED, message)])
    return None


def _room_for(pod: PodInfo, movable: MovablePods) -> Validator | Blocker:
    if never := why_never_fits(pod, movable):
        return never
    needs = movable.replacement_needs(pod)
    if not needs.allowed:
        targets, without_requests = movable.targets, replace(pod, requests={})
        slots = (targets.slot(index) for index in sorted(targets.allowed(pod)))
        nodes = (slot.node.name for slot in slots if not shortfall(pod.requests, slot.node.allocatable))
        return by_rule(pod, (movable.snapshot.misfit(without_requests, name) for name in nodes), "no node")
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

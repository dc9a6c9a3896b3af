"""Plans a Defrag: the fewest moves that make room for a waiting pod, or that free whole nodes."""

from collections.abc import Callable
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, figure
from reberth.placement.quarantine import quarantined
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.explain import by_rule
from reberth.planner.make_room.candidates import Extras
from reberth.planner.make_room.explain import not_enough_free, why_no_shift
from reberth.planner.make_room.validate import ForOnePod, Referee
from reberth.planner.optimize.gpu_speed import shifted_at_pace, slowdowns
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, blocker
from reberth.solver.min_moves import Found, Goal, shift
from reberth.solver.packing import Impossible

_Task = tuple[Goal, Referee]


def plan_defrag(snapshot: Snapshot, request: PlanRequest, expired: Callable[[], bool]) -> Answer:
    """Uses the world up: it is left in whatever state the planning needed."""
    # 1. Take the waiting pod out of the world, in which it would be a rival to its own plan.
    pod = None
    if request.room_for:
        found = _waiting_pod(snapshot, request.room_for)
        if not isinstance(found, PodInfo):
            return found
        pod = found
        snapshot.remove(pod.uid)
    snapshot.honour_nominations()
    for uid in request.holds:
        snapshot.remove(uid)

    # 2. Search, at first without the nodes in quarantine. If one is needed, its hold will be the test.
    def search(request: PlanRequest, *, patient: bool) -> Answer:
        def task_for(may_slow: frozenset[str] | None) -> _Task | Blocker:
            extras = Extras(snapshot, request, [pod] if pod else [], may_slow=may_slow)
            return _room_for(pod, extras) if pod else _free_nodes(request.free_nodes, extras)

        if isinstance(task := task_for(None), Blocker):
            return Infeasible([task])
        most = max(request.policy.max_extra_moves - request.moves_made, 0)
        found = shift(*task, most, expired, patient=patient)
        if isinstance(found, Found):
            plan = task[1].finished(found.plan, optimal=found.optimal)
            plan = shifted_at_pace(plan, task[1].extras, len(plan.moves), task_for, expired)
            return with_fields(plan, warnings=plan.warnings + slowdowns(snapshot, plan.moves))
        if isinstance(found, Impossible) and patient:
            return Infeasible(why_no_shift(*task, most, "maxMoves", expired))
        return OutOfTime()

    if suspect := quarantined(snapshot.ledger, request.now):
        wary = search(with_fields(request, avoid=request.avoid | suspect), patient=False)
        if isinstance(wary, Plan):  # With those nodes, fewer moves might do.
            return with_fields(wary, optimal=not wary.moves)
    answer = search(request, patient=True)
    if not isinstance(answer, Plan):
        return answer
    risky = sorted(suspect.intersection([*answer.cleared, *(move.target for move in answer.moves)]))
    risks = [f"{name} has just failed a GPU pod, but the plan needs its room." for name in risky]
    return with_fields(answer, warnings=answer.warnings + risks)


def _waiting_pod(snapshot: Snapshot, key: str) -> PodInfo | Answer:
    namespace, _, name = key.partition("/")
    pods = snapshot.ledger.pods_in(namespace).values()
    pod = next((p for p in pods if p.name == name and not (p.terminating or p.finished)), None)
    if pod is None:
        message = f"does not exist, or has ended. Check it against `kubectl get pods -n {namespace}`."
        missing = Blocker(namespace=namespace, pod=name, reason=Reason.POD_NOT_FOUND, message=message)
        return Infeasible([missing])
    if pod.node:
        return Plan([], optimal=True)
    if why := snapshot.unmodelled(pod):
        return Infeasible(
            [blocker(pod, Reason.NOT_MODELLED, f"{why.message}. Use freeNodes, or drain a node.")]
        )
    return pod


def _room_for(pod: PodInfo, extras: Extras) -> _Task | Blocker:
    snapshot, targets = extras.snapshot, extras.targets
    if not targets.names:
        return blocker(pod, Reason.NO_OTHER_NODE, "has no node to go to. Add a node.")
    if not targets.allowed(pod):
        return by_rule(pod, (targets.objection(pod, name) for name in targets.names), "no node")
    nodes = [targets.slot(index).node for index in sorted(targets.allowed(pod))]
    among = "that it may use"
    for resource in filter(pod.requests.get, extras.resources):
        needed = pod.requests[resource]
        if not (enough := [node for node in nodes if node.allocatable.get(resource, 0) >= needed]):
            largest = max(nodes, key=lambda node: node.allocatable.get(resource, 0))
            has = f"{figure(resource, largest.allocatable.get(resource, 0))} in all ({largest.name})"
            message = f"needs {describe(resource, needed)}; the largest node {among} has {has}."
            return blocker(pod, Reason.POD_TOO_LARGE, f"{message} Add a larger node, or ask for less.")
        if len(enough) < len(nodes):
            nodes, among = enough, "that could hold the rest of it"
    mover = extras.mover_of(pod)
    if not mover.allowed:
        bodiless = replace(pod, requests={})
        return by_rule(pod, (snapshot.misfit(bodiless, node.name) for node in nodes), "no node")
    free = extras.free()
    return Goal(free, [mover]), ForOnePod(extras, free, pod)


def _free_nodes(count: int, extras: Extras) -> _Task | Blocker:
    free, kinds = extras.free(), extras.gpu_kinds
    sizes, emptiable = {}, []
    for node in extras.targets.usable:
        slot = extras.targets.slot(node)
        if size := sum(slot.node.allocatable.get(kind, 0) for kind in kinds):
            sizes[node] = size
            pods = [pod for pod in extras.residents(node) if pod.gpus]
            if sum(free[node][: len(kinds)]) + sum(pod.gpus for pod in pods) == size:
                emptiable.append((node, sorted(pods)))
    if len(sizes) < count:
        message = (
            f"freeNodes is {count}, and the usable GPU nodes number {len(sizes)}. Lower it, or add nodes."
        )
        return Blocker(reason=Reason.NOT_ENOUGH_NODES, message=message)
    spare = sum(max(amount, 0) for room in free for amount in room[: len(kinds)])
    if (needed := sum(sorted(sizes.values())[:count])) > spare:
        return not_enough_free(kinds[0], needed, spare)
    return Goal(free, emptiable=emptiable, empty=count), Referee(extras, free, [])

"""Words a rollout's own warnings: of pods that stay, and of gangs that an option would restart less often."""

from collections.abc import Callable, Iterable
from dataclasses import replace as with_fields

from reberth.model.wording import counted, listed
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.restart import may_pause
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.request import PlanRequest
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan
from reberth.planner.rollout.survey import Survey

_MOST_NAMED = 3


def staying_pods(found: Survey) -> list[str]:
    """Returns a warning if GPU pods are to run on during their nodes' maintenance."""
    if not found.staying:
        return []
    pods, first = counted(len(found.staying), "GPU pod"), found.staying[0]
    return [
        f"A Skip rule or the pod selector leaves {pods} running during the maintenance, such as {first.key} "
        f"on {first.node}."
    ]


def pause_advice(
    plan: RolloutPlan,
    snapshot: Snapshot,
    request: PlanRequest,
    limits: RolloutLimits,
    plan_with: Callable[[Snapshot, RolloutLimits], RolloutPlan],
) -> list[str]:
    """Returns a warning if a pause, a larger step or an uncordon helps a gang, as a second plan shows."""
    troubled, slots = _gangs_short_of_room(plan, snapshot, request), snapshot.ledger.slots
    widest = max(map(len, troubled.values()), default=0)
    closed = sorted({node for nodes in troubled.values() for node in nodes if slots[node].node.unschedulable})
    ways = {
        "set whenNoRoom to Pause": not limits.pausing,
        f"set maxUnavailable to {widest}": widest > limits.most_at_once,
        f"run `kubectl uncordon {' '.join(closed)}`": bool(closed),
    }
    if not (troubled and any(ways.values())):
        return []
    looser = with_fields(limits, pausing=True, most_at_once=max(widest, limits.most_at_once))
    other = plan_with(_uncordoned(snapshot, closed), looser)
    if len(other.blockers) < len(plan.blockers):
        gain = f"To empty {counted(len(plan.blockers) - len(other.blockers), 'more node')}"
    elif len(other.blockers) == len(plan.blockers) and other.restarts.total() < plan.restarts.total():
        gain = f"To save {counted(plan.restarts.total() - other.restarts.total(), 'restart')}"
    else:
        return []
    gangs = listed(list(troubled)) if len(troubled) <= _MOST_NAMED else counted(len(troubled), "gang")
    return [
        f"There is no room to move {gangs} in one go. {gain}, at the price of stopping a gang "
        f"while its nodes are serviced, {listed([way for way, helps in ways.items() if helps])}."
    ]


def _gangs_short_of_room(plan: RolloutPlan, snapshot: Snapshot, request: PlanRequest) -> dict[str, set[str]]:
    """Returns, by title, the nodes of each gang that could be paused, and restarts again or has no room."""
    restarts, pool, found = plan.restarts, set(request.nodes), {}
    for gang in dict.fromkeys(map(gangs_in(snapshot).of, pods_to_clear(snapshot.ledger, request))):
        if gang and may_pause(gang) and restarts[gang.title]:
            nodes = pool.intersection(pod.node for pod in gang.running)
            if restarts[gang.title] > len(gang.running) or nodes & plan.lacking_room:
                found[gang.title] = nodes
    return found


def _uncordoned(snapshot: Snapshot, nodes: Iterable[str]) -> Snapshot:
    ledger = snapshot.ledger.copy()
    for name in nodes:
        ledger.put_node(ledger.slots[name].node.uncordoned())
    return Snapshot(ledger, snapshot.objects)

"""Words a rollout's own warnings: of pods that stay, and of gangs that an option would restart less often."""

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
    plan: RolloutPlan, snapshot: Snapshot, request: PlanRequest, limits: RolloutLimits
) -> list[str]:
    """Returns a warning if a pause, a larger step or an uncordon would let some gang restart only once."""
    restarts, pool, slots = plan.restarts, set(request.nodes), snapshot.ledger.slots
    troubled: dict[str, set[str]] = {}  # their nodes, by title
    for gang in dict.fromkeys(map(gangs_in(snapshot).of, pods_to_clear(snapshot.ledger, request))):
        if gang and may_pause(gang) and restarts[gang.title]:
            nodes = pool.intersection(pod.node for pod in gang.running)
            if restarts[gang.title] > len(gang.running) or nodes & plan.lacking_room:
                troubled[gang.title] = nodes
    widest = max(map(len, troubled.values()), default=0)
    closed = sorted({node for nodes in troubled.values() for node in nodes if slots[node].node.unschedulable})
    ways = {
        "set whenNoRoom to Pause": not limits.pausing,
        f"set maxUnavailable to {widest}": widest > limits.most_at_once,
        f"run `kubectl uncordon {' '.join(closed[:_MOST_NAMED])}`": bool(closed),
    }
    if not (troubled and any(ways.values())):
        return []
    gangs = listed(list(troubled)) if len(troubled) <= _MOST_NAMED else counted(len(troubled), "gang")
    return [
        f"There is no room to move {gangs} in one go. To restart a gang once, at the price of stopping it "
        f"while its nodes are serviced, {listed([way for way, helps in ways.items() if helps])}."
    ]

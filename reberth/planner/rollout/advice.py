"""Says which gangs a rollout restarts more than once, or has no room for, and which option would help."""

from reberth.model.wording import counted, listed
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.eligibility.gangs.restart import may_pause
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.request import PlanRequest
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan

_MOST_NAMED = 3


def pause_advice(
    plan: RolloutPlan, snapshot: Snapshot, request: PlanRequest, limits: RolloutLimits
) -> list[str]:
    """Returns a warning if a pause, or a larger step, would let some gang restart only once."""
    restarts, pool, widths = plan.restarts, set(request.nodes), dict[str, int]()
    for gang in dict.fromkeys(map(gangs_in(snapshot).of, pods_to_clear(snapshot.ledger, request))):
        if gang and may_pause(gang):
            nodes = pool.intersection(pod.node for pod in gang.running)
            if restarts[gang.title] > len(gang.running) or (
                restarts[gang.title] and nodes & plan.lacking_room
            ):
                widths[gang.title] = len(nodes)
    if limits.pausing:
        widths = {title: width for title, width in widths.items() if width > limits.most_at_once}
    if not widths:
        return []
    options = [] if limits.pausing else ["whenNoRoom to Pause"]
    options += (
        [f"maxUnavailable to {widest}"] if (widest := max(widths.values())) > limits.most_at_once else []
    )
    gangs = listed(list(widths)) if len(widths) <= _MOST_NAMED else counted(len(widths), "gang")
    return [
        f"There is no room to move {gangs} in one go. To restart a gang once, at the price of stopping it "
        f"while its nodes are serviced, set {listed(options)}."
    ]

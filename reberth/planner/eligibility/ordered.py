"""An OrderedReady StatefulSet creates a pod only while all of its lower ones are Ready."""

from collections import defaultdict
from collections.abc import Sequence

from reberth.api.moves import Action, Blocker
from reberth.model.objects import dig
from reberth.placement.snapshot import World
from reberth.planner.result import DrainRequest, Step, blocker
from reberth.planner.eligibility.other_drains import being_moved
from reberth.planner.eligibility.owners import controller_if, ordinal_of


def review_ordered_sets(
    steps: Sequence[Step], world: World, request: DrainRequest
) -> tuple[list[Blocker], list[list[Step]]]:
    """The blockers, and for each set the steps that must go one at a time."""
    by_set = defaultdict(list)
    for step in steps:
        owner = controller_if("StatefulSet", step.pod, world.objects)
        if owner and step.evicts and owner["spec"].get("podManagementPolicy") != "Parallel":
            by_set[step.pod.namespace, step.pod.owner].append(step)
    return [found for group in by_set.values() for found in _stuck(group, world, request)], list(
        by_set.values()
    )


def _stuck(group: Sequence[Step], world: World, request: DrainRequest) -> list[Blocker]:
    first = group[0].pod
    owner = controller_if("StatefulSet", first, world.objects)
    name = dig(owner, "metadata", "name")
    siblings = [pod for pod in world.ledger.pods_in(first.namespace).values() if pod.owner == first.owner]
    ready = {ordinal_of(pod) for pod in siblings if pod.ready and not pod.terminating}
    gap = dig(owner, "spec", "ordinals", "start", default=0)
    while gap in ready:
        gap += 1
    stuck = [step.pod for step in group if step.action == Action.MOVE and ordinal_of(step.pod) > gap]
    if not stuck or being_moved(siblings, world.ledger, request):
        return []
    message = (
        f"would not be replaced while {name}-{gap} is not Ready, since StatefulSet {name} is OrderedReady. "
        f"Fix {name}-{gap} first."
    )
    return [blocker(pod, "LowerPodNotReady", message) for pod in stuck]

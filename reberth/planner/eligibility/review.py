"""The checks that need all of a drain's steps at once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from reberth.api.base import seconds
from reberth.api.moves import Blocker
from reberth.placement.snapshot import World
from reberth.planner.result import DrainRequest, Step
from reberth.planner.eligibility.pdbs import review_budgets
from reberth.planner.eligibility.jobs import review_jobs
from reberth.planner.eligibility.ordered import review_ordered_sets
from reberth.planner.eligibility.owners import ordinal_of
from reberth.planner.eligibility.quotas import review_quotas
from reberth.planner.eligibility.surge import evicted_first

MOST_PODS = 1000
"""Each pod has an entry in the resource's status, which etcd bounds."""
_USUAL_GRACE = 30


@dataclass(frozen=True)
class Review:
    steps: list[Step]
    """All that were given, in the order in which they have to go."""
    blockers: list[Blocker]
    warnings: list[str]


def too_many(count: int) -> Blocker | None:
    if count <= MOST_PODS:
        return None
    message = f"The nodes run {count} pods; one drain takes up to {MOST_PODS}. Drain fewer nodes at a time."
    return Blocker(reason="TooManyPods", message=message)


def review(steps: Sequence[Step], world: World, request: DrainRequest) -> Review:
    """Call it while the world still has the pods where they are. It changes nothing."""
    if refusal := too_many(len(steps)):
        return Review(list(steps), [refusal], [])
    failing, warnings = review_jobs(steps, world.objects)
    stuck, sets = review_ordered_sets(steps, world, request)
    budgets = review_budgets(steps, world, request)
    over_quota, in_turn = review_quotas(steps, world.objects)
    return Review(
        _in_order(steps, [*sets, *budgets.queues, *in_turn], budgets.last),
        [*failing, *stuck, *budgets.blockers, *over_quota],
        [
            *warnings,
            *budgets.warnings,
            *evicted_first(steps, world.objects, request),
            *_slow_to_end(steps, request),
        ],
    )


def _slow_to_end(steps: Sequence[Step], request: DrainRequest) -> list[str]:
    limit = request.spec.pod_ready_timeout
    slowest = max((step.pod for step in steps if step.evicts), key=lambda pod: pod.grace, default=None)
    if slowest is None or slowest.grace <= max(seconds(limit), _USUAL_GRACE):
        return []
    return [
        f"{slowest.key} may take {slowest.grace} s to end, and a move fails after {limit}, which releases "
        "its room. Raise podReadyTimeout."
    ]


def _in_order(steps: Sequence[Step], queues: Sequence[Sequence[Step]], last: Collection[str]) -> list[Step]:
    """Gives each queue a number. Queues that share a pod become one."""
    numbers: dict[str, int] = {}
    for number, queue in enumerate(queue for queue in queues if len(queue) > 1):
        joined = {numbers.get(step.pod.uid) for step in queue}
        numbers |= {uid: number for uid, old in numbers.items() if old in joined}
        numbers |= {step.pod.uid: number for step in queue}
    queued = [replace(step, sequence=numbers[step.pod.uid]) for step in steps if step.pod.uid in numbers]
    # From the highest ordinal down, so that a pod that does not come back holds up no other.
    queued.sort(key=lambda step: (step.sequence, step.pod.uid in last, -ordinal_of(step.pod)))
    return [step for step in steps if step.pod.uid not in numbers] + queued

"""Counts a rollout's evictions against each Job's backoffLimit, which they use up over all steps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from reberth.api.moves import Action, Blocker
from reberth.model.objects import Json, Objects
from reberth.planner.result import PlannedMove, blocker
from reberth.workloads.job import JobAdapter, after_evictions, is_job, survives_twice


def review_retries(moves: Iterable[PlannedMove], objects: Objects) -> tuple[dict[str, Blocker], set[str]]:
    """Returns, by UID, the pods of Jobs that could not spare them all, and those that can move only once."""
    blockers, once = {}, set()
    for job, own in _by_job(moves, objects):
        for pod in (move.pod for move in own):
            if objection := JobAdapter().objection(job, pod, len(own)):
                blockers[pod.uid] = blocker(*objection)
            elif not survives_twice(job, pod, len(own)):
                once.add(pod.uid)
    return blockers, once


def jobs_after(moves: Iterable[PlannedMove], objects: Objects) -> list[Json]:
    """Returns the Jobs of these pods as they will be once the pods have moved."""
    return [after_evictions(job, len(own)) for job, own in _by_job(moves, objects)]


def _by_job(moves: Iterable[PlannedMove], objects: Objects) -> Iterator[tuple[Json, list[PlannedMove]]]:
    """Yields each Job with its moves. A gang's Job is left out: its restart counts no failure."""
    by_owner = defaultdict(list)
    for move in moves:
        if (owner := move.pod.owner) and is_job(owner) and move.action == Action.MOVE and not move.gang:
            by_owner[owner, move.pod.namespace].append(move)
    return ((job, own) for key, own in by_owner.items() if (job := objects.resolve(*key)))

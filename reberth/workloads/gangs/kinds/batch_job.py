"""Kubernetes' own Job, as a part of a gang. Its pods are a gang by themselves only if something says so."""

from collections.abc import Sequence

from reberth.api.kinds import JOB
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects, count_at, dig
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle
from reberth.workloads.gangs.kueue import is_queued
from reberth.workloads.gangs.outcome import outcome_of
from reberth.workloads.job import ignores_evictions, is_job

IGNORE_EVICTIONS = (
    "restartPolicy Never and a first podFailurePolicy rule "
    "{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"
)


class BatchJob(GangKind):
    kind, suspend_field, controllers = JOB, "spec.suspend", ("kubernetes.io/job-controller",)

    def gang_name(self, link: OwnerLink) -> str | None:
        asks = dig(link.body, "spec", "scheduling", "schedulingPolicy", "gang") is not None
        return super().gang_name(link) if asks or (is_queued(link.body) and has_ranks(link)) else None

    def size(self, body: Json, objects: Objects) -> int:
        return pods_wanted(body)

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        if link.body is None or ignores_evictions(link.body):
            return None
        cause = f"{link} counts each evicted pod as a failure"
        remedy = f"Create {'its Jobs' if len(members[0].chain) > 1 else 'it'} again with {IGNORE_EVICTIONS}"
        return Obstacle(Reason.JOB_WOULD_FAIL, cause, remedy)


def has_ranks(link: OwnerLink) -> bool:
    """True for an Indexed Job. The pods of any other have no names by which to find each other."""
    return is_job(link.owner) and dig(link.body, "spec", "completionMode") == "Indexed"


def pods_wanted(job: Json) -> int:
    """Returns how many pods a Job, or the template of one, runs at a time from now on."""
    if outcome_of(job):
        return 0
    parallelism, succeeded = (
        count_at(job, "spec", "parallelism", default=1),
        count_at(job, "status", "succeeded"),
    )
    return max(0, min(parallelism, count_at(job, "spec", "completions", default=parallelism) - succeeded))

"""Adapters for Jobs and CronJobs. An eviction counts as a Job's failure, and can be the last one allowed."""

from collections.abc import Sequence

from reberth.api import names
from reberth.api.kinds import CRON_JOB, JOB
from reberth.api.moves import Action
from reberth.api.reasons import Reason
from reberth.api.workload_ref import WorkloadRef
from reberth.model.objects import Json, controller_of, dig
from reberth.model.pod import Owner, PodInfo
from reberth.model.wording import counted
from reberth.workloads.base import Adapter, Disruption, Findings, Objection

SUSPENDED_PODS = range(3, 65)
"""How many pods a Job may have, to be suspended. Fewer gain little, and more are not checked in one batch."""

_OR_SUSPEND = (
    " Unless it has a PodDisruptionBudget, the chart's drain.allowJobSuspension avoids most of the wait."
)
_MARKS = ("labels", "annotations")
_EXIT_CODES = (143, 137)  # on SIGTERM, and on SIGKILL after the grace period
_CONDITIONS = {
    "DisruptionTarget": "True",
    "PodScheduled": "True",
    "Initialized": "True",
    "Ready": "False",
    "ContainersReady": "False",
}
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_INDEX_IGNORED = "batch.kubernetes.io/job-index-ignored-failure-count"
_DEFAULT_BACKOFF_LIMIT = 6
_FIRST_BACKOFF, _LONGEST_BACKOFF = 10, 600  # seconds


def is_job(owner: Owner | WorkloadRef) -> bool:
    """True for Kubernetes' own Job, and not for another group's kind of that name, such as Volcano's."""
    return (owner.group, owner.kind) == (JOB.group, JOB.kind)


class CronJobAdapter(Adapter):
    kind = CRON_JOB


class JobAdapter(Adapter):
    kind = JOB

    def objection(self, body: Json, pod: PodInfo, evictions: int = 1) -> Objection | None:
        name = body["metadata"]["name"]
        if body["spec"].get("completions") is None and dig(body, "status", "succeeded"):
            message = f"would not be replaced: Job {name} starts no pod after its first success. "
            way_out = "Add a pod rule that says Wait or Evict."
            return Objection(pod, Reason.WOULD_NOT_BE_REPLACED, message + way_out)
        if not (why := _why_it_fails(pod, body, evictions)):
            return None
        # Of the fields that decide this, only backoffLimit can be changed once the Job exists.
        unlimited = {**body, "spec": {**body["spec"], "backoffLimit": None}}
        raise_limit = "" if _why_it_fails(pod, unlimited, evictions) else "raise its backoffLimit, "
        message = (
            f"would fail Job {name} if evicted: {why}. Add a pod rule that says Wait, {raise_limit}or create "
            "the Job again with a first podFailurePolicy rule to ignore DisruptionTarget."
        )
        return Objection(pod, Reason.JOB_WOULD_FAIL, message)

    def review(self, body: Json, disruption: Disruption) -> Findings:
        """Objects to moves that would fail the Job, as by backoffLimit, or not be replaced. Else warns."""
        found, title = Findings(), f"Job {disruption.pods[0][0].namespace}/{body['metadata']['name']}"
        # Under the other policy a pod is among the failures from the moment that it terminates.
        counted_late = body["spec"].get("podReplacementPolicy") == "Failed"
        evictions = len(disruption.pods) + counted_late * disruption.terminating
        for pod, action in disruption.pods:
            if action == Action.EVICT:
                if why := _why_it_fails(pod, body, evictions):
                    found.warnings.append(f"{title} will fail, since its pod is evicted: {why}.")
            elif objection := self.objection(body, pod, evictions):
                found.objections.append(objection)
            else:
                found.warnings.append(
                    f"{title} starts its moved pods afresh. One that exits with 0 on SIGTERM "
                    "can count as complete, and is then not replaced."
                )
        if (delay := _planned_backoff(body, [pod for pod, _ in disruption.pods])) > _FIRST_BACKOFF:
            found.warnings.append(
                f"{title} may wait up to {delay} s before it replaces its "
                f"{counted(len(disruption.pods), 'evicted pod')}: Kubernetes doubles its back-off with each "
                "failure, even an ignored one. The moves get that much longer. A pod rule that says Wait "
                f"lets the Job finish instead.{_OR_SUSPEND if _is_moved_whole(body, disruption) else ''}"
            )
        return found

    def backoff(self, body: Json, evicted: int) -> int:
        spec = body["spec"]
        ignores = any(
            rule["action"] == "Ignore" for rule in dig(spec, "podFailurePolicy", "rules", default=())
        )
        if ignores or spec.get("backoffLimitPerIndex") is not None:
            return _LONGEST_BACKOFF  # the status does not count the failures that decide it
        counted_late = spec.get("podReplacementPolicy") == "Failed"
        ending = dig(body, "status", "terminating", default=0) if counted_late else 0
        return backoff_after(max(_failures(body) + ending, evicted))

    def owes_pod(self, body: Json, pods: Sequence[PodInfo], evicted: str) -> bool:
        spec, succeeded = body["spec"], dig(body, "status", "succeeded", default=0)
        paused = spec.get("suspend") and not is_suspended_by_reberth(body)
        if paused or _has_condition(body, "Complete", "SuccessCriteriaMet"):
            return False
        parallelism: int = spec.get("parallelism", 1)
        if spec.get("completions") is None:  # a work queue starts no pod after its first success
            return not succeeded and len(pods) < parallelism
        return len(pods) < min(parallelism, int(spec["completions"] - succeeded))

    def has_failed(self, body: Json) -> bool:
        return _has_condition(body, "Failed", "FailureTarget")


def can_be_suspended(job: Json) -> bool:
    """True if nobody else manages the Job's `suspend`, and a suspension would reset no deadline."""
    spec, owner = job["spec"], controller_of(job)
    marked = (dig(m, "metadata", part, default={}) for m in (job, spec["template"]) for part in _MARKS)
    return not (
        any(key.startswith("kueue.x-k8s.io/") for marks in marked for key in marks)
        or spec.get("managedBy") not in (None, "kubernetes.io/job-controller")
        or (owner and (owner.group, owner.kind) != (CRON_JOB.group, CRON_JOB.kind))
        or spec.get("suspend")
        or spec.get("activeDeadlineSeconds")
    )


def is_suspended_by_reberth(job: Json) -> bool:
    return names.SUSPENDED_BY_LABEL in dig(job, "metadata", "labels", default={})


def ignores_evictions(job: Json) -> bool:
    """True if the Job's podFailurePolicy counts no evicted pod as a failure."""
    return all(_first_match(job["spec"], code)[1] == "Ignore" for code in _EXIT_CODES)


def survives_twice(job: Json, pod: PodInfo, pods: int) -> bool:
    """True if the Job goes on after two evictions each of so many pods, with this one among them."""
    if (per_index := job["spec"].get("backoffLimitPerIndex")) is not None:
        job = {**job, "spec": {**job["spec"], "backoffLimitPerIndex": per_index - 1}}
    return not _why_it_fails(pod, job, 2 * pods)


def after_evictions(job: Json, pods: int) -> Json:
    """Returns the Job as it will be when it has counted so many more evicted pods."""
    failed = dig(job, "status", "failed", default=0) + (0 if ignores_evictions(job) else pods)
    return {**job, "status": {**dig(job, "status", default={}), "failed": failed}}


def failure_reason(job: Json, pods: Sequence[PodInfo]) -> str | None:
    """Returns the reason with which the Job fails if these pods are evicted together, if it does."""
    if not _why_it_fails(pods[0], job, len(pods)):
        return None
    if any(_first_match(job["spec"], code)[1] == "FailJob" for code in _EXIT_CODES):
        return "PodFailurePolicy"
    return "BackoffLimitExceeded" if job["spec"].get("backoffLimitPerIndex") is None else "FailedIndexes"


def _is_moved_whole(job: Json, disruption: Disruption) -> bool:
    """True if every active pod of the Job is moved, and a suspension could stop them."""
    moved, owner = (
        {pod.uid for pod, action in disruption.pods if action == Action.MOVE},
        disruption.pods[0][0].owner,
    )
    active = (p for p in disruption.neighbours if p.owner == owner and not (p.terminating or p.finished))
    return len(moved) in SUSPENDED_PODS and can_be_suspended(job) and all(pod.uid in moved for pod in active)


def backoff_after(failures: int) -> int:
    """Returns the seconds for which the Job controller creates no pod, after so many failures in a row."""
    return min(_FIRST_BACKOFF << min(failures - 1, 10), _LONGEST_BACKOFF) if failures > 0 else 0


def _planned_backoff(job: Json, pods: Sequence[PodInfo]) -> int:
    if job["spec"].get("backoffLimitPerIndex") is None:
        return backoff_after(_failures(job) + len(pods))
    counts = ([pod.annotations.get(key, "") for key in (_INDEX_FAILURES, _INDEX_IGNORED)] for pod in pods)
    return backoff_after(1 + max(sum(int(count) for count in own if count.isdecimal()) for own in counts))


def _failures(job: Json) -> int:
    uncounted = dig(job, "status", "uncountedTerminatedPods", "failed", default=[])
    return int(dig(job, "status", "failed", default=0)) + len(uncounted)


def _has_condition(job: Json, *types: str) -> bool:
    conditions = dig(job, "status", "conditions", default=[])
    return any(condition["type"] in types and condition["status"] == "True" for condition in conditions)


def _why_it_fails(pod: PodInfo, job: Json, evictions: int) -> str | None:
    spec, counts = job["spec"], False
    for code in _EXIT_CODES:
        position, action = _first_match(spec, code)
        if action in ("FailJob", "FailIndex"):
            rule = f"podFailurePolicy.rules[{position}]"
            return f"{rule} says {action} for an evicted pod that exits with {code}"
        counts |= action != "Ignore"
    if not counts:
        return None
    per_index = spec.get("backoffLimitPerIndex")
    if per_index is not None:
        count = pod.annotations.get(_INDEX_FAILURES, "")
        if (so_far := int(count) if count.isdecimal() else 0) >= per_index:
            return f"its index has failed {counted(so_far, 'time')}, and backoffLimitPerIndex is {per_index}"
    limit = spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT if per_index is None else None)
    failed = _failures(job)
    if limit is not None and failed + evictions > limit:
        failures = f"{failed} failed so far and {evictions} to be evicted"
        return f"{failures} are more than its backoffLimit of {limit}"
    return None


def _first_match(spec: Json, code: int) -> tuple[int | None, str]:
    initial = dig(spec, "template", "spec", "initContainers", default=[])
    ended_well = {container["name"] for container in initial if container.get("restartPolicy") != "Always"}
    for position, rule in enumerate(dig(spec, "podFailurePolicy", "rules", default=[])):
        if codes := rule.get("onExitCodes"):
            listed = code in codes["values"]
            matches = listed == (codes["operator"] == "In") and codes.get("containerName") not in ended_well
        else:
            patterns = rule.get("onPodConditions") or ()
            matches = any(_CONDITIONS.get(p["type"]) == p.get("status", "True") for p in patterns)
        if matches:
            return position, rule["action"]
    return None, "Count"

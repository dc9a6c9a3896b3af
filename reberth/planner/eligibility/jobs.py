"""What an eviction does to a Job: by default it counts as a failure, and can be the last one allowed."""

from collections import defaultdict
from collections.abc import Sequence

from reberth.api.moves import Action, Blocker
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.owners import controller_if
from reberth.planner.result import PlannedMove, blocker

_EXIT_CODES = (143, 137)  # on SIGTERM, and on SIGKILL after the grace period
_CONDITIONS = {
    "DisruptionTarget": "True",
    "PodScheduled": "True",
    "Initialized": "True",
    "Ready": "False",
    "ContainersReady": "False",
}
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
_DEFAULT_BACKOFF_LIMIT = 6
_WAY_OUT = (
    "Add a pod rule that says Wait, or give the Job a first podFailurePolicy rule to ignore DisruptionTarget."
)


def job_objection(pod: PodInfo, job: Json, evictions: int = 1) -> Blocker | None:
    """`evictions` is how many of the Job's pods are to go."""
    name, spec = job["metadata"]["name"], job["spec"]
    if spec.get("completions") is None and dig(job, "status", "succeeded"):
        message = f"would not be replaced: Job {name} starts no pod after its first success. "
        return blocker(pod, Reason.WOULD_NOT_BE_REPLACED, message + "Add a pod rule that says Wait or Evict.")
    why = _why_it_fails(pod, job, evictions)
    return (
        blocker(pod, Reason.JOB_WOULD_FAIL, f"would fail Job {name} if evicted: {why}. {_WAY_OUT}")
        if why
        else None
    )


def review_jobs(moves: Sequence[PlannedMove], objects: Objects) -> tuple[list[Blocker], list[str]]:
    by_job = defaultdict(list)
    for move in moves:
        if move.action in (Action.MOVE, Action.EVICT) and controller_if("Job", move.pod, objects):
            by_job[move.pod.namespace, move.pod.owner].append(move)
    blockers, warnings = [], []
    for group in by_job.values():
        job = controller_if("Job", group[0].pod, objects) or {}
        title = f"Job {group[0].pod.namespace}/{job['metadata']['name']}"
        # Under the other policy a pod is among the failures from the moment that it terminates.
        counted_late = job["spec"].get("podReplacementPolicy") == "Failed"
        evictions = sum(counted_late or not move.pod.terminating for move in group)
        for move in (move for move in group if not move.pod.terminating):
            if move.action == Action.EVICT:
                if why := _why_it_fails(move.pod, job, evictions):
                    warnings.append(f"{title} will fail, since a rule says Evict: {why}.")
            elif objection := job_objection(move.pod, job, evictions):
                blockers.append(objection)
            else:
                warnings.append(
                    f"{title} starts its moved pods afresh. One that exits with 0 on SIGTERM "
                    "can count as complete, and is then not replaced."
                )
    return blockers, list(dict.fromkeys(warnings))


def _why_it_fails(pod: PodInfo, job: Json, evictions: int) -> str | None:
    spec, counts = job["spec"], False
    for code in _EXIT_CODES:
        position, action = _first_match(spec, code)
        if action in ("FailJob", "FailIndex"):
            return (
                f"podFailurePolicy.rules[{position}] says {action} for an evicted pod that exits with {code}"
            )
        counts |= action != "Ignore"
    if not counts:
        return None
    per_index = spec.get("backoffLimitPerIndex")
    if per_index is not None:
        count = pod.annotations.get(_INDEX_FAILURES, "")
        if (so_far := int(count) if count.isdecimal() else 0) >= per_index:
            return f"its index has failed {so_far} times, and backoffLimitPerIndex is {per_index}"
    limit = spec.get("backoffLimit", _DEFAULT_BACKOFF_LIMIT if per_index is None else None)
    uncounted = dig(job, "status", "uncountedTerminatedPods", "failed", default=[])
    failed = dig(job, "status", "failed", default=0) + len(uncounted)
    if limit is not None and failed + evictions > limit:
        return (
            f"{failed} failed so far and {evictions} to be evicted are more than its backoffLimit of {limit}"
        )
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

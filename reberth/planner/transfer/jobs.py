"""Reads a Job's state, and decides whether it may be sent to another cluster."""

from collections.abc import Iterable

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json, controller_of, dig
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu

_KUEUE = "kueue.x-k8s.io/"
_OWN_CONTROLLER = "kubernetes.io/job-controller"


def condition(job: Json, kind: str) -> Json | None:
    """Returns the Job's condition of this type, if its status is True."""
    conditions = dig(job, "status", "conditions", default=())
    return next((found for found in conditions if (found["type"], found["status"]) == (kind, "True")), None)


def ending(job: Json) -> Json | None:
    return condition(job, "Complete") or condition(job, "Failed")


def is_suspended(job: Json) -> bool:
    return bool(dig(job, "spec", "suspend"))


def counts_a_start(job: Json) -> bool:
    """True if the status counts a started pod. It remembers deleted pods, but lags behind new ones."""
    status = job.get("status") or {}
    uncounted = status.get("uncountedTerminatedPods") or {}
    return any(map(status.get, ("ready", "succeeded", "failed"))) or any(uncounted.values())


def parallel_pods(job: Json) -> int:
    parallelism: int = dig(job, "spec", "parallelism", default=1)
    return min(parallelism, dig(job, "spec", "completions", default=parallelism))


def gpus_per_pod(job: Json) -> int:
    return gpus_of([pod_from_json({"spec": dig(job, "spec", "template", "spec", default={})})])


def gpus_of(pods: Iterable[PodInfo]) -> int:
    return sum(amount for pod in pods for resource, amount in pod.requests.items() if is_gpu(resource))


def waiting_since(job: Json) -> str:
    """Returns the time at which the Job began to wait: its latest start or resume, or else its creation."""
    return str(dig(job, "status", "startTime") or job["metadata"]["creationTimestamp"])


def is_waiting(job: Json, pods: Iterable[PodInfo]) -> bool:
    """True if the Job wants to run, and none of its pods has ever had a node. `pods` are its own."""
    stopped = is_suspended(job) or ending(job) or "deletionTimestamp" in job["metadata"]
    return not (stopped or counts_a_start(job) or any(pod.node for pod in pods)) and parallel_pods(job) > 0


def why_it_stays(job: Json, pods: Iterable[PodInfo]) -> Blocker | None:
    """Returns why the Job may not be sent, as a whole sentence, or None if it may. `pods` are its own."""
    meta, template, pods = job["metadata"], dig(job, "spec", "template", "metadata"), list(pods)
    keys = [key for m in (meta, template) for part in ("labels", "annotations") for key in dig(m, part) or ()]
    manager, owner = dig(job, "spec", "managedBy", default=_OWN_CONTROLLER), controller_of(job)

    def stays(reason: str, message: str) -> Blocker:
        return Blocker(reason=reason, message=f"The Job {meta['namespace']}/{meta['name']} {message}")

    if any(key.startswith(_KUEUE) for key in keys) or manager.startswith(_KUEUE):
        return stays("ManagedByKueue", "is managed by Kueue. MultiKueue can send it elsewhere.")
    if manager != _OWN_CONTROLLER or owner:
        other = f"the {owner.kind} {owner.name}" if owner else manager
        return stays("ManagedByAnother", f"belongs to {other}, which would wait for it for ever.")
    if names.CLONE_LABEL in dig(meta, "labels", default={}):
        return stays("IsAClone", "is a clone. If it does not start, its original can be sent again.")
    if "true" in (dig(m, "annotations", names.DO_NOT_MOVE_ANNOTATION) for m in (meta, template)):
        return stays("DoNotMove", f"has the annotation {names.DO_NOT_MOVE_ANNOTATION}.")
    if ending(job) or "deletionTimestamp" in meta:
        return stays("Ended", "has ended, or is being deleted.")
    if counts_a_start(job) or any(pod.node for pod in pods):
        return stays("AlreadyStarted", "has started, and stays where it is.")
    if is_suspended(job) or condition(job, "Suspended") or not parallel_pods(job):
        return stays("Suspended", "is suspended. Only a Job that wants to run is sent.")
    if any(pod.gates for pod in pods) or dig(job, "spec", "template", "spec", "schedulingGates"):
        return stays("Gated", "waits behind a scheduling gate, not for room.")
    return None

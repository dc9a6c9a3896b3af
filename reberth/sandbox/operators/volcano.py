"""A stand-in for Volcano's job controller. Its Jobs have no field that suspends them."""

from collections.abc import Iterator

from reberth.api.kinds import POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.operators.base import (
    Operator,
    is_terminating,
    labels_of,
    name_of,
    prefixed,
    uid_of,
    with_metadata,
    with_spec,
)

VOLCANO_JOB = Kind("batch.volcano.sh/v1alpha1", "Job", "jobs")
POD_GROUP = Kind("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")
GROUP_NAME = "scheduling.k8s.io/group-name"
_ENDS = {"AbortJob": "Aborted", "TerminateJob": "Terminated", "CompleteJob": "Completed"}


class VolcanoController(Operator):
    """Acts on a lost pod by the task's policies, then the job's. With no match it replaces that pod alone.

    Any restart is of the whole job, and adds to retryCount. That, or an end of the job, is a failure.
    """

    kinds = (VOLCANO_JOB,)
    further_kinds = (POD_GROUP,)

    def reconcile(self, job: Json) -> None:
        lost = self.losses(job, lambda pod: is_terminating(pod) or has_ended(pod))
        phase, pods = dig(job, "status", "state", "phase"), self.children(job)
        retries = dig(job, "status", "retryCount", default=0)
        if phase in ("Failed", *_ENDS.values()) or (phase == "Restarting" and pods):
            self.delete(pods)
        elif action := next(filter(None, (_action(job, pod) for pod in lost)), None):
            self.failures[uid_of(job)] += 1
            retries += action not in _ENDS
            phase = _ENDS.get(action, "Failed" if retries >= job["spec"].get("maxRetry", 3) else "Restarting")
            self.set_status(job, state={"phase": phase}, retryCount=retries)
        else:
            group, members = f"{name_of(job)}-{uid_of(job)}", dict(_pods(job, retries))
            least = job["spec"].get("minAvailable", len(members))
            self.create_missing(job, POD_GROUP, {group: {"spec": {"minMember": least}}})
            members = {name: with_metadata(pod, None, {GROUP_NAME: group}) for name, pod in members.items()}
            self.create_missing(job, POD, members)
            self.set_status(job, state={"phase": "Running"})


def _action(job: Json, pod: Json) -> str | None:
    event = "PodFailed" if has_ended(pod) and not is_terminating(pod) else "PodEvicted"
    task = next(t for t in job["spec"]["tasks"] if t["name"] == labels_of(pod)["volcano.sh/task-spec"])
    for policy in *task.get("policies", ()), *job["spec"].get("policies", ()):
        if {event, "*"} & {policy.get("event"), *policy.get("events", ())}:
            return str(policy["action"])
    return None


def _pods(job: Json, version: int) -> Iterator[tuple[str, Json]]:
    for task in job["spec"]["tasks"]:
        template = with_spec(task["template"], schedulerName=job["spec"].get("schedulerName", "volcano"))
        for index in range(task["replicas"]):
            marks = {"job-name": name_of(job), "task-spec": task["name"], "task-index": index}
            marks = prefixed("volcano.sh/", {**marks, "queue-name": "default"})
            pod = with_metadata(template, marks, {**marks, "volcano.sh/job-version": str(version)})
            yield f"{name_of(job)}-{task['name']}-{index}", pod

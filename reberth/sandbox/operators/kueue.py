"""A stand-in for Kueue with unlimited quota and no topology-aware scheduling."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from reberth.api.kinds import JOB, POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json, Objects
from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.operators.base import (
    Operator,
    annotations_of,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from reberth.sandbox.operators.jobset import JOB_SET
from reberth.sandbox.operators.kubeflow import PYTORCH_JOB

WORKLOAD = Kind("kueue.x-k8s.io/v1beta2", "Workload", "workloads")
QUEUE = "kueue.x-k8s.io/queue-name"
GROUP = "kueue.x-k8s.io/pod-group-name"
GROUP_SIZE = "kueue.x-k8s.io/pod-group-total-count"
_GATE = {"name": "kueue.x-k8s.io/admission"}


class KueueJobs(Operator):
    """Admits each job that names a queue, and undoes any suspension while its Workload is active."""

    kinds = (JOB, JOB_SET, PYTORCH_JOB)
    further_kinds = (WORKLOAD,)

    def work(self) -> Sequence[Any]:
        return [job for job in super().work() if QUEUE in labels_of(job)]

    def reconcile(self, job: Json) -> None:
        if not (workloads := self.children(job, WORKLOAD)):
            meta: Json = {"name": f"{job['kind'].lower()}-{name_of(job)}"}
            meta["labels"] = {"kueue.x-k8s.io/job-uid": uid_of(job)}
            spec = {"active": True, "queueName": labels_of(job)[QUEUE]}
            workloads = [self.create(job, WORKLOAD, {"metadata": meta, "spec": spec})]
        suspend = not workloads[0]["spec"]["active"]
        self.set_condition(workloads[0], "Evicted" if suspend else "Admitted")
        if job["kind"] != PYTORCH_JOB.kind:
            self.set_suspend(job, suspend)
        elif dig(job, "spec", "runPolicy", "suspend", default=False) != suspend:
            self.api.patch(job, {"spec": {"runPolicy": {"suspend": suspend}}})


class KueuePodGroups(Operator):
    """Gates a group's pods until all of them exist. It deletes any beyond its size, and creates none."""

    def admit(self, pod: Json) -> None:
        if GROUP in labels_of(pod):
            labels_of(pod)["kueue.x-k8s.io/managed"] = "true"
            if "nodeName" not in pod["spec"]:
                pod["spec"].setdefault("schedulingGates", []).append(_GATE)

    def work(self) -> Sequence[Any]:
        groups = defaultdict(list)
        for pod in self.api.list(POD):
            if GROUP in labels_of(pod) and not is_terminating(pod) and not has_ended(pod):
                groups[namespace_of(pod), labels_of(pod)[GROUP]].append(pod)
        return list(groups.values())

    def reconcile(self, pods: Objects) -> None:
        size = int(annotations_of(pods[0])[GROUP_SIZE])
        pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"])
        self.delete(pods[size:])
        for pod in pods[:size] if len(pods) >= size else ():
            if _GATE in (gates := pod["spec"].get("schedulingGates", ())):
                spec = {"schedulingGates": [gate for gate in gates if gate != _GATE] or None}
                unchanged = {"resourceVersion": pod["metadata"]["resourceVersion"]}
                self.api.patch(pod, {"metadata": unchanged, "spec": spec})

"""Stand-ins for KubeRay's controllers. Pods get generated names, and so does a RayJob's cluster."""

from collections.abc import Iterator

from reberth.api.kinds import POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.operators.base import (
    Operator,
    annotations_of,
    is_terminating,
    name_of,
    prefixed,
    uid_of,
    with_metadata,
)

RAY_CLUSTER = Kind("ray.io/v1", "RayCluster", "rayclusters")
RAY_JOB = Kind("ray.io/v1", "RayJob", "rayjobs")
MEMBER = "example.com/member"
"""An annotation that only the stand-in sets, so that each member's starts can be counted."""


class RayClusterController(Operator):
    """Replaces a lost pod alone, once it is gone. The loss counts if other members run on."""

    kinds = (RAY_CLUSTER,)

    def reconcile(self, cluster: Json) -> None:
        lost, pods = self.losses(cluster), self.children(cluster)
        if cluster["spec"].get("suspend"):
            self.delete(pods)
            self.set_condition(cluster, "RayClusterSuspending" if pods else "RayClusterSuspended")
            return
        self.failures[uid_of(cluster)] += self.crashes_peers(cluster, lost)
        self.delete(filter(has_ended, pods))
        present = {annotations_of(pod)[MEMBER] for pod in pods}
        for template in self._pods(cluster):
            if annotations_of(template)[MEMBER] not in present:
                self.create(cluster, POD, template)
        self.set_condition(cluster, "RayClusterProvisioned")

    def _pods(self, cluster: Json) -> Iterator[Json]:
        head = {"groupName": "headgroup", **cluster["spec"]["headGroupSpec"]}
        for group in head, *cluster["spec"].get("workerGroupSpecs", ()):
            name, node_type = group["groupName"], "head" if group is head else "worker"
            labels = prefixed("ray.io/", {"cluster": name_of(cluster), "node-type": node_type, "group": name})
            prefix = f"{name_of(cluster)}-head-" if group is head else f"{name_of(cluster)}-{name}-worker-"
            for n in range(group.get("replicas", 1) * group.get("numOfHosts", 1)):
                yield with_metadata(group["template"], labels, {MEMBER: f"{name}-{n}"}, generateName=prefix)


class RayJobController(Operator):
    """Deletes its cluster to suspend, and makes a new one to resume. It has no submitter, as in HTTPMode."""

    kinds = (RAY_JOB,)

    def reconcile(self, job: Json) -> None:
        spec, state = job["spec"], dig(job, "status", "jobDeploymentStatus")
        clusters = self.children(job, RAY_CLUSTER)
        if state == "ValidationFailed":
            return
        if spec.get("suspend") and not spec.get("shutdownAfterJobFinishes"):
            self.failures[uid_of(job)] += 1
            self.set_status(job, jobDeploymentStatus="ValidationFailed")
        elif state == "Suspending" and clusters:
            self.delete(clusters)
        elif spec.get("suspend") and clusters:
            self.set_status(job, jobDeploymentStatus="Suspending")
        elif spec.get("suspend"):
            self.set_status(job, jobDeploymentStatus="Suspended", rayClusterName=None)
        elif all(map(is_terminating, clusters)):
            labels = prefixed("ray.io/originated-from-", {"cr-name": name_of(job), "crd": "RayJob"})
            body = with_metadata({"spec": spec["rayClusterSpec"]}, labels, generateName=f"{name_of(job)}-")
            created = self.create(job, RAY_CLUSTER, body)
            self.set_status(job, jobDeploymentStatus="Running", rayClusterName=name_of(created))

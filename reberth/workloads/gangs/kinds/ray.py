"""KubeRay's RayCluster, and the RayJob, which makes a new cluster each time that it is resumed."""

import re
from collections.abc import Iterable, Sequence

from reberth.api.kinds import JOB, Kind
from reberth.api.reasons import Reason
from reberth.api.workload_ref import WorkloadRef
from reberth.model.objects import Json, Objects, count_at, dig, items_at
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle, annotation_of

_OPERATOR = ("ray.io/kuberay-operator",)
_NO_NEW_HEAD = "ray.io/disable-provisioned-head-restart"


class RayCluster(GangKind):
    kind, suspend_field, controllers = (
        Kind("ray.io/v1", "RayCluster", "rayclusters"),
        "spec.suspend",
        _OPERATOR,
    )

    def size(self, body: Json, objects: Objects) -> int:
        groups = (group for group in items_at(body, "spec", "workerGroupSpecs") if not group.get("suspend"))
        return 1 + sum(_replicas(group) * count_at(group, "numOfHosts", default=1) for group in groups)

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        if annotation_of(link.body, _NO_NEW_HEAD) != "true":
            return None
        cause = f"{link} creates no second head, as it has the annotation {_NO_NEW_HEAD}"
        return Obstacle(Reason.WOULD_NOT_BE_REPLACED, cause, "Remove that")

    def warnings(self, body: Json, *, suspended: bool) -> Iterable[str]:
        yield "starts empty: the jobs, actors and objects in it are lost"


class RayJob(GangKind):
    kind, suspend_field, controllers = Kind("ray.io/v1", "RayJob", "rayjobs"), "spec.suspend", _OPERATOR

    def gang_name(self, link: OwnerLink) -> str | None:
        """With `clusterSelector` it has only a submitter, and the cluster is a gang by itself."""
        return None if dig(link.body, "spec", "clusterSelector") else super().gang_name(link)

    def children(self, body: Json) -> Iterable[tuple[Kind, str | None]]:
        cluster = dig(body, "status", "rayClusterName")
        return [(JOB, body["metadata"]["name"]), (RayCluster.kind, str(cluster) if cluster else None)]

    def obstacle(self, body: Json) -> Obstacle | None:
        state = dig(body, "status", "jobDeploymentStatus") or "Running"
        if state in ("Running", "Initializing"):
            return None
        cause = f"RayJob {body['metadata']['name']} is {state}, and heeds a suspension only while it runs"
        return Obstacle(Reason.WOULD_NOT_BE_REPLACED, cause, "Try again once it is Running")

    def why_not_suspended(self, body: Json) -> str | None:
        if dig(body, "spec", "clusterSelector"):
            return "it has a clusterSelector"
        return None if _shuts_down(body) else "its shutdownAfterJobFinishes is not true"

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        helps = not (_shuts_down(link.body) or dig(link.body, "spec", "clusterSelector"))
        remedy = "Set its spec.shutdownAfterJobFinishes to true" if helps else ""
        return Obstacle(Reason.JOB_WOULD_FAIL, f"an eviction fails the run of {link}", remedy)

    def warnings(self, body: Json, *, suspended: bool) -> Iterable[str]:
        yield "gets a new cluster, and runs its entry point from the start"


def possible_jobs(cluster: WorkloadRef) -> list[WorkloadRef]:
    """Returns the RayJobs that would give their cluster this name. Only the cluster shows if one did."""
    if (cluster.group, cluster.kind) != (RayCluster.kind.group, RayCluster.kind.kind):
        return []
    stem = cluster.name.rpartition("-")[0]
    # Older releases of KubeRay put `raycluster` before the random part.
    names = dict.fromkeys((re.sub("-(ray)?cluster$", "", stem), stem, cluster.name))
    return [cluster._replace(kind=RayJob.kind.kind, name=name) for name in names if name]


def _shuts_down(job: Json | None) -> bool:
    return dig(job, "spec", "shutdownAfterJobFinishes") is True


def _replicas(group: Json) -> int:
    wanted = max(count_at(group, "replicas"), count_at(group, "minReplicas"))
    return min(wanted, count_at(group, "maxReplicas", default=wanted))

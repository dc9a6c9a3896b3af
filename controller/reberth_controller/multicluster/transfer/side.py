"""One of a transfer's two clusters, and live looks at a Job in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden, KubeError, Unreachable
from reberth.kube.client.kinds import JOB, POD
from reberth.model.decode import pod_from_json
from reberth.model.objects import controller_of, dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.members import Members


class Trouble(Exception):
    def __init__(self, cluster: str, error: KubeError) -> None:
        super().__init__(f"{cluster}: {error}".rstrip("."))
        self.cluster, self.error = cluster, error
        self.may_pass = error.temporary


@dataclass(frozen=True)
class Look:
    """The pods are read after the Job, and the watch remembers those that came and went."""

    job: Json
    pods: list[Json]
    member: Member

    @property
    def uid(self) -> str:
        return str(self.job["metadata"]["uid"])

    @property
    def has_had_a_node(self) -> bool:
        bound = any(dig(pod, "spec", "nodeName") for pod in self.pods)
        return bound or self.member.was_bound(self.uid) or jobs.counts_a_start(self.job)

    @property
    def has_run(self) -> bool:
        """A pod that has a node, but cannot pull its image, has not."""
        ran = any(map(_has_run, self.pods))
        return ran or self.member.has_run(self.uid) or jobs.counts_a_start(self.job)

    @property
    def is_at_rest(self) -> bool:
        """No pod is left, none will come, and the watch has seen all that they did."""
        halted = jobs.ending(self.job) or (
            jobs.is_suspended(self.job) and jobs.condition(self.job, "Suspended")
        )
        pods = [*map(pod_from_json, self.pods), *self.member.pods_of(self.uid)]
        return bool(halted) and all(pod.finished for pod in pods)


def _has_run(pod: Json) -> bool:
    status = pod.get("status") or {}
    containers = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
    states = (container.get(when) or {} for container in containers for when in ("state", "lastState"))
    # A kubelet also reports a container that never began as terminated, but with no time.
    began = any(dig(state, how, "startedAt") for state in states for how in ("running", "terminated"))
    return began or status.get("phase") in ("Running", "Succeeded")


class Side:
    def __init__(self, members: Members, name: str, identity: str | None) -> None:
        self._members, self.name, self.identity = members, name, identity

    @property
    def known(self) -> Member | None:
        return self._members.get(self.name)

    @property
    def problem(self) -> str | None:
        if (member := self.known) is None:
            return "there is no MemberCluster of that name"
        if member.problem is None and self.identity not in (None, member.identity):
            return "its kubeconfig now names another cluster than when the transfer began"
        return member.problem

    @contextmanager
    def talking(self) -> Iterator[Member]:
        """Every call to the cluster goes inside this, so that a failure says whose it is."""
        try:
            if (member := self.known) is None or self.problem:
                raise Unreachable(self.problem)
            yield member
        except KubeError as error:
            raise Trouble(self.name, error) from error

    def glance(self, uid: str | None) -> object:
        """Changes when a look at the Job is worth taking. It makes no request."""
        if (member := self.known) is None or self.problem or uid is None:
            return bool(self.problem)
        version = dig(member.jobs.get(uid), "metadata", "resourceVersion")
        return version, member.was_bound(uid), member.has_run(uid), len(member.pods_of(uid))

    async def find(self, namespace: str, name: str, uid: str | None) -> Json | None:
        with self.talking() as member:
            try:
                job = await member.api.find(JOB, name, namespace)
            except Forbidden:  # the right to get goes with the namespace, and the right to list does not
                if await member.api.list(JOB, namespace, fields={"metadata.name": name}):
                    raise
                return None
        return job if job and uid in (None, job["metadata"]["uid"]) else None

    async def look(self, namespace: str, name: str, uid: str | None) -> Look | None:
        if (job := await self.find(namespace, name, uid)) is None:
            return None
        with self.talking() as member:
            found = await member.api.list(POD, namespace, labels=dig(job, "spec", "selector", "matchLabels"))
        own = [pod for pod in found if (by := controller_of(pod)) and by.uid == job["metadata"]["uid"]]
        return Look(job, own, member)

    async def change(
        self, job: Json, spec: Json, annotations: dict[str, str | None] | None = None, *, as_read: bool = True
    ) -> Json:
        """With `as_read`, only if the Job is as it was read. So any later write voids a late request."""
        meta = job["metadata"]
        metadata: Json = {"uid": meta["uid"], "annotations": annotations or {}}
        if as_read:
            metadata["resourceVersion"] = meta["resourceVersion"]
        with self.talking() as member:
            if spec.get("suspend") is False and _has_old_start(job):
                cleared = await _clear_start(member.api, job, metadata.get("resourceVersion"))
                if as_read:
                    metadata["resourceVersion"] = cleared["metadata"]["resourceVersion"]
            patch = {"metadata": metadata, "spec": spec}
            job = await member.api.patch(JOB, meta["name"], patch, meta["namespace"])
            if spec.get("suspend") and _has_old_start(job):
                with suppress(KubeError):  # for whoever resumes it by hand
                    await _clear_start(member.api, job, None)
            return job


def _has_old_start(job: Json) -> bool:
    return jobs.is_suspended(job) and bool(dig(job, "status", "startTime"))


async def _clear_start(api: Api, job: Json, version: str | None) -> Json:
    """Kubernetes 1.32 to early 1.34 can never again write the status of a Job that is resumed with one.

    The Job would run, and never complete. See kubernetes/kubernetes#134521.
    """
    meta = job["metadata"]
    metadata = {"uid": meta["uid"]} | ({"resourceVersion": version} if version else {})
    patch = {"metadata": metadata, "status": {"startTime": None}}
    try:
        return await api.patch(JOB, meta["name"], patch, meta["namespace"], subresource="status")
    except Forbidden:
        return job

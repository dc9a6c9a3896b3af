"""Reads and patches a JobTransfer's original Job or its clone, in the member cluster that has it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from reberth.api.kinds import JOB, POD
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden, KubeError, Unreachable
from reberth.model.decode import pod_from_json
from reberth.model.objects import controller_of, dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.tokens import TokenError
from reberth_controller.multicluster.transfer.record import TransferRecord


class MemberError(KubeError):
    """A failed call, with the name of the member that it went to."""

    def __init__(self, cluster: str, error: KubeError) -> None:
        super().__init__(f"{cluster}: {error}".rstrip("."))
        self.cluster, self.error, self.temporary = cluster, error, error.temporary


@dataclass(frozen=True)
class JobState:
    """A Job and its pods, read live in that order, which tell whether it has had a node, run or stopped."""

    uid: str
    job: Json
    pods: list[Json]
    member: Member

    @property
    def has_had_a_node(self) -> bool:
        bound = any(dig(pod, "spec", "nodeName") for pod in self.pods)
        return bound or self.uid in self.member.cache.bound or jobs.counts_a_start(self.job)

    @property
    def has_run(self) -> bool:
        """True if a container has ever started. Having a node is not enough: the image pull may fail."""
        ran = any(map(_has_run, self.pods))
        return ran or self.uid in self.member.cache.ran or jobs.counts_a_start(self.job)

    @property
    def has_stopped(self) -> bool:
        """True if the Job has ended or is suspended, and all its pods have finished, in the cache too."""
        halted = jobs.ending(self.job) or (
            jobs.is_suspended(self.job) and jobs.condition(self.job, "Suspended")
        )
        pods = [*map(pod_from_json, self.pods), *self.member.cache.pods_of(self.uid)]
        return bool(halted) and all(pod.finished for pod in pods)


def _has_run(pod: Json) -> bool:
    status = pod.get("status") or {}
    containers = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
    states = (container.get(when) or {} for container in containers for when in ("state", "lastState"))
    # A kubelet also reports a container that never began as terminated, but with no time.
    began = any(dig(state, how, "startedAt") for state in states for how in ("running", "terminated"))
    return began or status.get("phase") in ("Running", "Succeeded")


async def find_job(api: Api, namespace: str, name: str) -> Json | None:
    """Reads a Job live. Returns None if it is gone, or its namespace is."""
    try:
        return await api.find(JOB, name, namespace)
    except Forbidden:  # the right to get goes with the namespace, and the right to list does not
        if await list_job(api, namespace, name):
            raise
        return None


async def list_job(api: Api, namespace: str, name: str) -> Json | None:
    """Reads a Job live by a list, which Reberth's account may do in every namespace of a member."""
    return next(iter(await api.list(JOB, namespace, fields={"metadata.name": name})), None)


async def state_of(member: Member, job: Json) -> JobState:
    """Reads live the pods of a Job that has just been read."""
    namespace, uid = job["metadata"]["namespace"], job["metadata"]["uid"]
    found = await member.api.list(POD, namespace, labels=dig(job, "spec", "selector", "matchLabels"))
    return JobState(uid, job, [pod for pod in found if (by := controller_of(pod)) and by.uid == uid], member)


class JobClient(ABC):
    def __init__(
        self, record: TransferRecord, members: Mapping[str, Member], cluster: str, identity: str | None
    ) -> None:
        self._record, self._members, self.cluster, self.identity = record, members, cluster, identity

    @property
    @abstractmethod
    def uid(self) -> str | None:
        """Returns the Job's UID, once it is known."""

    @abstractmethod
    async def find(self) -> Json | None:
        """Reads the Job live. Returns None if it is gone, or if another Job has its name."""

    @property
    def member(self) -> Member | None:
        return self._members.get(self.cluster)

    @property
    def problem(self) -> str | None:
        """Returns why the Job's cluster cannot be used, or None."""
        if (member := self.member) is None:
            return "there is no MemberCluster of that name"
        if member.problem is None and self.identity not in (None, member.identity):
            return "its kubeconfig now names another cluster than when the transfer began"
        return member.problem_for(self._record.namespace)

    @contextmanager
    def connected(self) -> Iterator[Member]:
        """Yields the member for calls to it, and turns their errors into a MemberError."""
        try:
            if (member := self.member) is None or self.problem:
                raise Unreachable(self.problem)
            yield member
        except KubeError as error:
            raise MemberError(self.cluster, error) from error

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Api]:
        """Yields the client with whose rights the Job is written, and turns errors into a MemberError."""
        with self.connected() as member:
            yield member.api

    def watched_state(self) -> object:
        """Returns a value from the cache that changes when the Job is worth reading again."""
        if self.member is None or self.problem or (uid := self.uid) is None:
            return bool(self.problem)
        cache = self.member.cache
        version = dig(cache.jobs.get(uid), "metadata", "resourceVersion")
        return version, uid in cache.bound, uid in cache.ran, len(cache.pods_of(uid))

    async def _find(self, namespace: str, name: str, *, by_list: bool = False) -> Json | None:
        with self.connected() as member:
            job = await (list_job if by_list else find_job)(member.api, namespace, name)
        return job if job and self.uid in (None, job["metadata"]["uid"]) else None

    async def read(self) -> JobState | None:
        """Reads the Job and then its pods live."""
        if (job := await self.find()) is None:
            return None
        with self.connected() as member:
            return await state_of(member, job)

    async def patch(
        self,
        job: Json,
        spec: Json,
        annotations: Mapping[str, str | None] | None = None,
        *,
        as_read: bool = True,
    ) -> Json:
        """Patches and returns the Job. With `as_read`, it conflicts if the Job changed since it was read."""
        meta = job["metadata"]
        metadata: Json = {"uid": meta["uid"], "annotations": dict(annotations or {})}
        if as_read:
            metadata["resourceVersion"] = meta["resourceVersion"]
        async with self.client() as api:
            if spec.get("suspend") is False and _has_old_start(job):
                cleared = await _clear_start(api, job, metadata.get("resourceVersion"))
                if as_read:
                    metadata["resourceVersion"] = cleared["metadata"]["resourceVersion"]
            patch = {"metadata": metadata, "spec": spec}
            job = await api.patch(JOB, meta["name"], patch, meta["namespace"])
            if spec.get("suspend") and _has_old_start(job):
                with suppress(KubeError):  # for whoever resumes it by hand
                    await _clear_start(api, job, None)
            return job


def _has_old_start(job: Json) -> bool:
    return jobs.is_suspended(job) and bool(dig(job, "status", "startTime"))


async def _clear_start(api: Api, job: Json, version: str | None) -> Json:
    """Removes status.startTime from a suspended Job, or once resumed it might run and never complete.

    Kubernetes 1.32 to early 1.34 can never again write such a Job's status: kubernetes/kubernetes#134521.
    """
    meta = job["metadata"]
    metadata = {"uid": meta["uid"]} | ({"resourceVersion": version} if version else {})
    patch = {"metadata": metadata, "status": {"startTime": None}}
    try:
        return await api.patch(JOB, meta["name"], patch, meta["namespace"], subresource="status")
    except (Forbidden, TokenError):
        return job

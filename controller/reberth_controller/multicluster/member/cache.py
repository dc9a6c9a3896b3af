"""Caches what one connection's watches show of a cluster: its ledger, its Jobs, and each Job's pods."""

import asyncio
from collections import Counter
from typing import NoReturn

from reberth.api.base import epoch
from reberth.api.kinds import JOB
from reberth.kube.cache.cluster import ClusterCache, Entry
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Gone, KubeError
from reberth.model.groups import Groups
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu
from reberth.placement.gpu_usage import is_open
from reberth.planner.transfer import jobs
from reberth.workloads.job import is_job

UNKNOWN_MODEL = "unknown"

_FORGET_SECONDS = 60.0


class MemberCache:
    def __init__(self, api: Api, cluster: ClusterCache, previous: "MemberCache | None") -> None:
        self.cluster = cluster  # the caller runs it
        self.jobs: dict[str, Json] = {}  # by UID; one that has ended has no template
        self.changes = 0
        # The UIDs of Jobs of which a pod was ever seen with a node, or running. They outlast a connection.
        self.bound: set[str] = previous.bound if previous else set()
        self.ran: set[str] = previous.ran if previous else set()
        self._pods = Groups[str]()
        self._gpu_jobs: dict[str, Json] = {}  # those that wait, as far as the Job itself says
        self._watch = Watch(api, JOB, Json, self._put_job, self._remove_job)

    @property
    def synced(self) -> bool:
        return self.cluster.synced and self._watch.synced

    @property
    def fresh(self) -> bool:
        return self.cluster.fresh and self._watch.fresh

    @property
    def error(self) -> KubeError | None:
        """Returns why a watch is down. One that has merely expired lists again, and does not count."""
        errors = (self.cluster.error, self._watch.error)
        return next((error for error in errors if error and not isinstance(error, Gone)), None)

    async def run(self) -> NoReturn:
        for pod in self.cluster.ledger.pods.values():
            self._notice(None, pod)
        with self.cluster.subscribed(self._notice):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._forget_deleted_jobs())
                await self._watch.run()
        raise AssertionError("a watch never returns")

    def pods_of(self, job_uid: str) -> list[PodInfo]:
        return list(self._pods.get(job_uid).values())

    def waiting_jobs(self) -> list[Json]:
        """Returns the GPU Jobs of which no pod has had a node."""
        return [job for uid, job in self._gpu_jobs.items() if jobs.is_waiting(job, self.pods_of(uid))]

    def free_gpus(self) -> dict[str, int]:
        """Returns the free GPUs by model, on nodes that take pods."""
        ledger, free = self.cluster.ledger, Counter[str]()
        for slot in ledger.slots.values():
            for resource, total in slot.node.allocatable.items():
                if total and is_gpu(resource):
                    left = max(slot.free.get(resource, 0), 0) if is_open(slot.node) else 0
                    free[ledger.model_of(slot.node) or UNKNOWN_MODEL] += left
        return dict(sorted(free.items()))

    def _put_job(self, job: Json) -> None:
        """Stores a Job. Whatever can fail comes first, so that the watch skips a malformed one."""
        job = {"apiVersion": JOB.api_version, "kind": JOB.kind, **job}
        uid = job["metadata"]["uid"]
        job["metadata"].pop("managedFields", None)
        if jobs.ending(job):
            job["spec"].pop("template", None)
        waits = jobs.is_waiting(job, ()) and jobs.gpus_per_pod(job) and epoch(jobs.waiting_since(job))
        self._remove_job(uid)
        self.jobs[uid] = job
        if waits:
            self._gpu_jobs[uid] = job

    def _remove_job(self, uid: str) -> None:
        self.jobs.pop(uid, None)
        self._gpu_jobs.pop(uid, None)
        self.changes += 1

    def _notice(self, old: Entry, new: Entry) -> None:
        self.changes += 1
        before, after = _job_of(old), _job_of(new)
        if before and old:
            self._pods.remove(before, old.uid)
        if after and isinstance(new, PodInfo):
            self._pods.add(after, new)
            if new.node:
                self.bound.add(after)
            if new.phase in ("Running", "Succeeded"):
                self.ran.add(after)

    async def _forget_deleted_jobs(self) -> NoReturn:
        """Periodically forgets that deleted Jobs ran, once missing twice: a pod may show before its Job."""
        missing: set[str] = set()
        while True:
            await asyncio.sleep(_FORGET_SECONDS)
            known = self.bound | self.ran
            before, missing = missing, known - self.jobs.keys() if self.fresh else set()
            self.bound -= before & missing
            self.ran -= before & missing


def _job_of(entry: Entry) -> str | None:
    owner = entry.owner if isinstance(entry, PodInfo) else None
    return owner.uid if owner and is_job(owner) else None

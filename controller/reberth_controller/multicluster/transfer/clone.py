"""The Job in the target.

It is created suspended, and released only once its UID is in the status. A creation whose reply was lost may
still arrive after the original has been resumed, and then runs nothing.
"""

from msgspec.structs import replace

from reberth.api import names
from reberth.api.job_transfer import Clone
from reberth.kube.client.api import Json
from reberth.kube.client.kinds import JOB
from reberth.model.decode import pod_from_json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import Expected
from reberth_controller.multicluster.transfer.record import TransferRecord
from reberth_controller.multicluster.transfer.side import Look, Side

_MOST_EXPECTED = 5000


def transfer_of(job: Json) -> str | None:
    uid: str | None = dig(job, "metadata", "labels", names.CLONE_LABEL)
    return uid


def is_unreleased(job: Json) -> bool:
    return jobs.is_suspended(job) and job["metadata"]["generation"] == 1


class Remote:
    def __init__(self, record: TransferRecord, side: Side) -> None:
        self._record, self.side = record, side

    @property
    def _clone(self) -> Clone:
        assert self._record.status.clone, "it is named before the phase Preparing"
        return self._record.status.clone

    async def find(self) -> Json | None:
        clone = self._clone
        job = await self.side.find(clone.namespace, clone.name, clone.uid)
        return self._note(job) if job and self._is_ours(job) else None

    async def look(self) -> Look | None:
        clone = self._clone
        look = await self.side.look(clone.namespace, clone.name, clone.uid)
        return look if look and self._is_ours(look.job) and self._note(look.job) else None

    async def create(self, body: Json) -> None:
        labels = {**dig(body, "metadata", "labels", default={}), names.CLONE_LABEL: self._record.uid}
        metadata = {**body["metadata"], "name": self._clone.name, "labels": labels}
        with self.side.talking() as member:
            spec = {**body["spec"], "suspend": True}
            self._note(await member.api.create(JOB, {"metadata": metadata, "spec": spec}))

    async def settle(self, job: Json, *, suspend: bool) -> None:
        """The annotation changes its version even if it is so already, which voids a late request."""
        marks: dict[str, str | None] = {names.TRANSFER_ANNOTATION: self._record.name}
        await self.side.change(job, {"suspend": suspend}, marks, as_read=suspend)

    async def delete(self, job: Json) -> None:
        meta = job["metadata"]
        with self.side.talking() as member:
            await member.api.delete(JOB, meta["name"], meta["namespace"], uid=meta["uid"])

    def was_seen_to_run(self) -> bool:
        with self.side.talking() as member:
            return member.has_run(self._clone.uid or "")

    def has_pods(self) -> bool:
        with self.side.talking() as member:
            return any(not pod.finished for pod in member.pods_of(self._clone.uid or ""))

    def expect(self, job: Json) -> None:
        """Counts its pods among those on their way. After a restart, they come from its template."""
        with self.side.talking() as member:
            meta = job["metadata"]
            if known := member.expected.get(self._record.uid):
                pods = known.pods
            else:
                pod = replace(pod_from_json(job["spec"]["template"]), namespace=meta["namespace"])
                count = min(jobs.parallel_pods(job), _MOST_EXPECTED)
                pods = [
                    replace(pod, uid=f"{meta['uid']}-{n}", name=f"{meta['name']}-{n}") for n in range(count)
                ]
            member.expected[self._record.uid] = Expected(pods, meta["uid"])

    def stop_expecting(self) -> None:
        if member := self.side.known:
            member.expected.pop(self._record.uid, None)

    def _is_ours(self, job: Json) -> bool:
        return self._clone.uid is not None or transfer_of(job) == self._record.uid

    def _note(self, job: Json) -> Json:
        clone, status = self._clone, job.get("status") or {}
        clone.uid = job["metadata"]["uid"]
        clone.active, clone.ready = status.get("active", 0), status.get("ready", 0)
        clone.succeeded, clone.failed = status.get("succeeded", 0), status.get("failed", 0)
        return job

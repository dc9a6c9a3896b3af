"""The Job that a transfer began with. An annotation, written with its suspension, says who may resume it."""

from reberth.api import names
from reberth.kube.client.api import Json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.transfer.record import TransferRecord
from reberth_controller.multicluster.transfer.side import Look, Side, Trouble


def annotation(job: Json, key: str) -> str | None:
    value: str | None = dig(job, "metadata", "annotations", key)
    return value


def suspended_for(job: Json) -> str | None:
    """The UID of the transfer that keeps it suspended. Whoever resumes it by hand ends that."""
    return annotation(job, names.SUSPENDED_FOR_ANNOTATION) if jobs.is_suspended(job) else None


class Original:
    def __init__(self, record: TransferRecord, side: Side) -> None:
        self._record, self.side = record, side
        self._in_doubt = record.status.began_at is not None
        """A suspension, this leader's or an earlier one's, may still be on its way."""

    async def look(self) -> Look | None:
        record = self._record
        return await self.side.look(record.namespace, record.spec.job, record.status.job_uid)

    async def find(self) -> Json | None:
        record = self._record
        return await self.side.find(record.namespace, record.spec.job, record.status.job_uid)

    def is_ours(self, job: Json) -> bool:
        return suspended_for(job) == self._record.uid

    async def point_here(self, job: Json) -> None:
        await self.side.change(job, {}, {names.TRANSFER_ANNOTATION: self._record.name})

    async def suspend(self, job: Json, *, runs_on: str | None = None) -> bool:
        """False if a webhook has undone it."""
        marks = {
            names.TRANSFER_ANNOTATION: self._record.name,
            names.SUSPENDED_FOR_ANNOTATION: self._record.uid,
            names.RUNS_ON_ANNOTATION: runs_on,
        }
        self._in_doubt = True
        job = await self.side.change(job, {"suspend": True}, marks)
        self._in_doubt = False
        return self.is_ours(job)

    async def resume(self) -> None:
        job = await self.find()
        if job and annotation(job, names.SUSPENDED_FOR_ANNOTATION) == self._record.uid:
            marks: dict[str, str | None] = dict.fromkeys(
                (names.SUSPENDED_FOR_ANNOTATION, names.RUNS_ON_ANNOTATION)
            )
            await self.side.change(job, {"suspend": False}, marks)
        elif job and self._in_doubt and jobs.is_waiting(job, ()):
            await self._void_late_requests(job)
        self._in_doubt = False

    async def _void_late_requests(self, job: Json) -> None:
        """A waiting Job keeps its version, so a late suspension would go through. Any real change will do."""
        name = self._record.name
        pointer = None if annotation(job, names.TRANSFER_ANNOTATION) == name else name
        try:
            await self.side.change(job, {}, {names.TRANSFER_ANNOTATION: pointer})
        except Trouble as trouble:
            if trouble.may_pass:  # what denies this denies the suspension too
                raise

    async def yield_to_clone(self) -> bool:
        """For a clone that has started. False if the original, or another clone, was there first."""
        if (look := await self.look()) is None:
            return True
        job, path = look.job, self._record.clone_path
        if not self.is_ours(job) and (suspended_for(job) or look.has_had_a_node):
            return False
        if not self.is_ours(job) or annotation(job, names.RUNS_ON_ANNOTATION) != path:
            await self.suspend(job, runs_on=path)
        return True

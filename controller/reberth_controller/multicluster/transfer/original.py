"""Suspends and resumes the original Job. An annotation, set with the suspension, says who may resume it."""

from reberth.api import names
from reberth.kube.client.api import Json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.transfer.job_client import JobClient, MemberError


def annotation(job: Json, key: str) -> str | None:
    value: str | None = dig(job, "metadata", "annotations", key)
    return value


def suspended_for(job: Json) -> str | None:
    """Returns the UID of the transfer that keeps the Job suspended. Resuming it by hand ends that."""
    return annotation(job, names.SUSPENDED_FOR_ANNOTATION) if jobs.is_suspended(job) else None


class OriginalJob(JobClient):
    suspend_unanswered = False
    """Whether a request to suspend it, this leader's or an earlier one's, may still be on its way."""

    @property
    def uid(self) -> str | None:
        return self._record.status.job_uid

    async def find(self) -> Json | None:
        return await self._find(self._record.namespace, self._record.spec.job)

    def is_ours(self, job: Json) -> bool:
        return suspended_for(job) == self._record.uid

    async def suspend(self, job: Json, *, runs_on: str | None = None) -> bool:
        """Suspends the Job for this transfer. False if a webhook has undone that."""
        marks = {
            names.TRANSFER_ANNOTATION: self._record.name,
            names.SUSPENDED_FOR_ANNOTATION: self._record.uid,
            names.RUNS_ON_ANNOTATION: runs_on,
        }
        self.suspend_unanswered = True
        job = await self.patch(job, {"suspend": True}, marks)
        self.suspend_unanswered = False
        return self.is_ours(job)

    async def resume(self) -> None:
        job = await self.find()
        if job and annotation(job, names.SUSPENDED_FOR_ANNOTATION) == self._record.uid:
            marks = dict.fromkeys((names.SUSPENDED_FOR_ANNOTATION, names.RUNS_ON_ANNOTATION))
            await self.patch(job, {"suspend": False}, marks)
        elif job and self.suspend_unanswered and jobs.is_waiting(job, ()):
            await self._void_late_requests(job)
        self.suspend_unanswered = False

    async def _void_late_requests(self, job: Json) -> None:
        """Bumps the Job's resourceVersion by an annotation, so that a delayed suspend request conflicts."""
        name = self._record.name
        pointer = None if annotation(job, names.TRANSFER_ANNOTATION) == name else name
        try:
            await self.patch(job, {}, {names.TRANSFER_ANNOTATION: pointer})
        except MemberError as error:
            if error.temporary:  # what denies this denies the suspension too
                raise

    async def yield_to_clone(self) -> bool:
        """Suspends the original for good, as its clone runs. False if it, or another clone, started first."""
        if (state := await self.read()) is None:
            return True
        job, path = state.job, self._record.clone_path
        if not self.is_ours(job) and (suspended_for(job) or state.has_had_a_node):
            return False
        if not self.is_ours(job) or annotation(job, names.RUNS_ON_ANNOTATION) != path:
            await self.suspend(job, runs_on=path)
        return True

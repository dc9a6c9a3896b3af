"""Handles each phase of a JobTransfer. Every handler begins with a live read, so any can be repeated.

No clone is released (unsuspended) before the phase Starting is stored. From then on, the original Job is
resumed only when the clone has been seen to have stopped, and never to have run.
"""

from collections.abc import Iterable
from contextlib import suppress

from reberth.api.base import epoch, seconds, timestamp
from reberth.api.job_transfer import STARTED, JobTransfer, Mode
from reberth.api.job_transfer import TransferPhase as Phase
from reberth.api.moves import Blocker
from reberth.api.names import TRANSFER_ANNOTATION
from reberth.kube.client.errors import Conflict
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.transfer import checks
from reberth_controller.multicluster.transfer.clone import CloneJob, is_unreleased
from reberth_controller.multicluster.transfer.job_client import JobState, MemberError
from reberth_controller.multicluster.transfer.offer import Offer
from reberth_controller.multicluster.transfer.original import OriginalJob, suspended_for
from reberth_controller.multicluster.transfer.record import TransferRecord

_WITHDRAWN = "Withdrawn"  # as the reason of Started: the clone stopped and never ran, so it may now be gone
_LOST_THE_RACE = ("OriginalStarted", "AnotherCloneStarted")
_RELEASE_SECONDS = 10.0  # for the target's Job controller to show that it has seen a release


class PhaseHandlers:
    """Handles a transfer's phases. Each handler returns whether to wait for a change before the next."""

    def __init__(
        self, record: TransferRecord, original: OriginalJob, clone: CloneJob, transfers: Iterable[JobTransfer]
    ) -> None:
        self._record, self._original, self._clone, self._transfers = record, original, clone, transfers
        self._spec, self._status = record.spec, record.status
        self._stops_original = record.spec.mode == Mode.STOP_ORIGINAL
        self._offer: Offer | None = None
        self._unseen_since: float | None = None
        self.watched_throughout = False
        """Whether this process released the clone, and has been connected to its cluster ever since."""
        self.winner: JobState | None = None
        """The clone, if it was last seen to have started as it was withdrawn, and the Job is its now."""

    @property
    def is_overdue(self) -> bool:
        began = epoch(self._status.began_at or self._record.meta.creation_timestamp) + 1  # it is rounded down
        return self._record.clock.now() >= began + seconds(self._spec.start_timeout)

    async def handle(self) -> bool:
        handlers = {
            Phase.PENDING: self._check,
            Phase.PREPARING: self._prepare,
            Phase.STARTING: self._start,
            Phase.WITHDRAWING: self._withdraw,
            Phase.RUNNING: self._report_progress,
        }
        return await handlers.get(self._status.phase or Phase.PENDING, self._finish)()

    def give_up(self, why: Blocker) -> bool:
        """Records why the Job stays, and enters the phase that undoes what has been done so far."""
        undoing = {Phase.STARTING: Phase.WITHDRAWING, Phase.PREPARING: Phase.PREPARING}
        phase = undoing.get(self._status.phase or Phase.PENDING, Phase.REFUSED)
        self._record.enter(phase, why.message, why.reason)
        self._record.set_condition(STARTED, False, why.reason, why.message)
        return False

    async def _check(self) -> bool:
        record, status, transfers = self._record, self._status, self._transfers
        await self._clone.choose_rights()
        if isinstance(state := await self._read_original_if_allowed(), Blocker):
            return self.give_up(state)
        status.job_uid = state.uid
        why = checks.why_it_stays(state) or checks.conflicting_transfer(record, transfers)
        if isinstance(answer := why or await self._clone.reserve_room(state), Blocker):
            return self.give_up(answer)
        clone = await checks.name_clone(record, self._clone, answer.clone, transfers)
        if isinstance(clone, Blocker):
            return self.give_up(clone)
        if why := checks.conflicting_transfer(record, transfers):  # no await between this and the new phase
            return self.give_up(why)
        with self._original.connected() as source:
            status.source_id = self._original.identity = source.identity
        with self._clone.connected() as target:
            status.target_id = self._clone.identity = target.identity
        self._offer, status.clone, status.began_at = answer, clone, timestamp(record.clock.now())
        record.enter(Phase.PREPARING, f"It fits in {self._spec.to_cluster}. The clone is being prepared.")
        return False

    async def _prepare(self) -> bool:
        if self._status.reason:
            return await self._back_out()
        if isinstance(state := await self._read_original_if_allowed(), Blocker):
            return self.give_up(state)
        if not self._original.is_ours(state.job):
            if why := checks.why_it_stays(state):
                return self.give_up(why)
            if self._stops_original:
                return not await self._original.suspend(state.job)
            await self._original.patch(state.job, {}, {TRANSFER_ANNOTATION: self._record.name})
        elif state.has_had_a_node:
            await self._original.resume()  # at once, since its pod may not have been stopped yet
            message = "The Job started just as it was being suspended, and stays where it is."
            return self.give_up(Blocker(reason="AlreadyStarted", message=message))
        elif not state.has_stopped:
            self._status.message = "The original is suspended. Waiting for its pods to go."
            return True
        if await self._clone.find() is None and (why := await self._create_clone(state)):
            return self.give_up(why)
        self._enter_starting()
        return False

    async def _start(self) -> bool:
        why = self._reason_to_end()
        try:
            state = await self._clone.read()
        except MemberError:
            if why:
                return self.give_up(why)
            raise
        if state is None:
            return self._clone_is_gone()
        if state.has_run and await self._clone_wins(state):
            return False
        self._clone.keep_room(state.job)
        if why := why or await self._why_original_stays():
            return self.give_up(why)
        if is_unreleased(state.job):
            await self._clone.patch(state.job, {"suspend": False})
            self.watched_throughout = True
        self._enter_starting()
        return True

    async def _withdraw(self) -> bool:
        record, started = self._record, self._status.condition(STARTED)
        state = await self._clone.read()
        if state is None and not (started and started.reason == _WITHDRAWN):
            return self._clone_is_gone()
        cause = started.message if started else ""
        if state:
            if state.has_run and self._status.reason not in _LOST_THE_RACE and await self._clone_wins(state):
                return False
            self._status.message = f"{cause} Waiting for the clone {record.clone_path} to stop."
            if not (jobs.is_suspended(state.job) or jobs.ending(state.job)):
                if self._is_release_unseen(state):
                    return True
                return not jobs.is_suspended(await self._clone.suspend(state.job))
            if is_unreleased(state.job):
                await self._clone.force_suspend(state.job, True)
            elif not state.has_stopped:
                return True
            record.set_condition(STARTED, False, _WITHDRAWN, cause)
            await record.flush()
            await self._clone.delete(state.job)
        await self._original.resume()
        record.enter(Phase.RETURNED, f"{cause} The clone is withdrawn.", self._status.reason)
        return False

    async def _report_progress(self) -> bool:
        record = self._record
        if (job := await self._clone.find()) is None:
            return self._fail_for_deleted_clone()
        if (end := jobs.ending(job)) is None:
            counts = ((dig(job, "status", key), key) for key in ("active", "succeeded", "failed"))
            pods = ", ".join(f"{count} {key}" for count, key in counts if count)
            verb = "is suspended" if jobs.is_suspended(job) else "runs"
            self._status.message = f"The Job {verb} as {record.clone_path}{pods and f' (pods: {pods})'}."
        elif end["type"] == "Complete":
            record.enter(Phase.SUCCEEDED, f"The Job has completed as {record.clone_path}.")
        else:
            message = f"The Job has failed as {record.clone_path}: {end.get('message') or 'no reason given'}"
            record.enter(Phase.FAILED, message, end.get("reason") or "Failed")
        return end is None

    async def _finish(self) -> bool:
        """Marks the transfer finished, and copies the Job's TTL to the clone, now that its result is read."""
        status = self._status
        if status.started_at and status.reason != "CloneDeleted":
            try:
                ttl = dig(await self._original.find(), "spec", "ttlSecondsAfterFinished")
                if ttl is not None and (job := await self._clone.find()):
                    await self._clone.patch(job, {"ttlSecondsAfterFinished": ttl}, as_read=False)
            except MemberError as error:
                if error.temporary:
                    raise
                status.message = f"{status.message} The clone may have to be deleted by hand: {error}."
        status.finished_at = timestamp(self._record.clock.now())
        return False

    async def _read_original_if_allowed(self) -> JobState | Blocker:
        why = self._reason_to_end() or await checks.why_not_allowed(self._record, self._original, self._clone)
        return why or await self._original.read() or self._job_is_gone()

    def _enter_starting(self) -> None:
        self._record.enter(Phase.STARTING, f"Waiting for the clone {self._record.clone_path} to start.")

    def _is_release_unseen(self, state: JobState) -> bool:
        """True, for a limited time, while the Job controller may not have finished unsuspending the clone.

        It creates pods before it clears the condition Suspended. Suspended again in between, the clone would
        seem to have stopped with its pods still to come.
        """
        self._unseen_since = self._unseen_since or self._record.clock.monotonic()
        in_time = self._record.clock.monotonic() - self._unseen_since < _RELEASE_SECONDS
        return in_time and jobs.condition(state.job, "Suspended") is not None

    async def _create_clone(self, state: JobState) -> Blocker | None:
        answer = self._offer or await self._clone.reserve_room(state)
        if isinstance(answer, Blocker):
            return answer
        try:
            await self._clone.create(answer.clone)
        except MemberError as error:
            if not (isinstance(error.error, Conflict) and error.error.reason == "AlreadyExists"):
                raise
            if await self._clone.find() is None:
                message = f"Another Job took {self._record.clone_path}. Try again."
                return Blocker(reason="NameTaken", message=message)
        return None

    async def _back_out(self) -> bool:
        """Refuses the transfer: resumes the original, and tries to delete the clone, which has never run."""
        await self._original.resume()
        with suppress(MemberError):
            if clone := await self._clone.find():
                await self._clone.delete(clone)
        started = self._status.condition(STARTED)
        self._record.enter(Phase.REFUSED, started.message if started else "", self._status.reason)
        return False

    async def _clone_wins(self, state: JobState) -> bool:
        if not await self._original.yield_to_clone():
            self.winner = None
            return False
        if self._status.phase == Phase.WITHDRAWING and not jobs.ending(state.job):
            self.winner = state
            if jobs.is_suspended(state.job) or self._clone.may_yet_be_suspended(state.job):
                await self._clone.force_suspend(state.job, False)
        self._record.enter(Phase.RUNNING, f"The Job runs as {self._record.clone_path}.")
        return True

    def _clone_is_gone(self) -> bool:
        record = self._record
        if self._stops_original and not self.watched_throughout:
            return self._fail_for_deleted_clone()
        with self._clone.connected() as member:
            if self._stops_original and self._clone.uid in member.cache.ran:
                return self._fail_for_deleted_clone()
            if any(not pod.finished for pod in member.cache.pods_of(self._clone.uid or "")):
                return True
        message = f"Somebody deleted the clone {record.clone_path}."
        record.enter(Phase.WITHDRAWING, message, "CloneDeleted")
        record.set_condition(STARTED, False, _WITHDRAWN, message)
        return False

    def _fail_for_deleted_clone(self) -> bool:
        record, patch = self._record, '{"spec":{"suspend":false}}'
        message = (
            f"Somebody deleted the clone {record.clone_path}. It may have run, so the original stays "
            f"suspended. To run that, in {self._spec.from_cluster}: "
            f"kubectl patch job {self._spec.job} -n {record.namespace} -p '{patch}'"
        )
        record.enter(Phase.FAILED, message, "CloneDeleted")
        return False

    async def _why_original_stays(self) -> Blocker | None:
        if (state := await self._original.read()) is None:
            return self._job_is_gone()
        if self._original.is_ours(state.job):
            return None
        if suspended_for(state.job):
            return Blocker(reason="AnotherCloneStarted", message="Another clone started first.")
        if state.has_had_a_node:
            return Blocker(reason="OriginalStarted", message="The original started first.")
        if self._stops_original:
            return Blocker(reason="OriginalResumed", message="Somebody resumed the original.")
        return checks.why_it_stays(state)

    def _reason_to_end(self) -> Blocker | None:
        if self._record.cancelled:
            return Blocker(reason="Cancelled", message="The JobTransfer was deleted.")
        if self.is_overdue:
            message = f"The Job did not start in {self._spec.to_cluster} within {self._spec.start_timeout}."
            return Blocker(reason="StartTimedOut", message=message)
        return None

    def _job_is_gone(self) -> Blocker:
        return checks.job_not_found(self._record.namespace, self._spec.job, self._spec.from_cluster)

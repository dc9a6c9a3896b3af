"""Runs one transfer's phases, waits between them, and decides what an error means for it."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress

from reberth.api.job_transfer import DECIDED, IN_TOUCH, JobTransfer, Mode
from reberth.api.job_transfer import TransferPhase as Phase
from reberth.api.moves import Blocker
from reberth.kube.client.errors import Conflict, KubeError, NotFound
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.tokens import TokenError
from reberth_controller.multicluster.transfer.clone import CloneJob
from reberth_controller.multicluster.transfer.job_client import MemberError
from reberth_controller.multicluster.transfer.original import OriginalJob
from reberth_controller.multicluster.transfer.phases import PhaseHandlers
from reberth_controller.multicluster.transfer.record import LONGEST_MESSAGE, TransferRecord
from reberth_controller.runtime.status import StatusSuperseded

_OUTAGE_SECONDS = 30.0  # how long a cluster may fail to answer, while giving up is still safe
_POLL, _SLOW_POLL = 0.05, 1.0
_RESYNC, _SLOW_RESYNC = 5.0, 300.0  # for what no watch shows, such as the start of an init container


class TransferRunner:
    def __init__(
        self, record: TransferRecord, members: Mapping[str, Member], transfers: Iterable[JobTransfer]
    ) -> None:
        self.record, self._status, self._members = record, record.status, members
        self._original = OriginalJob(record, members, record.spec.from_cluster, record.status.source_id)
        self._original.suspend_unanswered = record.status.began_at is not None
        self.clone = CloneJob(record, members, record.spec.to_cluster, record.status.target_id)
        self.clone.inherits_withdrawal = record.status.phase == Phase.WITHDRAWING
        self._phases = PhaseHandlers(record, self._original, self.clone, transfers)
        self._failing_since: float | None = None

    async def advance(self) -> bool:
        """Handles the present phase once. False when nothing is left to do; raises an error to be retried."""
        record = self.record
        if self._status.phase is None:
            record.enter(Phase.PENDING, f"Checking that the Job would start in {record.spec.to_cluster}.")
        try:
            await record.flush()
            if self._status.phase in DECIDED:
                self.clone.release_room()
                if record.is_over or record.cancelled:
                    return False
            await self._handle_phase()
        except MemberError as error:
            if record.writer.gone and error.cluster not in self._members:
                return False  # its finalizer was removed by hand, and the member after it
            if not isinstance(error.error, Conflict | NotFound):  # those pass with the next read
                self._record_error(error)
                with suppress(KubeError):
                    await record.flush()
            if not (self._status.phase == Phase.RUNNING and self.clone.problem):
                raise
            await self._wait_for_change(self._watched_state())  # the member's own status and log tell of it
        except Exception as error:
            if not isinstance(error, KubeError | StatusSuperseded):
                self._give_up_if_safe("InternalError", "It broke off. The operator's log has the cause.")
            raise
        return True

    async def _handle_phase(self) -> None:
        before = self._watched_state()
        waits = await self._phases.handle()
        if not (self._original.problem or self.clone.problem) or self._status.phase == Phase.RUNNING:
            self._failing_since = None
            self.record.set_condition(IN_TOUCH, True, "Connected")
        if waits:
            await self.record.flush()
            await self._wait_for_change(before)

    def _watched_state(self) -> object:
        """Returns a value that changes when the phase is worth handling again. It makes no request."""
        state = self.record.cancelled, self.record.superseded, self.clone.watched_state()
        if self._status.phase in DECIDED:
            return state
        return state, self._phases.is_overdue, self._original.watched_state()

    async def _wait_for_change(self, before: object) -> None:
        poll, resync = (_SLOW_POLL, _SLOW_RESYNC) if self._status.phase in DECIDED else (_POLL, _RESYNC)
        until = self.record.clock.monotonic() + resync
        while True:
            await asyncio.sleep(poll)
            if self._watched_state() != before or self.record.clock.monotonic() >= until:
                return

    def _record_error(self, error: MemberError) -> None:
        """Puts the error in the status, and gives up if it is permanent or has lasted too long."""
        reason, now = "Unreachable" if error.temporary else "Denied", self.record.clock.monotonic()
        cause = f"Out of touch with {error}" if error.temporary else f"Denied by {error}"
        if isinstance(error.error, TokenError):
            reason, cause = error.error.reason, str(error.error)
        if error.cluster == self.clone.cluster:
            self._phases.watched_throughout = False
        self._failing_since = self._failing_since or now
        self.record.set_condition(IN_TOUCH, False, reason, cause)
        if self._status.finished_at is None and (consequence := self._consequence(error)):
            self._status.message = f"{cause[:LONGEST_MESSAGE]}. {consequence}"
        if not error.temporary or now - self._failing_since > _OUTAGE_SECONDS:
            self._give_up_if_safe(reason, f"{cause}.")

    def _give_up_if_safe(self, reason: str, message: str) -> None:
        if self._status.phase in (Phase.PENDING, Phase.PREPARING) and not self._status.reason:
            self._phases.give_up(Blocker(reason=reason, message=message))

    def _consequence(self, error: MemberError) -> str:
        phase, record = self._status.phase, self.record
        if phase in (Phase.STARTING, Phase.WITHDRAWING) and error.cluster == self.clone.cluster:
            return self._consequence_for_clone(error)
        if phase == Phase.RUNNING:
            return f"The Job was last seen running as {record.clone_path}, so the original stays suspended."
        return "" if phase in DECIDED else "Trying again."

    def _consequence_for_clone(self, error: MemberError) -> str:
        """Says what follows while an undecided transfer cannot write its clone."""
        path = self.record.clone_path
        until = "the cluster answers" if error.temporary else "that is allowed"
        if isinstance(error.error, TokenError):
            until = "a token works"
        if (winner := self._phases.winner) and jobs.is_suspended(winner.job):
            return (
                f"The clone {path} has started, so do not delete it; the original stays suspended. "
                f"The clone is suspended too, until {until} or you resume it there."
            )
        if winner:
            return f"The clone {path} runs, so do not delete it; the original stays suspended."
        if self.record.spec.mode == Mode.COMPETE:
            return (
                f"The clone cannot be stopped, and the original is not held back, so both may run until "
                f"{until}, or until you delete the clone {path} there."
            )
        return "The clone may be running, so the original stays suspended."

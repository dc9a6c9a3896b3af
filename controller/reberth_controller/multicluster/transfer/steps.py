"""A transfer until it is decided. Every step begins with a live look, so any can be taken again.

No clone has been released before the phase Starting is stored. From then on, the original is resumed only
when the clone has been seen at rest, and never to have run.
"""

import time
from contextlib import suppress

from reberth.api.base import epoch, seconds, timestamp
from reberth.api.job_transfer import STARTED, Mode
from reberth.api.job_transfer import TransferPhase as Phase
from reberth.api.moves import Blocker
from reberth.kube.client.errors import Conflict
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.transfer.admission import Admission, why_it_stays
from reberth_controller.multicluster.transfer.clone import Remote, is_unreleased
from reberth_controller.multicluster.transfer.following import clone_deleted
from reberth_controller.multicluster.transfer.offer import Offer
from reberth_controller.multicluster.transfer.original import Original, suspended_for
from reberth_controller.multicluster.transfer.record import WITHDRAWN, TransferRecord
from reberth_controller.multicluster.transfer.side import Look, Trouble

_LOST_THE_RACE = ("OriginalStarted", "AnotherCloneStarted")
_RELEASE_SECONDS = 10.0
"""For the target's Job controller to show that it has seen a release."""


class Steps:
    """Each returns whether to wait for a change before the next."""

    def __init__(
        self, record: TransferRecord, admission: Admission, original: Original, remote: Remote
    ) -> None:
        self._record, self._admission, self._original, self._remote = record, admission, original, remote
        self._spec, self._status = record.spec, record.status
        self._stops_original = record.spec.mode == Mode.STOP_ORIGINAL
        self._offer: Offer | None = None
        self._unseen_since: float | None = None
        self.watched_throughout = False
        """This process released the clone, and has been in touch with it since."""

    @property
    def deadline(self) -> float:
        began = self._status.began_at or self._record.transfer.metadata.creation_timestamp
        return epoch(began) + 1 + seconds(self._spec.start_timeout)  # the timestamp is rounded down

    def give_up(self, why: Blocker) -> bool:
        status, record = self._status, self._record
        if status.phase == Phase.STARTING:
            record.enter(Phase.WITHDRAWING, why.message, why.reason)
        else:
            record.enter(
                Phase.PREPARING if status.phase == Phase.PREPARING else Phase.REFUSED, why.message, why.reason
            )
        record.set_condition(STARTED, False, why.reason, why.message)
        return False

    async def check(self) -> bool:
        record, status, admission = self._record, self._status, self._admission
        if why := self._reason_to_end() or admission.permission():
            return self.give_up(why)
        if (look := await self._original.look()) is None:
            return self.give_up(self._job_is_gone())
        status.job_uid = look.uid
        answer = why_it_stays(look) or admission.rival() or await admission.offer(look)
        if isinstance(answer, Blocker):
            return self.give_up(answer)
        if isinstance(clone := await admission.name_clone(answer), Blocker):
            return self.give_up(clone)
        if why := admission.rival():  # with no await between this and the new phase
            return self.give_up(why)
        for side in (self._original.side, self._remote.side):
            with side.talking() as member:
                side.identity = member.identity
        status.source_id, status.target_id = self._original.side.identity, self._remote.side.identity
        self._offer, status.clone, status.began_at = answer, clone, timestamp(time.time())
        record.enter(Phase.PREPARING, f"It fits in {self._spec.to_cluster}. The clone is being prepared.")
        return False

    async def prepare(self) -> bool:
        if self._status.reason:
            return await self._back_out()
        if why := self._reason_to_end() or self._admission.permission():
            return self.give_up(why)
        if (look := await self._original.look()) is None:
            return self.give_up(self._job_is_gone())
        if not self._original.is_ours(look.job):
            if why := why_it_stays(look):
                return self.give_up(why)
            if self._stops_original:
                return not await self._original.suspend(look.job)
            await self._original.point_here(look.job)
        elif look.has_had_a_node:
            await self._original.resume()  # at once, since its pod may not have been stopped yet
            message = "The Job started just as it was being suspended, and stays where it is."
            return self.give_up(Blocker(reason="AlreadyStarted", message=message))
        elif not look.is_at_rest:
            self._status.message = "The original is suspended. Waiting for its pods to go."
            return True
        if await self._remote.find() is None and (why := await self._create_clone(look)):
            return self.give_up(why)
        self._await_start()
        return False

    async def start(self) -> bool:
        why = self._reason_to_end()
        try:
            look = await self._remote.look()
        except Trouble:
            if why:
                return self.give_up(why)
            raise
        if look is None:
            return self._clone_is_gone()
        if look.has_run and await self._clone_wins(look):
            return False
        self._remote.expect(look.job)
        if why := why or await self._news_of_original():
            return self.give_up(why)
        if is_unreleased(look.job):
            await self._remote.side.change(look.job, {"suspend": False})
            self.watched_throughout = True
        self._await_start()
        return True

    async def withdraw(self) -> bool:
        record, started = self._record, self._status.condition(STARTED)
        look = await self._remote.look()
        if look is None and not (started and started.reason == WITHDRAWN):
            return self._clone_is_gone()
        cause = started.message if started else ""
        if look:
            if look.has_run and self._status.reason not in _LOST_THE_RACE and await self._clone_wins(look):
                return False
            self._status.message = f"{cause} Waiting for the clone {record.clone_path} to stop."
            if not (jobs.is_suspended(look.job) or jobs.ending(look.job)):
                if self._is_release_unseen(look):
                    return True
                return not jobs.is_suspended(await self._remote.side.change(look.job, {"suspend": True}))
            if is_unreleased(look.job):
                await self._remote.settle(look.job, suspend=True)
            elif not look.is_at_rest:
                return True
            record.set_condition(STARTED, False, WITHDRAWN, cause)
            await record.flush()
            await self._remote.delete(look.job)
        await self._original.resume()
        record.enter(Phase.RETURNED, f"{cause} The clone is withdrawn.", self._status.reason)
        return False

    def _await_start(self) -> None:
        self._record.enter(Phase.STARTING, f"Waiting for the clone {self._record.clone_path} to start.")

    def _is_release_unseen(self, look: Look) -> bool:
        """The Job controller creates pods before it clears the condition Suspended.

        Suspended again in between, the clone would look at rest with its pods still to come.
        """
        self._unseen_since = self._unseen_since or time.monotonic()
        in_time = time.monotonic() - self._unseen_since < _RELEASE_SECONDS
        return in_time and jobs.condition(look.job, "Suspended") is not None

    async def _create_clone(self, look: Look) -> Blocker | None:
        answer = self._offer or await self._admission.offer(look)
        if isinstance(answer, Blocker):
            return answer
        try:
            await self._remote.create(answer.clone)
        except Trouble as trouble:
            if not (isinstance(trouble.error, Conflict) and trouble.error.reason == "AlreadyExists"):
                raise
            if await self._remote.find() is None:
                return Blocker(
                    reason="NameTaken", message=f"Another Job took {self._record.clone_path}. Try again."
                )
        return None

    async def _back_out(self) -> bool:
        """A clone that cannot be deleted now runs nothing, and is swept up later."""
        await self._original.resume()
        with suppress(Trouble):
            if clone := await self._remote.find():
                await self._remote.delete(clone)
        started = self._status.condition(STARTED)
        self._record.enter(Phase.REFUSED, started.message if started else "", self._status.reason)
        return False

    async def _clone_wins(self, look: Look) -> bool:
        if not await self._original.yield_to_clone():
            return False
        if self._status.phase == Phase.WITHDRAWING and not jobs.ending(look.job):
            await self._remote.settle(look.job, suspend=False)
        self._record.enter(Phase.RUNNING, f"The Job runs as {self._record.clone_path}.")
        return True

    def _clone_is_gone(self) -> bool:
        record = self._record
        if self._stops_original and (not self.watched_throughout or self._remote.was_seen_to_run()):
            return clone_deleted(record)
        if self._remote.has_pods():
            return True
        message = f"Somebody deleted the clone {record.clone_path}."
        record.enter(Phase.WITHDRAWING, message, "CloneDeleted")
        record.set_condition(STARTED, False, WITHDRAWN, message)
        return False

    async def _news_of_original(self) -> Blocker | None:
        if (look := await self._original.look()) is None:
            return self._job_is_gone()
        if self._original.is_ours(look.job):
            return None
        if suspended_for(look.job):
            return Blocker(reason="AnotherCloneStarted", message="Another clone started first.")
        if look.has_had_a_node:
            return Blocker(reason="OriginalStarted", message="The original started first.")
        if self._stops_original:
            return Blocker(reason="OriginalResumed", message="Somebody resumed the original.")
        return why_it_stays(look)

    def _reason_to_end(self) -> Blocker | None:
        if self._record.cancelled:
            return Blocker(reason="Cancelled", message="The JobTransfer was deleted.")
        if time.time() >= self.deadline:
            message = f"The Job did not start in {self._spec.to_cluster} within {self._spec.start_timeout}."
            return Blocker(reason="StartTimedOut", message=message)
        return None

    def _job_is_gone(self) -> Blocker:
        spec = self._spec
        message = f"There is no Job {self._record.namespace}/{spec.job} in {spec.from_cluster}."
        return Blocker(reason="JobNotFound", message=message)

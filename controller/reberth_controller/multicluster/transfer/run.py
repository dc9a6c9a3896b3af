"""Takes a transfer's steps in turn, waits between them, and decides what a failure means."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from reberth.api.job_transfer import DECIDED, IN_TOUCH, JobTransfer, Mode
from reberth.api.job_transfer import TransferPhase as Phase
from reberth.api.moves import Blocker
from reberth.kube.client.errors import Conflict, KubeError, NotFound
from reberth.kube.retry import Backoff
from reberth_controller.multicluster.member.members import Members
from reberth_controller.multicluster.transfer.admission import Admission
from reberth_controller.multicluster.transfer.clone import Remote
from reberth_controller.multicluster.transfer.following import conclude, follow
from reberth_controller.multicluster.transfer.original import Original
from reberth_controller.multicluster.transfer.record import TransferRecord
from reberth_controller.multicluster.transfer.side import Side, Trouble
from reberth_controller.multicluster.transfer.steps import Steps
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

PATIENCE = 30.0
"""With a cluster that does not answer, while giving up is still safe."""

_GLANCE, _SLOW_GLANCE = 0.05, 1.0
_LOOK, _SLOW_LOOK = 5.0, 300.0
"""What no watch shows, such as the start of an init container, is seen after this long."""


class TransferRun:
    def __init__(
        self,
        cluster: Context,
        members: Members,
        transfer: JobTransfer,
        everyone: Callable[[], Iterable[JobTransfer]],
    ) -> None:
        self.record = record = TransferRecord(cluster, transfer)
        self._members = members
        self._status = status = transfer.status
        self._source = source = Side(members, transfer.spec.from_cluster, status.source_id)
        self._target = target = Side(members, transfer.spec.to_cluster, status.target_id)
        self._original, self._remote = Original(record, source), Remote(record, target)
        admission = Admission(cluster, record, source, target, everyone)
        self._steps = Steps(record, admission, self._original, self._remote)
        self._troubled_since: float | None = None

    async def run(self) -> None:
        record, backoff = self.record, Backoff()
        if self._status.phase is None:
            record.enter(Phase.PENDING, f"Checking that the Job would start in {record.spec.to_cluster}.")
        while True:
            try:
                await record.flush()
                if self._status.phase in DECIDED:
                    self._remote.stop_expecting()
                    if record.is_over or record.cancelled:
                        return
                await self._turn()
                backoff.reset()
            except Trouble as trouble:
                if record.gone and self._members.get(trouble.cluster) is None:
                    self._remote.stop_expecting()
                    return  # its finalizer was removed by hand, and the member after it
                if not isinstance(trouble.error, Conflict | NotFound):  # those pass with the next look
                    self._put_up_with(trouble)
                    with suppress(KubeError):
                        await record.flush()
                if self._status.phase == Phase.RUNNING and self._target.problem:
                    await self._wait(self._glance())  # the member's own status and log tell of it
                else:
                    await backoff.wait(record.title, trouble)
            except Exception as error:  # drains must go on whatever becomes of a transfer
                if not isinstance(error, KubeError):
                    log.exception("A transfer broke off", extra={"resource": record.title})
                    self._give_up_if_safe("InternalError", "It broke off. The operator's log has the cause.")
                await backoff.wait(record.title, error)

    async def _turn(self) -> None:
        record, status, steps = self.record, self._status, self._steps
        before = self._glance()
        match status.phase:
            case Phase.PENDING:
                waits = await steps.check()
            case Phase.PREPARING:
                waits = await steps.prepare()
            case Phase.STARTING:
                waits = await steps.start()
            case Phase.WITHDRAWING:
                waits = await steps.withdraw()
            case Phase.RUNNING:
                waits = await follow(record, self._remote)
            case _:
                waits = await conclude(record, self._original, self._remote)
        if not (self._source.problem or self._target.problem) or status.phase == Phase.RUNNING:
            self._troubled_since = None
            record.set_condition(IN_TOUCH, True, "Connected")
        if waits:
            await record.flush()
            await self._wait(before)

    def _glance(self) -> object:
        status = self._status
        remote = self._target.glance(status.clone.uid if status.clone else None)
        if status.phase in DECIDED:
            return self.record.cancelled, remote
        overdue = time.time() >= self._steps.deadline
        return self.record.cancelled, remote, overdue, self._source.glance(status.job_uid)

    async def _wait(self, before: object) -> None:
        glance, look = (_SLOW_GLANCE, _SLOW_LOOK) if self._status.phase in DECIDED else (_GLANCE, _LOOK)
        until = time.monotonic() + look
        while True:
            await asyncio.sleep(glance)
            if self._glance() != before or time.monotonic() >= until:
                return

    def _put_up_with(self, trouble: Trouble) -> None:
        passing, now = trouble.may_pass, time.monotonic()
        reason = "Unreachable" if passing else "Denied"
        cause = f"Out of touch with {trouble}" if passing else f"Denied by {trouble}"
        if trouble.cluster == self._target.name:
            self._steps.watched_throughout = False
        self._troubled_since = self._troubled_since or now
        self.record.out_of_touch(reason, cause, self._meanwhile(trouble.cluster))
        if not passing or now - self._troubled_since > PATIENCE:
            self._give_up_if_safe(reason, f"{cause}.")

    def _give_up_if_safe(self, reason: str, message: str) -> None:
        if self._status.phase in (Phase.PENDING, Phase.PREPARING) and not self._status.reason:
            self._steps.give_up(Blocker(reason=reason, message=message))

    def _meanwhile(self, cluster: str) -> str:
        phase, record = self._status.phase, self.record
        if phase in (Phase.STARTING, Phase.WITHDRAWING) and cluster == self._target.name:
            if record.spec.mode == Mode.COMPETE:
                return "The clone may be running, and cannot be stopped until the cluster answers."
            return "The clone may be running, so the original stays suspended."
        if phase == Phase.RUNNING:
            return f"The Job was last seen running as {record.clone_path}, so the original stays suspended."
        return "" if phase in DECIDED else "Trying again."

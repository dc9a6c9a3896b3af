"""Holds a JobTransfer's status in memory, and stores it. A phase is stored before it is acted on."""

from prometheus_client import Counter

from reberth.actions.finalizer import has_finalizer
from reberth.api.base import timestamp
from reberth.api.job_transfer import CLONE_WON, DECIDED, STARTED, JobTransfer, TransferPhase
from reberth.api.kinds import JOB, JOB_TRANSFER
from reberth.api.member_cluster import LOCAL
from reberth.kube.client.api import Json
from reberth.kube.client.events import reference
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.status import StatusSuperseded, StatusWriter

LONGEST_MESSAGE = 2000
_BAD = (TransferPhase.WITHDRAWING, TransferPhase.FAILED, TransferPhase.REFUSED, TransferPhase.RETURNED)
_PHASES = Counter("reberth_transfers", "JobTransfers that have reached a phase.", ["phase"])


class TransferRecord:
    def __init__(self, context: Context, transfer: JobTransfer, body: Json) -> None:
        self.context, self.clock = context, context.clock
        self.meta, self.spec, self.status = transfer.metadata, transfer.spec, transfer.status
        self.namespace, self.name, self.uid = self.meta.namespace, self.meta.name, self.meta.uid
        self.writer = StatusWriter(context.api, JOB_TRANSFER, body)
        self.deleting = False  # an event has shown a deletionTimestamp
        self.superseded = False  # another writer has changed the status, so this one must not be acted on
        self._announced, self._has_finalizer = self.status.phase, has_finalizer(body)

    @property
    def cancelled(self) -> bool:
        return bool(self.writer.gone or self.writer.deleted_at or self.deleting)

    @property
    def is_over(self) -> bool:
        return self.status.finished_at is not None and not self._has_finalizer

    @property
    def clone_path(self) -> str:
        clone = self.status.clone
        return f"{self.spec.to_cluster}/{clone.namespace}/{clone.name}" if clone else self.spec.to_cluster

    def enter(self, phase: TransferPhase, message: str, reason: str | None = None) -> None:
        status = self.status
        status.phase, status.reason, status.message = phase, reason, message[:LONGEST_MESSAGE]
        if phase in CLONE_WON and reason != "CloneDeleted":
            status.started_at = status.started_at or timestamp(self.clock.now())
        if phase in DECIDED:
            started = bool(status.started_at)
            self.set_condition(STARTED, started, phase if started else reason or phase)

    def set_condition(self, kind: str, holds: bool, reason: str, message: str = "") -> None:
        generation, text = self.meta.generation, message[:LONGEST_MESSAGE]
        self.status.set_condition(kind, holds, reason, text, generation=generation, now=self.clock.now())

    async def flush(self) -> None:
        """Stores the status, and keeps the finalizer on for as long as a deletion has something to undo."""
        if self.superseded:
            raise StatusSuperseded(self.name)
        needed = self.status.phase not in (None, TransferPhase.PENDING, *DECIDED)
        if needed and not self._has_finalizer:
            await self.writer.set_finalizer(True)
            self._has_finalizer = True
        await self.writer.write(self.status.to_json())
        if self.status.phase and self.status.phase != self._announced:
            self._announce(self.status.phase)
        if self._has_finalizer and not needed:
            await self.writer.set_finalizer(False)
            self._has_finalizer = False

    def _announce(self, phase: TransferPhase) -> None:
        self._announced, events, message = phase, self.context.events, self.status.message or ""
        _PHASES.labels(phase).inc()
        about = reference(JOB_TRANSFER, self.name, self.uid, self.namespace)
        events.report(about, phase, message, warning=phase in _BAD)
        if phase in DECIDED and self.status.began_at and self.spec.from_cluster == LOCAL:
            job = reference(JOB, self.spec.job, self.status.job_uid or "", self.namespace)
            events.post(job, f"Transfer{phase}", message, warning=phase in _BAD)

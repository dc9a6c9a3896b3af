"""A JobTransfer's status, which is written before it is acted on."""

import logging
import time
from contextlib import suppress

from prometheus_client import Counter

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.job_transfer import CLONE_WON, DECIDED, IN_TOUCH, STARTED, JobTransfer, TransferPhase
from reberth.api.member_cluster import LOCAL
from reberth.kube.client.api import Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import Conflict, NotFound
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import JOB, JOB_TRANSFER
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

WITHDRAWN = "Withdrawn"
"""As the reason of Started: the clone was seen at rest with no start, so it may be missing from now on."""

_LONGEST_MESSAGE = 2000
_BAD = (TransferPhase.WITHDRAWING, TransferPhase.FAILED, TransferPhase.REFUSED, TransferPhase.RETURNED)
_PHASES = Counter("reberth_transfers", "JobTransfers that have reached a phase.", ["phase"])


class TransferRecord:
    def __init__(self, cluster: Context, transfer: JobTransfer) -> None:
        self._api, self._events = cluster.api, cluster.events
        self.transfer, self.spec, self.status = transfer, transfer.spec, transfer.status
        meta = transfer.metadata
        self.namespace, self.name, self.uid = meta.namespace, meta.name, meta.uid
        self.title = f"JobTransfer {meta.namespace}/{meta.name}"
        self.gone = False
        """The resource has vanished, so the status lives on in memory alone."""
        self._written = self.status.to_json()
        self._has_finalizer = names.FINALIZER in meta.finalizers
        self._version: str | None = None

    @property
    def cancelled(self) -> bool:
        return self.gone or self.transfer.metadata.deletion_timestamp is not None

    @property
    def is_over(self) -> bool:
        return self.status.finished_at is not None and not self._has_finalizer

    @property
    def clone_path(self) -> str:
        clone = self.status.clone
        return f"{self.spec.to_cluster}/{clone.namespace}/{clone.name}" if clone else self.spec.to_cluster

    def enter(self, phase: TransferPhase, message: str, reason: str | None = None) -> None:
        status = self.status
        status.phase, status.reason, status.message = phase, reason, message[:_LONGEST_MESSAGE]
        if phase in CLONE_WON and reason != "CloneDeleted":
            status.started_at = status.started_at or timestamp(time.time())
        if phase in DECIDED:
            self.set_condition(
                STARTED, bool(status.started_at), phase if status.started_at else reason or phase
            )

    def set_condition(self, kind: str, holds: bool, reason: str, message: str = "") -> None:
        generation, text = self.transfer.metadata.generation, message[:_LONGEST_MESSAGE]
        self.status.set_condition(kind, holds, reason, text, generation=generation, now=time.time())

    def out_of_touch(self, reason: str, cause: str, meanwhile: str) -> None:
        self.set_condition(IN_TOUCH, False, reason, cause)
        if self.status.finished_at is None and meanwhile:
            self.status.message = f"{cause[:_LONGEST_MESSAGE]}. {meanwhile}"

    async def flush(self) -> None:
        """The finalizer is on for as long as a deletion has something to undo."""
        needed = self.status.phase not in (None, TransferPhase.PENDING, *DECIDED)
        if needed and not self._has_finalizer:
            await self._set_finalizer(True)
        if (status := self.status.to_json()) != self._written:
            await self._write(status)
            before, self._written = self._written, status
            if before.get("phase") != status.get("phase"):
                self._announce()
        if self._has_finalizer and not needed:
            await self._set_finalizer(False)

    async def _write(self, status: Json) -> None:
        """It names the version, so that a write that was given up on cannot undo a later one."""
        if self._version:
            with suppress(Conflict, NotFound):
                await self._replace_status(status)
                return
        if not self.gone:
            self._note(await self._api.find(JOB_TRANSFER, self.name, self.namespace))
        if not self.gone:
            await self._replace_status(status)

    async def _replace_status(self, status: Json) -> None:
        patch = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": self._version},
            {"op": "add", "path": "/status", "value": status},
        ]
        self._note(
            await self._api.patch(
                JOB_TRANSFER, self.name, patch, self.namespace, style="json", subresource="status"
            )
        )

    def _note(self, live: Json | None) -> None:
        if live and live["metadata"]["uid"] == self.uid:
            self._version = live["metadata"]["resourceVersion"]
        else:
            self.gone, self._version = True, None

    async def _set_finalizer(self, wanted: bool) -> None:
        def change(live: Json) -> Json | None:
            meta = live["metadata"]
            finalizers = meta.get("finalizers", [])
            if (names.FINALIZER in finalizers) == wanted or (wanted and "deletionTimestamp" in meta):
                return None
            others = [finalizer for finalizer in finalizers if finalizer != names.FINALIZER]
            return {"metadata": {"finalizers": others + [names.FINALIZER] * wanted}}

        live = await edit(self._api, JOB_TRANSFER, self.name, self.namespace, change, uid=self.uid)
        self._note(live)
        if live and wanted and names.FINALIZER not in live["metadata"].get("finalizers", ()):
            self.gone = True
        self._has_finalizer = wanted

    def _announce(self) -> None:
        phase, message = self.status.phase or TransferPhase.PENDING, self.status.message or ""
        _PHASES.labels(phase).inc()
        level = logging.WARNING if phase in _BAD else logging.INFO
        log.log(level, "%s", message, extra={"resource": self.title, "reason": phase})
        about = reference(JOB_TRANSFER, self.name, self.uid, self.namespace)
        self._events.post(about, phase, message, warning=phase in _BAD)
        if phase in DECIDED and self.status.began_at and self.spec.from_cluster == LOCAL:
            job = reference(JOB, self.spec.job, self.status.job_uid or "", self.namespace)
            self._events.post(job, f"Transfer{phase}", message, warning=phase in _BAD)

"""Reconciles JobTransfers: keeps all of them in memory, and advances each that is not over."""

from reberth.api.base import Metadata
from reberth.api.job_transfer import JobTransfer, JobTransferSpec, JobTransferStatus, Mode, TransferPhase
from reberth.api.kinds import JOB_TRANSFER, Kind
from reberth.kube.client.api import Json
from reberth.model.objects import dig
from reberth_controller.multicluster.member.reconciler import MemberReconciler
from reberth_controller.multicluster.transfer.record import TransferRecord
from reberth_controller.multicluster.transfer.runner import TransferRunner
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler, read_or_report
from reberth_controller.runtime.status import StatusSuperseded


class TransferReconciler(Reconciler):
    """Advances each unfinished JobTransfer, keyed by UID."""

    kinds = (JOB_TRANSFER,)

    def __init__(self, context: Context, members: MemberReconciler) -> None:
        super().__init__()
        self._context, self._members = context, members
        self.by_uid: dict[str, JobTransfer] = {}
        """Each has the status in memory. That of an event may be older, and so is not taken."""
        self._unreadable: set[str] = set()
        self._runners: dict[str, TransferRunner] = {}

    def title(self, key: str) -> str:
        record = self._runners[key].record
        return f"{JOB_TRANSFER.kind} {record.namespace}/{record.name}"

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        uid = body["metadata"]["uid"]
        runner = self._runners.get(uid)
        if deleted:  # its runner may go on withdrawing the clone, but is in the way of no other transfer
            self.by_uid.pop(uid, None)
            self._unreadable.discard(uid)
            if runner:
                runner.record.writer.gone = True
        elif (transfer := read_or_report(self._context.events, JobTransfer, body)) is None:
            self.by_uid[uid] = _stand_in(body)
            self._unreadable.add(uid)
            if runner:
                runner.record.superseded = True
        elif runner:
            runner.record.deleting |= transfer.metadata.deletion_timestamp is not None
        elif uid not in self.by_uid or uid in self._unreadable:
            self._unreadable.discard(uid)
            self.by_uid[uid], record = transfer, TransferRecord(self._context, transfer, body)
            if not record.is_over:
                self._runners[uid] = TransferRunner(record, self._members.by_name, self.by_uid.values())
                self.enqueue(uid)

    async def reconcile(self, key: str) -> float | None:
        if (runner := self._runners.get(key)) is None:
            return None
        await self._members.listed.wait()
        record, live = runner.record, None
        try:
            if await runner.advance():
                return 0
        except StatusSuperseded:
            record.superseded = True
            live = await self._context.api.find(JOB_TRANSFER, record.name, record.namespace)
        self._runners.pop(key).clone.release_room()
        if record.superseded or record.writer.gone:
            self.by_uid.pop(key, None)
        if live and not record.writer.gone:
            self.observe(JOB_TRANSFER, live, deleted=False)
            if key in self._runners:  # it may have been deleted during that read
                self._runners[key].record.deleting |= record.deleting
        return None


def _stand_in(body: Json) -> JobTransfer:
    """Returns an in-flight stand-in for an unparsable transfer, so its clone stays and no second is made."""
    spec = JobTransferSpec.model_construct(
        job=dig(body, "spec", "job"),
        from_cluster=dig(body, "spec", "fromCluster"),
        to_cluster=dig(body, "spec", "toCluster"),
        mode=Mode.STOP_ORIGINAL,
    )
    status = JobTransferStatus(phase=TransferPhase.STARTING, job_uid=dig(body, "status", "jobUid"))
    return JobTransfer(metadata=Metadata.model_validate(body["metadata"]), spec=spec, status=status)

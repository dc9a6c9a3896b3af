"""Deletes stray clones, and the policies' JobTransfers that nothing needs any more."""

import asyncio
import logging
from contextlib import suppress

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.job_transfer import JOB_STAYS, JobTransfer
from reberth.api.kinds import JOB, JOB_TRANSFER, MEMBER_CLUSTER, Kind
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.model.objects import dig
from reberth_controller.multicluster.balance_policy.history import may_be_pruned
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.reconciler import MemberReconciler
from reberth_controller.multicluster.member.tokens import client_for, token_for
from reberth_controller.multicluster.transfer.clone import is_unreleased, transfer_of
from reberth_controller.multicluster.transfer.reconciler import TransferReconciler
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 5.0
_ORPHAN_SECONDS = 3600.0  # a clone of no known transfer may be another installation's, about to be released


class TransferSweeper(Reconciler):
    """Deletes stray clones and old JobTransfers, keyed by member so that a slow one delays no other."""

    kinds = (MEMBER_CLUSTER, JOB_TRANSFER)

    def __init__(self, context: Context, members: MemberReconciler, transfers: TransferReconciler) -> None:
        super().__init__()
        self._context, self._members, self._transfers = context, members.by_name, transfers.by_uid

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        if kind == MEMBER_CLUSTER:
            self.enqueue(body["metadata"]["name"])

    async def reconcile(self, key: str) -> float | None:
        await asyncio.sleep(_SWEEP_SECONDS)
        if (member := self._members.get(key)) and not member.problem:
            try:
                await self._delete_stray_clones(member)
            except Exception as error:  # its text may quote anything that the member sent
                log.warning("Cannot sweep the member %s: %s", key, type(error).__name__)
            await self._prune_transfers_from(member)
        return 0 if member else None

    async def _delete_stray_clones(self, member: Member) -> None:
        """Deletes never-resumed clones whose transfer gave up, and hour-old ones of no known transfer."""
        for job in [job for job in member.cache.jobs.values() if transfer_of(job) and is_unreleased(job)]:
            meta, transfer = job["metadata"], self._transfers.get(transfer_of(job))
            old = self._context.clock.now() - epoch(meta["creationTimestamp"]) > _ORPHAN_SECONDS
            if transfer.status.phase in JOB_STAYS if transfer else old:
                with suppress(KubeError):
                    await self._delete_clone(member, meta, transfer)

    async def _delete_clone(self, member: Member, meta: Json, transfer: JobTransfer | None) -> None:
        """Deletes a clone with the rights that its transfer had, or with Reberth's if that is unknown."""
        token = None
        if transfer and transfer.status.own_token:
            token = await token_for(self._context, member, transfer.metadata.namespace)
            if token is None:
                return
        async with client_for(member, token) as api:
            await api.delete(JOB, meta["name"], meta["namespace"], uid=meta["uid"])

    async def _prune_transfers_from(self, source: Member) -> None:
        api, now = self._context.api, self._context.clock.now()
        for transfer in [t for t in self._transfers.values() if t.spec.from_cluster == source.name]:
            if not source.problem and may_be_pruned(transfer, source.identity, source.cache.jobs, now):
                meta = transfer.metadata
                try:
                    body = await api.find(JOB_TRANSFER, meta.name, meta.namespace)
                    if dig(body, "metadata", "annotations", names.POLICY_ANNOTATION):
                        await api.delete(JOB_TRANSFER, meta.name, meta.namespace, uid=meta.uid)
                except KubeError as error:
                    log.warning("Cannot prune the JobTransfer %s/%s: %s", meta.namespace, meta.name, error)

"""Deletes stray clones, and the policies' JobTransfers that nothing needs any more."""

import asyncio
import logging
from collections import defaultdict
from dataclasses import dataclass, field

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.job_transfer import JOB_STAYS, JobTransfer
from reberth.api.kinds import JOB, JOB_TRANSFER, MEMBER_CLUSTER, Kind
from reberth.api.member_cluster import LOCAL
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.kube.retry import Backoff
from reberth.model.object_names import is_namespace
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
_LONGEST_RETRY = 3600.0


@dataclass
class _Retry:
    """When a stray clone may next be tried."""

    due: float = 0.0
    backoff: Backoff = field(default_factory=lambda: Backoff(_SWEEP_SECONDS, _LONGEST_RETRY))


class TransferSweeper(Reconciler):
    """Deletes stray clones and old JobTransfers, keyed by member so that a slow one delays no other."""

    kinds = (MEMBER_CLUSTER, JOB_TRANSFER)

    def __init__(self, context: Context, members: MemberReconciler, transfers: TransferReconciler) -> None:
        super().__init__()
        self._context, self._members, self._transfers = context, members.by_name, transfers.by_uid
        self._retries = defaultdict[str, dict[str, _Retry]](dict)  # by member, then the clone's UID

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
        if member is None:
            self._retries.pop(key, None)
        return 0 if member else None

    async def _delete_stray_clones(self, member: Member) -> None:
        """Deletes never-resumed clones whose transfer gave up, and hour-old ones of no known transfer."""
        clock, known = self._context.clock, self._retries[member.name]
        clones = {
            uid: job for uid, job in member.cache.jobs.items() if transfer_of(job) and is_unreleased(job)
        }
        retries = self._retries[member.name] = {uid: known.get(uid) or _Retry() for uid in clones}
        for uid, job in clones.items():
            meta, transfer, retry = job["metadata"], self._transfers.get(transfer_of(job)), retries[uid]
            old = clock.now() - epoch(meta["creationTimestamp"]) > _ORPHAN_SECONDS
            is_stray = transfer.status.phase in JOB_STAYS if transfer else old
            if is_stray and clock.monotonic() >= retry.due:
                try:
                    await self._delete_clone(member, meta, transfer)
                except KubeError as error:
                    retry.due = clock.monotonic() + (delay := retry.backoff.next())
                    path = f"{member.name}/{meta['namespace']}/{meta['name']}"
                    log.warning(
                        "Cannot delete the stray clone %s; trying again in %g s: %s", path, delay, error
                    )

    async def _delete_clone(self, member: Member, meta: Json, transfer: JobTransfer | None) -> None:
        """Deletes a clone with the rights that its transfer had; if that is gone, with those of a new one."""
        token = None
        if transfer:
            namespace = transfer.metadata.namespace if transfer.status.own_token else None
        else:
            namespace = None if member.name == LOCAL else _namespace_of_original(meta)
        if namespace:
            token = await token_for(self._context, member, namespace)
            if token is None and (transfer or not member.spec.allows(namespace)):
                raise KubeError(
                    f"it takes a token of the namespace {namespace}. Add one, or delete it by hand"
                )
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


def _namespace_of_original(clone: Json) -> str | None:
    """Returns the namespace that sent the clone with this metadata, or None if it names none."""
    parts = str(dig(clone, "annotations", names.CLONE_OF_ANNOTATION, default="")).split("/")
    return next(filter(is_namespace, parts[1:2]), None)

"""Reconciles TransferReviews: answers each once, and deletes those that their clients have left behind."""

import asyncio
import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from reberth.api.base import epoch, timestamp
from reberth.api.job_transfer import TransferReview, TransferReviewStatus
from reberth.api.kinds import TRANSFER_REVIEW, Kind
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.model.objects import dig
from reberth_controller.multicluster.member.reconciler import MemberReconciler
from reberth_controller.multicluster.review.reviewer import Reviewer
from reberth_controller.multicluster.transfer.reconciler import TransferReconciler
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler, read_or_report
from reberth_controller.runtime.status import StatusSuperseded, StatusWriter

log = logging.getLogger(__name__)

_LIFETIME_SECONDS = 300.0
# Every namespace's editors can ask, and each answer takes requests to all members and a search in each.
_AT_ONCE, _AT_ONCE_IN_A_NAMESPACE = 6, 3
_THREADS = 2  # of their own, so that no transfer's search waits behind theirs


class ReviewReconciler(Reconciler):
    """Answers and later deletes each TransferReview, keyed by UID."""

    kinds = (TRANSFER_REVIEW,)

    def __init__(self, context: Context, members: MemberReconciler, transfers: TransferReconciler) -> None:
        super().__init__()
        self._context, self._members, self._transfers = context, members, transfers
        self._bodies: dict[str, Json] = {}
        self._answered: set[str] = set()  # before the watch shows it
        self._threads = ThreadPoolExecutor(_THREADS, "review")
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._turns_in = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(_AT_ONCE_IN_A_NAMESPACE)
        )

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        uid = body["metadata"]["uid"]
        if deleted:
            self._bodies.pop(uid, None)
        else:
            self._bodies[uid] = body
        self.enqueue(uid)

    async def reconcile(self, key: str) -> float | None:
        if (body := self._bodies.get(key)) is None:
            self._answered.discard(key)
            return None
        meta = body["metadata"]
        left = epoch(meta["creationTimestamp"]) + _LIFETIME_SECONDS - self._context.clock.now()
        if left <= 0:
            await self._context.api.delete(TRANSFER_REVIEW, meta["name"], meta["namespace"], uid=key)
            return None
        if key not in self._answered and not dig(body, "status", "answeredAt"):
            await self._members.listed.wait()
            async with self._turns_in[meta["namespace"]], self._turns:
                if key in self._bodies:  # its client may have given up meanwhile
                    await self._answer(body)
            self._answered.add(key)
        return left

    async def _answer(self, body: Json) -> None:
        context = self._context
        if (review := read_or_report(context.events, TransferReview, body)) is None:
            return
        members, transfers = self._members.by_name, self._transfers.by_uid.values()
        reviewer = Reviewer(context, members, transfers, review, self._threads)
        try:
            status = await reviewer.answer()
        except KubeError:
            raise
        except Exception:
            log.exception("A TransferReview in %s broke off", review.metadata.namespace)
            message = "The review broke off. The controller's log has the cause."
            status = TransferReviewStatus(reason="InternalError", message=message)
        status.answered_at = timestamp(context.clock.now())
        with suppress(StatusSuperseded):  # an earlier leader has answered
            await StatusWriter(context.api, TRANSFER_REVIEW, body).write(status.to_json())

"""What a move that starts its replacement first adds to a round: the undo, and the eviction at the end."""

import time

from reberth.api.moves import Move, MoveState
from reberth.api.reasons import Reason
from reberth.cleanup.writes import evict
from reberth.kube.client.errors import ApiError, Conflict, NotFound
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import DEPLOYMENT, POD
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth_controller.mover import progress
from reberth_controller.mover.record import Record
from reberth_controller.mover.surge.orphans import give_back, let_go_if_spare, strays
from reberth_controller.runtime.context import Context

_RETRY_INTERVAL = 0.5
_UNBOUND = (MoveState.DETACHED, MoveState.HANDING_OVER)


class Surges:
    def __init__(self, context: Context, record: Record) -> None:
        self._context, self._record = context, record
        self._next_try: dict[str, float] = {}  # by pod UID
        self._ready_since: dict[str, float] = {}  # by pod UID; after a restart the wait begins anew
        self._offered_back: set[str] = set()

    async def advance(self, idle: list[Move]) -> None:
        moves = [move for move in idle if move.detached]
        for move in moves:
            if self._record.status.failure and move.state in _UNBOUND:
                move.state, move.message = MoveState.CANCELLED, None
            if move.state != MoveState.RETIRING:
                self._ready_since.pop(move.uid, None)
        for move in moves:
            await self._undo(move)
        await each([move for move in moves if self._is_due(move)], self._retire)

    async def _undo(self, move: Move) -> None:
        context, record = self._context, self._record
        old = context.ledger.pods.get(move.uid)
        if old is None or move.uid in self._offered_back or not strays(context, [old]):
            return
        await record.flush()
        await give_back(context, [old])
        self._offered_back.add(move.uid)
        progress.observe(context.ledger, record, move)
        if move.detached:
            record.warn(
                "StillDetached",
                f"{move.key} serves on, on {move.source_node}, outside its ReplicaSet. Reberth evicts it "
                f"once {move.workload} has all of its pods available.",
            )

    def _is_due(self, move: Move) -> bool:
        """A pod that waits for a replacement may need none, after a scale-down."""
        if not move.detached or move.state not in (MoveState.DETACHED, MoveState.RETIRING):
            return False
        now = time.monotonic()
        if now < self._next_try.get(move.uid, 0.0) or not self._context.cache.fresh:
            return False
        self._next_try[move.uid] = now + _RETRY_INTERVAL
        return True

    async def _retire(self, move: Move) -> None:
        context = self._context
        if (old := context.ledger.pods.get(move.uid)) is None:
            return
        try:
            if move.state == MoveState.DETACHED:
                await let_go_if_spare(context, old)
            elif await self._replacement_serves(move):
                await self._evict(move, old)
        except (NotFound, Conflict):
            await context.cache.confirm_pod(move.namespace, move.pod, move.uid)
        except ApiError as error:
            if not error.temporary:
                progress.fail(self._record, move, Reason.DENIED, f"could not be evicted: {error.message}")
                return
            cause = next((c.message for c in error.causes if c.reason == "DisruptionBudget"), None)
            move.message = f"waits to be evicted: {cause or error.message}"

    async def _replacement_serves(self, move: Move) -> bool:
        """As in a rollout, it has to stay Ready for the Deployment's minReadySeconds."""
        context, name = self._context, (move.workload or "").partition("/")[2]
        deployment = await context.api.find(DEPLOYMENT, name, move.namespace)
        least = dig(deployment, "spec", "minReadySeconds", default=0)
        since = self._ready_since.setdefault(move.uid, time.monotonic())
        if time.monotonic() - since < least:
            move.message = f"waits until {move.replacement} has been Ready for {least} s"
            return False
        new = await context.cache.confirm_pod(
            move.namespace, move.replacement or "", move.replacement_uid or ""
        )
        return new is not None and new.ready and not new.terminating

    async def _evict(self, move: Move, old: PodInfo) -> None:
        context = self._context
        await evict(context.api, move)
        await context.cache.confirm_pod(old.namespace, old.name, old.uid)
        move.message = None
        context.events.post(
            reference(POD, old.name, old.uid, old.namespace),
            "Evicted",
            f"Evicted by {self._record.title}; its replacement {move.replacement} is Ready",
        )

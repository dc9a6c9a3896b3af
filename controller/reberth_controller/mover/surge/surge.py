"""Finishes surges: evicts the detached pod once its replacement serves, or reattaches it after a failure."""

from contextlib import suppress

from reberth.actions.evict import evict, why_postponed
from reberth.api.kinds import DEPLOYMENT, POD
from reberth.api.moves import Move, MoveState
from reberth.api.reasons import Reason
from reberth.kube.client.errors import ApiError, Conflict, NotFound
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth_controller.mover import progress
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.denials import ALLOW
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.reporting import asked_by
from reberth_controller.mover.state import MoveEvent
from reberth_controller.mover.surge.orphans import give_back, orphans, remove_if_spare

_RETRY_INTERVAL = 0.5
_UNBOUND = (MoveState.DETACHED, MoveState.HANDING_OVER)


class Surges:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation
        self._next_try: dict[str, float] = {}  # by pod UID
        self._ready_since: dict[str, float] = {}  # by pod UID; after a restart the wait begins anew
        self._offered_back: set[str] = set()

    async def advance(self, idle: list[Move]) -> None:
        moves = [move for move in idle if move.detached]
        for move in moves:
            if self._operation.status.failure and move.state in _UNBOUND:
                self._operation.advance(move, MoveEvent.CANCELLED)
            if move.state != MoveState.RETIRING:
                self._ready_since.pop(move.uid, None)
        for move in moves:
            await self._undo(move)
        await each([move for move in moves if self._is_due(move)], self._retire)

    async def _undo(self, move: Move) -> None:
        context, operation = self._context, self._operation
        old = context.ledger.pods.get(move.uid)
        if old is None or move.uid in self._offered_back or not orphans(self._coordinator, [old]):
            return
        await operation.flush()
        await give_back(self._coordinator, [old])
        self._offered_back.add(move.uid)
        progress.observe(context.ledger, operation, move)
        if move.detached:
            operation.warn(
                "StillDetached",
                f"{move.key} serves on, on {move.source_node}, outside its ReplicaSet. Reberth evicts it "
                f"once {move.workload} has all of its pods available.",
            )

    def _is_due(self, move: Move) -> bool:
        """True if it is time to try removing the old pod. After a scale-down it needs no replacement."""
        if not move.detached or move.state not in (MoveState.DETACHED, MoveState.RETIRING):
            return False
        now = self._context.clock.monotonic()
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
                with suppress(ValueError):  # its marks have been edited; the surge goes on without this
                    await remove_if_spare(context, old)
            elif await self._replacement_serves(move):
                await self._evict(move, old)
        except (NotFound, Conflict):
            await context.cache.confirm_pod(move.namespace, move.pod, move.uid)
        except ApiError as error:
            if not error.temporary:
                message = f"could not be evicted: {error.message.rstrip('.')}. {ALLOW}"
                self._operation.fail(move, Reason.DENIED, message)
                return
            move.message = why_postponed(error)

    async def _replacement_serves(self, move: Move) -> bool:
        """True once the replacement has been Ready for the Deployment's minReadySeconds, as in a rollout."""
        context, name = self._context, move.workload_ref.name
        deployment = await context.api.find(DEPLOYMENT, name, move.namespace)
        least = dig(deployment, "spec", "minReadySeconds", default=0)
        since = self._ready_since.setdefault(move.uid, self._context.clock.monotonic())
        if self._context.clock.monotonic() - since < least:
            move.message = f"waits until {move.replacement} has been Ready for {least} s"
            return False
        new = await context.cache.confirm_pod(
            move.namespace, move.replacement or "", move.replacement_uid or ""
        )
        return new is not None and new.ready and not new.terminating

    async def _evict(self, move: Move, old: PodInfo) -> None:
        context = self._context
        await evict(context.api, old.namespace, old.name, old.uid)
        await context.cache.confirm_pod(old.namespace, old.name, old.uid)
        move.message = None
        message = f"Evicted by {asked_by(self._operation)}; its replacement {move.replacement} is Ready"
        context.events.post(reference(POD, old.name, old.uid, old.namespace), "Evicted", message)

"""Carries out the moves in a status, in rounds, until none is in flight and none can start."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from reberth.api.base import epoch, seconds
from reberth.api.moves import RESERVED, Action, Blocker, Move, MoveState, Phase
from reberth.api.reasons import Reason
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.errors import KubeError
from reberth.kube.retry import Backoff
from reberth.model.pod import PodInfo
from reberth_controller.mover import progress
from reberth_controller.mover.bare_pods.recreate import Recreator
from reberth_controller.mover.evictor import Evictor
from reberth_controller.mover.handover.batching import Company
from reberth_controller.mover.handover.handover import HandOvers
from reberth_controller.mover.holds.pods import release
from reberth_controller.mover.holds.restore import Reholder
from reberth_controller.mover.mission import Mission
from reberth_controller.mover.record import Record
from reberth_controller.mover.replacement import matching
from reberth_controller.mover.replacement.owner import Demands
from reberth_controller.mover.surge.surge import Surges
from reberth_controller.runtime.context import Context

CANCEL_GRACE = 15.0
"""Once the resource is deleted, pods that are evicted already get this long to take their room."""

_TICK, _SHORTEST_ROUND = 0.1, 0.02
_RESTART_GRACE = 30.0
_KEEPS_A_HOLD = (MoveState.HELD, MoveState.EVICTING, MoveState.DETACHED, MoveState.HANDING_OVER)


class Mover:
    def __init__(self, context: Context, record: Record, mission: Mission) -> None:
        self._context, self._record, self._mission = context, record, mission
        self._status = record.status
        self._evictor = Evictor(context, record, mission)
        self._hand_overs = HandOvers(context, record, mission)
        self._company = Company(context.settings.settle)
        self._recreator = Recreator(context, record)
        self._surges = Surges(context, record)
        self._demands = Demands(context, record)
        self._reholder = Reholder(context, record)
        self._tasks: dict[str, tuple[asyncio.Task[None], list[Move]]] = {}  # by target
        self._backoffs: defaultdict[str, Backoff] = defaultdict(Backoff)  # by target
        self._began = self._last_busy = time.monotonic()
        self._cancelled_at: float | None = None
        self._completed = 0
        self._changed = asyncio.Event()
        self._namespaces = {context.settings.namespace, *(move.namespace for move in self._status.moves)}

    async def run(self, *, resumed: bool) -> None:
        unsubscribe = self._context.cache.subscribe(self._notice)
        backoff, in_doubt = Backoff(), resumed
        try:
            while True:
                try:
                    if in_doubt:  # an eviction may have happened that neither status nor ledger shows yet
                        await self._context.catch_up(self._status.moves)
                    if await self._round():
                        return
                    in_doubt = False
                    backoff.reset()
                    await self._pause()
                except KubeError as error:
                    if not error.temporary:
                        raise
                    in_doubt = True
                    await backoff.wait(self._record.title, error)
        finally:
            unsubscribe()
            tasks = [task for task, _ in self._tasks.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _round(self) -> bool:
        """True when there is no more to do."""
        self._changed.clear()
        # 1. See what has become of each move, and stop if one has failed or the resource is deleted.
        self._observe()
        self._check_time()
        await self._surges.advance(self._idle_moves())
        # 2. Match new pods to holds. A claim is written before it is acted on.
        await self._recreator.recreate_due()
        await matching.vet_revisions(self._context, self._record)
        matching.claim_waiting(self._context, self._record)
        await self._demands.settle_due()
        self._describe()
        await self._record.flush()
        # 3. Hand over, or hold again what was lost: one batch a node at a time, in the background.
        self._start_on_targets()
        # 4. Release the holds that no move needs any more.
        await self._prune_holds()
        # 5. Evict what may be evicted now.
        if self._may_evict() and (setback := self._evictor.setback() or await self._evictor.evict_due()):
            self._record.set_back(setback)
        await self._record.flush()
        moves = self._status.moves
        return not (self._tasks or any(move.in_flight for move in moves) or self._may_evict())

    def _may_evict(self) -> bool:
        return self._status.holds_true(RESERVED) and bool(self._this_wave())

    def _this_wave(self) -> list[Move]:
        """The moves that have yet to begin. Pods that are left to end do not hold up a later wave."""
        pending = [move for move in self._status.moves if move.pending]
        if any(move.awaits_room for move in pending):
            return [move for move in pending if not move.awaits_room and move.action != Action.WAIT]
        return pending

    def _idle_moves(self) -> list[Move]:
        """Those that no hand-over is working on."""
        busy = {move.uid for _, moves in self._tasks.values() for move in moves}
        return [move for move in self._status.moves if move.uid not in busy]

    def _observe(self) -> None:
        for node, (task, _) in list(self._tasks.items()):
            if task.done():
                del self._tasks[node]
                task.result()
        for move in self._idle_moves():
            progress.observe(self._context.ledger, self._record, move)
        completed = sum(move.completed for move in self._status.moves)
        if completed != self._completed:
            self._completed = completed
            self._evictor.hurry()

    def _check_time(self) -> None:
        now, timeout, record = time.monotonic(), self._mission.move_timeout, self._record
        if record.cancelled:
            self._cancel(now)
        # After an outage, what waited for the operator gets its chance before it is called late.
        if now - self._began > min(timeout, _RESTART_GRACE):
            for move in self._idle_moves():
                if progress.is_overdue(move, timeout):
                    progress.time_out(self._context.ledger, record, move, timeout)
        self._check_waiting()
        stalled = [move for move in self._this_wave() if move.action != Action.WAIT]
        if not stalled or any(move.in_flight for move in self._status.moves):
            self._last_busy = now
        elif now - self._last_busy > timeout:
            move = next((move for move in stalled if move.message), stalled[0])
            message = f"was not evicted within {timeout:g} s: it {move.message or 'waits for its turn'}"
            record.stop(
                Blocker(
                    namespace=move.namespace, pod=move.pod, reason=Reason.EVICTION_STALLED, message=message
                )
            )

    def _check_waiting(self) -> None:
        move = next((move for move in self._status.moves if move.state == MoveState.WAITING), None)
        if move is None:
            return
        limit, began = self._mission.wait_timeout, self._status.started_at
        # The timestamp is rounded down to the second.
        if limit and began and time.time() > epoch(began) + 1 + seconds(limit):
            message = f"has not ended within {limit}. Raise waitTimeout, or give the pod another rule."
            self._record.stop(
                Blocker(namespace=move.namespace, pod=move.pod, reason=Reason.WAIT_TIMED_OUT, message=message)
            )

    def _cancel(self, now: float) -> None:
        self._cancelled_at = self._cancelled_at or now
        self._record.stop(Blocker(reason=Reason.CANCELLED, message=f"{self._record.title} was deleted."))
        for move in self._idle_moves():
            settled = move.state in (MoveState.STARTING, MoveState.RETIRING) or move.target_node is None
            if move.in_flight and (settled or now - self._cancelled_at > CANCEL_GRACE):
                move.state = MoveState.CANCELLED

    def _start_on_targets(self) -> None:
        idle = self._idle_moves()
        batches = defaultdict(list)
        for move in idle:
            if move.target_node and self._hand_overs.is_due(move):
                batches[move.target_node].append(move)
        ready = self._company.ready(batches, idle, self._context.ledger.waiting, time.monotonic())
        for work, due in (
            (self._hand_overs.perform, ready),
            (self._reholder.hold_again, self._reholder.lost(idle)),
        ):
            for node in due.keys() - self._tasks.keys():
                task = asyncio.create_task(self._attempt(work, node, due[node]))
                task.add_done_callback(lambda _: self._changed.set())
                self._tasks[node] = task, due[node]

    async def _attempt(
        self, work: Callable[[str, list[Move]], Awaitable[None]], node: str, moves: list[Move]
    ) -> None:
        try:
            await work(node, moves)
            self._backoffs.pop(node, None)
        except KubeError as error:
            for move in moves:
                if error.temporary:
                    move.message = f"waits for the API server: {error}"
                else:
                    progress.fail(self._record, move, Reason.DENIED, f"could not be handed its room: {error}")
            await self._backoffs[node].wait(self._record.title, error)

    async def _prune_holds(self) -> None:
        holds = self._context.holds(self._record)
        needed = {h.uid for m in self._status.moves if m.state in _KEEPS_A_HOLD and (h := holds.of(m))}
        await release(
            self._context, [hold for hold in holds.all if hold.uid not in needed and not hold.finished]
        )

    def _describe(self) -> None:
        status = self._status
        if status.failure or status.phase != Phase.MOVING:
            return
        flying = [move for move in status.moves if move.in_flight]
        waiting = [move for move in status.moves if (move.in_flight or move.pending) and move.message]
        if waiting:
            status.message = f"{waiting[0].key} {waiting[0].message}"
        elif flying:
            status.message = f"Moving {flying[0].key}" + (
                f" and {len(flying) - 1} more" if flying[1:] else ""
            )

    def _notice(self, old: Entry, new: Entry) -> None:
        entry = new or old
        if not isinstance(entry, PodInfo) or entry.namespace in self._namespaces:
            self._changed.set()

    async def _pause(self) -> None:
        await asyncio.sleep(_SHORTEST_ROUND)
        with suppress(TimeoutError):
            async with asyncio.timeout(_TICK):
                await self._changed.wait()

"""Carries out an operation's moves, in rounds, until none is in flight and none can start."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from reberth.actions.hold_claims import claim_names
from reberth.api.gangs import GangState
from reberth.api.moves import Action, Move, MoveState, Phase
from reberth.api.reasons import Reason
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.errors import ApiError, KubeError
from reberth.kube.retry import Backoff
from reberth.model.pod import PodInfo
from reberth_controller.mover import progress
from reberth_controller.mover.bare_pods.recreate import Recreator
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.denials import ALLOW
from reberth_controller.mover.evictor import Evictor
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.handover.batching import HandOverBatcher
from reberth_controller.mover.handover.handover import HandOvers
from reberth_controller.mover.hold_index import needs_devices
from reberth_controller.mover.holds.pods import release
from reberth_controller.mover.holds.restore import HoldRestorer
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.replacement.matching import Matcher
from reberth_controller.mover.replacement.moving_again import finish_superseded
from reberth_controller.mover.replacement.one_first import waits_behind, waits_for_first
from reberth_controller.mover.replacement.owner import OwnerCheck
from reberth_controller.mover.reporting import describe_in_flight
from reberth_controller.mover.state import EVICTION_SENT, MoveEvent, state_of
from reberth_controller.mover.surge.surge import Surges

CANCEL_GRACE = 15.0
"""Once the resource is deleted, pods that are evicted already get this long to take their room.

It starts again whenever one with DRA devices has, since those arrive one after the other.
"""

_TICK, _SHORTEST_ROUND = 0.1, 0.02
_RESTART_GRACE, _STATUS_GRACE = 30.0, 5.0
_KEEPS_A_HOLD = (MoveState.HELD, MoveState.EVICTING, MoveState.DETACHED, MoveState.HANDING_OVER)


class Mover:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._context = coordinator, (context := coordinator.context)
        self._operation, self._status, self._goal = operation, operation.status, goal
        self._evictor = Evictor(coordinator, operation, goal)
        self._matcher = Matcher(coordinator, operation)
        self._owners = OwnerCheck(context, operation, self._matcher)
        self._recreator = Recreator(context, operation, self._matcher)
        self._hand_overs = HandOvers(coordinator, operation, goal)
        self._batcher = HandOverBatcher(context.settings.settle)
        self._restorer = HoldRestorer(coordinator, operation, goal)
        self._surges = Surges(coordinator, operation)
        self._tasks: dict[str, tuple[asyncio.Task[None], list[Move]]] = {}  # by target
        self._backoffs: defaultdict[str, Backoff] = defaultdict(Backoff)  # by target
        self._began = self._last_busy = self._last_stored = context.clock.monotonic()
        self._cancelled_at: float | None = None
        self._completed = 0
        self._changed = asyncio.Event()
        self._namespaces = {context.settings.namespace, *(move.namespace for move in self._status.moves)}

    async def run(self, *, resumed: bool) -> None:
        """Advances the moves until none is in flight or can start, or a new plan is due.

        Retries only temporary errors.
        """
        unsubscribe = self._context.cache.subscribe(self._notice)
        backoff, in_doubt = Backoff(), resumed
        try:
            while True:
                try:
                    if in_doubt:  # a write may have happened that neither status nor ledger shows yet
                        await self._coordinator.read_afresh(self._status.moves)
                    if await self._round():
                        return
                    in_doubt = False
                    backoff.reset()
                    await self._pause()
                except KubeError as error:
                    if not error.temporary:
                        raise
                    in_doubt = True
                    await backoff.wait(self._operation.title, error)
        finally:
            unsubscribe()
            tasks = [task for task, _ in self._tasks.values()]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _round(self) -> bool:
        """Takes every move one step further. Returns True when there is no more to do under this plan."""
        operation = self._operation
        self._changed.clear()
        # 1. See what has become of each move, and stop if one has failed or the resource is deleted.
        self._observe()
        self._check_time()
        await self._surges.advance(self._idle_moves())
        await self._evictor.gangs.advance()
        # 2. Match new pods to holds. A match is written before it is acted on.
        await self._recreator.recreate_due()
        await self._matcher.match_waiting()
        await self._owners.check_if_due()
        self._describe()
        await self._store_matches()
        # 3. Hand over, or hold again what was lost: one batch a node at a time, in the background.
        self._start_on_targets()
        # 4. Release the holds that no move needs any more.
        await self._prune_holds()
        # 5. Evict what may be evicted now.
        if not operation.may_evict:
            await self._evictor.resolve_unanswered()
        elif self._this_wave() and (setback := await self._evictor.evict_due()):
            operation.set_back(setback)
        if self._status.failure:  # cancels the moves whose eviction has turned out not to have happened
            operation.stop_for(self._status.failure)
        await operation.flush()
        if self._tasks or self._evictor.gangs.any_stopped:
            return False
        under_way = [m for m in self._status.moves if m.in_flight or state_of(m) == EVICTION_SENT]
        if under_way:
            return self._may_plan_beside(under_way)
        return not (operation.may_evict and self._this_wave())

    def _may_plan_beside(self, under_way: list[Move]) -> bool:
        """True if pods were added that must not wait for these moves, which a new plan would not disturb."""
        if self._operation.stopping or not self._goal.has_new_pods():
            return False
        pending = [move for move in self._status.moves if move.pending]
        if any(progress.has_left(self._context.ledger, move) for move in pending):
            return False  # it has begun in this round, and a new plan would drop its move
        in_turn = {move.sequence for move in pending} - {None}
        return all(
            (move.is_bound or (move.in_flight and not move.target_node)) and move.sequence not in in_turn
            for move in under_way
        )

    async def _store_matches(self) -> None:
        """Writes the status, or raises. If that keeps failing, it starts the due hand-overs regardless."""
        try:
            await self._operation.flush()
        except ApiError:
            if self._context.clock.monotonic() - self._last_stored > _STATUS_GRACE:
                self._start_on_targets()
            raise
        self._last_stored = self._context.clock.monotonic()

    def _this_wave(self) -> list[Move]:
        """Returns this wave's moves that have not begun. Pods that go last delay no later wave."""
        pending = [move for move in self._status.moves if move.pending]
        if later := self._status.later_moves:
            return [move for move in pending if move.uid not in later and not self._goes_last(move)]
        return pending

    def _goes_last(self, move: Move) -> bool:
        return move.action == Action.WAIT or self._evictor.waits_for_others(move)

    def _idle_moves(self) -> list[Move]:
        """Returns the moves that no hand-over is working on."""
        busy = {move.uid for _, moves in self._tasks.values() for move in moves}
        return [move for move in self._status.moves if move.uid not in busy]

    def _observe(self) -> None:
        for node, (task, _) in list(self._tasks.items()):
            if task.done():
                del self._tasks[node]
                task.result()
        for move in self._idle_moves():
            progress.observe(self._context.ledger, self._operation, move)
        finish_superseded(self._coordinator, self._operation, self._idle_moves())
        completed = sum(move.completed for move in self._status.moves)
        if completed != self._completed:
            self._completed = completed
            self._evictor.retry_now()

    def _check_time(self) -> None:
        now, timeout, operation = self._context.clock.monotonic(), self._goal.move_timeout, self._operation
        if operation.cancelled or operation.withdrawn:
            self._cancel(now)
        self._goal.stop_if_due()
        # After an outage, what waited for the controller gets its chance before it is called late.
        if now - self._began > min(timeout, _RESTART_GRACE):
            # A gang's moves are timed from its start. Its stop has limits of its own.
            starts = {g.key: g.started_at for g in self._status.gangs if g.state != GangState.PLANNED}
            for move in self._idle_moves():
                allowed = progress.time_allowed(self._context.ledger, move, timeout)
                since = starts.get(move.gang_key or "", move.started_at)
                late = move.in_flight and operation.has_lasted(allowed, since)
                if late and not progress.is_back(self._context.ledger, move):
                    progress.time_out(self._context.ledger, operation, move, allowed)
        stalled = [move for move in self._this_wave() if move.action != Action.WAIT]
        if any(move.state == MoveState.WAITING for move in self._status.moves):
            pausing = self._status.pausing_gangs
            stalled = [move for move in stalled if not (self._goes_last(move) or move.gang_key in pausing)]
        # The pod that goes first may be another operation's, whose own timeout then applies.
        covered = any(waits_for_first(move) and not self._behind_unreadable(move) for move in stalled)
        states = {gang.key: gang.state for gang in self._status.gangs}
        moving = (
            m.in_flight and states.get(m.gang_key or "") != GangState.PAUSED for m in self._status.moves
        )
        if not stalled or covered or GangState.STOPPING in states.values() or any(moving):
            self._last_busy = now
        elif now - self._last_busy > timeout:
            move = next((move for move in stalled if move.message), stalled[0])
            waits = (move.message or "waits for its turn").rstrip(".")
            why = self._behind_unreadable(move) or f"{waits}. Fix that, or raise {operation.timeout_field}."
            operation.stop(Reason.EVICTION_STALLED, f"was not evicted within {timeout:g} s: it {why}", move)

    def _behind_unreadable(self, move: Move) -> str | None:
        """Returns the cause and the way out if the move waits for an operation that nothing runs."""
        for other in self._coordinator.operations.values():
            if other.unreadable and not other.cancelled and (first := waits_behind(move, other.status.moves)):
                return (
                    f"waits for {other.title} to replace {first.pod}, but this release cannot read that: "
                    f"{other.unreadable}. Upgrade Reberth, or delete {other.title}."
                )
        return None

    def _cancel(self, now: float) -> None:
        """Stops an unwanted operation. Cancels each move in flight once its pod has room, or time is up.

        A gang that has been stopped keeps its room until every member has it, within the moves' time limit.
        """
        self._cancelled_at = self._cancelled_at or now
        self._operation.stop_if_cancelled()
        stopped = {gang.key for gang in self._status.gangs if gang.state != GangState.PLANNED}
        unbound = (
            m for m in self._status.moves if m.pending or (m.in_flight and m.state != MoveState.STARTING)
        )
        coming_back = stopped.intersection(move.gang_key for move in unbound)
        free = [move for move in self._idle_moves() if move.gang_key not in coming_back]
        if any(move.state == MoveState.STARTING and needs_devices(move) for move in free):
            self._cancelled_at = now
        for move in free:
            settled = move.state in (MoveState.STARTING, MoveState.RETIRING) or move.target_node is None
            if move.in_flight and (settled or now - self._cancelled_at > CANCEL_GRACE):
                self._operation.advance(move, MoveEvent.CANCELLED, move.message)

    def _start_on_targets(self) -> None:
        idle = self._idle_moves()
        batches, held_back = defaultdict(list), self._hand_overs.gangs.held_back()
        for move in idle:
            if (
                move.target_node
                and move.gang_key not in held_back
                and self._hand_overs.is_due(move)
                and not self._evictor.suspensions.keeps_gated(move)
            ):
                batches[move.target_node].append(move)
        waiting, now = self._context.ledger.waiting, self._context.clock.monotonic()
        ready = {
            node: batch
            for node, moves in self._batcher.ready(batches, idle, waiting, now).items()
            if node not in self._tasks and (batch := self._hand_overs.next_batch(node, moves))
        }
        for work, due in (
            (self._hand_overs.perform, ready),
            (self._restorer.hold_again, self._restorer.lost(idle)),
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
                    message = f"could not be handed its room: {error}. {ALLOW}"
                    self._operation.fail(move, Reason.DENIED, message)
            await self._backoffs[node].wait(self._operation.title, error)

    async def _prune_holds(self) -> None:
        holds = self._operation.holds()
        needed = {h.uid for m in self._status.moves if m.state in _KEEPS_A_HOLD and (h := holds.of(m))}
        needed |= self._hand_overs.releasing  # each is terminating for a moment, and so no move's
        spare = [hold for hold in holds.all if hold.uid not in needed and not hold.finished]
        # A hold that is being created again has no devices at first.
        await release(self._context, [h for h in spare if not (h.node in self._tasks and claim_names(h))])

    def _describe(self) -> None:
        status = self._status
        if status.failure or status.phase != Phase.MOVING:
            return
        flying = [move for move in status.moves if move.in_flight]
        waiting = [move for move in status.moves if (move.in_flight or move.pending) and move.message]
        waiting.sort(key=waits_for_first)  # what the first pod waits for says more
        if waiting:
            status.message = f"{waiting[0].key} {waiting[0].message}"
        elif flying:
            status.message = describe_in_flight(status, flying)

    def _notice(self, old: Entry, new: Entry) -> None:
        entry = new or old
        if not isinstance(entry, PodInfo) or entry.namespace in self._namespaces:
            self._changed.set()

    async def _pause(self) -> None:
        await asyncio.sleep(_SHORTEST_ROUND)
        with suppress(TimeoutError):
            async with asyncio.timeout(_TICK):
                await self._changed.wait()

"""The life of a resource that moves pods: plan, hold, move, release. It can be entered at any point."""

import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress

from reberth.api.base import timestamp
from reberth.api.moves import (
    ACTIVE_PHASES,
    DRAINED,
    FINAL_PHASES,
    PLANNED,
    RESERVED,
    WORKLOADS_READY,
    Action,
    Blocker,
    MoveState,
    Phase,
)
from reberth.api.reasons import Reason
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError, KubeError
from reberth.kube.client.parallel import each
from reberth.kube.retry import Backoff
from reberth.planner.request import PlanRequest
from reberth.planner.result import Infeasible, Plan
from reberth_controller.mover.bare_pods.recreate import account_for_stored
from reberth_controller.mover.holds.pods import release_all
from reberth_controller.mover.holds.reserve import create_holds, next_wave, wait_for_holds
from reberth_controller.mover.mover import Mover
from reberth_controller.mover.planning import Planning
from reberth_controller.mover.record import Record, Setback
from reberth_controller.runtime.context import Context

log = logging.getLogger(__name__)

MOST_PLANS = 10
HOLD_TIMEOUT = 60.0


class Run(Planning, ABC):
    """A subclass says what to plan and what to do to the nodes. It is the mover's `Mission` too."""

    def __init__(self, context: Context, record: Record) -> None:
        super().__init__(context, record)
        self._troubled_since: float | None = None
        self._fruitless_plans = self._completed = 0

    @property
    @abstractmethod
    def move_timeout(self) -> float: ...

    @property
    def wait_timeout(self) -> str | None:
        return None

    @abstractmethod
    def request(self) -> PlanRequest: ...

    @abstractmethod
    def setback(self) -> Setback | None: ...

    @abstractmethod
    def update(self, body: Json) -> None:
        """Takes a newer spec and metadata. The status in memory is never older than the resource's."""

    @abstractmethod
    async def admit(self) -> None:
        """Previews, refuses, calls `reserve` with a first plan, or waits until it is worth calling again."""

    @abstractmethod
    async def plan(self) -> Plan | Infeasible:
        """Plans whatever is left to do, as if this resource held no room."""

    @abstractmethod
    async def close_sources(self, plan: Plan) -> None: ...

    @abstractmethod
    async def conclude(self, *, succeeded: bool) -> str:
        """Undoes what `close_sources` did, as far as it should be undone. Returns a line on a success."""

    async def blocked_on_the_way(self, blockers: list[Blocker]) -> None:
        """There was a plan, and now there is none."""
        self.refuse(blockers)

    async def complete(self) -> Setback | None:
        """Called once every move is done."""
        return self.setback()

    def to_fence(self) -> set[str]:
        """The nodes on which room is being freed."""
        now = {move.uid for move in next_wave(self.record)}
        return {m.target_node for m in self.status.moves if m.pending and m.target_node and m.uid not in now}

    async def let_go(self) -> None:
        await self.record.set_finalizer(False)

    async def run(self) -> None:
        backoff = Backoff()
        while True:
            try:
                return await self._advance()
            except KubeError as error:
                if not error.temporary:
                    self._break_off(Reason.DENIED, str(error))
                elif isinstance(error, ApiError):
                    await self._put_up_with(error)
                await backoff.wait(self.record.title, error)
            except Exception as error:
                log.exception("A run broke off", extra={"resource": self.record.title})
                self._break_off(Reason.INTERNAL_ERROR, f"{error!r}. The operator's log has the rest.")
                await backoff.wait(self.record.title, error)

    async def _put_up_with(self, error: ApiError) -> None:
        """A broken admission webhook answers 500 for as long as it is broken."""
        status = self.status
        if status.failure or status.phase in FINAL_PHASES:
            return
        self._troubled_since = self._troubled_since or time.monotonic()
        status.message = f"Trying again: {error}"
        if status.phase != Phase.WAITING and time.monotonic() - self._troubled_since > self.move_timeout:
            self._break_off(
                Reason.API_ERRORS, f"The API server kept failing for {self.move_timeout:g} s: {error}"
            )
        with suppress(KubeError):
            await self.record.flush()

    def _break_off(self, reason: str, message: str) -> None:
        """Stops evicting. If the trouble comes again, gives up the moves in flight too."""
        if self.status.phase in FINAL_PHASES:
            return
        if self.status.failure:
            for move in self.status.moves:
                if move.in_flight:
                    move.state = MoveState.FAILED
        self.record.stop(Blocker(reason=reason, message=message))

    async def _advance(self) -> None:
        status, record = self.status, self.record
        while status.phase not in FINAL_PHASES:
            resumed = status.phase in ACTIVE_PHASES
            if not resumed and not record.cancelled and status.failure is None:
                self._fruitless_plans = 0
                await self.admit()
                self._troubled_since = None
            if status.phase in ACTIVE_PHASES:
                await self._move(resumed=resumed)
            if status.phase in ACTIVE_PHASES or status.failure or record.cancelled:
                await self._finish()
            if status.phase == Phase.PREVIEWED:
                break
        await record.flush()
        await self.let_go()

    async def _move(self, *, resumed: bool) -> None:
        status = self.status
        while status.phase in ACTIVE_PHASES:
            await Mover(self.context, self.record, self).run(resumed=resumed)
            resumed = False
            if status.failure or self.record.cancelled:
                return
            await self.context.cache.confirm(node.name for node in status.nodes)
            if status.holds_true(RESERVED) and any(move.awaits_room for move in status.moves):
                self.record.set_condition(RESERVED, False, "NextWave", "the next wave was due")
            elif status.holds_true(RESERVED):
                if (setback := await self.complete()) is None:
                    return
                self.record.set_back(setback)
            await self._plan_again()

    async def _plan_again(self) -> None:
        completed = sum(move.completed for move in self.status.moves)
        if completed != self._completed:
            self._completed, self._fruitless_plans = completed, 0
        if self._fruitless_plans >= MOST_PLANS:
            last = self.status.condition(RESERVED)
            message = f"The cluster changed under {MOST_PLANS} plans in a row; last, {last and last.message}."
            self.record.stop(Blocker(reason=Reason.TOO_MANY_PLANS, message=message))
            return
        async with self.context.admission:
            match await self.plan():
                case Infeasible(blockers):
                    await self.blocked_on_the_way(blockers)
                    return
                case plan:
                    setback = await self.reserve(plan)
        await self.await_holds(setback)

    async def reserve(self, plan: Plan) -> Setback | None:
        """The caller holds the admission lock, and calls `await_holds` once it has let go."""
        status, record = self.status, self.record
        await record.set_finalizer(True)
        if record.cancelled or status.failure:
            return None
        self.show(plan)
        # An earlier plan's fences stand until the room behind them is held.
        status.fenced_nodes = sorted({*status.fenced_nodes, *self.to_fence()})
        status.phase = Phase.MOVING if status.disturbed else Phase.RESERVING
        status.started_at = status.started_at or timestamp(time.time())
        status.message = "Holding room"
        for kind in (RESERVED, DRAINED, WORKLOADS_READY):
            record.set_condition(kind, False, "InProgress")
        await record.flush()
        await self.close_sources(plan)
        moves = status.moves[len(status.moves) - len(plan.moves) :]
        wanted = [
            (m, step.replacement)
            for m, step in zip(moves, plan.moves, strict=True)
            if step.replacement and not step.wave
        ]
        setback = await create_holds(self.context, record, wanted)
        status.plans += 1
        self._fruitless_plans += 1
        self._troubled_since = None
        return setback

    async def await_holds(self, setback: Setback | None) -> None:
        status, record = self.status, self.record
        setback = setback or await wait_for_holds(self.context, record, min(self.move_timeout, HOLD_TIMEOUT))
        if record.cancelled or status.failure:
            return
        spare = {*status.fenced_nodes}
        if setback:
            self.record.set_back(setback)
        else:
            status.fenced_nodes = sorted(self.to_fence())
            for move in next_wave(record):
                move.state = MoveState.HELD
            for move in status.moves:
                if move.pending and move.action == Action.WAIT:
                    move.state, move.message = MoveState.WAITING, "is left to end by itself"
            later = any(move.awaits_room for move in status.moves)
            status.phase, status.message = (
                Phase.MOVING,
                f"Room is held for {'this wave' if later else 'every pod'}",
            )
            record.set_condition(RESERVED, True, "RoomHeld", status.message)
        await record.flush()
        # Only now: a run that is entered again releases the holds that its status does not call held.
        await each(spare.difference(status.fenced_nodes), self.context.fences.lift_if_idle)

    async def _finish(self) -> None:
        """The final phase is written last: whoever sees it finds nothing left behind."""
        status, record = self.status, self.record
        if record.cancelled:
            record.stop(Blocker(reason=Reason.CANCELLED, message=f"{record.title} was deleted."))
        await record.flush()
        await release_all(self.context, record)
        fenced, status.fenced_nodes = status.fenced_nodes, []
        targets = (move.target_node for move in status.moves if move.target_node)
        await each({*fenced, *targets}, self.context.fences.lift_if_idle)
        await account_for_stored(self.context, record)
        line = await self.conclude(succeeded=status.failure is None)
        if status.failure:
            self._record_failure(status.failure)
        elif status.blockers:
            line = f"{line}. {record.set_blockers(status.blockers)}"
            status.phase, status.message = Phase.PARTIALLY_DRAINED, line
            record.set_condition(DRAINED, False, "PodsRemain", line)
        else:
            status.phase, status.message = Phase.SUCCEEDED, line
            record.set_condition(DRAINED, True, "Drained", line)
        unready = [m for m in status.moves if m.started_at and m.target_node and not self._is_ready(m.uid)]
        message = f"{len(unready)} pods have no Ready replacement" if unready else ""
        record.set_condition(WORKLOADS_READY, not unready, "NotReady" if unready else "Ready", message)
        status.finished_at = timestamp(time.time())

    def _is_ready(self, uid: str) -> bool:
        move = next(move for move in self.status.moves if move.uid == uid)
        new = self.context.ledger.pods.get(move.replacement_uid or "")
        return bool(new and new.ready) or (move.completed and move.was_ready is not False)

    def _record_failure(self, failure: Blocker) -> None:
        status, record = self.status, self.record
        planned = status.condition(PLANNED)
        refused = planned is not None and planned.status == "False" and not status.disturbed
        line = record.set_blockers([failure, *(found for found in status.blockers if found != failure)])
        if refused:
            status.phase, status.message, status.moves, status.progress = Phase.REFUSED, line, [], None
        else:
            evicted = sum(move.evicted for move in status.moves)
            status.phase, status.message = Phase.FAILED, f"Stopped after {evicted} evictions: {line}"
        record.set_condition(RESERVED, False, "Released" if status.plans else "NotPlanned")
        record.set_condition(DRAINED, False, failure.reason, line)

"""Takes an operation through planning, holding, moving and release. It can resume at any point."""

import asyncio
from contextlib import suppress

from reberth.api.moves import ACTIVE_PHASES, FINAL_PHASES, RESERVED, Phase
from reberth.api.reasons import Reason
from reberth.kube.client.errors import ApiError, KubeError
from reberth.kube.client.parallel import each
from reberth.kube.retry import Backoff
from reberth_controller.mover import reporting
from reberth_controller.mover.bare_pods.recreate import account_for_stored
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.denials import ALLOW
from reberth_controller.mover.events import NodeAndWorkloadEvents
from reberth_controller.mover.gangs.writes import resume_stopped
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.holds.pods import release_all
from reberth_controller.mover.mover import CANCEL_GRACE, Mover
from reberth_controller.mover.operation import IN_LINE, Operation
from reberth_controller.mover.progress import LATE_EVICTION, has_left
from reberth_controller.mover.state import EVICTION_SENT, MoveEvent, state_of
from reberth_controller.runtime.status import StatusSuperseded

MOST_PLANS = 10
"""The most plans in a row, with no pod moved in between, before an operation fails."""
_FIRST_STATUS_WITHIN = 0.5


class Lifecycle:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._operation, self._status, self._goal = operation, operation.status, goal
        self._errors_since: dict[tuple[int, bool], float] = {}  # by the stage that keeps failing
        self._completed, self._plans_before = 0, self._status.plans  # as of the latest progress
        operation.on_stored = NodeAndWorkloadEvents(self._context, operation).post_new

    async def run(self) -> None:
        """Runs the operation to its end, with retries. Raises only if another writer changes its status."""
        backoff = Backoff()
        while True:
            try:
                return await self._advance()
            except StatusSuperseded:
                raise
            except Exception as error:
                if not isinstance(error, KubeError):
                    await self._abort(Reason.INTERNAL_ERROR, f"{error!r}. The operator's log has the rest.")
                elif not error.temporary:
                    await self._abort(Reason.DENIED, f"{str(error).rstrip('.')}. {ALLOW}")
                elif isinstance(error, ApiError):
                    await self._report_retry(error)
                await backoff.wait(self._operation.title, error)

    async def _advance(self) -> None:
        status, operation = self._status, self._operation
        while status.phase not in FINAL_PHASES:
            resumed = status.phase in ACTIVE_PHASES
            if not resumed and not operation.stopping:
                await self._begin()
            if status.phase in ACTIVE_PHASES:
                await self._move(resumed=resumed)
            if status.phase in ACTIVE_PHASES or operation.stopping:
                await self._finish()
            if status.phase == Phase.PREVIEWED:
                break
        try:
            await operation.write_status()
        except KubeError as error:  # a status that cannot be written must not block a deletion
            if not operation.cancelled or (error.temporary and self._failing_for() < CANCEL_GRACE):
                raise
        await self._goal.finalize()

    async def _begin(self) -> None:
        reporting.forget_preview(self._operation)
        self._plans_before = self._status.plans
        early = asyncio.create_task(self._report_delay())
        try:
            await self._goal.begin()
        finally:
            early.cancel()
        self._errors_since.clear()

    async def _report_delay(self) -> None:
        """Reports that the operation is queued or being planned, if it has no phase after a short delay."""
        await asyncio.sleep(_FIRST_STATUS_WITHIN)
        operation = self._operation
        if self._status.phase or operation.stopping:
            return
        with suppress(KubeError, StatusSuperseded):  # the next write meets the same error
            if operation.uid in self._coordinator.in_line:
                reporting.note_waiting(operation, "Queued", IN_LINE)
                await operation.flush()
            else:
                await operation.write_first_message("Planning")

    async def _move(self, *, resumed: bool) -> None:
        status, operation = self._status, self._operation
        while status.phase in ACTIVE_PHASES:
            await Mover(self._coordinator, operation, self._goal).run(resumed=resumed)
            resumed = False
            if operation.stopping:
                return
            await self._context.cache.confirm(node.name for node in status.nodes)
            if operation.may_evict and any(move.awaits_room for move in status.moves):
                operation.set_condition(RESERVED, False, "NextWave", "the next wave was due")
            elif operation.may_evict:
                if setback := await self._goal.complete():
                    operation.set_back(setback)
                elif any(move.pending or move.in_flight for move in status.moves):
                    continue  # the pods that were added have left by themselves
                else:
                    return
            self._goal.stop_if_due()
            if (completed := sum(m.completed or m.is_bound for m in status.moves)) != self._completed:
                self._completed, self._plans_before = completed, status.plans
            if status.plans - self._plans_before >= MOST_PLANS:
                last = (reserved := status.condition(RESERVED)) and reserved.message
                message = f"The cluster changed under {MOST_PLANS} plans in a row; last, {last}."
                operation.stop(
                    Reason.TOO_MANY_PLANS, f"{message} Stop what keeps changing it, and try again."
                )
            elif not operation.stopping:
                await self._goal.plan_again()

    async def _finish(self) -> None:
        """Removes the operation's holds, fences and node labels, and only then sets its final phase."""
        status, operation = self._status, self._operation
        operation.stop_if_cancelled()
        await operation.flush()
        await resume_stopped(self._coordinator, operation)
        await release_all(self._context, operation)
        fenced, status.fenced_nodes = status.fenced_nodes, []
        targets = (move.target_node for move in status.moves if move.target_node)
        await each({*fenced, *targets}, self._coordinator.fences.lift_if_idle)
        await account_for_stored(self._context, operation)
        reporting.record_outcome(self._context, operation, await self._goal.release())

    async def _report_retry(self, error: ApiError) -> None:
        """Puts the error in the status, and aborts once errors have lasted longer than the move timeout."""
        status, timeout = self._status, self._goal.move_timeout
        if status.failure or status.phase in FINAL_PHASES:
            return
        status.message = f"Trying again: {error}"
        if self._failing_for() > timeout and (status.phase != Phase.WAITING or self._operation.was_in_line):
            message = f"The API server kept failing for {timeout:g} s: {error}. Fix that, and try again."
            await self._abort(Reason.API_ERRORS, message)
        with suppress(KubeError):
            await self._operation.flush()

    def _failing_for(self) -> float:
        """Returns the seconds since the first error of this plan, or of the final status write."""
        now, stage = self._context.clock.monotonic(), (self._status.plans, self._status.phase in FINAL_PHASES)
        return now - self._errors_since.setdefault(stage, now)

    async def _abort(self, reason: Reason, message: str) -> None:
        """Stops the operation for this reason. If it had stopped already, fails its moves in flight too."""
        operation, cache = self._operation, self._context.cache
        if self._status.phase in FINAL_PHASES:
            return
        moves = self._status.moves if self._status.failure else []
        sent = [move for move in moves if state_of(move) == EVICTION_SENT]
        # Calls keep failing, so the watch alone has to show whether those evictions happened.
        await cache.until(lambda: all(has_left(cache.ledger, move) for move in sent), LATE_EVICTION)
        for move in sent:
            if has_left(cache.ledger, move):
                operation.advance(move, MoveEvent.POD_LEFT)
            elif cache.fresh:
                operation.advance(move, MoveEvent.NOT_EVICTED)
            else:
                operation.advance(move, MoveEvent.FAILED, "may have been evicted: no answer came")
        for move in (move for move in moves if move.in_flight):
            operation.advance(move, MoveEvent.FAILED, move.message)
        operation.stop(reason, message)

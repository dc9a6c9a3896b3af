"""Takes each gang of an operation from its stop to its start. `status.gangs` has how far each has come.

Once one member has left, or an owner is suspended, the restart is carried through whatever becomes of the
operation: a gang with some of its members is of no use to anyone.
"""

from collections.abc import Sequence

from reberth.api.gangs import GangRestart, GangState
from reberth.api.moves import Move
from reberth.api.reasons import Reason
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.denials import way_out_of_suspension
from reberth_controller.mover.gangs.in_place import InPlaceHolds
from reberth_controller.mover.gangs.pauses import GangPauses
from reberth_controller.mover.gangs.writes import GangWrites
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import LATE_EVICTION, has_ended, has_left, is_back
from reberth_controller.mover.state import EVICTION_SENT, MoveEvent, state_of

STOP_TIMEOUT = 60.0
"""Seconds in which no further member leaves, after which the stop is given up and the gang resumed."""
PAST_GRACE = 30.0
"""Seconds beyond its grace period for which a terminating member keeps the others from starting."""
_RETRY, _LEAST_TRIED = 1.0, 10.0


class GangRestarts:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._context, self._operation, self._goal = coordinator.context, operation, goal
        self._status = operation.status
        self._writes = GangWrites(coordinator, operation)
        self._in_place = InPlaceHolds(coordinator, operation)
        self._pauses = GangPauses(coordinator, operation, goal)
        self._began = self._context.clock.monotonic()
        self._sent: dict[str, float] = {}  # when each gang's stop was last sent, by its key
        self._failing_since: dict[str, float] = {}  # when each gang's resumption first failed
        self._next_try: dict[str, float] = {}

    @property
    def any_stopped(self) -> bool:
        return any(gang.awaits_start for gang in self._status.gangs)

    async def refusal(self, gang: GangRestart) -> ApiError | None:
        """Returns the error with which a dry run of one of the gang's evictions is refused, if one is."""
        return await self._writes.try_evictions(self._status.members_of(gang))

    def note_intent(self, gang: GangRestart) -> None:
        """Marks the gang as being stopped. The status must be stored before `stop` is called."""
        self._operation.advance_gang(gang, GangState.STOPPING)
        for move in self._status.members_of(gang):
            self._operation.advance(move, MoveEvent.SENDING_EVICTION)

    def withdraw_intent(self, gang: GangRestart) -> None:
        """Takes `note_intent` back, unless the stop has been sent."""
        if gang.state == GangState.STOPPING and gang.key not in self._sent:
            self._call_off(gang)

    async def stop(self, gang: GangRestart) -> None:
        """Sends the gang's stop. `advance` finds out what came of it."""
        self._sent[gang.key] = self._context.clock.monotonic()
        await self._send_stop(gang)

    async def advance(self) -> None:
        """Holds the room that members have left, and takes each gang one step further."""
        await self._in_place.hold_vacated()
        now = self._context.clock.monotonic()
        for gang in self._status.gangs:
            if gang.state == GangState.STOPPING and now >= self._next_try.get(gang.key, 0):
                await self._continue_stop(gang)
            elif gang.state == GangState.STARTING:
                self._finish_if_whole(gang)
        if over := [gang for gang in self._pauses.over() if now >= self._next_try.get(gang.key, 0)]:
            await self._pauses.reopen(over)
            await each(over, self._start)

    def _finish_if_whole(self, gang: GangRestart) -> None:
        members = self._status.members_of(gang)
        if all(is_back(self._context.ledger, move) for move in members):
            for move in members:
                self._operation.advance(move, MoveEvent.FINISHED, move.message)
            self._operation.advance_gang(gang, GangState.DONE)

    async def _continue_stop(self, gang: GangRestart) -> None:
        members = self._status.members_of(gang)
        if running := [move for move in members if move.pending]:
            await self._stop_the_rest(gang, members, running)
        elif not (lingering := [move for move in members if not has_ended(self._context.ledger, move)]):
            await self._start_or_pause(gang)
        elif self._operation.has_lasted(gang.grace_seconds + PAST_GRACE, _last_departure(gang, members)):
            message = f"{gang.title} is started again while {lingering[0].pod} is still terminating."
            self._operation.warn("Risk", message)
            await self._start_or_pause(gang)

    async def _start_or_pause(self, gang: GangRestart) -> None:
        if any(move.paused for move in self._status.members_of(gang)):
            await self._in_place.hold_vacated()
            self._pauses.begin(gang)
        else:
            await self._start(gang)

    async def _stop_the_rest(
        self, gang: GangRestart, members: Sequence[Move], running: Sequence[Move]
    ) -> None:
        now = self._context.clock.monotonic()
        self._next_try[gang.key] = now + _RETRY / 10
        sent = self._sent.get(gang.key, self._began)
        if len(running) == len(members) and not await self._writes.is_suspended(gang):
            if now > sent + LATE_EVICTION and not await self._has_any_left(running):
                self._call_off(gang)
            return
        overdue = self._operation.has_lasted(STOP_TIMEOUT, _last_departure(gang, members))
        if overdue and now > self._began + _LEAST_TRIED and not await self._has_any_left(running):
            self._give_up(gang, running)
        elif now > sent + _RETRY:
            await self.stop(gang)

    async def _has_any_left(self, moves: Sequence[Move]) -> bool:
        cache = self._context.cache
        await each(moves, lambda move: cache.confirm_pod(move.namespace, move.pod, move.uid))
        return any(has_left(cache.ledger, move) for move in moves)

    async def _send_stop(self, gang: GangRestart) -> None:
        running = [move for move in self._status.members_of(gang) if move.pending]
        try:
            await self._writes.stop(gang, running)
        except ApiError as error:
            for move in (move for move in running if move.pending):
                move.message = f"waits for {gang.title} to be stopped: {error.one_line}"
            if not error.temporary:
                message = f"could not be stopped with {gang.title}: {_with_way_out(error)}"
                self._operation.stop(Reason.DENIED, message, running[0])

    def _call_off(self, gang: GangRestart) -> None:
        """Returns a gang whose stop has not happened to the moves that wait for their turn."""
        self._operation.advance_gang(gang, GangState.PLANNED)
        self._sent.pop(gang.key, None)
        for move in self._status.members_of(gang):
            if state_of(move) == EVICTION_SENT:
                self._operation.advance(move, MoveEvent.NOT_EVICTED, move.message)

    def _give_up(self, gang: GangRestart, running: Sequence[Move]) -> None:
        """Stops the operation, and cancels the moves of members that will not leave. The rest come back."""
        cause = f"it {running[0].message.rstrip('.')}. Fix that" if running[0].message else None
        cause = (
            cause or "its operator has not deleted it. See that the operator runs and honours a suspension"
        )
        for move in running:
            self._operation.advance(move, MoveEvent.NOT_EVICTED)
        message = f"still runs {STOP_TIMEOUT:g} s after {gang.title} was stopped: {cause}, and try again."
        self._operation.stop(Reason.EVICTION_STALLED, message, running[0])

    async def _start(self, gang: GangRestart) -> None:
        """Resumes the gang's owners. While that fails its room is kept, for as long as a move may take."""
        await self._in_place.hold_vacated()  # a member may have gone since the round began
        now, members = self._context.clock.monotonic(), self._status.members_of(gang)
        try:
            await self._writes.start(gang)
        except ApiError as error:
            self._next_try[gang.key] = now + _RETRY
            for move in members:
                move.message = f"waits for {gang.title} to be resumed: {error.one_line}"
            if now - self._failing_since.setdefault(gang.key, now) < self._goal.move_timeout:
                return
            for move in members:
                message = f"is down, as {gang.title} cannot be resumed: {_with_way_out(error)}"
                self._operation.fail(move, Reason.DENIED, message)
        self._operation.advance_gang(gang, GangState.STARTING)
        for move in (move for move in members if move.in_flight):
            move.message = self._operation.remarks.get(move.uid)
        self._in_place.shorten_fences()


def _with_way_out(error: ApiError) -> str:
    return f"{error.one_line.rstrip('.')}. {way_out_of_suspension(error.one_line)}"


def _last_departure(gang: GangRestart, members: Sequence[Move]) -> str | None:
    return max(filter(None, (gang.stopped_at, *(move.started_at for move in members))), default=None)

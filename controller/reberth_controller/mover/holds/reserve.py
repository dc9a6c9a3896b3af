"""Holds room for the pods of a plan, or says why that could not be done."""

from collections.abc import Awaitable, Callable, Collection, Sequence

from msgspec.structs import replace

from reberth.api.base import timestamp
from reberth.api.moves import DRAINED, RESERVED, WORKLOADS_READY, Action, Move, Phase
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.rules.dra.allocator import Allocator
from reberth.placement.rules.misfit import shortfall
from reberth.planner.result import Plan
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.hold_index import store_replacement
from reberth_controller.mover.holds.devices import claims_to_hold
from reberth_controller.mover.holds.place import Wanted, place_holds
from reberth_controller.mover.holds.pods import hold_name, release
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.reporting import record_plan
from reberth_controller.mover.state import MoveEvent

HOLD_TIMEOUT = 60.0


class Reservation:
    """Stores a plan and holds its room. The nodes to empty are cordoned by `cordon`, or else fenced."""

    def __init__(
        self,
        coordinator: Coordinator,
        operation: Operation,
        cordon: Callable[[Plan], Awaitable[None]] | None = None,
    ) -> None:
        self._coordinator, self._cordon = coordinator, cordon
        self._operation, self._status = operation, operation.status

    async def reserve(self, plan: Plan) -> Setback | None:
        """Stores the plan and creates its first wave's holds. Call it under the planning lock."""
        status, operation = self._status, self._operation
        await operation.writer.set_finalizer(True)
        if operation.stopping:
            return None
        wanted: list[Wanted] = []
        for move, planned in zip(record_plan(operation, plan), plan.moves, strict=True):
            if (new := planned.replacement) is None:
                continue
            if move.in_place or claims_to_hold(operation.ledger, new, move.target_node):
                store_replacement(move, new)
            if not (move.in_place or planned.wave):
                wanted.append((move, new))
        # An earlier plan's fences stand until the room behind them is held.
        status.fenced_nodes = sorted({*status.fenced_nodes, *self._nodes_to_fence()})
        status.phase, status.message = Phase.MOVING if status.disturbed else Phase.RESERVING, "Holding room"
        status.started_at = status.started_at or timestamp(self._coordinator.context.clock.now())
        for kind in (RESERVED, DRAINED, WORKLOADS_READY):
            operation.set_condition(kind, False, "InProgress")
        await operation.write_status()
        if self._cordon:
            await self._cordon(plan)
        setback = await create_holds(self._coordinator, operation, wanted)
        status.plans += 1
        return setback

    async def confirm(self, setback: Setback | None, timeout: float) -> None:
        """Waits for the holds to run and allows evictions, or records a setback. Call it outside the lock."""
        status, operation = self._status, self._operation
        if not (setback or operation.stopping):
            setback = await self._wait_for_holds(min(timeout, HOLD_TIMEOUT))
        if operation.stopping:
            return
        fenced = {*status.fenced_nodes}
        if setback:
            operation.set_back(setback)
        else:
            status.fenced_nodes = sorted(self._nodes_to_fence())
            for move in self._next_wave():
                operation.advance(move, MoveEvent.ROOM_HELD)
            for move in status.moves:
                if move.pending and move.action == Action.WAIT:
                    operation.advance(move, MoveEvent.LEFT_TO_END, "is left to end by itself")
            whom = "this wave" if any(move.awaits_room for move in status.moves) else "every pod"
            status.phase, status.message = Phase.MOVING, f"Room is held for {whom}"
            operation.set_condition(RESERVED, True, "RoomHeld", status.message)
        await operation.flush()
        # Only now: an operation that is resumed releases the holds that its status does not call held.
        await each(fenced.difference(status.fenced_nodes), self._coordinator.fences.lift_if_idle)

    def _next_wave(self) -> list[Move]:
        """Returns the moves whose room is to be held now."""
        moves = [move for move in self._status.moves if move.pending and move.action != Action.WAIT]
        first = min((move.wave or 0 for move in moves), default=0)
        return [move for move in moves if move.target_node and (move.wave or 0) == first]

    def _nodes_to_fence(self) -> set[str]:
        """Returns the nodes on which room is still being freed, so that no hold can keep it yet."""
        now = {move.uid for move in self._next_wave() if not move.in_place}
        pending = (move for move in self._status.moves if move.pending and move.uid not in now)
        later = {move.target_node for move in pending if move.target_node}
        return later if self._cordon else later | {node.name for node in self._status.nodes}

    async def _wait_for_holds(self, timeout: float) -> Setback | None:
        """Waits until each hold is Running, so admitted by its kubelet. Returns a setback if one is not."""
        operation, moves = self._operation, [move for move in self._next_wave() if not move.in_place]

        def unstarted() -> list[tuple[Move, PodInfo | None]]:
            holds = operation.holds()
            return [(move, hold) for move in moves if not (hold := holds.of(move)) or hold.phase != "Running"]

        def decided() -> bool:
            left = unstarted()
            return not left or any(hold is None for _, hold in left) or operation.stopping

        in_time = await self._coordinator.context.cache.until(decided, timeout)
        if not (left := unstarted()):
            return None
        if rejected := [hold for hold in operation.holds().all if hold.finished]:
            message = f"{rejected[0].node} rejected a hold ({rejected[0].reason or 'no reason given'})"
            return Setback(message, frozenset(hold.node for hold in rejected if hold.node))
        if not in_time:
            nodes = frozenset(move.target_node for move, _ in left if move.target_node)
            return Setback(f"a hold on {min(nodes)} did not start within {timeout:g} s", nodes)
        move = next((move for move, hold in left if hold is None), left[0][0])
        return Setback(f"the hold for {move.key} on {move.target_node} is gone")


async def create_holds(
    coordinator: Coordinator, operation: Operation, wanted: Sequence[Wanted], *, keep: Collection[str] = ()
) -> Setback | None:
    """Creates the missing holds behind a fence, and deletes the operation's others but those in `keep`.

    Returns a setback if the room has been taken.
    """
    context, holds, allocator = coordinator.context, operation.holds(), Allocator(coordinator.context.ledger)
    by_name = {hold_name(operation, move, new.requests): (move, new) for move, new in wanted}
    kept = {
        name: hold
        for name, (move, new) in by_name.items()
        if (hold := holds.of(move)) and hold.name == name and allocator.could_have(new, hold)
    }
    spare = [h for h in holds.all if h.name not in kept and (h.name in by_name or h.name not in keep)]
    missing = [pair for name, pair in by_name.items() if name not in kept]
    nodes = {move.target_node for move, _ in missing if move.target_node} | {*operation.status.fenced_nodes}

    # A hold bypasses every scheduler, so without the fence it could collide with a bind in flight.
    async with coordinator.fences.around(nodes) as fence:
        guarded = await coordinator.fences.wait_for_effect(fence, operation)
        await release(context, spare)
        await context.cache.confirm(nodes)
        if setback := _room_taken(coordinator, missing):
            return setback
        if failed := await place_holds(coordinator, operation, missing):
            # Holds that were kept may have the devices which the plan meant for the others.
            await release(context, [hold for hold in kept.values() if hold.node in failed])
            return next(iter(failed.values()))
        await context.cache.confirm(nodes)
        if missing and not guarded:  # a guard stays until every scheduler has seen the holds
            await context.settle()
    return None


def _room_taken(coordinator: Coordinator, missing: Sequence[Wanted]) -> Setback | None:
    snapshot = coordinator.snapshot(Objects())
    snapshot.honour_nominations()
    for move, new in missing:
        slot = snapshot.ledger.slots.get(move.target_node or "")
        if slot is None or shortfall(new.requests, slot.free):
            return Setback(f"the room for {move.key} on {move.target_node} was taken before it could be held")
        snapshot.put(replace(new, node=move.target_node))
    return None

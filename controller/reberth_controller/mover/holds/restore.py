"""Holds room again for a pod that is evicted already, and whose hold vanished before a replacement came."""

from collections import defaultdict

from msgspec.structs import replace

from reberth.api.moves import Move, MoveState
from reberth.kube.gather import gather
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.pod import PodInfo
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.hold_index import stored_replacement
from reberth_controller.mover.holds.other_room import other_room
from reberth_controller.mover.holds.reserve import create_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.replacement.matching import awaits_replacement


class HoldRestorer:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._operation, self._goal = coordinator, operation, goal
        self._seen: dict[str, PodInfo] = {}  # each move's hold, by the UID of its pod

    def lost(self, moves: list[Move]) -> dict[str, list[Move]]:
        """Returns the moves whose hold has vanished since an earlier call, by target. Call it each round."""
        holds, lost = self._operation.holds(), defaultdict(list)
        for move in moves:
            if hold := holds.of(move):
                self._seen[move.uid] = hold
            elif move.state == MoveState.STARTING:
                self._seen.pop(move.uid, None)
            elif move.target_node and move.uid in self._seen and awaits_replacement(move):
                lost[move.target_node].append(move)
        return lost

    async def hold_again(self, node: str, moves: list[Move]) -> None:
        """Tries once to create the holds again. If the room is gone, the hand-over looks for other room."""
        operation = self._operation
        operation.lose_room(f"The hold for {moves[0].key} on {node} vanished after its eviction.")
        slot = operation.ledger.slots.get(node)
        if slot and is_closed_for_drain(slot.node):
            for move in moves:
                await self._hold_elsewhere(move)
        elif not any(hold.finished and hold.node == node for hold in operation.holds().all):  # rejected
            await self._hold(moves)
        for move in moves:
            del self._seen[move.uid]

    async def _hold_elsewhere(self, move: Move) -> None:
        """Gives the move another target, if there is room, since its own is being drained."""
        coordinator, operation = self._coordinator, self._operation
        if move.in_place or (old := operation.last_seen.get(move.uid)) is None:
            return
        snapshot = coordinator.snapshot(await gather(coordinator.context.api, [old]))
        new = replace(old.sized_like(self._size(move)), node=None, terminating=False)
        if other := other_room(coordinator, snapshot, self._goal.request(), new, move.source_node):
            operation.remarks[move.uid] = f"goes to {other}, since {move.target_node} is being drained"
            move.target_node = other
            await operation.flush()
            await self._hold([move])

    async def _hold(self, moves: list[Move]) -> None:
        wanted, holds = [(move, self._size(move)) for move in moves], self._operation.holds().all
        await create_holds(self._coordinator, self._operation, wanted, keep={hold.name for hold in holds})

    def _size(self, move: Move) -> PodInfo:
        """Returns a pod that asks for the move's room. A hold does not show which claims it stood for."""
        return stored_replacement(move, self._operation.ledger) if move.requests else self._seen[move.uid]

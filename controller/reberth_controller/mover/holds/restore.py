"""Holds room again for a pod that is evicted already, and whose hold vanished before a replacement came."""

from collections import defaultdict

from reberth.api.moves import Move, MoveState
from reberth.model.node_marks import is_closed_for_drain
from reberth.model.pod import PodInfo
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.holds.reserve import create_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.replacement.matching import awaits_replacement


class HoldRestorer:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._operation = coordinator, operation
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
        holds = operation.holds().all
        slot = operation.ledger.slots.get(node)
        being_drained = slot is not None and is_closed_for_drain(slot.node)
        rejected = any(hold.finished and hold.node == node for hold in holds)
        if not (being_drained or rejected):
            wanted = [(move, self._seen[move.uid]) for move in moves]
            await create_holds(self._coordinator, operation, wanted, keep={hold.name for hold in holds})
        for move in moves:
            del self._seen[move.uid]

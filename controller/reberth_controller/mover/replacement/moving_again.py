"""Ends the wait for a replacement to turn Ready, if another tool is draining its node already.

That tool's drain would otherwise queue for as long as a model takes to load, and its evictions would pass.
"""

from collections import defaultdict
from collections.abc import Sequence

from reberth.api.gangs import GangState
from reberth.api.moves import Move
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_ended, is_back
from reberth_controller.mover.state import MoveEvent


def finish_superseded(coordinator: Coordinator, operation: Operation, moves: Sequence[Move]) -> None:
    """Finishes each of the moves whose replacement another drain is asked to move; a gang's together."""
    if not any(move.is_bound for move in moves):
        return
    others = (other for other in coordinator.operations.values() if other is not operation)
    wanted = {uid: other.title for other in others for uid in other.intercepted_pods}
    ledger, by_unit = operation.ledger, defaultdict(list)
    for move in (move for move in operation.status.moves if wanted and (move.pending or move.in_flight)):
        by_unit[move.gang_key or move.uid].append(move)
    stopping = {gang.key for gang in operation.status.gangs if gang.state == GangState.STOPPING}
    idle = {move.uid for move in moves}
    for key, unit in by_unit.items():
        drain = next((wanted[move.replacement_uid] for move in unit if move.replacement_uid in wanted), None)
        settled = all(move.uid in idle and move.is_bound and has_ended(ledger, move) for move in unit)
        if drain and settled and key not in stopping:
            operation.warn("MovedAgain", f"{drain} moves {unit[0].gang_title or unit[0].key} again.")
            for move in unit:
                move.was_ready = move.was_ready and is_back(ledger, move)
                operation.advance(move, MoveEvent.FINISHED, f"is moved again by {drain}")

"""Ends the wait for a replacement to turn Ready, if another tool is draining its node already.

That tool's drain would otherwise queue for as long as a model takes to load, and its evictions would pass.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from reberth.api.moves import Move
from reberth.workloads.owners import belongs_to
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_arrived, is_back
from reberth_controller.mover.state import MoveEvent


def finish_superseded(coordinator: Coordinator, operation: Operation, idle: Sequence[Move]) -> None:
    """Finishes each idle move whose replacement another drain is asked to move; a gang's together."""
    if not (arrived := {move.uid for move in idle if has_arrived(operation.ledger, move)}):
        return
    others = (other for other in coordinator.operations.values() if other is not operation)
    wanted = {uid: other for other in others for uid in other.intercepted_pods}
    ledger, by_unit = operation.ledger, defaultdict(list)
    for move in (move for move in operation.status.moves if wanted and (move.pending or move.in_flight)):
        by_unit[move.unit].append(move)
    stopping = {gang.key for gang in operation.status.gangs if gang.awaits_start}
    for key, unit in by_unit.items():
        drain = next((wanted[move.replacement_uid] for move in unit if move.replacement_uid in wanted), None)
        settled = key not in stopping and all(move.uid in arrived for move in unit)
        if drain and settled and not _keeps_an_order(operation, unit[0], wanted):
            operation.warn("MovedAgain", f"{drain.title} moves {unit[0].gang_title or unit[0].key} again.")
            for move in unit:
                drain.taken_over[move.replacement_uid or ""] = move.model_copy(update={"gang": None})
                move.was_ready = move.was_ready and is_back(ledger, move)
                operation.advance(move, MoveEvent.FINISHED, f"is moved again by {drain.title}")


def _keeps_an_order(operation: Operation, move: Move, wanted: Iterable[str]) -> bool:
    """True if another pod of the move's StatefulSet is yet to move, which must wait for this one."""
    pods, pending = operation.ledger.pods, (m.uid for m in operation.status.moves if m.pending)
    others = (pods[uid] for uid in (*wanted, *pending) if uid in pods and uid != move.replacement_uid)
    return move.may_be_ordered and any(belongs_to(pod, move.workload_ref) for pod in others)

"""Evicts one pod of a workload first, and the rest only once a replacement has been created.

Any admission webhook or policy may deny the new pod, and only its creation shows that none does.
"""

from collections.abc import Iterable, Sequence

from reberth.api.moves import Move, MoveState
from reberth_controller.mover.state import EVICTION_SENT, state_of

_WAITS_FOR_FIRST = "waits until a replacement exists for"


def one_pod_first(due: Sequence[Move], all_moves: Iterable[Move]) -> list[Move]:
    """Returns those of the due moves that may be evicted now, and says in the others what they wait for.

    `all_moves` are those of every running operation, so that drains side by side risk one pod between them.
    """
    if not due:
        return []
    moves = list(filter(_risks_pod, all_moves))
    # By controller, since each ReplicaSet of a Deployment has its own template.
    admitted = {move.owner_ref.key for move in moves if move.replacement_uid}
    at_risk = _at_risk(moves)
    going = []
    for move in due:
        if waits_for_first(move):
            move.message = None
        if _risks_pod(move) and move.owner_ref.key not in admitted and state_of(move) != EVICTION_SENT:
            first = at_risk.setdefault(move.workload_ref.key, move)
            if first is not move:
                if first.state == MoveState.EVICTING:
                    move.message = f"{_WAITS_FOR_FIRST} {first.pod}"
                continue
        going.append(move)
    return going


def waits_for_first(move: Move) -> bool:
    return (move.message or "").startswith(_WAITS_FOR_FIRST)


def with_their_first(moves: Iterable[Move], all_moves: Iterable[Move]) -> list[tuple[Move, Move]]:
    """Returns each of the moves that waits for a first pod's replacement, with that pod's move."""
    if not (waiting := list(filter(waits_for_first, moves))):
        return []
    at_risk = _at_risk(filter(_risks_pod, all_moves))
    return [(move, first) for move in waiting if (first := at_risk.get(move.workload_ref.key))]


def waits_behind(move: Move, others: Iterable[Move]) -> Move | None:
    """Returns the move among `others` that goes first in this one's workload, unless more holds it up."""
    if not _risks_pod(move) or (move.message and not waits_for_first(move)):
        return None
    return _at_risk(filter(_risks_pod, others)).get(move.workload_ref.key)


def _at_risk(moves: Iterable[Move]) -> dict[str, Move]:
    """Returns, by workload key, a move whose pod is or may be evicted, and has no replacement yet."""
    return {
        move.workload_ref.key: move
        for move in moves
        if move.state == MoveState.EVICTING or state_of(move) == EVICTION_SENT
    }


def _risks_pod(move: Move) -> bool:
    """False for a surge, whose old pod serves meanwhile, for a gang, and if no replacement is awaited."""
    return move.target_node is not None and not (move.surge or move.gang)

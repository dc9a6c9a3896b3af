"""Completes a plan with the members of its gangs that are not on the nodes which it empties."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Partition
from reberth.planner.eligibility.gangs.restart import Restart
from reberth.planner.eligibility.gangs.review import restarts_of
from reberth.planner.request import PlanRequest
from reberth.planner.result import PlannedMove


def with_displaced(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> list[PlannedMove]:
    """Returns the moves, and one for each other member of their gangs that cannot come back to its node."""
    given, restarts = {move.pod.uid for move in moves}, restarts_of(moves, snapshot, request)
    return [*moves, *(one.moves[uid] for one in restarts for uid in one.displaced if uid not in given)]


def with_paused(moves: Sequence[PlannedMove], reviewed: Sequence[PlannedMove]) -> list[PlannedMove]:
    """Returns the moves, and one in place for each paused member among `reviewed`, which needs no search."""
    given = {move.pod.uid for move in moves}
    paused = (move for move in reviewed if move.paused and move.pod.uid not in given)
    return [*moves, *(replace(move, target=move.pod.node) for move in paused)]


def with_all_members(
    moves: Sequence[PlannedMove], snapshot: Snapshot, request: PlanRequest
) -> list[PlannedMove]:
    """Returns the moves, with all of each gang's in the place of its last: in one wave, and in one turn."""
    restarts = {restart.gang.key: restart for restart in restarts_of(moves, snapshot, request)}
    if not restarts:
        return list(moves)
    given = defaultdict(list)
    for move in moves:
        given[move.unit].append(move)
    sequences, whole = merged_sequences(moves), []
    for move in moves:
        if move is given[move.unit][-1]:
            own = _members(restarts[move.unit], given[move.unit], snapshot) if move.gang else [move]
            # A gang that pauses goes last, and does not come back in time for another's turn.
            sequence = None if any(one.paused for one in own) else sequences.get(move.unit)
            whole += [replace(one, sequence=sequence) for one in own]
    return whole


def _members(restart: Restart, given: Sequence[PlannedMove], snapshot: Snapshot) -> list[PlannedMove]:
    """Returns every member's move: first those that are given, and then the others, in place."""
    targets = {move.pod.uid: move.target for move in given}
    targets |= {uid: move.pod.node for uid, move in restart.moves.items() if uid not in targets}
    wave, slots = max(move.wave for move in given), snapshot.ledger.slots
    return [
        replace(
            restart.moves[uid],
            replacement=restart.topology.replacement_beside(uid, slots[target or ""].node.labels),
            target=target,
            wave=wave,
            paused=restart.moves[uid].paused and target == restart.moves[uid].pod.node,
        )
        for uid, target in targets.items()
    ]


def merged_sequences(moves: Sequence[PlannedMove]) -> dict[str, int]:
    """Returns the sequence of each pod or gang that has to take turns with another. A gang joins its own."""
    numbered = [(move.unit, move.sequence) for move in moves if move.sequence is not None]
    sharing: dict[str | int, list[int]] = defaultdict(list)
    for position, (unit, number) in enumerate(numbered):
        sharing[unit].append(position)
        sharing[number].append(position)
    partition = Partition(len(numbered))
    for positions in sharing.values():
        partition.join(positions)
    found: dict[str, int] = {}
    for positions in partition.sets():
        if len(units := {numbered[position][0] for position in positions}) > 1:
            found |= dict.fromkeys(units, numbered[positions[0]][1])
    return found

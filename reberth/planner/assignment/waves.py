"""Groups moves into waves. All holds of a wave exist at once, beside the pods that the wave moves."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from reberth.placement.rules.fit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.assignment.what_if import after_moves
from reberth.planner.result import PlannedMove


def in_waves(snapshot: Snapshot, moves: Sequence[PlannedMove]) -> list[PlannedMove]:
    """Returns the moves, each in its earliest possible wave. They must work one at a time as given."""
    result: list[PlannedMove] = []
    with ExitStack() as stack:
        number = 0
        while moves:
            wave, moves = _next_wave(Relations(snapshot, moves))
            taken = max((move.sequence or 0 for move in result), default=0)
            targets = dict(enumerate(move.target for move in wave))
            for move in in_sequences(Relations(snapshot, wave), targets):
                sequence = None if move.sequence is None else taken + move.sequence
                result.append(with_fields(move, wave=number, sequence=sequence))
            stack.enter_context(after_moves(snapshot, wave))
            number += 1
    return result


def _next_wave(relations: Relations) -> tuple[list[PlannedMove], list[PlannedMove]]:
    """Returns the moves that can have their holds now, and the rest."""
    wave: list[PlannedMove] = []
    later: dict[int, PlannedMove] = {}
    room: dict[str, Counter[str]] = {}
    for position, move in enumerate(relations.moves):
        ahead = (*relations.linked(position), *relations.behind.get(position, ())) if later else ()
        goes = not any(other in later for other in ahead)
        if goes and move.replacement and (target := move.target):
            free = room.setdefault(target, Counter(relations.snapshot.ledger.slots[target].free))
            needs = move.replacement.requests
            goes = not shortfall(needs, free) and _leaves_room(move, free, wave, list(later.values()))
            if goes:
                free.subtract(needs)
        if goes:
            wave.append(move)
        else:
            later[position] = move
    assert wave, "the first move has room"
    return wave, list(later.values())


def _leaves_room(
    move: PlannedMove, free: Counter[str], wave: Sequence[PlannedMove], passed: Sequence[PlannedMove]
) -> bool:
    """True if the `passed` moves, which this one overtakes, still have room on its target afterwards."""
    if not any(other.target == move.target for other in passed):
        return True
    free = free.copy()
    free.subtract(move.replacement.requests if move.replacement else {})
    for other in wave:
        if other.pod.node == move.target:
            free.update(other.pod.requests)
    for other in passed:
        if other.pod.node == move.target:
            free.update(other.pod.requests)
        elif other.target == move.target and other.replacement:
            if shortfall(other.replacement.requests, free):
                return False
            free.subtract(other.replacement.requests)
    return True

"""Puts moves into sequences, which go one at a time, and into waves, whose holds all exist at once.

While one pod binds, each move outside its sequence can be at any point: its old pod there, terminating or
gone, and its replacement bound or not. A pod needs no sequence if it fits in the worst of those states.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.placement.rules.base import InterPodRule
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.device_order import endangered, have_devices
from reberth.planner.assignment.doubts import placements_of
from reberth.planner.assignment.relations import Partition, Relations
from reberth.planner.assignment.what_if import after_moves, make_way, what_if
from reberth.planner.result import PlannedMove
from reberth.workloads.deployment import as_detached

_MOST_COMPARED = 50
"""The largest group whose worst states are checked, in quadratic time. Larger ones just get a sequence."""


def in_sequences(relations: Relations, targets: Mapping[int, str | None]) -> list[PlannedMove]:
    """Returns the moves with their targets and sequence numbers. `targets` must be in an order that works."""
    moves = relations.moves
    bound = {p: replace(new, node=node) for p, node in targets.items() if (new := moves[p].replacement)}
    partition = Partition(len(moves))
    given = defaultdict(list)
    for position, move in enumerate(moves):
        if move.sequence is not None:
            given[move.sequence].append(position)
    for members in given.values():
        partition.join(members)
    for group in relations.groups:
        if len(group) > 1:
            sensitive = {relations.kinds[p]: p for p in _sensitive(relations, group, bound)}
            for position in sensitive.values():
                partition.join([position, *relations.linked(position)])
                partition.join(p for p in group if relations.kinds[p] == relations.kinds[position])

    turn = {position: turn for turn, position in enumerate(targets)}
    result = [with_fields(move, target=targets[p], sequence=None) for p, move in enumerate(moves)]
    for number, members in enumerate(members for members in partition.sets() if len(members) > 1):
        in_turn = [result[position] for position in sorted(members, key=turn.__getitem__)]
        for place, move in zip(members, in_turn, strict=True):
            result[place] = with_fields(move, sequence=number + 1)
    return result


def _sensitive(relations: Relations, group: Sequence[int], bound: Mapping[int, PodInfo]) -> set[int]:
    """Returns the group's moves whose replacement may not fit while the others are under way."""
    snapshot, moves = relations.snapshot, relations.moves
    moving = [position for position in group if position in bound]
    found = set()
    with what_if(snapshot, bound=(bound[p] for p in moving)):  # the worst case for anti-affinity and ports
        for position in moving:
            with what_if(snapshot, gone=[bound[position]]) as own:
                own.callback(make_way(snapshot, moves[position]))
                if snapshot.repels(replace(bound[position], node=None), bound[position].node or ""):
                    found.add(position)

    attracting = [rule for rule in snapshot.inter_pod_rules if not rule.only_repels]
    drawn = [p for p in moving if p not in found and any(rule.applies_to(bound[p]) for rule in attracting)]
    if len(group) > _MOST_COMPARED:
        return found.union(drawn)
    with what_if(snapshot, gone=(moves[position].pod for position in group)):
        for position in drawn:
            linked = (pod for p in relations.linked(position) for pod in (moves[p].pod, bound.get(p)))
            others = [pod for pod in linked if pod and pod.node]
            own_old = [as_detached(moves[position].pod)] if moves[position].surge else []
            if not all(_passes_beside(snapshot, r, bound[position], own_old, others) for r in attracting):
                found.add(position)
    return found


def _passes_beside(
    snapshot: Snapshot, rule: InterPodRule, pod: PodInfo, own: Sequence[PodInfo], others: Sequence[PodInfo]
) -> bool:
    """True if the rule admits the pod to its node beside `own` and any subset of `others`."""
    cases = rule.worst_cases(pod, others) if rule.applies_to(pod) else ()
    unbound, node = replace(pod, node=None), snapshot.ledger.slots[pod.node or ""].node
    for beside in cases or ():
        with what_if(snapshot, bound=(*own, *beside)):
            if rule.misfit(unbound, node):
                return False
    return cases is not None


def in_waves(snapshot: Snapshot, moves: Sequence[PlannedMove]) -> list[PlannedMove] | None:
    """Returns the moves, each in its earliest possible wave, and all of a gang's in one.

    They must work one at a time as given, with a gang's in the place of its last. None if one would
    then arrive before another whose DRA devices it could take.
    """
    result: list[PlannedMove] = []
    with ExitStack() as stack:
        number = 0
        while moves:
            wave, moves = _next_wave(Relations(snapshot, moves))
            if not wave or endangered(snapshot, placements_of(wave), placements_of(moves)):
                return None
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
    units = defaultdict(list)
    for position, move in enumerate(relations.moves):
        units[move.unit].append(position)
    wave: list[PlannedMove] = []
    later: list[list[PlannedMove]] = []
    deferred: set[int] = set()
    room: dict[str, Counter[str]] = {}
    for positions in sorted(units.values(), key=max):
        moves, left = [relations.moves[position] for position in positions], {}
        ahead = (other for p in positions for other in (*relations.linked(p), *relations.behind.get(p, ())))
        goes = not deferred or deferred.isdisjoint(ahead)
        for target, needs in _needs_by_target(moves).items():
            free = room.setdefault(target, Counter(relations.snapshot.ledger.slots[target].free))
            left[target] = free.copy()
            left[target].subtract(needs)
            goes = goes and not shortfall(needs, free) and _leaves_room(target, left[target], wave, later)
        if goes and _has_devices(relations, wave, moves):
            wave += moves
            room |= left
        else:
            later.append(moves)
            deferred.update(positions)
    return wave, [move for moves in later for move in moves]


def _has_devices(relations: Relations, wave: Sequence[PlannedMove], moves: Sequence[PlannedMove]) -> bool:
    if not relations.snapshot.demands.needs_search:
        return True
    targets, going = {move.target for move in moves}, {move.pod.uid for move in (*wave, *moves)}
    there = [move for move in relations.moves if move.target in targets]
    now, later = ([m for m in there if (m.pod.uid in going) == goes] for goes in (True, False))
    return have_devices(relations.snapshot, placements_of(now), placements_of(later))


def _needs_by_target(moves: Sequence[PlannedMove]) -> dict[str, Counter[str]]:
    needs = defaultdict[str, Counter[str]](Counter)
    for move in moves:
        if move.replacement and move.target:
            needs[move.target].update(move.replacement.requests)
    return needs


def _leaves_room(
    node: str, free: Counter[str], wave: Sequence[PlannedMove], passed: Sequence[Sequence[PlannedMove]]
) -> bool:
    """True if the deferred pods and gangs `passed` still have room on a node with `free` left by `wave`."""
    if not any(move.target == node for moves in passed for move in moves):
        return True
    free = free.copy()
    for position, moves in enumerate((wave, *passed)):
        if position and (needs := _needs_by_target(moves).get(node)):
            if shortfall(needs, free):
                return False
            free.subtract(needs)
        for move in moves:
            if move.pod.node == node:
                free.update(move.pod.requests)
    return True

"""Marks the moves that must go one at a time. All others are right however they interleave.

While one pod binds, each move outside its sequence can be at any point: its old pod there, terminating or
gone, and its replacement bound or not. A pod needs no sequence if it fits in the worst of those states.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Partition, Relations, repelled_only
from reberth.planner.assignment.what_if import what_if
from reberth.planner.eligibility.detached import make_way
from reberth.planner.result import PlannedMove
from reberth.workloads.deployment import as_detached

_MOST_COMPARED = 50
"""Finding the worst state takes quadratic time. In a larger group, affinity or spread means a sequence."""


def in_sequences(
    snapshot: Snapshot, relations: Relations, targets: Mapping[int, str | None]
) -> list[PlannedMove]:
    """`targets` lists the steps in an order that works. Steps in no sequence keep their place."""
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
            sensitive = {relations.kinds[p]: p for p in _sensitive(snapshot, relations, group, bound)}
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


def _sensitive(
    snapshot: Snapshot, relations: Relations, group: Sequence[int], bound: Mapping[int, PodInfo]
) -> set[int]:
    moves = relations.moves
    moving = [position for position in group if position in bound]
    found = set()
    with what_if(snapshot, bound=(bound[p] for p in moving)):  # the worst case for anti-affinity and ports
        for position in moving:
            with ExitStack() as own:
                own.callback(make_way(snapshot, moves[position].pod, surge=moves[position].surge))
                own.callback(snapshot.remove(bound[position].uid))
                if not _fits(snapshot, repelled_only(bound[position]), ()):
                    found.add(position)

    drawn = [p for p in moving if p not in found and (bound[p].affinity or bound[p].spread)]
    if len(group) > _MOST_COMPARED:
        return found.union(drawn)
    with what_if(snapshot, gone=(moves[position].pod for position in group)):
        for position in drawn:
            linked = (pod for p in relations.linked(position) for pod in (moves[p].pod, bound.get(p)))
            others = [pod for pod in linked if pod and pod.node]
            own_old = [as_detached(moves[position].pod)] if moves[position].surge else []
            cases = _worst_cases(snapshot, bound[position], others)
            if not all(_fits(snapshot, pod, [*own_old, *beside]) for pod, beside in cases):
                found.add(position)
    return found


def _worst_cases(
    snapshot: Snapshot, pod: PodInfo, others: Sequence[PodInfo]
) -> Iterator[tuple[PodInfo, Sequence[PodInfo]]]:
    """The pod with one sort of rule, and the others that are there when that rule is hardest to meet."""
    if pod.affinity:
        # The first pod of a group that attracts itself may go anywhere, until one other is there.
        drawn = replace(pod, spread=())
        yield drawn, ()
        yield from ((drawn, [other]) for other in others)
    slots = snapshot.ledger.slots
    for key in dict.fromkeys(spread.topology_key for spread in pod.spread):
        domain = slots[pod.node or ""].node.labels.get(key)
        crowd = [other for other in others if slots[other.node or ""].node.labels.get(key) == domain]
        yield replace(pod, affinity=()), crowd


def _fits(snapshot: Snapshot, pod: PodInfo, beside: Iterable[PodInfo]) -> bool:
    with what_if(snapshot, bound=beside):
        return snapshot.misfit(replace(pod, node=None), pod.node or "") is None

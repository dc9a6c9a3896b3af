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
from reberth.placement.snapshot import World
from reberth.planner.eligibility.detached import as_detached, make_way
from reberth.planner.result import Step
from reberth.planner.assignment.relations import Partition, Relations, repelled_only

_MOST_COMPARED = 50
"""Finding the worst state takes quadratic time. In a larger group, affinity or spread means a sequence."""


def in_sequences(world: World, relations: Relations, targets: Mapping[int, str | None]) -> list[Step]:
    """`targets` lists the steps in an order that works. Steps in no sequence keep their place."""
    steps = relations.steps
    bound = {p: replace(new, node=node) for p, node in targets.items() if (new := steps[p].replacement)}
    partition = Partition(len(steps))
    given = defaultdict(list)
    for position, step in enumerate(steps):
        if step.sequence is not None:
            given[step.sequence].append(position)
    for members in given.values():
        partition.join(members)
    for group in relations.groups:
        if len(group) > 1:
            sensitive = {relations.kinds[p]: p for p in _sensitive(world, relations, group, bound)}
            for position in sensitive.values():
                partition.join([position, *relations.linked(position)])
                partition.join(p for p in group if relations.kinds[p] == relations.kinds[position])

    turn = {position: turn for turn, position in enumerate(targets)}
    result = [with_fields(step, target=targets[p], sequence=None) for p, step in enumerate(steps)]
    for number, members in enumerate(members for members in partition.sets() if len(members) > 1):
        in_turn = [result[position] for position in sorted(members, key=turn.__getitem__)]
        for place, step in zip(members, in_turn, strict=True):
            result[place] = with_fields(step, sequence=number + 1)
    return result


def _sensitive(
    world: World, relations: Relations, group: Sequence[int], bound: Mapping[int, PodInfo]
) -> set[int]:
    steps = relations.steps
    moving = [position for position in group if position in bound]
    found = set()
    with ExitStack() as stack:  # what repels is worst with every old and every new pod there
        for position in moving:
            stack.callback(world.put(bound[position]))
        for position in moving:
            with ExitStack() as own:
                own.callback(make_way(world, steps[position].pod, surge=steps[position].surge))
                own.callback(world.remove(bound[position].uid))
                if not _fits(world, repelled_only(bound[position]), ()):
                    found.add(position)

    drawn = [p for p in moving if p not in found and (bound[p].affinity or bound[p].spread)]
    if len(group) > _MOST_COMPARED:
        return found.union(drawn)
    with ExitStack() as stack:
        for position in group:
            stack.callback(world.remove(steps[position].pod.uid))
        for position in drawn:
            linked = (pod for p in relations.linked(position) for pod in (steps[p].pod, bound.get(p)))
            others = [pod for pod in linked if pod and pod.node]
            own_old = [as_detached(steps[position].pod)] if steps[position].surge else []
            cases = _worst_cases(world, bound[position], others)
            if not all(_fits(world, pod, [*own_old, *beside]) for pod, beside in cases):
                found.add(position)
    return found


def _worst_cases(
    world: World, pod: PodInfo, others: Sequence[PodInfo]
) -> Iterator[tuple[PodInfo, Sequence[PodInfo]]]:
    """The pod with one sort of rule, and the others that are there when that rule is hardest to meet."""
    if pod.affinity:
        # The first pod of a group that attracts itself may go anywhere, until one other is there.
        drawn = replace(pod, spread=())
        yield drawn, ()
        yield from ((drawn, [other]) for other in others)
    slots = world.ledger.slots
    for key in dict.fromkeys(spread.topology_key for spread in pod.spread):
        domain = slots[pod.node or ""].node.labels.get(key)
        crowd = [other for other in others if slots[other.node or ""].node.labels.get(key) == domain]
        yield replace(pod, affinity=()), crowd


def _fits(world: World, pod: PodInfo, beside: Iterable[PodInfo]) -> bool:
    with ExitStack() as stack:
        for other in beside:
            stack.callback(world.put(other))
        return world.misfit(replace(pod, node=None), pod.node or "") is None

"""Puts the moves that must go one at a time into sequences. All others may interleave freely.

While one pod binds, each move outside its sequence can be at any point: its old pod there, terminating or
gone, and its replacement bound or not. A pod needs no sequence if it fits in the worst of those states.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.placement.rules.base import InterPodRule
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Partition, Relations
from reberth.planner.assignment.what_if import make_way, what_if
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
    """Returns the group's moves whose replacement would not fit in the worst state of the others."""
    snapshot, moves = relations.snapshot, relations.moves
    moving = [position for position in group if position in bound]
    found = set()
    with what_if(snapshot, bound=(bound[p] for p in moving)):  # the worst case for anti-affinity and ports
        for position in moving:
            with ExitStack() as own:
                own.callback(make_way(snapshot, moves[position]))
                own.callback(snapshot.remove(bound[position].uid))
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

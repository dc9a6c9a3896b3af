"""Branch and bound over which pods to take, when not all can be: the most of one tier, then of the next."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import Packed, Problem, Row, demands_of, nodes_of, pack, shapes_of


@dataclass(frozen=True)
class AlikePods:
    """Pods that can stand in for one another, so that only their number matters."""

    members: Sequence[int]
    need: Row
    tier: int = 0
    after: Sequence[int] = ()
    """Earlier lots whose pods could always take the place of one of these, and so are taken first."""


def pooled_room(problem: Problem) -> Row:
    """All the room that the pods could use, as if it were on one node."""
    if not problem.needs:
        return ()
    demand, rooms = demands_of(shapes_of(problem))[0], nodes_of(problem.free).rooms
    nodes = frozenset[int]().union(*{nodes or () for nodes in problem.allowed or ()})
    usable = [room for pods, room in (demand.usable(rooms[node]) for node in nodes) if pods]
    return tuple(sum(room[resource] for room in usable) for resource in range(len(demand.total)))


def room_share(need: Row, room: Row) -> tuple[int, Row]:
    """Sorts pods by their share of the room, so that the first selection tried is a large one."""
    return sum((amount << 32) // max(free, 1) for amount, free in zip(need, room, strict=True)), need


def have_room(problem: Problem, pods: Sequence[int], work: WorkBudget) -> bool:
    """Whether a placement was found for these of the problem's pods."""
    size = 10 + len(problem.free) + len(pods)
    allowed = [problem.allowed[pod] for pod in pods] if problem.allowed else None
    part = Problem(problem.free, [problem.needs[pod] for pod in pods], allowed)
    return not pods or (work.spend(size) and isinstance(pack(part, work.clock(size)), Packed))


def subsets(
    groups: Sequence[AlikePods],
    room: Row,
    fits: Callable[[list[int]], bool],
    wanted: Callable[[Row], bool],
    work: WorkBudget,
) -> Iterator[list[int]]:
    """Each selection that fits and whose count by tier is wanted, larger ones early.

    `groups` are sorted by tier, and tiers are numbered from 0 without a gap. What does not fit must not fit
    with a pod more. What is wanted must still be with a higher count; the bar may rise on the way.
    """
    bound = _UpperBound(groups)
    everyone = [member for group in groups for member in group.members]
    starts = [0, *accumulate(len(group.members) for group in groups)]
    if not wanted(bound.above([], room)):
        return
    safe = _most(len(everyone), lambda count: fits(everyone[:count]))
    counts: list[int] = []
    while work.spend(10 + (len(groups) + len(everyone) // 8) * len(room) // 4):
        if wanted(bound.above(counts, room)):
            chosen = [
                member for group, n in zip(groups, counts, strict=False) for member in group.members[:n]
            ]
            if len(counts) < len(groups):
                group = groups[len(counts)]
                if any(counts[other] < len(groups[other].members) for other in group.after):
                    counts.append(0)
                elif starts[len(counts) + 1] <= safe:
                    counts.append(len(group.members))
                else:
                    counts.append(_most_beside(chosen, group, fits))
                continue
            yield chosen
        while counts and not counts[-1]:
            counts.pop()
        if not counts:
            return
        counts[-1] -= 1


def _most_beside(chosen: list[int], group: AlikePods, fits: Callable[[list[int]], bool]) -> int:
    return _most(len(group.members), lambda count: fits([*chosen, *group.members[:count]]))


def _most(limit: int, fits: Callable[[int], bool]) -> int:
    if not limit or fits(limit):
        return limit
    return bisect_left(range(1, limit), True, key=lambda count: not fits(count))


class _UpperBound:
    """No selection does better than the smallest pods do in the pooled room, one resource at a time."""

    def __init__(self, groups: Sequence[AlikePods]) -> None:
        self._groups = groups
        self._tiers = [list(tier) for _, tier in groupby(range(len(groups)), key=lambda i: groups[i].tier)]
        self._smallest_first = [
            [sorted((groups[i].need[r], i) for i in tier) for r in range(len(groups[0].need))]
            for tier in self._tiers
        ]

    def above(self, counts: Sequence[int], room: Row) -> Row:
        """`counts` are settled for the first lots."""
        groups, settled = self._groups, len(counts)
        left, score = list(room), [0] * len(self._tiers)
        for group, count in zip(groups, counts, strict=False):
            score[group.tier] += count
            left = [free - count * need for free, need in zip(left, group.need, strict=True)]
        for tier, orders in enumerate(self._smallest_first):
            costs = [
                [0, *accumulate(need for need, i in order if i >= settled for _ in groups[i].members)]
                for order in orders
            ]
            more = min(
                bisect_left(cost, max(free, 0) + 1) - 1 for cost, free in zip(costs, left, strict=True)
            )
            score[tier] += more
            left = [free - cost[more] for cost, free in zip(costs, left, strict=True)]
        return tuple(score)

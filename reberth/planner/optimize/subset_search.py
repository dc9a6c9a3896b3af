"""Chooses, by branch and bound, which pods to take if not all fit: the most of each priority tier in turn."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import Packed, Problem, Row, demands_of, nodes_of, pack, shapes_of

_Fits = Callable[[list[int]], bool]


@dataclass(frozen=True)
class AlikePods:
    """Pods that can take each other's place, so that only their number matters."""

    members: Sequence[int]
    need: Row
    tier: int = 0
    after: Sequence[int] = ()
    """Earlier groups whose pods could always take the place of one of these, and so are taken first."""


def pooled_room(problem: Problem) -> Row:
    """Returns all the room that the pods could use, summed as if it were on one node."""
    if not problem.needs:
        return ()
    demand, rooms = demands_of(shapes_of(problem))[0], nodes_of(problem.free).rooms
    nodes = frozenset[int]().union(*{nodes or () for nodes in problem.allowed or ()})
    usable = [room for pods, room in (demand.usable(rooms[node]) for node in nodes) if pods]
    return tuple(sum(room[resource] for room in usable) for resource in range(len(demand.total)))


def room_share(need: Row, room: Row) -> tuple[int, Row]:
    """Returns a sort key: the pod's share of the room. Taking small pods first finds a large subset early."""
    return sum((amount << 32) // max(free, 1) for amount, free in zip(need, room, strict=True)), need


def have_room(problem: Problem, pods: Sequence[int], work: WorkBudget) -> bool:
    """True if the solver finds room for all of `pods`, indexes into the problem, within the work budget."""
    size = 10 + len(problem.free) + len(pods)
    part = problem.only(pods, problem.free)
    return not pods or (work.spend(size) and isinstance(pack(part, work.clock(size)), Packed))


def subsets(
    groups: Sequence[AlikePods], room: Row, fits: _Fits, wanted: Callable[[Row], bool], work: WorkBudget
) -> Iterator[list[int]]:
    """Yields each subset of the pods that fits and whose count by tier is wanted, larger ones early.

    `groups` are sorted by tier, numbered from 0 without a gap. `fits` must stay False when a pod is added,
    and `wanted` must stay True when a count rises. `wanted` may grow stricter between calls.
    """
    bound = _UpperBound(groups)
    everyone = [member for group in groups for member in group.members]
    starts = [0, *accumulate(len(group.members) for group in groups)]
    if not wanted(bound.above([], room)):
        return
    safe = _most_beside([], everyone, fits)
    counts: list[int] = []
    while work.spend(10 + (len(groups) + len(everyone) // 8) * len(room) // 4):
        if wanted(bound.above(counts, room)):
            chosen = [pod for group, n in zip(groups, counts, strict=False) for pod in group.members[:n]]
            if len(counts) < len(groups):
                group = groups[len(counts)]
                if any(counts[other] < len(groups[other].members) for other in group.after):
                    counts.append(0)
                elif starts[len(counts) + 1] <= safe:
                    counts.append(len(group.members))
                else:
                    counts.append(_most_beside(chosen, group.members, fits))
                continue
            yield chosen
        while counts and not counts[-1]:
            counts.pop()
        if not counts:
            return
        counts[-1] -= 1


def _most_beside(chosen: list[int], more: Sequence[int], fits: _Fits) -> int:
    """Returns how many of `more`, from the first on, fit beside the chosen pods."""
    if not more or fits([*chosen, *more]):
        return len(more)
    return bisect_left(range(1, len(more)), True, key=lambda count: not fits([*chosen, *more[:count]]))


class _UpperBound:
    """An upper bound on how many pods of each priority tier fit: the smallest, in all room pooled."""

    def __init__(self, groups: Sequence[AlikePods]) -> None:
        self._groups = groups
        self._tiers = [list(tier) for _, tier in groupby(range(len(groups)), key=lambda i: groups[i].tier)]
        self._smallest_first = [
            [sorted((groups[i].need[r], i) for i in tier) for r in range(len(groups[0].need))]
            for tier in self._tiers
        ]

    def above(self, counts: Sequence[int], room: Row) -> Row:
        """Returns at most how many pods of each tier fit, given `counts` taken from the first groups."""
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
            more = min(bisect_right(cost, max(free, 0)) - 1 for cost, free in zip(costs, left, strict=True))
            score[tier] += more
            left = [free - cost[more] for cost, free in zip(costs, left, strict=True)]
        return tuple(score)

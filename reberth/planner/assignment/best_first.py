"""Lists a pod's targets lazily in best-fit order, since most callers stop at the first few of thousands."""

import heapq
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from itertools import tee
from math import inf
from operator import ge

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.model.resources import PODS
from reberth.planner.assignment.assign import dimensions
from reberth.planner.assignment.targets import Targets
from reberth.planner.assignment.what_if import make_way
from reberth.planner.result import PlannedMove

Rank = tuple[int, ...]
"""A node's best-fit sort key, lowest first: whether it has one pod slot left, its room, and its index."""


class BestFirst:
    """The targets, sorted once by their room. Create it before any replacement is placed."""

    def __init__(self, pods: Sequence[PodInfo], targets: Targets) -> None:
        self._targets = targets
        self._resources = dimensions(targets.ledger, pods)
        slots, *rooms = targets.rooms([PODS, *self._resources])
        self._ranks = sorted(zip([free == 1 for free in slots], *rooms, range(len(slots)), strict=True))
        self._roomy: dict[Hashable, Iterator[Rank]] = {}

    def nodes(self, pod: PodInfo, used: Mapping[int, Rank]) -> Iterator[int]:
        """Yields the pod's targets with room, best fit first. `used` re-ranks the nodes that got a pod."""
        allowed = self._targets.allowed(pod)
        least = (0, *[pod.requests.get(resource) or -inf for resource in self._resources])
        if (allowed, least) not in self._roomy:
            # Each copy of a tee starts from the beginning, and no node is looked at twice.
            self._roomy[allowed, least] = tee(self._with_room(allowed, least), 1)[0]
        untouched = (rank for rank in copy(self._roomy[allowed, least]) if rank[-1] not in used)
        touched = sorted(r for r in used.values() if r >= least and r[-1] in allowed)
        return (r[-1] for r in heapq.merge(untouched, touched) if all(map(ge, r, least)))

    def _with_room(self, allowed: frozenset[int], least: tuple[float, ...]) -> Iterator[Rank]:
        for position in range(bisect_left(self._ranks, least), len(self._ranks)):
            rank = self._ranks[position]
            if rank[-1] in allowed and all(map(ge, rank, least)):
                yield rank

    def move_greedily(self, moves: Sequence[PlannedMove], stack: ExitStack) -> dict[str, str]:
        """Moves each pod to its best fit, in passes, since one that is stuck may be freed by a later move.

        Returns the target of each that moved, by its UID, in order. Closing `stack` takes the moves back.
        """
        snapshot, names = self._targets.snapshot, self._targets.names
        used: dict[int, Rank] = {}
        placed: dict[str, str] = {}
        while True:
            before = len(placed)
            for move in moves:
                if (new := move.replacement) is None or move.pod.uid in placed:
                    continue
                undo = make_way(snapshot, move)
                fitting = (i for i in self.nodes(new, used) if not snapshot.misfit(new, names[i]))
                if (index := next(fitting, None)) is None:
                    undo()
                    continue
                stack.callback(undo)
                stack.callback(snapshot.remove(move.pod.uid))
                stack.callback(snapshot.put(replace(new, node=names[index])))
                placed[move.pod.uid], used[index] = names[index], self.rank(index)
            if len(placed) == before:
                return placed

    def rank(self, index: int) -> Rank:
        free = self._targets.slot(index).free
        return (free.get(PODS, 0) == 1, *[free.get(resource, 0) for resource in self._resources], index)

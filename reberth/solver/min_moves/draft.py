"""A plan in the making: who leaves, who has a new node, and how much room there is once all that is done."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from reberth.solver.min_moves.problem import Mover, Resident
from reberth.solver.min_moves.rows import NEVER, minus, plus
from reberth.solver.min_moves.survey import Survey
from reberth.solver.packing.problem import Row

Cost = tuple[int, int]
"""Moves, and the GPUs of the pods that are moved."""


class Seeker(NamedTuple):
    """A pod that needs a node: an arrival, known by its position, or a resident that leaves."""

    mover: Mover
    who: int | Resident

    @property
    def home(self) -> int | None:
        return None if isinstance(self.who, int) else self.who.node

    @property
    def kind(self) -> tuple[object, ...]:
        """By the numbers, seekers of one kind can take each other's place."""
        return (self.mover,) if isinstance(self.who, int) else (self.mover, self.who.node, self.who.size)


class Draft:
    def __init__(self, survey: Survey[Any]) -> None:
        self._survey = survey
        arrivals = survey.goal.arrivals
        self.seeking = [Seeker(mover, position) for position, mover in enumerate(arrivals)]
        self.placed: list[tuple[Seeker, int]] = []
        self.leaving: dict[Resident, Mover] = {}
        self.gpus = 0
        self.changed: dict[int, Row] = {}
        """The room of the nodes that a pod leaves or lands on."""
        self.landing: dict[int, list[Row]] = {}
        self.emptied: set[int] = set()
        self._sizes = {mover.need[0] for mover in arrivals}
        # The GPUs that must yet be found free, on nodes on which nothing lands so far.
        self._wanted = sum(mover.need[0] for mover in arrivals)

    def room(self, node: int) -> Row:
        return self.changed.get(node) or self._survey.free[node]

    def shortage(self, node: int) -> Row:
        needed = map(any, zip(*self.landing[node], strict=True))
        return tuple([max(-free, 0) * asked for free, asked in zip(self.changed[node], needed, strict=True)])

    @contextmanager
    def evicting(self, pod: Resident, mover: Mover) -> Iterator[None]:
        lost = mover.need[0] - (0 if pod.node in self.emptied else pod.size[0])
        before = self._set_room(pod.node, plus(self.room(pod.node), pod.size))
        self.leaving[pod] = mover
        self.seeking.append(Seeker(mover, pod))
        self.gpus += pod.gpus
        self._wanted += lost
        yield
        self._wanted -= lost
        self.gpus -= pod.gpus
        self.seeking.pop()
        del self.leaving[pod]
        self._set_room(pod.node, before)

    @contextmanager
    def placing(self, position: int, node: int) -> Iterator[None]:
        seeker = self.seeking.pop(position)
        found = 0 if node in self.landing else max(self._survey.free[node][0], 0)
        before = self._set_room(node, minus(self.room(node), seeker.mover.need))
        self.landing.setdefault(node, []).append(seeker.mover.need)
        self.placed.append((seeker, node))
        self._wanted -= found
        yield
        self._wanted += found
        self.placed.pop()
        self.landing[node].pop()
        if not self.landing[node]:
            del self.landing[node]
        self._set_room(node, before)
        self.seeking.insert(position, seeker)

    def least(self, limit: int, moves: int, gpus: int) -> Cost:
        """No plan of up to `limit` moves that grows from this one, by at least so much, costs less."""
        made = len(self.leaving)
        moves, gpus = made + max(moves, self._nodes_wanted() - len(self.seeking)), self.gpus + gpus
        for size in self._sizes.union([mover.need[0] for mover in self.leaving.values()]):
            if size > self._survey.most_free and moves <= limit:
                large = [pod.gpus for pod, mover in self.leaving.items() if mover.need[0] >= size]
                ways = [way for way in self._survey.openings(size).items() if way[0] + len(large) <= limit]
                moves = max(moves, len(large) + _smallest([count for count, _ in ways]))
                gpus = max(gpus, sum(large) + _smallest([freed for _, freed in ways]))
        return moves, gpus

    def _nodes_wanted(self) -> int:
        """Free GPUs are of use only on a node on which a pod lands, and each pod lands on one."""
        wanted, count, free = self._wanted, 0, self._survey.free
        for node in self._survey.widest:
            if wanted <= 0 or free[node][0] <= 0:
                break
            if node not in self.landing and node not in self.emptied:
                wanted, count = wanted - free[node][0], count + 1
        return count if wanted <= 0 else NEVER

    def _set_room(self, node: int, room: Row | None) -> Row | None:
        before = self.changed.get(node)
        if room is None:
            del self.changed[node]
        else:
            self.changed[node] = room
        return before


def _smallest(amounts: Sequence[int]) -> int:
    return min(amounts, default=NEVER)

"""The nodes as the search sees them: no negative room, and a note of which ones to use last."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.solver.packing.problem import Row


@dataclass(frozen=True, slots=True)
class Nodes:
    rooms: list[Row]
    overcommitted: frozenset[int]
    """These look like the tightest fit of all, but are in trouble already."""


def nodes_of(free: Sequence[Row]) -> Nodes:
    """Raise negative room to 0, which takes the same pods: those that need none of that resource."""
    rooms = list(map(tuple, free))
    overcommitted = frozenset(node for node, room in enumerate(rooms) if room and min(room) < 0)
    for node in overcommitted:
        rooms[node] = tuple(max(amount, 0) for amount in rooms[node])
    return Nodes(rooms, overcommitted)

"""Prepares the nodes for the search: no negative room, and a note of which ones to use last."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.solver.packing.problem import Row


@dataclass(frozen=True, slots=True)
class Nodes:
    rooms: list[Row]
    overcommitted: frozenset[int]
    """The nodes that had negative room. They would look like the best fit, but are used last."""


def nodes_of(free: Sequence[Row]) -> Nodes:
    """Returns the nodes with negative room raised to 0, which admits the same pods: those that need none."""
    rooms = list(map(tuple, free))
    overcommitted = frozenset(node for node, room in enumerate(rooms) if room and min(room) < 0)
    for node in overcommitted:
        rooms[node] = tuple(max(amount, 0) for amount in rooms[node])
    return Nodes(rooms, overcommitted)

"""The input and the output of the packing search, and its nodes and pods as prepared for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.solver.result import Unsolved

Row = tuple[int, ...]
"""An amount of each resource. Best fit minimises the first, then the next."""


@dataclass(frozen=True, slots=True)
class Problem:
    """Pods to place on nodes, both known by their position."""

    free: Sequence[Row]
    """Each node's room. It may be negative: a need of 0 is never checked."""
    needs: Sequence[Row]
    allowed: Sequence[frozenset[int] | None] | None = None
    """For each pod, the nodes that it may use. None stands for all of them."""

    def __post_init__(self) -> None:
        widths = {*map(len, self.free), *map(len, self.needs)}
        if len(widths) > 1:
            raise ValueError(f"every row needs the same number of resources; found {sorted(widths)}")
        for pod, need in enumerate(self.needs):
            if min(need, default=0) < 0:
                raise ValueError(f"pod {pod} has a negative need: {need}")
        if self.allowed is None:
            return
        if len(self.allowed) != len(self.needs):
            raise ValueError(f"{len(self.needs)} pods need as many allowed sets, not {len(self.allowed)}")
        for nodes in set(self.allowed):
            if nodes and (min(nodes) < 0 or max(nodes) >= len(self.free)):
                raise ValueError(f"an allowed set names a node that is not among the {len(self.free)} given")

    def only(self, pods: Sequence[int], free: Sequence[Row]) -> "Problem":
        """Returns the problem of placing some of these pods in the room `free`."""
        allowed = None if self.allowed is None else [self.allowed[pod] for pod in pods]
        return Problem(free, [self.needs[pod] for pod in pods], allowed)


@dataclass(frozen=True, slots=True)
class Packed:
    """A solution, in which every pod has a node."""

    nodes: tuple[int, ...]
    """The node of each pod, in the order of `Problem.needs`."""


Outcome = Packed | Unsolved


@dataclass(frozen=True, slots=True)
class Nodes:
    """Each node's room with negative amounts raised to 0, and which nodes had such amounts."""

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


@dataclass(frozen=True, slots=True)
class Shape:
    """All the pods with one need and one set of allowed nodes. The search tries them in one order only."""

    need: Row
    allowed: frozenset[int] | None
    pods: tuple[int, ...]

    def allows(self, node: int) -> bool:
        return self.allowed is None or node in self.allowed

    def copies_in(self, room: Row) -> int:
        """Returns how many of these pods fit in `room`, which is not negative."""
        copies = len(self.pods)
        for free, need in zip(room, self.need, strict=True):
            if need * copies > free:
                copies = free // need
        return copies

    def left_of(self, room: Row, copies: int) -> Row:
        """Returns what remains of `room` once it holds so many of these pods."""
        return tuple([free - need * copies for free, need in zip(room, self.need, strict=True)])


def shapes_of(problem: Problem) -> list[Shape]:
    """Groups pods of equal need and allowed nodes: the largest first, then those with the fewest nodes."""
    pods: dict[tuple[Row, frozenset[int] | None], list[int]] = {}
    for pod, need in enumerate(problem.needs):
        allowed = None if problem.allowed is None else problem.allowed[pod]
        if allowed is not None and len(allowed) == len(problem.free):
            allowed = None
        pods.setdefault((tuple(need), allowed), []).append(pod)
    shapes = [Shape(need, allowed, tuple(members)) for (need, allowed), members in pods.items()]
    shapes.sort(key=lambda s: (s.need, -len(problem.free if s.allowed is None else s.allowed)), reverse=True)
    return shapes

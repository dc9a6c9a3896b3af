"""Packs pods by exact backtracking, a set of like pods a level. Its stack is explicit, so any size works."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from reberth.solver.packing.bounds import RemainingNeeds, demands_of, fits_alone
from reberth.solver.packing.portfolio import Work
from reberth.solver.packing.problem import Nodes, Packed, Row, Shape
from reberth.solver.result import Unsolved

_REMEMBERED_ROOMS = 200_000
"""Bounds the memory for dead ends, to a few tens of megabytes."""

_State = tuple[int, tuple[tuple[Row, int], ...]]
"""A depth, and the usable room and kind of each node, sorted: all that the rest of the search depends on."""
Split = list[tuple[int, int]]
"""Pairs of a node's position and the number of pods that it takes."""


@dataclass(slots=True)
class _ShapeChoice:
    """One level of the backtracking: the ways to share one set of identical pods among the nodes."""

    shape: Shape
    state: _State
    rooms: dict[int, Row]
    """The room, before this shape is placed, of each node that can still take a pod."""
    candidates: list[int]
    untried: Iterator[Split]
    split: Split = field(default_factory=list)

    def rooms_after(self) -> dict[int, Row]:
        rooms = self.rooms.copy()
        for position, copies in self.split:
            node = self.candidates[position]
            rooms[node] = self.shape.left_of(rooms[node], copies)
        return rooms


def backtrack(nodes: Nodes, shapes: list[Shape]) -> Work[Packed | Unsolved]:
    """Finds a placement, or proves that there is none. `shapes` must not be empty."""
    return _Backtracker(nodes).run(shapes)


class _Backtracker:
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._kinds = [0] * len(nodes.rooms)
        """Each node's kind. Nodes are of one kind when the same pods may use them."""
        self._dead_ends: set[_State] = set()
        self._remembered = 0

    def run(self, shapes: list[Shape]) -> Work[Packed | Unsolved]:
        rooms = dict(enumerate(self._nodes.rooms))
        # This check costs less than the greedy try did, so it too runs even if time has run out.
        if self._open(0, shapes[0], demands_of(shapes)[0], rooms) is None:
            return Unsolved.INFEASIBLE
        for shape in shapes:
            yield 1
            if not fits_alone(shape, self._nodes.rooms):
                return Unsolved.INFEASIBLE
        yield from self._sort_nodes_into_kinds(shapes)
        shapes = yield from self._largest_first(shapes)
        demands = demands_of(shapes)

        root = self._open(0, shapes[0], demands[0], rooms)
        stack = [] if root is None else [root]
        while stack:
            yield 1
            level = stack[-1]
            split = next(level.untried, None)
            if split is None:
                self._remember(stack.pop().state)
                continue
            level.split = split
            depth = len(stack)
            if depth == len(shapes):
                return _placement(stack)
            if deeper := self._open(depth, shapes[depth], demands[depth], level.rooms_after()):
                stack.append(deeper)
        return Unsolved.INFEASIBLE

    def _open(
        self, depth: int, shape: Shape, demand: RemainingNeeds, rooms: dict[int, Row]
    ) -> _ShapeChoice | None:
        """Returns the ways to place the identical pods `shape`, or None if the pods left cannot all fit."""
        places = 0
        usable: dict[int, Row] = {}
        for node, room in rooms.items():
            pods, trimmed = demand.usable(room)
            if pods:
                places += pods
                # Sharing the row where it is unchanged keeps a deep stack over many nodes small.
                usable[node] = room if trimmed == room else trimmed
        if not demand.within(places, list(usable.values())):
            return None

        ranked = sorted((room, self._kinds[node], node) for node, room in usable.items())
        state = (depth, tuple([(room, kind) for room, kind, _ in ranked]))
        if state in self._dead_ends:
            return None
        if overcommitted := self._nodes.overcommitted:
            ranked.sort(key=lambda entry: entry[2] in overcommitted)

        candidates: list[int] = []
        copies: list[int] = []
        twin: list[bool] = []
        previous = None
        for room, kind, node in ranked:
            if shape.allows(node) and (fitting := shape.copies_in(room)):
                candidates.append(node)
                copies.append(fitting)
                twin.append((room, kind) == previous)
                previous = (room, kind)
        return _ShapeChoice(shape, state, usable, candidates, splits(len(shape.pods), copies, twin))

    def _sort_nodes_into_kinds(self, shapes: list[Shape]) -> Work[None]:
        unused = 1
        for allowed in dict.fromkeys(shape.allowed for shape in shapes):
            yield 1
            parted: dict[int, int] = {}
            for node in sorted(allowed or ()):
                self._kinds[node] = parted.setdefault(self._kinds[node], unused + len(parted))
            unused += len(parted)

    def _largest_first(self, shapes: list[Shape]) -> Work[list[Shape]]:
        """Sorts sets of identical pods by one pod's share of the room open to it, the largest first."""
        rooms = self._nodes.rooms
        totals: dict[frozenset[int] | None, Row] = {}
        for allowed in {shape.allowed for shape in shapes}:
            yield 1
            open_rooms = rooms if allowed is None else [rooms[node] for node in allowed]
            totals[allowed] = tuple(map(sum, zip(*open_rooms, strict=True)))

        def share(shape: Shape) -> int:
            amounts = zip(shape.need, totals[shape.allowed], strict=True)
            return sum((need << 32) // total for need, total in amounts if need)

        return sorted(shapes, key=share, reverse=True)

    def _remember(self, state: _State) -> None:
        if self._remembered > _REMEMBERED_ROOMS:
            self._dead_ends.clear()
            self._remembered = 0
        self._dead_ends.add(state)
        self._remembered += len(state[1])


def _placement(stack: list[_ShapeChoice]) -> Packed:
    targets: dict[int, int] = {}
    for level in stack:
        nodes = [level.candidates[position] for position, copies in level.split for _ in range(copies)]
        targets.update(zip(level.shape.pods, nodes, strict=True))
    return Packed(tuple(targets[pod] for pod in range(len(targets))))


def splits(pods: int, copies: Sequence[int], twin: Sequence[bool]) -> Iterator[Split]:
    """Yields each way to share `pods` identical pods among nodes, first the one that fills the first most.

    The node at a position takes at most `copies` there, which is at least 1. `twin` marks a node that is
    identical to the one before it, and so never takes more than that one. The work between two splits is
    linear in `pods`. The yielded list is reused: it is valid until the next one is asked for.
    """
    count = len(copies)
    after_twins = [count] * count
    from_here = [0] * (count + 1)
    for position in reversed(range(count)):
        following = position + 1
        after_twins[position] = after_twins[following] if following < count and twin[following] else following
        from_here[position] = from_here[following] + copies[position]

    split: Split = []
    position, left = 0, pods
    take = min(copies[0], left) if copies else 0
    while True:
        # Go on only if the rest still fits when this node, and so each of its twins, takes at most `take`.
        if take and take * (after_twins[position] - position) + from_here[after_twins[position]] >= left:
            split.append((position, take))
            left -= take
            if left:
                position += 1
                take = min(take if twin[position] else copies[position], left)
                continue
            yield split
        if not split:
            return
        position, take = split.pop()
        left += take
        take -= 1
        if not take and after_twins[position] < count:
            position = after_twins[position]
            take = min(copies[position], left)

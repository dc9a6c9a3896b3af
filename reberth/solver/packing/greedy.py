"""Packs by best-fit decreasing. This quick first try settles most drains, and proves nothing if it fails."""

from bisect import bisect_left, insort
from itertools import compress, count, islice
from operator import ge, itemgetter

from reberth.solver.packing.problem import Nodes, Packed, Row, Shape

_Pool = list[tuple[Row, int]]
"""Nodes and their room, the tightest first."""

_MANY_SHAPES = 32
"""With more shapes than this, it pays to drop the nodes that take no pod at all beforehand."""
_MISSES_BEFORE_BISECT = 16
"""Nodes without room before a bisection, which can skip thousands but costs as much as several checks."""
_BARRED_BEFORE_SCAN = 64
"""Nodes not allowed before a scan, which skips them much faster but first has to walk to its start."""


def best_fit_decreasing(nodes: Nodes, shapes: list[Shape]) -> Packed | None:
    """Puts each pod, in the order of `shapes`, on the tightest node that takes it. None if one is left."""
    healthy: _Pool = []
    last_resort: _Pool = []
    for node, room in enumerate(nodes.rooms):
        (last_resort if node in nodes.overcommitted else healthy).append((room, node))
    if len(shapes) > _MANY_SHAPES:
        least = tuple(map(min, *(shape.need for shape in shapes)))
        healthy = [entry for entry in healthy if all(map(ge, entry[0], least))]
    healthy.sort()
    last_resort.sort()

    targets = [0] * sum(len(shape.pods) for shape in shapes)
    for shape in shapes:
        waiting = list(reversed(shape.pods))
        _fill(healthy, shape, waiting, targets)
        if waiting:
            _fill(last_resort, shape, waiting, targets)
        if waiting:
            return None
    return Packed(tuple(targets))


def _fill(pool: _Pool, shape: Shape, waiting: list[int], targets: list[int]) -> None:
    # A node that takes a pod only gets tighter, so it stays the best fit until it is full, and moves
    # towards the front of the pool. One pass therefore serves every pod of the shape.
    need, allowed = shape.need, shape.allowed
    position, misses, barred = bisect_left(pool, (need, 0)), 0, 0
    while waiting and position < len(pool):
        room, node = pool[position]
        if not all(map(ge, room, need)):
            misses += 1
            if not misses % _MISSES_BEFORE_BISECT:
                # No room fits that starts as this one does and then sorts before the rest of the need.
                short = list(map(ge, room, need)).index(False)
                position = bisect_left(pool, (room[:short] + need[short:], 0), position)
                continue
        elif allowed is not None and node not in allowed:
            barred += 1
            if not barred % _BARRED_BEFORE_SCAN:
                position = _next_allowed(pool, position, allowed)
                continue
        else:
            copies = min(shape.copies_in(room), len(waiting)) if len(waiting) > 1 else 1
            for _ in range(copies):
                targets[waiting.pop()] = node
            del pool[position]
            insort(pool, (shape.left_of(room, copies), node))
        position += 1


def _next_allowed(pool: _Pool, start: int, allowed: frozenset[int]) -> int:
    nodes = map(itemgetter(1), islice(pool, start, None))
    return next(compress(count(start), map(allowed.__contains__, nodes)), len(pool))

"""Arithmetic on amounts of resources."""

from collections.abc import Iterable, Sequence
from operator import add, sub

from reberth.solver.packing.problem import Row

NEVER = 1 << 62
"""More moves than any plan has."""


def plus(one: Row, other: Row) -> Row:
    return tuple(map(add, one, other))


def minus(one: Row, other: Row) -> Row:
    return tuple(map(sub, one, other))


def fits(need: Row, room: Row) -> bool:
    for needed, free in zip(need, room, strict=False):  # noqa: SIM110 - twice as fast as all()
        if needed > free and needed:
            return False
    return True


def shortage(size: Iterable[int], room: Row, copies: int = 1) -> list[int]:
    """Returns how much of each resource the room lacks for that many pods of this size."""
    return [max(copies * need - free, 0) if need else 0 for need, free in zip(size, room, strict=True)]


def fewest_covering(sizes: Sequence[Row], short: Sequence[int]) -> int:
    """Returns a lower bound on how many pods of these sizes must leave to free `short`."""
    counts = [fewest_adding_up([size[r] for size in sizes], lack) for r, lack in enumerate(short) if lack]
    return max(counts) if counts else 0


def fewest_adding_up(amounts: Sequence[int], total: int) -> int:
    """Returns how few of the amounts add up to `total` or more, or NEVER."""
    for count, amount in enumerate(sorted(amounts, reverse=True), 1):
        total -= amount
        if total <= 0:
            return count
    return NEVER

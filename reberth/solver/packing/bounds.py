"""Bounds how much of a node's room the pods still to be placed could ever use."""

from dataclasses import dataclass
from math import gcd
from operator import add, ge

from reberth.solver.packing.problem import Row, Shape


@dataclass(frozen=True, slots=True)
class RemainingNeeds:
    """A summary of the pods still to be placed, resource by resource."""

    pods: int
    total: Row
    least: Row
    most: Row
    step: Row
    """The greatest common divisor of the needs: room is only ever used in multiples of it."""

    def usable(self, room: Row) -> tuple[int, Row]:
        """Returns at most how many of the pods fit in `room`, and `room` less what they could never use.

        Exactly the same sets of pods fit in the trimmed room. Trimming tightens the totals, and makes
        nodes equal that differ only in a resource of which they have plenty.
        """
        pods = self.pods
        for free, least in zip(room, self.least, strict=True):
            if least * pods > free:
                pods = free // least
        if not pods:
            return 0, room
        limits = zip(room, self.step, self.most, self.total, strict=True)
        return pods, tuple(
            [min(free - free % step, pods * most, total) if step else 0 for free, step, most, total in limits]
        )

    def within(self, pods: int, rooms: list[Row]) -> bool:
        """True if `pods` pod slots, and `rooms` pooled into one, are enough for the pods still to place."""
        return pods >= self.pods and all(map(ge, map(sum, zip(*rooms, strict=True)), self.total))


def demands_of(shapes: list[Shape]) -> list[RemainingNeeds]:
    """Returns, for each set of identical pods in `shapes`, the combined needs of it and all after it."""
    demands: list[RemainingNeeds] = []
    for shape in reversed(shapes):
        pods, need = len(shape.pods), shape.need
        total = tuple(amount * pods for amount in need)
        rest = demands[-1] if demands else RemainingNeeds(0, (0,) * len(need), need, need, need)
        demand = RemainingNeeds(
            pods=pods + rest.pods,
            total=tuple(map(add, total, rest.total)),
            least=tuple(map(min, need, rest.least)),
            most=tuple(map(max, need, rest.most)),
            step=tuple(map(gcd, need, rest.step)),
        )
        demands.append(demand)
    return demands[::-1]


def fits_alone(shape: Shape, rooms: list[Row]) -> bool:
    """True if this set of identical pods would all fit in `rooms` if there were no other pods."""
    left = len(shape.pods)
    for node in range(len(rooms)) if shape.allowed is None else shape.allowed:
        left -= shape.copies_in(rooms[node])
        if left <= 0:
            return True
    return False

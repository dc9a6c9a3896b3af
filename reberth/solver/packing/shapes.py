"""Groups identical pods into shapes, so that the search never tries them in another order."""

from dataclasses import dataclass

from reberth.solver.packing.problem import Problem, Row


@dataclass(frozen=True, slots=True)
class Shape:
    """All the pods with one need and one set of allowed nodes."""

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
    """Returns the problem's shapes: the largest first, and of equal ones the one with the fewest nodes."""
    pods: dict[tuple[Row, frozenset[int] | None], list[int]] = {}
    for pod, need in enumerate(problem.needs):
        allowed = None if problem.allowed is None else problem.allowed[pod]
        if allowed is not None and len(allowed) == len(problem.free):
            allowed = None
        pods.setdefault((tuple(need), allowed), []).append(pod)
    shapes = [Shape(need, allowed, tuple(members)) for (need, allowed), members in pods.items()]
    shapes.sort(key=lambda s: (s.need, -len(problem.free if s.allowed is None else s.allowed)), reverse=True)
    return shapes

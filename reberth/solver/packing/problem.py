"""The input and the output of the packing search."""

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

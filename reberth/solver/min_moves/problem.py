"""What the search for the fewest moves is asked, what it asks back, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from reberth.solver.packing.problem import Row

T = TypeVar("T")


class RunningPod(NamedTuple):
    """A running pod that might be moved."""

    size: Row
    key: str
    node: int
    gpus: int
    """What moving it costs: its GPUs of every kind, so no less than the first of `size`."""


class PodNeeds(NamedTuple):
    """What a pod asks of its new node."""

    size: Row
    allowed: frozenset[int] | None = None
    """None stands for every node."""
    likely: frozenset[int] | None = None
    """Those of the allowed nodes to try first, if the rules are known to object to the others for now."""


class Relocation(NamedTuple):
    pod: RunningPod
    need: Row
    target: int


class Solution(NamedTuple):
    """A plan that is right by the numbers."""

    moves: tuple[Relocation, ...]
    """In an order in which each has room while its old pod still runs."""
    nodes: tuple[int, ...]
    """The node of each arrival, once all moves are made."""
    emptied: tuple[int, ...]


@dataclass(frozen=True)
class Goal:
    """Nodes are known by their position. The first resource is the GPU."""

    free: Sequence[Row]
    """Each node's room. It may be negative: a need of 0 is never checked."""
    arrivals: Sequence[PodNeeds] = ()
    """Pods that need a node. They cost no move, and leave no room behind."""
    emptiable: Sequence[tuple[int, Sequence[RunningPod]]] = ()
    """Nodes, each with the pods that must leave if it is to count as empty."""
    empty: int = 0
    """How many of those must be empty in the end. Nothing lands on them."""


class MoveRules(ABC, Generic[T]):
    """All that numbers cannot say. The search asks as late and as little as it can."""

    inconclusive = False
    """Whether `validate` has refused a plan that may be right. Nothing is proven after that."""

    @abstractmethod
    def pods_on(self, node: int) -> Sequence[RunningPod]:
        """The node's pods that may turn out to be movable. It is asked about many nodes, once each."""

    @abstractmethod
    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        """None if the pod must stay. It needs no less than its size."""

    @abstractmethod
    def validate(self, plan: Solution) -> T | None:
        """The plan in the caller's terms, or None if a rule refuses it."""

    def may_move_together(self, pods: Sequence[RunningPod]) -> bool:
        """Whether these may all be moved in one plan. If not, no more may."""
        return True

    def interacting(self, moved: Sequence[RunningPod]) -> Iterable[RunningPod]:
        """The pods whose place bears on these or on the arrivals, room apart."""
        return ()


@dataclass(frozen=True)
class Found(Generic[T]):
    plan: T
    optimal: bool
    """Whether it is proven that no plan has fewer moves, or as many and fewer GPUs."""

"""The input, the callbacks and the output of the search for the fewest moves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from reberth.solver.packing.problem import Row

T = TypeVar("T")
Cost = tuple[int, int]
"""The number of moves, and the GPUs of the pods that are moved. A group's pods all count, once."""


class RunningPod(Struct, frozen=True, order=True, gc=False):
    """A running pod that might be moved. It is a Struct, since a search may create one for every pod."""

    size: Row
    key: str
    node: int
    gpus: int
    """The cost of moving it: its GPUs of every kind, so no less than `size[0]`."""


@dataclass(frozen=True, eq=False)
class Group:
    """Pods that restart together. Those that change node do so in one step, so none gets another's room."""

    pods: tuple[RunningPod, ...]
    """The members that may turn out to be movable."""
    cost: Cost
    """Paid once, however many of them move. It is no less than theirs, or nothing for an arrival's group."""


class PodNeeds(NamedTuple):
    """The room that a pod needs on its new node, and the nodes that it may use."""

    size: Row
    allowed: frozenset[int] | None = None
    """The nodes that it may use. None stands for every node."""
    likely: frozenset[int] | None = None
    """Those of the allowed nodes to try first, if the rules are known to object to the others for now."""
    group: Group | None = None


class Relocation(NamedTuple):
    pod: RunningPod
    need: Row
    target: int


class Arrival(NamedTuple):
    position: int
    """Its place among the goal's arrivals."""
    need: Row
    target: int


class Step(NamedTuple):
    """One pod's move, or all of a group's. Each has its room while all of the old pods still run."""

    moves: tuple[Relocation, ...]
    arrivals: tuple[Arrival, ...] = ()
    """Those of the group. Arrivals that are in no step come after the last."""


class Solution(NamedTuple):
    """A plan that fits by room, before the other rules have been checked."""

    steps: tuple[Step, ...]
    """The steps, in an order in which each has room."""
    nodes: tuple[int, ...]
    """The node of each arrival, once all moves are made."""
    emptied: tuple[int, ...]

    @property
    def moves(self) -> tuple[Relocation, ...]:
        return tuple(move for step in self.steps for move in step.moves)


@dataclass(frozen=True)
class RoomGoal:
    """The pods to place or the nodes to empty. Nodes are known by position. The first resource is the GPU."""

    free: Sequence[Row]
    """Each node's room. It may be negative: a need of 0 is never checked."""
    arrivals: Sequence[PodNeeds] = ()
    """Pods that need a node. They cost no move, and leave no room behind."""
    emptiable: Sequence[tuple[int, Sequence[RunningPod]]] = ()
    """Nodes, each with the pods that must leave if it is to count as empty."""
    empty: int = 0
    """How many of those nodes must be empty in the end. No pod moves to them."""
    leaving: Sequence[RunningPod] = ()
    """Pods of the arrivals' groups that must change node too. Later steps may use the room that they free."""

    def total_shortage(self) -> tuple[int, int, int] | None:
        """Returns a resource that all nodes together lack, with its need and free amount, or None."""
        for resource, sizes in enumerate(zip(*(pod.size for pod in self.arrivals), strict=True)):
            if sum(sizes) > (free := sum([room[resource] for room in self.free if room[resource] > 0])):
                return resource, sum(sizes), free
        return None


class MoveRules(ABC, Generic[T]):
    """The caller's rules, other than room, on which pods may move. They are asked as seldom as possible."""

    inconclusive = False
    """True once `validate` has refused a plan that may be right. Nothing is proven after that."""

    @abstractmethod
    def pods_on(self, node: int) -> Sequence[RunningPod]:
        """Returns the node's pods that may turn out to be movable. It is called once each for many nodes."""

    @abstractmethod
    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        """Returns what the pod needs on a new node, no less than its size, or None if it must stay."""

    @abstractmethod
    def validate(self, plan: Solution) -> T | None:
        """Returns the plan in the caller's terms, or None if a rule refuses it."""

    def group_of(self, pod: RunningPod) -> Group | None:
        """Returns, at less expense, the group that `needs_of` would give: one object for all members."""
        return None

    def likely_cost(self, pods: Sequence[RunningPod]) -> Cost:
        """Returns what moving these pods would cost, if they may. It only decides what is tried first."""
        return len(pods), sum(pod.gpus for pod in pods)

    def may_move_together(self, pods: Sequence[RunningPod]) -> bool:
        """True if these pods may all be moved in one plan. If they may not, no larger set may."""
        return True

    def interacting(self, moved: Sequence[RunningPod]) -> Iterable[RunningPod]:
        """Returns the pods whose node affects where `moved` or the goal's new pods fit, room aside."""
        return ()


@dataclass(frozen=True)
class Found(Generic[T]):
    plan: T
    cost: Cost
    optimal: bool = False
    """True if it is proven that no plan has fewer moves, or as many and fewer GPUs."""

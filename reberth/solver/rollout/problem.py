"""A rollout as integers: nodes to empty once each, and pods that move out of their way.

A step empties some nodes. Each pod on them goes to room that was free before the step, and its whole unit
restarts. The unit's other members may move too, at no further cost. A paused member needs no room: it returns
to its node after the step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

Row = tuple[int, ...]
"""Amounts of resources. The first is GPUs of any kind, and the second is CPU."""

GONE = -1
"""The target of a pod that is evicted with no replacement."""


class Node(NamedTuple):
    free: Row
    node_class: int
    """Nodes of one class admit the same pods, and are in the same topology domains. Lower is preferred."""


class Pod(NamedTuple):
    node: int
    need: Row
    classes: frozenset[int] | None
    """Where its replacement may run. None if it gets none."""
    unit: int
    may_stay: bool = True
    """False if it could not restart on the node that it has now."""
    moves_once: bool = False
    """If true, it may not go to a node that is yet to be serviced."""
    is_related: bool = False
    """True if other pods bear on where it fits, other than by taking room."""


class Together(NamedTuple):
    """Members that must share a topology domain."""

    members: frozenset[int]
    domains: Sequence[int | None]
    """The domain of each node class."""


class Unit(NamedTuple):
    """Pods that restart together: a gang, or one pod."""

    members: tuple[int, ...]
    cost: int
    may_pause: bool = False
    budgets: tuple[tuple[int, int], ...] = ()
    """Each budget that a pause draws on, and by how much."""
    together: tuple[Together, ...] = ()


class Relations(Protocol):
    """Judges the rules between pods. It is told of every move that is tried."""

    def move(self, pod: int, node: int) -> None: ...

    def allow(self, pod: int, node: int) -> bool:
        """True if the pod, which has been moved to GONE, may go to the node."""


@dataclass(frozen=True)
class Problem:
    nodes: Sequence[Node]
    pods: Sequence[Pod]
    units: Sequence[Unit]
    pending: frozenset[int]
    """The nodes that are yet to be serviced. A pod that goes there must move again."""
    blocked: frozenset[int] = frozenset()
    """Those of them that cannot be emptied now."""
    most_at_once: int = 1
    budgets: Sequence[int] = ()
    """How many pods each budget lets be paused at once."""
    relations: Relations | None = None

    @cached_property
    def domains(self) -> list[Sequence[int | None]]:
        """The `domains` of the sets that stay together, each once."""
        return list(
            {id(each.domains): each.domains for unit in self.units for each in unit.together}.values()
        )


class Step(NamedTuple):
    nodes: tuple[int, ...]
    targets: Mapping[int, int]
    """For each pod that changes node or is paused, where it runs afterwards."""
    units: tuple[int, ...]
    """Those that restart."""
    paused: tuple[int, ...]


class Cost(NamedTuple):
    """What a schedule is judged by, in this order."""

    nodes_left: int = 0
    restarts: int = 0
    steps: int = 0
    pods_paused: int = 0

    def plus(self, step: Step, problem: Problem) -> "Cost":
        units = problem.units
        return Cost(
            self.nodes_left - len(step.nodes),
            self.restarts + sum(units[unit].cost for unit in step.units),
            self.steps + 1,
            self.pods_paused + sum(units[unit].cost for unit in step.paused),
        )


class Schedule(NamedTuple):
    steps: Sequence[Step]
    cost: Cost
    optimal: bool = False

    @classmethod
    def of(cls, steps: Sequence[Step], problem: Problem) -> "Schedule":
        cost = Cost(len(problem.pending - problem.blocked))
        for step in steps:
            cost = cost.plus(step, problem)
        return cls(steps, cost)

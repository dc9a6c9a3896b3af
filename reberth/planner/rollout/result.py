"""The limits of a rollout, and its plan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from reberth.api.moves import Blocker
from reberth.model.pod import PodInfo
from reberth.planner.result import PlannedMove
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.owners import workloads_of


@dataclass(frozen=True)
class RolloutLimits:
    most_at_once: int = 1
    pausing: bool = False
    refused: Mapping[str, Sequence[Blocker]] = field(default_factory=dict)
    """By node: why its drain has just been refused. It is not tried again in this plan."""


@dataclass(frozen=True)
class RolloutStepPlan:
    """Nodes that one drain empties, and that are then serviced together."""

    nodes: tuple[str, ...]
    restarts: Counter[str]
    """How many pods of each workload restart, by its title."""
    targets: Mapping[str, str] | None = None
    """By UID, where pods run afterwards. None if the drain has to make room, and so plans by itself."""
    paused_gangs: tuple[str, ...] = ()
    blocked: bool = False
    """If true, it can start only once some blocker has gone."""


@dataclass(frozen=True)
class RolloutPlan:
    steps: list[RolloutStepPlan]
    """Each node is in one. Those that are blocked come last."""
    blockers: Mapping[str, Sequence[Blocker]]
    """By node."""
    lacking_room: frozenset[str]
    """The blocked nodes whose pods may all move."""
    pods: Counter[str]
    """How many running pods of each workload have to leave the nodes."""
    drain_loop: Counter[str] = field(default_factory=Counter)
    """Each workload's restarts under a plain loop of drains, if that was asked for."""
    optimal: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def restarts(self) -> Counter[str]:
        """Each workload's, over all steps."""
        total = Counter[str]()
        for step in self.steps:
            total.update(step.restarts)
        return total

    @property
    def distinct_blockers(self) -> list[Blocker]:
        """The first blocker of each pod and reason. Those of a gang's members come with each of its nodes."""
        first: dict[object, Blocker] = {}
        for found in (found for some in self.blockers.values() for found in some):
            first.setdefault((found.namespace, found.pod or found.message, found.reason), found)
        return list(first.values())


def workload_title(pod: PodInfo, gang: Gang | None) -> str:
    """Returns what a rollout calls the pod's gang or workload: `Deployment ml/chat`."""
    if gang:
        return gang.title
    workload = workloads_of(pod)[-1]
    return f"{workload.kind} {workload.namespace}/{workload.name}"


def restarts_in(moves: Sequence[PlannedMove]) -> Counter[str]:
    return Counter(
        workload_title(move.pod, move.gang) for move in moves if move.evicts and not move.pod.finished
    )

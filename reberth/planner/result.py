"""The planner's three answers: a plan, proven blockers, or no verdict in the time allowed."""

from dataclasses import dataclass, field

from reberth.api import workload
from reberth.api.moves import Action, Blocker, Move, MoveState
from reberth.model.pod import PodInfo


@dataclass(frozen=True)
class PlannedMove:
    """What is to happen to one pod."""

    pod: PodInfo
    action: Action
    replacement: PodInfo | None = None
    """The pod that is expected in its place, if room must be found for one."""
    target: str | None = None
    sequence: int | None = None
    surge: bool = False
    """The pod stays until its replacement is Ready."""
    wave: int = 0
    """Its target has room for it once the pods of all earlier waves have gone."""

    @property
    def evicts(self) -> bool:
        return self.action not in (Action.WAIT, Action.SKIP) and not self.pod.terminating

    def to_status(self) -> Move:
        pod, owner = self.pod, self.pod.owner
        keys = workload.keys_of(pod.namespace, owner.kind, owner.name, pod.labels) if owner else ()
        return Move(
            namespace=pod.namespace,
            pod=pod.name,
            uid=pod.uid,
            action=self.action,
            source_node=pod.node or "",
            target_node=self.target,
            state=MoveState.SKIPPED if self.action == Action.SKIP else MoveState.PLANNED,
            owner=keys[0].partition("/")[2] if keys else None,
            workload=keys[-1].partition("/")[2] if keys else None,
            wave=self.wave or None,
            sequence=self.sequence,
            surge=self.surge or None,
        )


@dataclass(frozen=True)
class Plan:
    moves: list[PlannedMove]
    warnings: list[str] = field(default_factory=list)
    left: list[Blocker] = field(default_factory=list)
    """In a partial plan, why each of the other pods stays."""
    unplaced: list[PlannedMove] = field(default_factory=list)
    """Those of the pods that stay for which another node would be enough."""
    optimal: bool | None = None
    """Whether it is proven that no plan moves more pods, or uses fewer nodes, where that was asked for."""
    cleared: tuple[str, ...] = ()
    """For a Defrag: the node that the waiting pod is to get, or the nodes that the plan frees."""


@dataclass(frozen=True)
class Infeasible:
    """Proven."""

    blockers: list[Blocker]


@dataclass(frozen=True)
class OutOfTime:
    """A plan may or may not exist."""


Answer = Plan | Infeasible | OutOfTime


def blocker(pod: PodInfo, reason: str, message: str) -> Blocker:
    """The message reads on from the pod's name, and ends with the way out."""
    return Blocker(namespace=pod.namespace, pod=pod.name, reason=reason, message=message)

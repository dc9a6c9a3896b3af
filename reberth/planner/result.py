"""The planner's three answers: a plan, proven blockers, or no verdict in the time allowed."""

from dataclasses import dataclass, field

from reberth.api.gangs import Stop
from reberth.api.moves import Action, Blocker, Move, MoveState
from reberth.model.pod import PodInfo
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.gangs.roles import role_of
from reberth.workloads.owners import workloads_of


@dataclass(frozen=True)
class PlannedMove:
    """One pod's part in a plan: its action, its target and its turn."""

    pod: PodInfo
    action: Action
    replacement: PodInfo | None = None
    """The pod that is expected in its place, if room must be found for one."""
    target: str | None = None
    sequence: int | None = None
    surge: bool = False
    """If true, the pod stays until its replacement is Ready."""
    wave: int = 0
    """Its target has room for it once the pods of all earlier waves have gone."""
    retry_eviction: bool = False
    """If true, a budget or a webhook that refuses its eviction now is expected to give way."""
    has_no_room: bool = False
    """If true, it is evicted because the plan has no target for it, so its replacement is not to run."""

    gang: Gang | None = None
    """The gang that restarts with it. In a finished plan each running member has a move, all in one wave."""
    paused: bool = False
    """If true, it is a member that comes back to its node although that is drained."""

    @property
    def in_place(self) -> bool:
        """True for a gang's member that restarts on its own node."""
        return self.gang is not None and self.target == self.pod.node

    @property
    def unit(self) -> str:
        """A key that is equal for the moves that go as one: those of a gang."""
        return self.gang.key if self.gang else self.pod.uid

    @property
    def stopped_by_owner(self) -> bool:
        """True for a gang's member that its owner deletes. Unlike an eviction, that counts as no failure."""
        return self.gang is not None and self.gang.stops[self.pod.uid] in (Stop.SUSPEND, Stop.WITH_LEADER)

    @property
    def evicts(self) -> bool:
        return self.action not in (Action.WAIT, Action.SKIP) and not self.pod.terminating

    def size(self, resources: list[str]) -> list[int]:
        return [(self.replacement or self.pod).requests.get(resource, 0) for resource in resources]

    def to_status(self) -> Move:
        """Returns the entry for `status.moves`, in its first state."""
        pod, workloads = self.pod, workloads_of(self.pod)
        if self.gang and pod.uid in self.gang.workloads:
            workloads.append(self.gang.workloads[pod.uid])
        return Move(
            namespace=pod.namespace,
            pod=pod.name,
            uid=pod.uid,
            action=self.action,
            source_node=pod.node or "",
            target_node=self.target,
            state=MoveState.SKIPPED if self.action == Action.SKIP else MoveState.PLANNED,
            owner=str(workloads[0]) if pod.owner else None,
            owner_group=pod.owner.group if pod.owner else None,
            workload=str(workloads[-1]) if pod.owner else None,
            gang=self.gang.name if self.gang else None,
            role=role_of(pod) if self.gang else None,
            stop=self.gang.stops[pod.uid] if self.gang else None,
            paused=self.paused or None,
            wave=self.wave or None,
            sequence=self.sequence,
            surge=self.surge or None,
        )


@dataclass(frozen=True)
class Plan:
    """The moves that reach the goal, in order."""

    moves: list[PlannedMove]
    warnings: list[str] = field(default_factory=list)
    left: list[Blocker] = field(default_factory=list)
    """In a partial plan, why each of the other pods stays."""
    unplaced: list[PlannedMove] = field(default_factory=list)
    """Those of the pods that stay for which another node would be enough."""
    optimal: bool | None = None
    """Whether it is proven that no plan moves more pods, or uses fewer nodes, where that was asked for."""
    cleared: tuple[str, ...] = ()
    """For a Defrag: the nodes that the waiting pods are to get, or those that the plan frees."""
    arrivals: tuple[PodInfo, ...] = field(default=(), compare=False)
    """The waiting pods, each with its node. A gang's members that do not exist yet have stand-ins."""
    bound_members: frozenset[str] = field(default=frozenset(), compare=False)
    """The UIDs of the waiting gang's members that have nodes already."""
    room_for: str = field(default="", compare=False)
    """What messages call the waiting pod, gang or owner."""
    doubtful: frozenset[str] = frozenset()
    """The targets that may not last, but whose room is needed."""

    @property
    def blockers(self) -> list[Blocker]:
        return self.left


@dataclass(frozen=True)
class Infeasible:
    """The planner's answer when it has proven that no plan exists, with the blockers that say why."""

    blockers: list[Blocker]


@dataclass(frozen=True)
class OutOfTime:
    """The search ended with no plan found, and none ruled out."""

    blockers: list[Blocker] = field(default_factory=list)
    """The pipeline adds one, which gives the time limit."""


Answer = Plan | Infeasible | OutOfTime


def blocker(pod: PodInfo, reason: str, message: str) -> Blocker:
    """Returns a blocker for the pod. The message reads on from the pod's name, and ends with the way out."""
    return Blocker(namespace=pod.namespace, pod=pod.name, reason=reason, message=message)

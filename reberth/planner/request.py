"""What the planner is asked: the nodes to empty or the room to make, and the policy for moving pods."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from reberth.api import names
from reberth.api.base import LabelSelector
from reberth.api.defrag import DefragSpec
from reberth.api.gangs import Gangs
from reberth.api.moves import Move
from reberth.api.nodedrain import (
    MoveStrategy,
    NodeDrainOptions,
    NodeDrainSpec,
    Objective,
    OnWaitTimeout,
    TargetNodes,
    UnmanagedPods,
    WhenBlocked,
)
from reberth.api.pod_rules import PodRule
from reberth.model.pod import PodInfo
from reberth.model.selectors import Requirement, Selector


@dataclass(frozen=True)
class MovePolicy:
    """How pods may be moved. The NodeDrain fields of the same names describe each option."""

    pod_rules: tuple[PodRule, ...] = ()
    unmanaged_pods: UnmanagedPods = UnmanagedPods.REFUSE
    delete_empty_dir_data: bool = False
    surge: bool = False
    allow_partial: bool = False
    evict_without_room: bool = False
    """If true, a partial plan evicts the pods for which it has no target, as whenBlocked: Evict asks."""
    objective: Objective = Objective.BEST_FIT
    required_targets: Selector | None = None
    preferred_targets: Selector | None = None
    max_extra_moves: int = 0
    """How many consenting pods may move from nodes that are not being emptied."""
    preempt_negative_priority: bool = False
    pod_ready_timeout: str = "10m"
    gangs: Gangs | None = None
    on_wait_timeout: OnWaitTimeout = OnWaitTimeout.FAIL


@dataclass(frozen=True)
class PlanRequest:
    """One question for the planner. Its goal is one of `nodes`, `room_for` and `free_nodes`."""

    nodes: tuple[str, ...] = ()
    """The nodes to cordon and empty."""
    pod_selector: Selector = field(default_factory=Selector)
    """Which of those nodes' pods are to move."""
    pod_uids: frozenset[str] | None = None
    """If set, only these of them."""
    room_for: str | None = None
    """The waiting pod to make room for, as namespace/name."""
    room_for_kind: str = ""
    """If set, `room_for` names an owner of this kind, and the room is for all of its pods that wait."""
    waiting_members: frozenset[str] = frozenset()
    """The UIDs of the pods that the current plan makes room for. They are no rivals of its moves."""
    free_nodes: int = 0
    """How many GPU nodes, of the planner's choice, are to have all their GPUs free."""
    free_among: Selector = field(default_factory=Selector)
    """The nodes that count for `free_nodes`."""
    policy: MovePolicy = MovePolicy()
    assume_consent: bool = False
    """For a preview only: every pod counts as labelled `reberth.dev/movable: always`."""

    # What a rollout's plan asks of the drain.
    planned_targets: Mapping[str, str] | None = None
    """By UID, where pods are to run afterwards."""
    paused_gangs: frozenset[str] = frozenset()
    """The keys of the gangs whose members come back to their drained nodes, if they have no other target."""

    # The controller's settings.
    operator_namespace: str = names.DEFAULT_NAMESPACE
    default_rules: tuple[PodRule, ...] = ()
    """The cluster's pod rules, which come after the policy's."""
    default_gangs: Gangs = Gangs.REFUSE
    may_recreate: bool = False
    """Whether the controller is allowed to create pods outside its own namespace."""

    # What earlier plans, and other drains, have done so far.
    avoid: frozenset[str] = frozenset()
    """Nodes that must not be targets."""
    to_be_drained: Mapping[str, str] = field(default_factory=dict)
    """The nodes that unfinished NodeDrains have named, each with one's name. They are the last resort."""
    accepted_doubts: frozenset[str] = frozenset()
    """The targets that were doubtful already when the current plan chose them."""
    unfinished_moves: tuple[Move, ...] = ()
    """The moves of any drain or Defrag that have yet to end. Their workloads look unhealthy for a while."""
    handled: frozenset[str] = frozenset()
    """UIDs of pods on the nodes that an earlier plan has dealt with."""
    holds: frozenset[str] = frozenset()
    """UIDs of this drain's own holds. Their room is free to plan with."""
    moves_made: int = 0
    """Extra moves that earlier plans have used up."""
    later_targets: Mapping[str, str] = field(default_factory=dict)
    """By UID and in its order, the targets of the current plan's moves that have not begun."""
    pinned: frozenset[str] = frozenset()
    """UIDs of pods that may not make room for others: they have moved, or another plan moves them."""
    restarted_gangs: frozenset[str] = frozenset()
    """The keys of the gangs that an earlier plan has stopped. None is restarted twice."""
    wait_is_over: bool = False
    """If true, the pods and gangs that would be waited for are moved, as onWaitTimeout: Move asks."""
    now: float = 0.0
    """Seconds since the epoch, by which a node's quarantine ends. At 0 none has ended."""

    def selects(self, pod: PodInfo) -> bool:
        """True if the pod is to move, given that it is on one of the nodes."""
        return (self.pod_uids is None or pod.uid in self.pod_uids) and self.pod_selector.matches(pod.labels)

    def pauses(self, gang_key: str, pod: PodInfo) -> bool:
        """True if the member is to come back to its node, given that this is one of the nodes."""
        return (
            gang_key in self.paused_gangs and (self.planned_targets or {}).get(pod.uid, pod.node) == pod.node
        )

    def for_step(self, targets: Mapping[str, str], paused_gangs: Iterable[str]) -> "PlanRequest":
        """Returns the request to carry out a rollout's step. That has room for every pod already."""
        policy = replace(
            self.policy,
            allow_partial=False,
            evict_without_room=False,
            max_extra_moves=0,
            preempt_negative_priority=False,
        )
        return replace(self, policy=policy, planned_targets=targets, paused_gangs=frozenset(paused_gangs))

    @property
    def gangs(self) -> Gangs:
        chosen = self.policy.gangs or self.default_gangs
        if chosen == Gangs.WAIT and self.wait_is_over:
            return Gangs.RESTART
        return Gangs.REFUSE if self.is_defrag and chosen == Gangs.WAIT else chosen

    @property
    def is_defrag(self) -> bool:
        return bool(self.room_for or self.free_nodes)


def drain_request(nodes: tuple[str, ...], spec: NodeDrainSpec) -> PlanRequest:
    """Returns the planner's request to empty `nodes` as a NodeDrain's spec says."""
    uids = frozenset(pod.uid for pod in spec.pods) if spec.pods else None
    request, step = replace(request_to_empty(nodes, spec), pod_uids=uids), spec.rollout_step
    return (
        request.for_step(step.targets, step.paused_gangs or ())
        if step and step.targets is not None
        else request
    )


def request_to_empty(nodes: tuple[str, ...], spec: NodeDrainOptions) -> PlanRequest:
    """Returns the planner's request to empty `nodes` under these options."""
    targets = spec.targets or TargetNodes()
    policy = MovePolicy(
        pod_rules=tuple(spec.pod_rules or ()),
        unmanaged_pods=spec.unmanaged_pods,
        delete_empty_dir_data=spec.delete_empty_dir_data,
        surge=spec.move_strategy == MoveStrategy.SURGE_FIRST,
        allow_partial=spec.may_be_partial,
        evict_without_room=spec.when_blocked == WhenBlocked.EVICT,
        objective=spec.objective,
        required_targets=selector_of(targets.required),
        preferred_targets=selector_of(targets.preferred),
        max_extra_moves=spec.max_extra_moves,
        preempt_negative_priority=spec.preempt_negative_priority,
        pod_ready_timeout=spec.pod_ready_timeout,
        gangs=spec.gangs,
        on_wait_timeout=spec.on_wait_timeout,
    )
    return PlanRequest(nodes, selector_of(spec.pod_selector) or Selector(), policy=policy)


def defrag_request(spec: DefragSpec) -> PlanRequest:
    """Returns the planner's request for the goal and options of a Defrag's spec."""
    wanted = spec.make_room_for
    policy = MovePolicy(
        delete_empty_dir_data=spec.delete_empty_dir_data,
        max_extra_moves=spec.max_moves,
        gangs=Gangs(spec.gangs) if spec.gangs else None,
    )
    return PlanRequest(
        room_for=f"{wanted.namespace}/{wanted.name}" if wanted else None,
        room_for_kind=wanted.owner_kind if wanted else "",
        free_nodes=spec.free_nodes or 0,
        free_among=selector_of(spec.node_selector) or Selector(),
        policy=policy,
    )


def selector_of(selector: LabelSelector | None) -> Selector | None:
    if selector is None:
        return None
    given = (Requirement(e.key, e.operator, tuple(e.values or ())) for e in selector.match_expressions or ())
    return Selector.of(selector.match_labels or {}) & Selector(tuple(given))

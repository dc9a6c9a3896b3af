"""The NodeDrain resource, which empties nodes if all of their pods can move, and else leaves them."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field

from reberth.api.base import (
    Duration,
    LabelSelector,
    Model,
    Name,
    NamespaceName,
    Resource,
    Timestamp,
    immutable,
    rules,
)
from reberth.api.gangs import Gangs
from reberth.api.kinds import NODE_DRAIN, Kind
from reberth.api.moves import MOST_EXTRA_MOVES, PRINTER_COLUMNS, STAYS_LIVE, MoveStatus
from reberth.api.pod_rules import PodRule

MOST_SELECTED_PODS, MOST_REQUESTERS = 1000, 8


class UnmanagedPods(StrEnum):
    REFUSE = "Refuse"
    RECREATE = "Recreate"
    DELETE = "Delete"


class Cordon(StrEnum):
    WHEN_PLANNED = "WhenPlanned"
    IMMEDIATELY = "Immediately"
    EXTERNAL = "External"


class Objective(StrEnum):
    BEST_FIT = "BestFit"
    FEWEST_NODES = "FewestNodes"


class WhenBlocked(StrEnum):
    REFUSE = "Refuse"
    WAIT = "Wait"
    EVICT = "Evict"


class OnWaitTimeout(StrEnum):
    FAIL = "Fail"
    MOVE = "Move"


class Capacity(StrEnum):
    EXISTING = "Existing"
    PROVISION = "Provision"


class MoveStrategy(StrEnum):
    EVICT_FIRST = "EvictFirst"
    SURGE_FIRST = "SurgeFirst"


class OnDelete(StrEnum):
    KEEP_CORDON = "KeepCordon"
    UNCORDON = "Uncordon"


class TargetNodes(Model):
    """Narrows or ranks the nodes that pods may move to. The pods' own rules apply as well."""

    required: LabelSelector | None = None
    """Pods move only to nodes that match."""
    preferred: LabelSelector | None = None
    """Pods move to nodes that match where there is room, and otherwise to others."""


class SelectedPod(Model):
    """One pod that is to move."""

    namespace: NamespaceName
    name: Name
    uid: str = Field(min_length=1, max_length=64)
    """A later pod of the same name is not moved."""
    requested_by: list[Name] | None = Field(None, max_length=MOST_REQUESTERS)
    """The users who have asked for its eviction, if Reberth has intercepted that."""
    requested_at: Timestamp | None = None
    """When the first of them did."""


class PlannedStep(Model):
    """What a NodeRollout's plan asks of one of its drains."""

    targets: dict[str, Name] | None = Field(None, max_length=MOST_SELECTED_PODS)
    """By a pod's UID, the node that it is to run on afterwards. Unset: the drain chooses."""
    paused_gangs: list[Annotated[str, Field(max_length=512)]] | None = Field(
        None, max_length=MOST_SELECTED_PODS
    )
    """Each as namespace/Kind/name. It stays stopped while it is listed, and then returns to its nodes."""
    wait_is_over: bool | None = None
    """If true, the rollout has waited for waitTimeout already."""


NONEMPTY_SELECTOR = (
    "!has(self.nodeSelector) || (has(self.nodeSelector.matchLabels) && "
    "size(self.nodeSelector.matchLabels) > 0) || (has(self.nodeSelector.matchExpressions) && "
    "size(self.nodeSelector.matchExpressions) > 0)",
    "an empty nodeSelector would drain every node",
)
_OPTION_RULES = (
    ("duration(self.podReadyTimeout) > duration('0s')", "podReadyTimeout must be above zero"),
    (
        "!has(self.ttlSecondsAfterFinished) || self.onDelete != 'Uncordon'",
        "with onDelete: Uncordon, ttlSecondsAfterFinished would reopen a drained node; set only one",
    ),
    (
        "!has(self.onWaitTimeout) || self.onWaitTimeout != 'Move' || has(self.waitTimeout)",
        "onWaitTimeout: Move needs a waitTimeout, such as 12h",
    ),
)


class NodeDrainOptions(Model):
    """How nodes are drained: a NodeDrain's spec, less the nodes."""

    model_config = ConfigDict(json_schema_extra=rules(*_OPTION_RULES))

    dry_run: bool = False
    """Plan, and touch nothing. Set it to false later to drain."""
    pod_ready_timeout: Duration = "10m"
    """How long one move may take, from the eviction until the replacement is Ready and the old pod gone."""
    pod_rules: list[PodRule] | None = Field(None, max_length=64)
    """What to do with particular pods. The first match wins; the cluster's own rules come after these."""
    unmanaged_pods: UnmanagedPods = UnmanagedPods.REFUSE
    """For pods with no controller. Refuse: block the drain. Recreate: create the pod again under its own
    name, which the chart must allow. Delete: evict it for good."""
    delete_empty_dir_data: bool = False
    """Allow evicting pods with an emptyDir on disk, whose data is lost. One in memory never blocks."""
    wait_timeout: Duration | None = None
    """How long the drain waits for a plan, under whenBlocked: Wait or capacity: Provision; and then, from its
    start, for the pods under a Wait rule. Unset: for ever."""
    on_wait_timeout: OnWaitTimeout = OnWaitTimeout.FAIL
    """What happens after waitTimeout to the pods and gangs that were waited for. Fail: the drain does.
    Move: they are moved."""
    gangs: Gangs | None = None
    """For pods that run together, such as a training job's. Refuse: block the drain. Wait: let the gang end.
    Restart: restart it once, whole, with room kept for every member. Unset: the chart's drain.gangs."""
    reason: str | None = Field(None, max_length=256)
    """Why the nodes are drained. It is quoted in Events, and shown wherever the drain is."""
    pod_selector: LabelSelector | None = None
    """Move only the pods that match. The nodes are cordoned all the same."""
    cordon: Cordon = Cordon.WHEN_PLANNED
    """WhenPlanned: cordon once there is a plan, and lift the cordon if the drain fails or is cancelled.
    Immediately: cordon at once, and leave it whatever comes of the drain. External: another tool has cordoned
    or tainted the nodes, and the drain stops if it reopens one."""
    allow_partial: bool = False
    """If not every pod can move, move as many as can, highest priority first, and end as PartiallyDrained."""
    targets: TargetNodes | None = None
    objective: Objective = Objective.BEST_FIT
    """BestFit: each pod goes where it leaves the fewest GPUs free. FewestNodes: as few nodes as possible
    receive pods."""
    when_blocked: WhenBlocked = WhenBlocked.REFUSE
    """Refuse: end at once if there is no plan. Wait: go ahead once there is one. Evict: move the pods that
    have room, and evict those that have none. A pod that may not be moved at all stays."""
    capacity: Capacity = Capacity.EXISTING
    """Existing: use the nodes that there are. Provision: for each pod that lacks only room, create an unbound
    hold, which an autoscaler sees as demand, and wait for the nodes."""
    move_strategy: MoveStrategy = MoveStrategy.EVICT_FIRST
    """EvictFirst: evict, then start the replacement. SurgeFirst: for a Deployment's pod, evict only once the
    replacement is Ready."""
    max_extra_moves: int = Field(0, ge=0, le=MOST_EXTRA_MOVES)
    """If the pods do not fit as things are, up to this many consenting pods of other nodes may move too.

    A gang counts as all of its pods, unless the drain restarts it anyway.
    """
    preempt_negative_priority: bool = False
    """If the pods do not fit as things are, evict pods of negative priority, such as overprovisioning
    placeholders, and take their room. No room is held for those, not even for any on the drained nodes."""
    on_delete: OnDelete = OnDelete.KEEP_CORDON
    """What deleting the finished drain does to the cordon that it left. It never lifts another's."""
    ttl_seconds_after_finished: int | None = Field(None, ge=0, le=2**31 - 1)
    """Delete the NodeDrain this long after it has finished. Its nodes stay cordoned. Unset: keep it."""

    @property
    def waits_for_plan(self) -> bool:
        return self.when_blocked == WhenBlocked.WAIT or self.capacity == Capacity.PROVISION

    @property
    def may_be_partial(self) -> bool:
        """True if the pods that can move do so, although others cannot."""
        return self.allow_partial or self.when_blocked == WhenBlocked.EVICT


class _Selection(Model):
    node_names: list[Name] | None = Field(
        None, min_length=1, max_length=1000, json_schema_extra={"x-kubernetes-list-type": "set"}
    )
    """The nodes to empty. Several are planned as one problem."""
    node_selector: LabelSelector | None = None
    """Selects the nodes to empty, once, when the drain starts."""
    pods: list[SelectedPod] | None = Field(None, min_length=1, max_length=MOST_SELECTED_PODS)
    """Move only these of the nodes' pods, and their gangs. More can be added while the drain runs."""
    rollout_step: PlannedStep | None = None
    """Set by a NodeRollout on the drains that it creates. Leave it out."""


class NodeDrainSpec(NodeDrainOptions, _Selection):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "has(self.nodeNames) != has(self.nodeSelector)",
                "set exactly one of nodeNames and nodeSelector",
            ),
            NONEMPTY_SELECTOR,
            *_OPTION_RULES,
            immutable("nodeNames"),
            immutable("nodeSelector"),
        )
    )


class NodeDrain(Resource):
    """Empties nodes, but only once room is held for every pod on them."""

    model_config = ConfigDict(json_schema_extra=rules(STAYS_LIVE))

    kind: ClassVar[Kind] = NODE_DRAIN
    short_names: ClassVar[tuple[str, ...]] = ("nd",)
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = PRINTER_COLUMNS
    selectable_fields: ClassVar[tuple[str, ...]] = (".status.phase",)

    spec: NodeDrainSpec
    status: MoveStatus = Field(default_factory=MoveStatus)

"""NodeRollout: empty every node of a pool in turn, in the order that restarts the fewest pods."""

from enum import StrEnum
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from reberth.api.base import (
    Condition,
    Conditioned,
    Duration,
    LabelSelector,
    Model,
    Resource,
    StatusModel,
    Timestamp,
    immutable,
    rules,
)
from reberth.api.kinds import NODE_ROLLOUT, Kind
from reberth.api.moves import STAYS_LIVE, Blocker, Phase
from reberth.api.nodedrain import NONEMPTY_SELECTOR, NodeDrainOptions
from reberth.api.window import Window

COMPLETE = "Complete"
MOST_NODES = 2000
"""Each node has an entry in the status, which etcd bounds."""

_COUNT_OR_PERCENTAGE = rules(
    (
        "type(self) == int ? self >= 1 : self.matches('^(100|[1-9][0-9]?)%$')",
        "must be a number of nodes from 1 up, such as 2, or a percentage, such as 20%",
    )
)


class WhenNoRoom(StrEnum):
    WAIT = "Wait"
    PAUSE = "Pause"


class Maintenance(StrEnum):
    """The values of the node label `reberth.dev/maintenance`."""

    READY = "ready"
    DONE = "done"
    FAILED = "failed"
    SKIP = "skip"


class RolloutPhase(StrEnum):
    PREVIEWED = "Previewed"
    RUNNING = "Running"
    WAITING = "Waiting"
    PAUSED = "Paused"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    REFUSED = "Refused"


class RolloutReason(StrEnum):
    """The reasons that only a rollout's blockers have. Those of a drain occur too."""

    LEFT_TO_END = "LeftToEnd"
    NODE_NOT_READY = "NodeNotReady"
    OTHER_ROLLOUT = "OtherRollout"
    MAINTENANCE_FAILED = "MaintenanceFailed"
    MAINTENANCE_TIMED_OUT = "MaintenanceTimedOut"


class NodeProgress(StrEnum):
    PENDING = "Pending"
    DRAINING = "Draining"
    MAINTENANCE = "Maintenance"
    VERIFYING = "Verifying"
    DONE = "Done"
    FAILED = "Failed"
    SKIPPED = "Skipped"


IN_MAINTENANCE = (NodeProgress.MAINTENANCE, NodeProgress.VERIFYING)


class NodeRolloutSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            NONEMPTY_SELECTOR,
            immutable("nodeSelector"),
            ("!self.drain.dryRun", "to preview a rollout, set dryRun beside drain, not in it"),
            (
                "self.drain.cordon == 'WhenPlanned' && self.drain.onDelete == 'KeepCordon'",
                "a rollout cordons and uncordons its nodes itself; leave out drain.cordon and drain.onDelete",
            ),
            ("duration(self.maintenanceTimeout) > duration('0s')", "maintenanceTimeout must be above zero"),
        )
    )

    node_selector: LabelSelector
    """Selects the nodes to service, once, when the rollout starts."""
    max_unavailable: int | str = Field(1, json_schema_extra={**_COUNT_OR_PERCENTAGE, "maxLength": 4})
    """The most nodes that it closes at once. A percentage of its nodes is rounded down, to no less than 1."""
    drain: NodeDrainOptions = NodeDrainOptions()
    """The options of each NodeDrain. waitTimeout bounds the rollout's wait for pods that it may not move."""
    when_no_room: WhenNoRoom = WhenNoRoom.WAIT
    """Wait: a gang always runs again before its old nodes are serviced, so it may restart several times.
    Pause: a gang may stay stopped while its nodes are serviced, and then starts again on them."""
    maintenance_timeout: Duration = "1h"
    """How long a node may take, from the label `ready` until it is Ready with all of its GPUs."""
    window: Window | None = None
    """When a step may start. One that has started runs to its end. Unset: at any time."""
    paused: bool = False
    """Start no more steps. One that has started runs to its end."""
    retries: int = Field(0, ge=0, le=2**31 - 1)
    """Raise it to go on after a failure."""
    dry_run: bool = False
    """Plan, and touch nothing. Set it to false later to start."""

    def most_unavailable(self, nodes: int, cap: int = 0) -> int:
        """Returns how many of so many nodes one step may take. `cap` is maxDrainingNodes, or 0."""
        most = self.max_unavailable
        count = most if isinstance(most, int) else int(most.removesuffix("%")) * nodes // 100
        return max(min(count, cap or count), 1)


class RolloutNode(StatusModel):
    name: str
    uid: str
    gpus: int = 0
    """How many it must have again after its maintenance."""
    state: NodeProgress = NodeProgress.PENDING
    """Maintenance: labelled `ready`. Verifying: labelled `done` or deleted, and not yet fit for pods."""
    cordoned: bool | None = None
    """If true, the rollout has cordoned it, or is about to."""
    ready_at: Timestamp | None = None
    """When it was labelled `ready`."""
    replaces: str | None = None
    """The name of the node that was selected, if this Node took its place during maintenance."""
    reason: str | None = None
    """For a node that has failed: MaintenanceFailed or MaintenanceTimedOut."""
    message: str | None = None
    """What it waits for, or why it has failed or was skipped."""

    @property
    def selected_as(self) -> str:
        """The name by which its step and its drain know it."""
        return self.replaces or self.name


class RolloutStep(StatusModel):
    """Nodes that are emptied and serviced together."""

    nodes: list[str]
    restarts: int = 0
    """How many running pods are stopped, with all members of gangs."""
    paused_gangs: list[str] | None = None
    """The gangs that stay stopped during the maintenance, each as namespace/Kind/name."""
    blocked: bool | None = None
    """If true, the step has to wait for something that is among the blockers."""
    drain: str | None = None
    """The name of its NodeDrain, once it has started."""
    drain_uid: str | None = None
    drain_phase: Phase | None = None
    """How that has ended. One that was deleted before its end counts as Failed."""
    called_off: bool | None = None
    """If true, its nodes were not emptied, and are planned again."""
    started_at: Timestamp | None = None
    finished_at: Timestamp | None = None


class WorkloadRestarts(StatusModel):
    name: str
    """Kind namespace/name."""
    pods: int
    restarts: int
    drain_loop_restarts: int


class RolloutStatus(Conditioned):
    phase: RolloutPhase | None = None
    """Succeeded and Refused are final. After Failed it goes on if spec.retries is raised."""
    message: str | None = None
    """One line on where things stand."""
    progress: str | None = None
    """Serviced nodes out of all, such as 12/40."""
    pods: int | None = None
    """How many running pods had to leave the nodes at the start."""
    restarts: int | None = None
    """The sum over all steps: as it happened in those that have ended, and as planned in the others."""
    drain_loop_restarts: int | None = None
    """An estimate of what draining one node after another would have cost, as of the start."""
    optimal: bool | None = None
    """In a preview: whether it is proven that no order has fewer restarts, or as many in fewer steps."""
    observed_generation: int | None = None
    """The latest generation of the spec that the controller has seen."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Complete."""
    nodes: list[RolloutNode] = Field(default_factory=list)
    steps: list[RolloutStep] = Field(default_factory=list)
    """Those that have started, and then those of the latest plan."""
    workloads: list[WorkloadRestarts] = Field(default_factory=list)
    """In a preview: each workload's restarts, the costliest first."""
    blockers: list[Blocker] = Field(default_factory=list)
    """The pods that are waited for, and whatever else keeps a node from being emptied."""
    warnings: list[str] = Field(default_factory=list)
    failure: Blocker | None = None
    """Why no further step starts."""
    retries: int = 0
    """The latest spec.retries that has been acted on."""
    blocked_since: Timestamp | None = None
    """When it began to wait for its blockers."""
    wait_is_over: bool | None = None
    """If true, drain.waitTimeout has run out, and what was waited for is moved."""
    started_at: Timestamp | None = None
    finished_at: Timestamp | None = None

    @property
    def started_steps(self) -> list[RolloutStep]:
        return [step for step in self.steps if step.started_at]

    @property
    def current_step(self) -> RolloutStep | None:
        return next((step for step in self.steps if step.started_at and not step.finished_at), None)

    def nodes_in(self, *states: NodeProgress) -> list[RolloutNode]:
        return [node for node in self.nodes if node.state in states]


class NodeRollout(Resource):
    """Empties each node of a pool for your maintenance, in the order that restarts the fewest pods."""

    model_config = ConfigDict(json_schema_extra=rules(STAYS_LIVE))

    kind: ClassVar[Kind] = NODE_ROLLOUT
    short_names: ClassVar[tuple[str, ...]] = ("nr",)
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
        {"name": "Nodes", "type": "string", "jsonPath": ".status.progress"},
        {"name": "Restarts", "type": "integer", "jsonPath": ".status.restarts"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Reason", "type": "string", "jsonPath": ".spec.drain.reason", "priority": 1},
        {"name": "Message", "type": "string", "jsonPath": ".status.message"},
    )

    spec: NodeRolloutSpec
    status: RolloutStatus = Field(default_factory=RolloutStatus)

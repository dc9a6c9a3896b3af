"""RepairPolicy: drain a node that has looked unhealthy for a while, unless too many do at once."""

from typing import Annotated, Any, ClassVar, Literal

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
    rules,
)
from reberth.api.kinds import REPAIR_POLICY, Kind
from reberth.api.moves import Phase
from reberth.api.names import UNHEALTHY_LABEL
from reberth.api.nodedrain import Cordon, NodeDrainOptions

REPAIR_ALLOWED, TOO_MANY_UNHEALTHY = "RepairAllowed", "TooManyUnhealthy"

_Key = Annotated[str, Field(min_length=1, max_length=317)]
_Value = Annotated[str, Field(max_length=63)]
_COUNT_OR_PERCENTAGE = rules(
    (
        "type(self) == int ? self >= 0 : self.matches('^(100|[1-9]?[0-9])%$')",
        "must be a number of nodes, such as 2, or a percentage, such as 20%",
    )
)


class ConditionSignal(Model):
    type: _Key
    """Such as AcceleratedHardwareReady."""
    status: Literal["True", "False", "Unknown"]
    """The status that means a fault. Put it in quotes."""


class TaintSignal(Model):
    key: _Key
    value: _Value | None = None
    """Unset: any."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """Unset: any."""


class LabelSignal(Model):
    key: _Key
    value: _Value | None = None
    """Unset: any."""


class Trigger(Model):
    """One sign of a fault on a node, and how long it must last."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "[has(self.condition), has(self.taint), has(self.label)].exists_one(set, set)",
                "set exactly one of condition, taint and label",
            ),
            (
                f"!has(self.label) || self.label.key != '{UNHEALTHY_LABEL}'",
                "Reberth sets this label itself, so it cannot be a trigger",
            ),
        )
    )

    condition: ConditionSignal | None = None
    taint: TaintSignal | None = None
    label: LabelSignal | None = None
    lasting: Duration = Field("0s", alias="for")
    """How long it must have lasted without a break. A condition counts from its lastTransitionTime."""


class RepairOptions(NodeDrainOptions):
    """The options of each NodeDrain. Two defaults differ: it cordons at once, and moves what has room."""

    cordon: Cordon = Cordon.IMMEDIATELY
    """Immediately: cordon at once. WhenPlanned: once there is a plan. External: leave that to the tool that
    gives the signal, and wait for it."""
    allow_partial: bool = True
    """If not every pod can move, move as many as can, highest priority first."""


class RepairPolicySpec(Model):
    node_selector: LabelSelector | None = None
    """The nodes to watch. Unset or empty: every node."""
    triggers: list[Trigger] = Field(min_length=1, max_length=64)
    """Any one is enough."""
    drain: RepairOptions = RepairOptions()
    max_unhealthy: int | str = Field("20%", json_schema_extra={**_COUNT_OR_PERCENTAGE, "maxLength": 4})
    """No drain starts while more of the selected nodes than this are unhealthy, or still cordoned after a
    drain of this policy. A percentage is rounded up."""
    uncordon_after: Duration | None = None
    """Lift the drain's own cordon once the node has been healthy for this long. Unset: leave it."""
    suspend: bool = False
    """Start no drain, and lift no cordon. Unhealthy nodes are still labelled."""


class Signal(StatusModel):
    trigger: str
    """Such as `condition KernelDeadlock=True`."""
    since: Timestamp


class RepairDrain(StatusModel):
    name: str
    uid: str | None = None
    """Set once it has been created."""
    attempt: int = 1
    """Above 1, it is for the pods that an earlier drain had to leave."""
    is_preview: bool | None = None
    """If true, it is a dry run."""
    phase: Phase | None = None
    """The last that was seen. One that was deleted before its end counts as Failed."""
    called_off: bool | None = None
    """If true, the policy has deleted it, since the node was healthy again."""
    ended_at: Timestamp | None = None


class UnhealthyNode(StatusModel):
    name: str
    uid: str
    signals: list[Signal] = Field(default_factory=list)
    """The triggers that match it now."""
    seen_at: Timestamp
    """When the policy first found it unhealthy."""
    healthy_since: Timestamp | None = None
    """Set while no trigger matches, and no condition of theirs is Unknown."""
    drain: RepairDrain | None = None
    """Its latest NodeDrain."""
    cordoned_by: str | None = None
    """The UID of the NodeDrain whose cordon uncordonAfter is to lift."""
    was_cordoned: bool | None = None
    """If true, it has been cordoned since, so an uncordon puts it back in service."""


class RepairPolicyStatus(Conditioned):
    message: str | None = None
    """What it is doing, or why it does nothing."""
    observed_generation: int | None = None
    """The latest generation of the spec that the controller has seen."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """RepairAllowed: false with the reason TooManyUnhealthy while the breaker is open."""
    selected_nodes: int = 0
    """How many nodes it watches."""
    unhealthy_nodes: int = 0
    """How many count against maxUnhealthy."""
    nodes: list[UnhealthyNode] = Field(default_factory=list)
    """Those that are unhealthy, or drained and not yet back in service."""


class RepairPolicy(Resource):
    """Creates a NodeDrain for each node whose condition, taint or label has shown a fault for long enough."""

    kind: ClassVar[Kind] = REPAIR_POLICY
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {
            "name": "State",
            "type": "string",
            "jsonPath": f'.status.conditions[?(@.type=="{REPAIR_ALLOWED}")].reason',
        },
        {"name": "Nodes", "type": "integer", "jsonPath": ".status.selectedNodes"},
        {"name": "Unhealthy", "type": "integer", "jsonPath": ".status.unhealthyNodes"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Message", "type": "string", "jsonPath": ".status.message"},
    )

    spec: RepairPolicySpec
    status: RepairPolicyStatus = Field(default_factory=RepairPolicyStatus)

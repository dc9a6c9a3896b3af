"""DefragPolicy: make room, unasked, for GPU pods that have waited too long."""

from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from reberth.api.base import (
    Condition,
    Conditioned,
    Duration,
    LabelSelector,
    Model,
    NamespaceName,
    Resource,
    StatusModel,
    Timestamp,
    rules,
)
from reberth.api.kinds import DEFRAG_POLICY, Kind
from reberth.api.moves import Phase
from reberth.api.window import Window

ACTIVE = "Active"

_SET: dict[str, Any] = {"x-kubernetes-list-type": "set"}


class DefragPolicySpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "duration(self.workloadRest) >= duration('1m')",
                "workloadRest must be 1m or more, or pods could be moved to and fro",
            ),
            ("duration(self.timeout) > duration('0s')", "timeout must be above zero"),
        )
    )

    pending_for: Duration = "10m"
    """How long a GPU pod must have been without a node, counted from its creation."""
    pod_selector: LabelSelector | None = None
    """Make room only for the pods that match. It has no bearing on which pods are moved."""
    namespaces: list[NamespaceName] | None = Field(None, min_length=1, max_length=256, json_schema_extra=_SET)
    """Make room only for the pods of these. Unset: of any."""
    window: Window | None = None
    """When a Defrag may be created. One that has been created runs to its end. Unset: at any time."""
    max_moves: int = Field(4, ge=1, le=256)
    """The most pods that may be moved for one waiting pod or gang."""
    max_moves_per_hour: int = Field(8, ge=1, le=256)
    """The most pods that this policy moves in any 60 minutes."""
    workload_rest: Duration = "6h"
    """The cooldown: for how long no policy moves a workload that this one has moved, or made room for."""
    gangs: Literal["Refuse", "Restart"] | None = None
    """Whether running gangs that consent may be restarted to make room, as in a Defrag. Each of their pods
    counts as a move. Unset: the chart's drain.gangs, where Wait counts as Refuse."""
    delete_empty_dir_data: bool = False
    """Allow moving pods with an emptyDir on disk, whose data is lost."""
    timeout: Duration = "30m"
    """The timeout of each Defrag."""
    history_limit: int = Field(10, ge=0, le=100)
    """How many finished Defrags are kept. The limits do not depend on them."""
    suspend: bool = False
    """Create no more Defrags. One that has been created runs to its end."""


class PastDefrag(StatusModel):
    name: str
    """Of the Defrag, which may have been deleted since."""
    pod: str
    """The namespace/name of the pod that it was for."""
    phase: Phase | None = None
    """The last that was seen."""
    moves: int
    """What counts against maxMovesPerHour: the pods that it moved, or its maxMoves if that is not known."""
    workloads: list[str] = Field(default_factory=list)
    """Those that it has put in cooldown, each as namespace/Kind/name."""
    finished_at: Timestamp | None = None
    """The hour and the cooldowns are counted from here."""


class DefragPolicyStatus(Conditioned):
    message: str | None = None
    """What it is doing, or why it does nothing."""
    observed_generation: int | None = None
    """The latest generation of the spec that the controller has seen."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Active: whether one of its Defrags is at work."""
    moves_in_last_hour: int = 0
    """What counts against maxMovesPerHour now."""
    recent: list[PastDefrag] = Field(default_factory=list)
    """Its last Defrag, and each earlier one that a limit still depends on; oldest first."""


class DefragPolicy(Resource):
    """Creates Defrags, one at a time, for GPU pods that have waited too long, where moves would help."""

    kind: ClassVar[Kind] = DEFRAG_POLICY
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "State", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Active")].reason'},
        {"name": "Moves/h", "type": "integer", "jsonPath": ".status.movesInLastHour"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Message", "type": "string", "jsonPath": ".status.message"},
    )

    spec: DefragPolicySpec
    status: DefragPolicyStatus = Field(default_factory=DefragPolicyStatus)

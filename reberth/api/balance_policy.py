"""BalancePolicy: send Jobs that have waited too long to a cluster in which they will start."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field

from reberth.api.base import Conditioned, Duration, LabelSelector, Model, Name, NamespaceName, Resource, rules
from reberth.api.job_transfer import Mode
from reberth.api.kinds import BALANCE_POLICY, Kind
from reberth.api.member_cluster import LOCAL

ACTIVE = "Active"

Expression = Annotated[str, Field(min_length=1, max_length=2048)]

_SET: dict[str, Any] = {"x-kubernetes-list-type": "set"}


class ClusterChoice(StrEnum):
    MOST_AVAILABLE = "MostAvailable"
    CHEAPEST = "Cheapest"
    FASTEST = "Fastest"


class BalancePolicySpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("duration(self.startTimeout) > duration('0s')", "startTimeout must be above zero"),
            ("self.maxClones == 1 || self.mode == 'Compete'", "maxClones above 1 needs the mode Compete"),
            ("self.maxClones <= self.maxTransfersPerJob", "maxClones cannot be above maxTransfersPerJob"),
            (
                "!has(self.toClusters) || size(self.toClusters) > 1 || self.toClusters != self.fromClusters",
                "toClusters must name a member other than the one in fromClusters",
            ),
        )
    )

    pending_for: Duration = "10m"
    """How long a GPU Job must have waited with no pod on a node, since it was created or last resumed."""
    namespaces: list[NamespaceName] | None = Field(None, min_length=1, max_length=256, json_schema_extra=_SET)
    """Send only the Jobs of these. Unset: of any that a MemberCluster allows."""
    job_selector: LabelSelector | None = None
    """Send only the Jobs whose own labels match."""
    from_clusters: list[Name] = Field([LOCAL], min_length=1, max_length=64, json_schema_extra=_SET)
    """The members whose Jobs are sent."""
    min_waiting_jobs: int = Field(1, ge=1, le=1_000_000)
    """Send a Job only while this many GPU Jobs wait in its cluster. Others being sent do not count."""
    to_clusters: list[Name] | None = Field(None, min_length=1, max_length=64, json_schema_extra=_SET)
    """The members that a Job may be sent to. Unset: any but its own."""
    prefer: ClusterChoice = ClusterChoice.MOST_AVAILABLE
    """Of the members in which the Job would start: the one with the most free GPUs, the lowest cost for an
    hour, or the highest speed by the Job's GpuProfile."""
    filter: Expression | None = None
    """In CEL, over job, source, cluster and offer: whether the Job may go to that cluster."""
    score: Expression | None = None
    """In CEL, over the same: a number. The highest wins, and prefer decides only among equals."""
    mode: Mode = Mode.STOP_ORIGINAL
    """StopOriginal suspends the Job first. Under Compete it goes on waiting until it or a clone starts."""
    start_timeout: Duration = "10m"
    """A clone that has not started this long after its transfer began is withdrawn."""
    max_transfers_per_job: int = Field(3, ge=1, le=100)
    """A Job that has this many JobTransfers, whoever created them, is not sent again."""
    max_clones: int = Field(1, ge=1, le=16)
    """Under Compete: in how many other members one Job may wait at once."""
    suspend: bool = False
    """Create no more JobTransfers. One that has been created runs to its end."""


class BalancePolicyStatus(Conditioned):
    message: str | None = None
    """What it is doing, or why it does nothing. The condition Active has the reason."""


class BalancePolicy(Resource):
    """Creates JobTransfers for GPU Jobs that have waited too long, to members in which they will start."""

    kind: ClassVar[Kind] = BALANCE_POLICY
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "Mode", "type": "string", "jsonPath": ".spec.mode"},
        {"name": "State", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Active")].reason'},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Message", "type": "string", "jsonPath": ".status.message"},
    )

    spec: BalancePolicySpec
    status: BalancePolicyStatus = Field(default_factory=BalancePolicyStatus)

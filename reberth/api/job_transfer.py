"""JobTransfer: one attempt to run a waiting Job in another cluster. TransferReview: where it could go."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field

from reberth.api.base import Conditioned, Duration, Model, Name, Resource, StatusModel, Timestamp, rules
from reberth.api.kinds import JOB_TRANSFER, TRANSFER_REVIEW, Kind
from reberth.api.member_cluster import LOCAL

STARTED = "Started"
IN_TOUCH = "InTouch"
ANY_CLUSTER = "any"
"""What `reberth transfer --to` takes for the best cluster, unless a member has that name."""

_JobName = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)]


class Mode(StrEnum):
    STOP_ORIGINAL = "StopOriginal"
    COMPETE = "Compete"


class TransferPhase(StrEnum):
    PENDING = "Pending"
    PREPARING = "Preparing"
    STARTING = "Starting"
    WITHDRAWING = "Withdrawing"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    REFUSED = "Refused"
    RETURNED = "Returned"


CLONE_WON = (TransferPhase.RUNNING, TransferPhase.SUCCEEDED, TransferPhase.FAILED)
"""The Job is the target's now."""
JOB_STAYS = (TransferPhase.REFUSED, TransferPhase.RETURNED)
ENDED = (TransferPhase.SUCCEEDED, TransferPhase.FAILED, *JOB_STAYS)
DECIDED = (*CLONE_WON, *JOB_STAYS)


class JobTransferSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("self == oldSelf", "the spec cannot change; create another"),
            ("self.toCluster != self.fromCluster", "toCluster must be another cluster than the Job's own"),
            ("duration(self.startTimeout) > duration('0s')", "startTimeout must be above zero"),
        )
    )

    job: _JobName
    """A waiting Job in the namespace of the same name as this resource's."""
    to_cluster: Name
    """The MemberCluster to run it in."""
    from_cluster: Name = LOCAL
    """The MemberCluster in which it waits."""
    mode: Mode = Mode.STOP_ORIGINAL
    """StopOriginal suspends the Job first. Under Compete it goes on waiting until one of the two starts."""
    start_timeout: Duration = "10m"
    """A clone that has not started this long after the transfer began is withdrawn."""


class CloneStatus(StatusModel):
    namespace: str
    name: str
    uid: str | None = None
    """Unset until it is known to exist."""
    active: int = 0
    """Its pods that are pending or running."""
    ready: int = 0
    succeeded: int = 0
    failed: int = 0


class JobTransferStatus(Conditioned):
    phase: TransferPhase | None = None
    """From Running on, the Job is the target's, and the phase is the clone's. After Refused or Returned it
    is where it was."""
    reason: str | None = None
    """One word for programs to match, on why it is withdrawn or has ended."""
    message: str | None = None
    job_uid: str | None = None
    """Of the original."""
    source_id: str | None = None
    """The UID of the source's namespace kube-system, in case its member comes to name another cluster."""
    target_id: str | None = None
    """The same for the target."""
    own_token: bool | None = None
    """True if it began with the namespace's own token. The clone is then written with no other rights."""
    clone: CloneStatus | None = None
    """The Job in the target, as last seen."""
    began_at: Timestamp | None = None
    """When the checks had passed."""
    started_at: Timestamp | None = None
    """When the clone was seen to run."""
    finished_at: Timestamp | None = None


class JobTransfer(Resource):
    """Sends a waiting Job to another cluster, and follows it there."""

    kind: ClassVar[Kind] = JOB_TRANSFER
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "Job", "type": "string", "jsonPath": ".spec.job"},
        {"name": "To", "type": "string", "jsonPath": ".spec.toCluster"},
        {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Message", "type": "string", "jsonPath": ".status.message"},
    )

    spec: JobTransferSpec
    status: JobTransferStatus = Field(default_factory=JobTransferStatus)


class TransferReviewSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(("self == oldSelf", "the spec cannot change; create another"))
    )

    job: _JobName | None = None
    """A waiting Job in the namespace of the same name as this resource's. Unset: only list the clusters."""
    from_cluster: Name = LOCAL
    """The MemberCluster in which it waits."""


class ClusterChoice(StatusModel):
    cluster: str
    """The MemberCluster."""
    open: bool = False
    """Whether it lists the namespace, or the namespace has its own token for it."""
    accepts_tokens: bool = False
    """Whether the namespace's editors may add a token for it."""
    own_token: bool = False
    """Whether they have, so that Jobs are created there with that token's rights."""
    server: str | None = None
    """The address in its admin's kubeconfig. Unset for local, and while that kubeconfig cannot be used."""
    certificate_authority: str | None = None
    """That kubeconfig's, in PEM, for reading logs with the token. Set only with ownToken."""
    tls_server_name: str | None = None
    """The same for the name on the server's certificate."""
    state: str
    """The reason of its condition Reachable."""
    would_start: bool | None = None
    """Unset if no Job was named, or the cluster is not open."""
    reason: str | None = None
    """One word for programs to match, on why the Job would not start there or the cluster cannot be used."""
    message: str | None = None
    cost: float | None = None
    """Of the Job's GPUs as placed, for an hour. Unset if a model has no cost."""
    speed: float | None = None
    """By the Job's GpuProfile, on the slowest model that it would be placed on."""
    new_nodes: int | None = None
    """The nodes that an autoscaler would have to add."""


class TransferReviewStatus(StatusModel):
    answered_at: Timestamp | None = None
    """The answer is written once, and holds for that moment."""
    reason: str | None = None
    """Set if the Job may not be sent to any cluster: the reason that a JobTransfer would give."""
    message: str | None = None
    choices: list[ClusterChoice] = Field(default_factory=list)
    """The other members that are open to the namespace or accept tokens, best first."""


class TransferReview(Resource):
    """Asks which clusters a namespace can use, and where a Job would start. It is deleted after 5 minutes."""

    kind: ClassVar[Kind] = TRANSFER_REVIEW
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "Job", "type": "string", "jsonPath": ".spec.job"},
        {"name": "Best", "type": "string", "jsonPath": ".status.choices[?(@.wouldStart==true)].cluster"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Message", "type": "string", "jsonPath": ".status.message"},
    )

    spec: TransferReviewSpec
    status: TransferReviewStatus = Field(default_factory=TransferReviewStatus)

"""JobTransfer: one attempt to run a waiting Job in another cluster, and its record."""

from enum import StrEnum
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from reberth.api.base import Conditioned, Duration, Model, Name, Resource, StatusModel, Timestamp, rules
from reberth.api.kinds import JOB_TRANSFER, Kind
from reberth.api.member_cluster import LOCAL

STARTED = "Started"
IN_TOUCH = "InTouch"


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

    job: str = Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)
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

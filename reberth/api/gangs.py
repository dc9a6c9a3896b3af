"""The option that says what is done with gangs, and the status of a gang's restart."""

from enum import StrEnum

from pydantic import Field

from reberth.api.base import StatusModel, Timestamp
from reberth.api.kinds import Kind


class Gangs(StrEnum):
    REFUSE = "Refuse"
    WAIT = "Wait"
    RESTART = "Restart"


class Stop(StrEnum):
    """How one member of a gang is stopped."""

    SUSPEND = "Suspend"
    EVICT = "Evict"
    EVICT_LEADER = "EvictLeader"
    WITH_LEADER = "WithLeader"


EVICTED = (Stop.EVICT, Stop.EVICT_LEADER)


class GangState(StrEnum):
    PLANNED = "Planned"
    STOPPING = "Stopping"
    PAUSED = "Paused"
    STARTING = "Starting"
    DONE = "Done"


class GangOwner(StatusModel):
    """The top controller of a gang's pods."""

    api_version: str
    kind: str
    resource: str
    """The plural under which the API server keeps the kind."""
    name: str
    uid: str
    suspend_field: str | None = None
    """The field that Reberth sets to stop its pods, such as spec.suspend. Unset if they are evicted."""

    @property
    def api_kind(self) -> Kind:
        return Kind(self.api_version, self.kind, self.resource)

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class GangRestart(StatusModel):
    """A gang that is restarted whole. Each member has an entry in `moves`, also one that keeps its node."""

    namespace: str
    name: str
    """Kind/name, as in each member's move."""
    state: GangState = GangState.PLANNED
    """Stopping: from just before the stop until all members are gone. Paused: while a NodeRollout has its
    nodes serviced. Starting: until all are Ready."""
    pods: int
    """How many pods restart."""
    gpus: int
    """How many GPUs idle meanwhile."""
    owners: list[GangOwner] = Field(default_factory=list)
    all_or_none: bool | None = None
    """If true, its scheduler binds no member until it can bind them all."""
    grace_seconds: int = 0
    """The longest grace period among its members."""
    stopped_at: Timestamp | None = None
    paused_at: Timestamp | None = None
    started_at: Timestamp | None = None
    """When it was started again. Its moves' time limit counts from here."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def is_stopped(self) -> bool:
        """True from just before its stop until all of its members are Ready again."""
        return self.awaits_start or self.state == GangState.STARTING

    @property
    def awaits_start(self) -> bool:
        """True from just before its stop until it is started again."""
        return self.state in (GangState.STOPPING, GangState.PAUSED)

    @property
    def title(self) -> str:
        kind, _, name = self.name.partition("/")
        return f"{kind} {self.namespace}/{name}"

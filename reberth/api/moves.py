"""The status of anything that moves pods: its phase, its moves and what blocks it.

A restarted controller goes on from this and from the holds, so it is a stored format.
"""

from enum import StrEnum

from pydantic import Field

from reberth.api.base import Condition, Conditioned, StatusModel, Timestamp
from reberth.api.gangs import GangRestart, Stop
from reberth.api.workload_ref import WorkloadRef


class Phase(StrEnum):
    PREVIEWED = "Previewed"
    WAITING = "Waiting"
    RESERVING = "Reserving"
    MOVING = "Moving"
    SUCCEEDED = "Succeeded"
    PARTIALLY_DRAINED = "PartiallyDrained"
    REFUSED = "Refused"
    FAILED = "Failed"


FINAL_PHASES = frozenset({Phase.SUCCEEDED, Phase.PARTIALLY_DRAINED, Phase.REFUSED, Phase.FAILED})
ACTIVE_PHASES = frozenset({Phase.RESERVING, Phase.MOVING})

PLANNED = "Planned"
RESERVED = "Reserved"
DRAINED = "Drained"
WORKLOADS_READY = "WorkloadsReady"

MOST_EXTRA_MOVES = 64

PRINTER_COLUMNS = (
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Moved", "type": "string", "jsonPath": ".status.progress"},
    {"name": "Restarts", "type": "integer", "jsonPath": ".status.restarts", "priority": 1},
    {"name": "Idled GPUs", "type": "integer", "jsonPath": ".status.idledGpus", "priority": 1},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Reason", "type": "string", "jsonPath": ".spec.reason", "priority": 1},
    {"name": "Message", "type": "string", "jsonPath": ".status.message"},
)
STAYS_LIVE = (
    "!self.spec.dryRun || oldSelf.spec.dryRun || !has(oldSelf.status) || "
    "!has(oldSelf.status.phase) || has(oldSelf.status.finishedAt)",
    "what has begun cannot become a dry run; delete it to cancel it",
)


class Action(StrEnum):
    MOVE = "Move"
    RECREATE = "Recreate"
    EVICT = "Evict"
    WAIT = "Wait"
    SKIP = "Skip"


class MoveState(StrEnum):
    PLANNED = "Planned"
    HELD = "Held"
    WAITING = "Waiting"
    EVICTING = "Evicting"
    DETACHED = "Detached"
    HANDING_OVER = "HandingOver"
    STARTING = "Starting"
    RETIRING = "Retiring"
    DONE = "Done"
    NO_REPLACEMENT_NEEDED = "NoReplacementNeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"
    SKIPPED = "Skipped"


IN_FLIGHT_STATES = frozenset(
    {MoveState.EVICTING, MoveState.DETACHED, MoveState.HANDING_OVER, MoveState.STARTING, MoveState.RETIRING}
)


class Move(StatusModel):
    """What happens to one pod."""

    namespace: str
    pod: str
    uid: str
    action: Action = Action.MOVE
    """Move: its controller replaces it. Recreate: Reberth does. Evict: no room is held.
    Wait: it is left to end. Skip: it stays."""
    source_node: str
    """Where the pod ran."""
    target_node: str | None = None
    """Where room is held for the replacement."""
    state: MoveState = MoveState.PLANNED
    """How far the move has come."""
    workload: str | None = None
    """Kind/name of the workload whose new pods are gated."""
    owner: str | None = None
    """Kind/name of the pod's controller."""
    owner_group: str | None = None
    """The API group of `owner` and `workload`."""
    gang: str | None = None
    """The name of its entry in `gangs`, if the pod restarts together with others."""
    role: str | None = None
    """Its place in the gang, such as worker/3. Its replacement has the same."""
    stop: Stop | None = None
    """How a gang's member is stopped. Suspend: by suspending its owner. EvictLeader: by an eviction that
    takes along the members that say WithLeader."""
    paused: bool | None = None
    """If true, this member comes back to its drained node, once a NodeRollout has had that serviced."""
    gpus: int | None = None
    """How many GPUs the pod has. Unset if none."""
    already_ended: bool | None = None
    """If true, the pod had finished or was terminating when the plan was made, so it is no restart."""
    requests: list[dict[str, int]] | None = None
    """The room to hold, by container. Only for a member that restarts on its own node, and beside DRA."""
    resource_claims: list[str] | None = None
    """Beside `requests`: Kind/name of each ResourceClaimTemplate or ResourceClaim whose devices are held."""
    wave: int | None = None
    """Unset in the first. A later wave needs room that an earlier one frees, and starts once that is held."""
    sequence: int | None = None
    """Moves with the same number go one at a time, in the order listed."""
    surge: bool | None = None
    """If true, the pod is evicted only once its replacement is Ready."""
    detached: bool | None = None
    """If true, the pod still runs, outside its ReplicaSet. It is not updated once the drain has ended."""
    eviction_sent_at: Timestamp | None = None
    """Set from just before the eviction is sent until its outcome is known."""
    started_at: Timestamp | None = None
    """When the pod was evicted, or detached."""
    backoff_seconds: int | None = None
    """How much later the move times out, because its Job delays new pods after a failure."""
    was_ready: bool | None = None
    """If false, a replacement that is bound but not Ready in time is a warning, not a failure."""
    replacement: str | None = None
    """The name of the pod that took its place."""
    replacement_uid: str | None = None
    landed_on: str | None = None
    """Where the replacement really runs."""
    message: str | None = None
    """What the move waits for, or what went otherwise than planned."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.pod}"

    @property
    def gang_key(self) -> str | None:
        return f"{self.namespace}/{self.gang}" if self.gang else None

    @property
    def unit(self) -> str:
        """A key that is equal for the moves that go as one: those of a gang."""
        return self.gang_key or self.uid

    @property
    def gang_title(self) -> str | None:
        """Its gang as messages name it: `PyTorchJob train/llama`."""
        kind, _, name = (self.gang or "").partition("/")
        return f"{kind} {self.namespace}/{name}" if self.gang else None

    @property
    def in_place(self) -> bool:
        """True for a gang's member that restarts on its own node. Its room is held once it has gone."""
        return self.gang is not None and self.target_node == self.source_node

    @property
    def workload_ref(self) -> WorkloadRef:
        """The workload whose next pod replaces the moved one; the pod itself if it has no controller."""
        return self._ref(self.workload)

    @property
    def owner_ref(self) -> WorkloadRef:
        return self._ref(self.owner)

    def _ref(self, stored: str | None) -> WorkloadRef:
        kind, _, name = (stored or f"Pod/{self.pod}").partition("/")
        return WorkloadRef(self.namespace, self.owner_group, kind, name)

    @property
    def pending(self) -> bool:
        """True until the pod is known to have been evicted or detached."""
        return self.state in (MoveState.PLANNED, MoveState.HELD, MoveState.WAITING)

    @property
    def awaits_room(self) -> bool:
        """True if the move has a target node, but no hold there yet, as in a wave that has not begun."""
        return self.state == MoveState.PLANNED and self.target_node is not None

    @property
    def in_flight(self) -> bool:
        return self.state in IN_FLIGHT_STATES

    @property
    def is_bound(self) -> bool:
        """True while the replacement has its node, and the move only waits for it to turn Ready."""
        return self.state in (MoveState.STARTING, MoveState.RETIRING) and self.landed_on is not None

    @property
    def may_be_ordered(self) -> bool:
        """True for a StatefulSet's pod that is in no gang. By default those start one after another."""
        return self.gang is None and self.owner_ref.kind == "StatefulSet"

    @property
    def evicted(self) -> bool:
        return self.started_at is not None and not self.detached

    @property
    def restarts(self) -> bool:
        """True if a running pod has been stopped for this move, or is still to be."""
        if self.already_ended or self.action in (Action.WAIT, Action.SKIP):
            return False
        return self.pending or self.in_flight or self.evicted

    @property
    def idled_gpus(self) -> int:
        """The GPUs that do no work while the pod restarts. In a surge the old pod works meanwhile."""
        return 0 if self.surge else self.gpus or 0

    @property
    def completed(self) -> bool:
        return self.state in (MoveState.DONE, MoveState.NO_REPLACEMENT_NEEDED)


class Blocker(StatusModel):
    """One thing that stands in the way, and the way out."""

    namespace: str | None = None
    pod: str | None = None
    reason: str
    """One word for programs to match."""
    message: str

    @property
    def first_sentence(self) -> str:
        """The start of the message, without its full stop: the cause, and none of the ways out."""
        return self.message.partition(". ")[0].rstrip(".")

    def __str__(self) -> str:
        return f"{self.namespace}/{self.pod} {self.message}" if self.pod else self.message


class NodeReference(StatusModel):
    name: str
    uid: str


class MoveStatus(Conditioned):
    phase: Phase | None = None
    """The last four are final."""
    message: str | None = None
    """One line on where things stand."""
    progress: str | None = None
    """Completed moves out of all, such as 3/5."""
    restarts: int | None = None
    """How many running pods are stopped, with all members of gangs: as planned, and at the end in fact."""
    idled_gpus: int | None = None
    """How many GPUs those pods have, which do no work meanwhile. A surge idles none."""
    observed_generation: int | None = None
    """The latest generation of the spec that the controller has seen."""
    conditions: list[Condition] = Field(
        default_factory=list,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """Planned, Reserved, Drained and WorkloadsReady."""
    nodes: list[NodeReference] = Field(default_factory=list)
    """The nodes being emptied, fixed when first selected; in a Defrag, those that room is made on."""
    moves: list[Move] = Field(default_factory=list)
    """One for each pod of the plan, in order."""
    gangs: list[GangRestart] = Field(default_factory=list, exclude_if=lambda gangs: not gangs)
    """The gangs that the plan restarts."""
    blockers: list[Blocker] = Field(default_factory=list)
    """What stands in the way of a plan; in a partial drain, of each pod that stays."""
    optimal: bool | None = None
    """Set when the plan was to be the best by some measure: whether that was proven in the time allowed."""
    warnings: list[str] = Field(default_factory=list)
    """Risks that do not block, and anything that went otherwise than promised."""
    failure: Blocker | None = None
    """Why evictions stopped. Moves that were in flight by then still finish."""
    plans: int = 0
    """How many plans have been acted on. More than one means that the cluster changed on the way."""
    fenced_nodes: list[str] = Field(default_factory=list)
    """Closed to other pods until the room that is being freed on them has been held or handed over."""
    avoided_nodes: list[str] = Field(default_factory=list)
    """Targets on which a hold failed; plans pass each over for up to ten minutes."""
    blocked_since: Timestamp | None = None
    """When it began to wait for a plan."""
    started_at: Timestamp | None = None
    """When it began to hold room."""
    finished_at: Timestamp | None = None
    """Set with the final phase, once everything is released."""

    def holds_true(self, kind: str) -> bool:
        return any(condition.type == kind and condition.status == "True" for condition in self.conditions)

    def forget_plan(self) -> None:
        self.moves, self.gangs = [], []
        self.progress = self.restarts = self.idled_gpus = None

    def count_restarts(self) -> None:
        """Brings `restarts` and `idled_gpus` up to date with the moves."""
        moves = self.restarting_moves
        self.restarts, self.idled_gpus = len(moves), sum(move.idled_gpus for move in moves)

    @property
    def restarting_moves(self) -> list[Move]:
        """The moves whose pod has been stopped and, until the end, those whose pod is still to be."""
        ended = self.phase in FINAL_PHASES
        return [move for move in self.moves if move.restarts and (move.evicted or not ended)]

    def members_of(self, gang: GangRestart) -> list[Move]:
        """Returns the moves of the gang's members that have not ended."""
        own = (move for move in self.moves if move.gang == gang.name and move.namespace == gang.namespace)
        return [move for move in own if move.pending or move.in_flight]

    @property
    def pausing_gangs(self) -> set[str | None]:
        """The keys of the gangs that are paused, or are yet to be."""
        return {move.gang_key for move in self.moves if move.paused}

    @property
    def begun_moves(self) -> list[Move]:
        """The moves that a new plan must keep: those whose pod is evicted or detached, or that have ended."""
        return [move for move in self.moves if not move.pending and move.action != Action.SKIP]

    @property
    def later_moves(self) -> set[str]:
        """The UIDs of the moves that cannot begin until another wave's room is held."""
        first = min((move.wave for move in self.moves if move.awaits_room and move.wave), default=None)
        later = (m for m in self.moves if m.awaits_room or (first and m.pending and (m.wave or 0) >= first))
        return {move.uid for move in later}

    @property
    def disturbed(self) -> bool:
        """True if any pod has been evicted, or is detached."""
        return any(move.started_at for move in self.moves)

"""An operation: a NodeDrain or a Defrag that is being worked on, with its status in memory."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from reberth.api import names
from reberth.api.base import epoch
from reberth.api.gangs import GangRestart, GangState
from reberth.api.kinds import DEFRAG
from reberth.api.moves import ACTIVE_PHASES, FINAL_PHASES, PLANNED, RESERVED, Action, Blocker, Move, Phase
from reberth.api.nodedrain import NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.kube.client.api import Json
from reberth.kube.client.errors import KubeError
from reberth.kube.client.events import reference
from reberth.kube.retry import Backoff
from reberth.model.ledger import Ledger
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.model.wording import and_more
from reberth_controller.mover.avoided_nodes import AvoidedNodes
from reberth_controller.mover.hold_index import Holds, all_holds
from reberth_controller.mover.state import EVICTION_SENT, MoveEvent, advance, advance_gang, state_of
from reberth_controller.mover.unreadable import OperationModel, read_or_approximate
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.metrics import OutcomeCounter
from reberth_controller.runtime.status import StatusWriter
from reberth_controller.runtime.throttle import ProgressThrottle

log = logging.getLogger(__name__)

IN_LINE = "others are being planned first"
_MOST_WARNINGS = 50
_LONGEST_REQUESTER = 253
_MOST_BLOCKERS = 1000  # one for each pod that a partial drain leaves
_BAD_ENDS = (Phase.REFUSED, Phase.FAILED, Phase.PARTIALLY_DRAINED)


@dataclass(frozen=True)
class Setback:
    """A change in the cluster that makes it necessary to plan again."""

    message: str
    avoid: frozenset[str] = frozenset()
    """Nodes that the next plan should pass over."""


def _requester(body: Json, annotations: dict[str, str]) -> str | None:
    for owner in dig(body, "metadata", "ownerReferences", default=[]):
        if owner.get("controller"):
            return f"{owner['kind']} {owner['name']}"
    return annotations.get(names.REQUESTED_BY_ANNOTATION, "")[:_LONGEST_REQUESTER] or None


class Operation:
    """A running NodeDrain or Defrag. Call `flush` to store its status before acting on a change."""

    def __init__(self, context: Context, model: OperationModel, body: Json) -> None:
        self._context, self._model, self.kind = context, model, model.kind
        resource, self.unreadable = read_or_approximate(model, body)
        """Why this release cannot carry it out, if it cannot. All that it has set up is then left alone."""
        self.metadata, self.spec, self.status = resource.metadata, resource.spec, resource.status
        self.annotations: dict[str, str] = dig(body, "metadata", "annotations", default={})
        self.requester = _requester(body, self.annotations)
        """Who created it, where that is known: its controller, or the user that it names."""
        self.uid, self.title = self.metadata.uid, f"{self.kind.kind} {self.metadata.name}"
        self.reference = reference(self.kind, self.metadata.name, self.uid)
        self.writer = StatusWriter(context.api, self.kind, body)
        self.last_seen: dict[str, PodInfo] = {}
        """The pods of its moves by UID, kept after they have gone. A restart forgets them."""
        self.taken_over: dict[str, Move] = {}
        """By a pod's UID: another operation's move, from which it was still starting when asked for."""
        self.avoided = AvoidedNodes(context, self.status)
        self.accepted_doubts: frozenset[str] = frozenset()
        """The targets that were doubtful when they were chosen. After a restart, a new plan decides again."""
        said = ((move.uid, move.message) for move in self.status.moves if move.replacement_uid)
        self.remarks = {uid: message for uid, message in said if message and not message.startswith("waits")}
        """By pod UID, what went otherwise than planned: the move's message whenever it waits for nothing."""
        self._counter = OutcomeCounter(self.kind, self.status, context.clock.now)
        self._announced = self._phase_to_announce()
        self._lock, self._backoff, self._next_try = asyncio.Lock(), Backoff(), 0.0
        self._throttle = ProgressThrottle(context.clock)
        self.on_stored: Callable[[], None] = lambda: None
        """Called after each write of the status."""

    @property
    def ledger(self) -> Ledger:
        return self._context.ledger

    @property
    def cancelled(self) -> bool:
        """True once the resource has been deleted."""
        return self.writer.gone or bool(self.writer.deleted_at or self.metadata.deletion_timestamp)

    @property
    def withdrawn(self) -> bool:
        """True once it has stopped because the tool that asked for it has reopened the node."""
        return self.status.failure is not None and self.status.failure.reason == Reason.NODE_NOT_CORDONED

    @property
    def is_intercepted(self) -> bool:
        """True for a drain of pods that another tool has asked to evict. That tool will not wait for long."""
        return names.INTERCEPTED_LABEL in self.metadata.labels

    @property
    def intercepted_pods(self) -> set[str]:
        """The UIDs of those pods, unless it is stopping."""
        pods = self.spec.pods if isinstance(self.spec, NodeDrainSpec) and self.is_intercepted else None
        return set() if self.stopping else {pod.uid for pod in pods or ()}

    @property
    def stopping(self) -> bool:
        return self.cancelled or self.status.failure is not None

    @property
    def edited(self) -> bool:
        """True if the resource has been deleted, or its spec changed, since it was last planned."""
        return self.cancelled or self.metadata.generation != self.status.observed_generation

    @property
    def may_evict(self) -> bool:
        """True while room is held for the current plan, and nothing has stopped the operation."""
        return not self.stopping and self.status.holds_true(RESERVED)

    @property
    def timeout_field(self) -> str:
        """The field of the spec that bounds one move."""
        return "timeout" if self.kind == DEFRAG else "podReadyTimeout"

    @property
    def was_in_line(self) -> bool:
        """True if all that the status says of a plan is that the operation had to wait for its turn."""
        planned = self.status.condition(PLANNED)
        return planned is not None and planned.message == IN_LINE

    def update(self, body: Json, deleted: bool) -> None:
        """Adopts a watch event's newer spec and metadata, or its deletion. The status in memory is kept."""
        self.writer.gone |= deleted
        if not deleted and body["metadata"]["generation"] > self.metadata.generation:
            resource, unreadable = read_or_approximate(self._model, {**body, "status": {}})
            self.metadata, self.spec = resource.metadata, self.spec if unreadable else resource.spec

    def holds(self) -> Holds:
        own = (pod for pod in all_holds(self._context) if pod.labels[names.HOLD_LABEL] == self.uid)
        return Holds(own, self.ledger)

    def has_lasted(self, seconds: float, since: str | None) -> bool:
        """True if that long has passed since a stored timestamp, which is rounded down to the second."""
        return since is not None and self._context.clock.now() > epoch(since) + 1 + seconds

    def advance(self, move: Move, event: MoveEvent, message: str | None = None) -> None:
        advance(move, event, self._context.clock.now(), message)

    def advance_gang(self, gang: GangRestart, state: GangState) -> None:
        advance_gang(gang, state, self._context.clock.now())

    def fail(self, move: Move, reason: Reason, message: str) -> None:
        """Stops the operation, and ends the move as Failed if it is in flight."""
        if move.in_flight:
            self.advance(move, MoveEvent.FAILED, message)
        self.stop(reason, message, move)

    def stop(self, reason: Reason, message: str, move: Move | None = None) -> None:
        pod = {"namespace": move.namespace, "pod": move.pod} if move else {}
        self.stop_for(Blocker(reason=reason, message=message, **pod))

    def stop_for(self, failure: Blocker) -> None:
        """Stops the operation: keeps its first failure, and cancels moves not begun. Others still finish."""
        if self.status.failure is None:
            self.status.failure, self.status.message = failure, f"Stopping: {failure}"
        for move in self.status.moves:
            if move.pending and state_of(move) != EVICTION_SENT:
                self.advance(move, MoveEvent.CANCELLED)

    def stop_if_cancelled(self) -> None:
        if self.cancelled:
            self.stop(Reason.CANCELLED, f"{self.title} was deleted.")

    def set_back(self, setback: Setback) -> None:
        """Records a setback, and pauses evictions until the remaining moves have been planned again."""
        self.avoided.add(setback.avoid)
        self.set_condition(RESERVED, False, "PlanningAgain", setback.message)
        self.warn("PlanningAgain", f"Planned again, since {setback.message.rstrip('.')}.")

    def lose_room(self, message: str) -> None:
        """Warns that held room was lost, and has pending moves replanned: the evicted pod may take theirs."""
        self._counter.lose_room(message)
        self.warn("RoomLost", f"Held room was lost. {message}")
        if any(move.pending for move in self.status.moves):
            self.set_condition(RESERVED, False, "PlanningAgain", "held room was lost")

    def set_condition(self, kind: str, holds: bool, reason: str, message: str = "") -> None:
        generation, now = self.metadata.generation, self._context.clock.now()
        self.status.set_condition(kind, holds, reason, message, generation=generation, now=now)

    def set_blockers(self, blockers: list[Blocker]) -> str:
        """Puts the blockers in the status, and returns them as one line."""
        self.status.blockers = blockers[:_MOST_BLOCKERS]
        return f"{blockers[0]}{and_more(len(blockers))}" if blockers else ""

    def warn(self, reason: str, message: str) -> None:
        if message not in self.status.warnings and len(self.status.warnings) < _MOST_WARNINGS:
            self.status.warnings.append(message)
            self._context.events.report(self.reference, reason, message, warning=True)

    async def flush(self) -> None:
        """Writes the status, unless it is large and has only progress to show so soon after the last write.

        Once the operation is stopping, a failure is only logged, so that cleanup goes on.
        """
        monotonic = self._context.clock.monotonic
        try:
            if not self.stopping or monotonic() >= self._next_try:
                await self.write_status(may_wait=True)
        except KubeError as error:
            if not self.stopping:
                raise
            log.warning("Going on without a status write: %s", error, extra={"resource": self.title})
            self._next_try = monotonic() + self._backoff.next()

    async def write_status(self, *, may_wait: bool = False) -> None:
        """Updates progress and metrics, and writes the status or raises. Posts an Event for a new phase."""
        async with self._lock:
            status = self.status
            counted = [move for move in status.moves if move.action != Action.SKIP]
            if status.holds_true(PLANNED) or counted:
                status.progress = f"{sum(move.completed for move in counted)}/{len(counted)}"
            if status.phase in (*ACTIVE_PHASES, Phase.PREVIEWED):
                status.count_restarts()
            if status.phase in (*ACTIVE_PHASES, *FINAL_PHASES):  # or `kubectl wait` ignores them
                status.observed_generation = self.metadata.generation
                for condition in status.conditions:
                    condition.observed_generation = self.metadata.generation
            self._counter.note()
            body = status.to_json()
            if self.unreadable or self.writer.gone or (may_wait and self._throttle.may_wait(body)):
                return
            phase, message = self._phase_to_announce(), status.message or ""
            with self._throttle.writing(body):
                await self.writer.write(body)
            if phase and phase != self._announced:
                self._context.events.report(self.reference, phase, message, warning=phase in _BAD_ENDS)
            self._announced = phase
            self.on_stored()

    async def write_first_message(self, message: str) -> None:
        """Stores only this message, if there is no status yet. Nothing half planned outlives a crash."""
        async with self._lock:
            self.status.message = self.status.message or message
            if not self.writer.has_status:
                await self.writer.write({"message": message})

    def _phase_to_announce(self) -> Phase | None:
        """Returns the phase, but not a wait for the turn: the Event for Waiting names what blocks a plan."""
        return None if self.status.phase == Phase.WAITING and self.was_in_line else self.status.phase

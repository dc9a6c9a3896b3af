"""One resource's status: changed in memory, and written before anything is done that depends on it."""

import asyncio
import logging
import time
from dataclasses import dataclass

from reberth.api import names
from reberth.api.base import Metadata
from reberth.api.moves import (
    ACTIVE_PHASES,
    FINAL_PHASES,
    PLANNED,
    RESERVED,
    Action,
    Blocker,
    MoveState,
    MoveStatus,
    Phase,
)
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit, replace_status
from reberth.kube.client.errors import Invalid, NotFound
from reberth.kube.client.events import Events, reference
from reberth.kube.client.kinds import Kind
from reberth.model.pod import PodInfo
from reberth_controller.runtime.metrics import Tally

log = logging.getLogger(__name__)

_MOST_WARNINGS = 50
_MOST_BLOCKERS = 1000  # one for each pod that a partial drain leaves
_BAD_ENDS = (Phase.REFUSED, Phase.FAILED, Phase.PARTIALLY_DRAINED)


@dataclass(frozen=True)
class Setback:
    """A reason to plan again."""

    message: str
    avoid: frozenset[str] = frozenset()
    """Nodes that the next plan should pass over."""


class Record:
    def __init__(self, api: Api, events: Events, kind: Kind, metadata: Metadata, status: MoveStatus) -> None:
        self._api, self._events = api, events
        self.kind, self.metadata, self.status = kind, metadata, status
        self.gone = False
        """The resource has vanished, so the status lives on in memory alone."""
        self.last_seen: dict[str, PodInfo] = {}
        """The pods of its moves by UID, kept after they have gone. A restart forgets them."""
        self.revisions: dict[str, bool] = {}
        """By UID, for ReplicaSets that are named as if they were a moving Deployment's: whether they are."""
        self._written = status.to_json()
        self._tally = Tally(kind, status)
        self._lock = asyncio.Lock()

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def title(self) -> str:
        return f"{self.kind.kind} {self.metadata.name}"

    @property
    def cancelled(self) -> bool:
        return self.gone or self.metadata.deletion_timestamp is not None

    @property
    def reference(self) -> Json:
        return reference(self.kind, self.metadata.name, self.uid)

    def set_condition(self, kind: str, holds: bool, reason: str, message: str = "") -> None:
        generation = self.metadata.generation
        self.status.set_condition(kind, holds, reason, message, generation=generation, now=time.time())

    def set_blockers(self, blockers: list[Blocker]) -> str:
        """Returns them as one line."""
        self.status.blockers = blockers[:_MOST_BLOCKERS]
        more = f" (and {len(blockers) - 1} more)" if len(blockers) > 1 else ""
        return f"{blockers[0]}{more}" if blockers else ""

    def warn(self, reason: str, message: str) -> None:
        if message not in self.status.warnings and len(self.status.warnings) < _MOST_WARNINGS:
            self.status.warnings.append(message)
            self._announce(reason, message, warning=True)

    def set_back(self, setback: Setback) -> None:
        """No more evictions until the rest has been planned again."""
        self.status.avoided_nodes = sorted({*self.status.avoided_nodes, *setback.avoid})
        self.set_condition(RESERVED, False, "PlanningAgain", setback.message)
        self.warn("PlanningAgain", f"Planned again, since {setback.message.rstrip('.')}.")

    def lose_room(self, message: str) -> None:
        """What the rest of the plan counted on may be what the evicted pod now takes."""
        self._tally.lose_room(message)
        self.warn("RoomLost", f"Held room was lost. {message}")
        if any(move.pending for move in self.status.moves):
            self.set_condition(RESERVED, False, "PlanningAgain", "held room was lost")

    def stop(self, failure: Blocker) -> None:
        """No more evictions. Moves in flight still finish. The first cause is the one that is kept."""
        if self.status.failure is None:
            self.status.failure = failure
            self.status.message = f"Stopping: {failure}"
        for move in self.status.moves:
            if move.pending:
                move.state, move.message = MoveState.CANCELLED, None

    async def flush(self) -> None:
        async with self._lock:
            counted = [move for move in self.status.moves if move.action != Action.SKIP]
            if self.status.holds_true(PLANNED) or counted:
                self.status.progress = f"{sum(move.completed for move in counted)}/{len(counted)}"
            if self.status.phase in (*ACTIVE_PHASES, *FINAL_PHASES):  # or `kubectl wait` ignores them
                self.status.observed_generation = self.metadata.generation
                for condition in self.status.conditions:
                    condition.observed_generation = self.metadata.generation
            self._tally.note()
            status = self.status.to_json()
            if status == self._written or self.gone:
                return
            await self._write(status)
            if (phase := status.get("phase")) != self._written.get("phase"):
                self._announce(str(phase), status.get("message", ""), warning=phase in _BAD_ENDS)
            self._written = status

    async def set_finalizer(self, wanted: bool) -> None:
        def change(live: Json) -> Json | None:
            finalizers = live["metadata"].get("finalizers", [])
            if wanted and (deleted := live["metadata"].get("deletionTimestamp")):
                self.metadata.deletion_timestamp = deleted
                return None
            if (names.FINALIZER in finalizers) == wanted:
                return None
            others = [finalizer for finalizer in finalizers if finalizer != names.FINALIZER]
            return {"metadata": {"finalizers": [*others, names.FINALIZER] if wanted else others}}

        if await edit(self._api, self.kind, self.metadata.name, None, change, uid=self.uid) is None:
            self.gone = True

    async def _write(self, status: Json) -> None:
        try:
            await replace_status(self._api, self.kind, self.metadata.name, self.uid, status)
        except (NotFound, Invalid):
            live = await self._api.find(self.kind, self.metadata.name)
            if live and live["metadata"]["uid"] == self.uid:
                raise
            self.gone = True

    def _announce(self, reason: str, message: str, *, warning: bool) -> None:
        level = logging.WARNING if warning else logging.INFO
        log.log(level, message, extra={"resource": self.title, "reason": reason})
        self._events.post(self.reference, reason, message, warning=warning)

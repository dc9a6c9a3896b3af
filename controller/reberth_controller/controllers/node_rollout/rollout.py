"""One NodeRollout during one round of the controller, and what is remembered of it between rounds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from reberth.api.base import timestamp
from reberth.api.kinds import NODE_ROLLOUT
from reberth.api.moves import Blocker
from reberth.api.node_rollout import (
    COMPLETE,
    NodeProgress,
    NodeRollout,
    RolloutNode,
    RolloutPhase,
    RolloutStep,
)
from reberth.kube.client.api import Json
from reberth.kube.client.events import reference
from reberth.planner.rollout.status import shorten
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.runtime.requeue import RequeueTimer
from reberth_controller.runtime.status import StatusWriter

SOON, WITHOUT_NEWS = 1.0, 10.0
"""Seconds between rounds. A change to a rollout, its drain or one of its closed nodes brings one too."""
_FIRST_DELAY, _LONGEST_DELAY = 5.0, 300.0
_ENDS = (RolloutPhase.SUCCEEDED, RolloutPhase.FAILED, RolloutPhase.REFUSED)


@dataclass
class Memory:
    """What a leader knows beyond the status. Losing it costs at most a plan or a drain that is refused."""

    timer: RequeueTimer
    planned_for: tuple[int, int] | None = None
    """The generation and the number of started steps at the last plan, if that found nothing to start."""
    drains: set[str] = field(default_factory=set)
    """The names of its NodeDrains that have not been deleted."""
    not_before: tuple[int, float] = (0, 0.0)
    """After a denial: the generation, and the time until which that is left alone."""
    watched: frozenset[str] = frozenset()
    """The nodes whose changes call for a round."""
    setbacks: Counter[str] = field(default_factory=Counter)
    """How many drains have not emptied each node."""
    _refusals: dict[str, tuple[float, Sequence[Blocker]]] = field(default_factory=dict)

    def note_refusal(self, node: str, blockers: Sequence[Blocker], now: float) -> None:
        """Notes a drain's refusal. The first may be a race; after others the node waits, ever longer."""
        self.setbacks[node] += 1
        if (times := self.setbacks[node]) > 1:
            self._refusals[node] = now + min(_FIRST_DELAY * 2 ** min(times - 2, 16), _LONGEST_DELAY), blockers

    def refusals(self, now: float) -> dict[str, Sequence[Blocker]]:
        return {node: blockers for node, (until, blockers) in self._refusals.items() if until > now}


class Rollout:
    """A NodeRollout as it was just read. Call `store` before acting on a change to its status."""

    def __init__(self, coordinator: Coordinator, resource: NodeRollout, body: Json, memory: Memory) -> None:
        self.coordinator, self.context, self.memory = coordinator, coordinator.context, memory
        self.resource, self.spec, self.status = resource, resource.spec, resource.status
        self.uid, self.name = resource.metadata.uid, resource.metadata.name
        self.title = f"{NODE_ROLLOUT.kind} {self.name}"
        self.reference = reference(NODE_ROLLOUT, self.name, self.uid)
        self.writer = StatusWriter(self.context.api, NODE_ROLLOUT, body)
        self._announced = self.status.phase

    @property
    def cancelled(self) -> bool:
        return self.writer.gone or bool(self.writer.deleted_at)

    @property
    def is_edited(self) -> bool:
        """True if the spec has changed since the last round."""
        return self.status.observed_generation != self.resource.metadata.generation

    @property
    def most_at_once(self) -> int:
        return self.spec.most_unavailable(len(self.status.nodes), self.context.settings.max_draining_nodes)

    def now(self) -> str:
        return timestamp(self.context.clock.now())

    def nodes_of(self, step: RolloutStep) -> list[RolloutNode]:
        return [entry for entry in self.status.nodes if entry.selected_as in step.nodes]

    def set_phase(self, phase: RolloutPhase, reason: str, message: str) -> None:
        status = self.status
        status.phase, status.message = phase, message
        status.finished_at = (status.finished_at or self.now()) if phase in _ENDS else None
        generation, now = self.resource.metadata.generation, self.context.clock.now()
        status.set_condition(
            COMPLETE, phase == RolloutPhase.SUCCEEDED, reason, message, generation=generation, now=now
        )

    async def store(self) -> None:
        """Writes the status, and posts an Event for a new phase."""
        status = self.status
        shorten(status)
        status.restarts = sum(step.restarts for step in status.steps) if status.steps else status.restarts
        if status.nodes:
            status.progress = f"{len(status.nodes_in(NodeProgress.DONE))}/{len(status.nodes)}"
        await self.writer.write(status.to_json())
        if status.phase and status.phase != self._announced:
            self._announced, bad = status.phase, status.phase in (RolloutPhase.FAILED, RolloutPhase.REFUSED)
            self.context.events.report(self.reference, status.phase, status.message or "", warning=bad)

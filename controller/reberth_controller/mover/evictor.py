"""The one place that evicts. It looks at the cluster afresh just before it does."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.moves import RESERVED, Action, Blocker, Move, MoveState
from reberth.api.reasons import Reason
from reberth.cleanup.writes import evict
from reberth.kube.client.errors import ApiError, Conflict, NotFound, TooManyRequests
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import POD
from reberth.kube.client.parallel import each
from reberth.kube.gather import gather
from reberth.model.ledger import Ledger
from reberth.planner.assignment.preemption import with_contenders
from reberth.planner.recheck import recheck
from reberth.workloads.deployment import detached_from
from reberth_controller.mover.bare_pods.store import kept_safe
from reberth_controller.mover.detach import detach
from reberth_controller.mover.gates import webhook_gates
from reberth_controller.mover.holds.pods import workload_of
from reberth_controller.mover.mission import Mission
from reberth_controller.mover.record import Record, Setback
from reberth_controller.runtime.context import Context

_BATCH = 64
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0


def has_left(ledger: Ledger, move: Move) -> bool:
    """Whether the pod's controller no longer counts it."""
    pod = ledger.pods.get(move.uid)
    return pod is None or pod.terminating or pod.finished or bool(move.surge and detached_from(pod))


@dataclass
class _Pause:
    length: float
    until: float


class Evictor:
    def __init__(self, context: Context, record: Record, mission: Mission) -> None:
        self._context, self._record, self._mission = context, record, mission
        self._pauses: dict[str, _Pause] = {}  # by workload

    def hurry(self) -> None:
        """A move has ended, so a budget is about to return."""
        for pause in self._pauses.values():
            pause.length, pause.until = _FIRST_PAUSE / 2, 0.0

    async def evict_due(self) -> Setback | None:
        context = self._context
        batch = self._due()
        if not batch:
            return None
        if not context.cache.fresh:
            self._put_off(batch, "waits until the operator's view of the cluster is current again")
            return None
        if not await self._gate_works(batch):
            self._put_off(batch, "waits for Reberth's webhook, which does not answer")
            return None
        pods = [context.ledger.pods[move.uid] for move in self._still_there(batch)]
        surge = any(move.surge for move in batch)
        objects = await gather(context.api, with_contenders(context.ledger, pods), surge=surge)
        await context.cache.confirm(node for m in batch for node in (m.source_node, m.target_node) if node)

        if setback := self.setback():
            return setback
        snapshot, holds = context.snapshot(objects), context.holds(self._record)
        request = self._mission.request()
        by_workload = defaultdict(list)
        for move in self._still_there(batch):
            if change := recheck(snapshot, request, move, holds.of(move)):
                return Setback(f"{move.key} {change}")
            by_workload[workload_of(move)].append(move)
        await each(by_workload.values(), self._evict_in_turn)
        return None

    def setback(self) -> Setback | None:
        """What the ledger alone shows to be wrong with the rest of the plan."""
        ledger, holds = self._context.ledger, self._context.holds(self._record)
        for move in self._record.status.moves:
            if move.state != MoveState.HELD or not move.target_node:
                continue
            hold, slot = holds.of(move), ledger.slots.get(move.target_node)
            if hold is None or slot is None:
                return Setback(f"the hold for {move.key} on {move.target_node} is gone")
            if not slot.node.ready or slot.node.unschedulable:
                return Setback(f"{move.target_node} is {'cordoned' if slot.node.ready else 'not Ready'}")
            if lost := [resource for resource in hold.requests if slot.free.get(resource, 0) < 0]:
                return Setback(f"{move.target_node} no longer has enough {lost[0]} for all of its pods")
        for node in self._record.status.fenced_nodes:
            if (slot := ledger.slots.get(node)) is None or all(
                t.key != names.FENCE for t in slot.node.taints
            ):
                return Setback(f"the fence on {node} is gone")
        return self._mission.setback()

    def _due(self) -> list[Move]:
        now = time.monotonic()
        due: list[Move] = []
        busy_sequences, throttled = set(), set()
        for move in self._record.status.moves:
            if move.awaits_room:
                continue
            behind_another = move.sequence in busy_sequences
            if move.sequence is not None and (move.pending or move.in_flight):
                busy_sequences.add(move.sequence)
            if behind_another or not move.pending or move.action == Action.WAIT:
                continue
            if pause := self._pauses.get(workload := workload_of(move)):
                if now < pause.until or workload in throttled:
                    continue
                throttled.add(workload)
            due.append(move)
        return due[:_BATCH]

    def _still_there(self, moves: Sequence[Move]) -> list[Move]:
        return [move for move in moves if not has_left(self._context.ledger, move)]

    async def _gate_works(self, batch: Sequence[Move]) -> bool:
        unseen = (*names.SYSTEM_NAMESPACES, self._context.settings.namespace)
        holds = self._context.holds(self._record)
        gating = [hold for move in batch if move.namespace not in unseen and (hold := holds.of(move))]
        # Watches deliver in order, so a replica that knows the latest hold knows them all.
        return not gating or await webhook_gates(self._context, max(gating, key=lambda hold: hold.version))

    async def _evict_in_turn(self, moves: list[Move]) -> None:
        record = self._record
        for position, move in enumerate(moves):
            if record.cancelled or not move.pending or not record.status.holds_true(RESERVED):
                return
            try:
                if move.surge:
                    await self._detach(move)
                    continue
                async with kept_safe(self._context, record, move):
                    await evict(self._context.api, move)
            except (NotFound, Conflict):  # gone or replaced already, if the reply is to be believed
                await self._context.cache.confirm_pod(move.namespace, move.pod, move.uid)
                self._put_off(moves[position:], None)
                return
            except TooManyRequests as error:
                cause = next((c.message for c in error.causes if c.reason == "DisruptionBudget"), None)
                self._put_off(moves[position:], f"waits to be evicted: {cause or error.message}")
                return
            except ApiError as error:
                if error.temporary:
                    self._put_off(moves[position:], f"waits to be evicted: {error.message}")
                    raise
                message = f"could not be {'detached' if move.surge else 'evicted'}: {error.message}"
                record.stop(
                    Blocker(namespace=move.namespace, pod=move.pod, reason=Reason.DENIED, message=message)
                )
                return
            self._pauses.pop(workload_of(move), None)
            move.state, move.started_at, move.message = MoveState.EVICTING, timestamp(time.time()), None
            room = f"; room is held for its replacement on {move.target_node}" if move.target_node else ""
            about = reference(POD, move.pod, move.uid, move.namespace)
            self._context.events.post(about, "Evicted", f"Evicted by {record.title}{room}")

    async def _detach(self, move: Move) -> None:
        """The next round reads the move's new state off the pod, just as it would after a crash."""
        context = self._context
        await detach(context.api, move)
        self._pauses.pop(workload_of(move), None)
        if detached_from(await context.cache.confirm_pod(move.namespace, move.pod, move.uid)):
            message = f"Detached by {self._record.title}; it serves until its replacement is Ready"
            context.events.post(reference(POD, move.pod, move.uid, move.namespace), "Detached", message)

    def _put_off(self, moves: Sequence[Move], message: str | None) -> None:
        for move in moves:
            move.message = message
        for workload in {workload_of(move) for move in moves}:
            pause = self._pauses.get(workload)
            length = min(pause.length * 2, _LONGEST_PAUSE) if pause else _FIRST_PAUSE
            self._pauses[workload] = _Pause(length, time.monotonic() + length)

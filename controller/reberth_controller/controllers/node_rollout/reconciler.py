"""Reconciles each NodeRollout in rounds, and removes the marks of those that are gone."""

import asyncio
from collections import Counter

from reberth.actions.cordon import release_node
from reberth.actions.finalizer import has_finalizer
from reberth.actions.maintenance import steer_away, withdraw_ready
from reberth.api import names
from reberth.api.kinds import NODE_DRAIN, NODE_ROLLOUT, Kind
from reberth.api.node_rollout import NodeRollout, RolloutPhase
from reberth.api.reasons import Reason
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each
from reberth.model.node import NodeInfo
from reberth.model.objects import controller_of, dig
from reberth_controller.controllers.node_rollout.rollout import Memory, Rollout
from reberth_controller.controllers.node_rollout.round import Round
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.denials import ALLOW
from reberth_controller.runtime import metrics
from reberth_controller.runtime.reconciler import Reconciler, read_or_report
from reberth_controller.runtime.requeue import RequeueTimer

_SHORTEST_PAUSE, _AFTER_DENIAL = 0.1, 30.0
_ORPHANS = ""


class NodeRolloutReconciler(Reconciler):
    """Keyed by UID."""

    kinds = (NODE_ROLLOUT, NODE_DRAIN)

    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator, self._context, self._claiming = coordinator, coordinator.context, asyncio.Lock()
        self._names: dict[str, str] = {}  # by UID, as are the next
        self._phases: dict[str, str | None] = {}
        self._memories: dict[str, Memory] = {}

    def title(self, key: str) -> str:
        return f"{NODE_ROLLOUT.kind} {self._names.get(key, key)}".strip()

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        uid, name = body["metadata"]["uid"], body["metadata"]["name"]
        if kind == NODE_ROLLOUT and deleted:
            for known in (self._names, self._phases, self._memories):
                known.pop(uid, None)
            self.enqueue(_ORPHANS)
        elif kind == NODE_ROLLOUT:
            self._names[uid], self._phases[uid] = name, dig(body, "status", "phase")
            self.enqueue(uid)
        elif deleted:
            for key, memory in self._memories.items():
                if name in memory.drains:
                    memory.drains.remove(name)
                    self.enqueue(key)
        elif (owner := controller_of(body)) and owner.kind == NODE_ROLLOUT.kind:
            self._memory(owner.uid).drains.add(name)
            self.enqueue(owner.uid)
        if kind == NODE_ROLLOUT:
            self._set_gauges()

    async def run(self) -> None:
        self.enqueue(_ORPHANS)
        try:
            with self._context.cache.subscribed(self._notice):
                await super().run()
        finally:
            self._phases = {}
            self._set_gauges()

    def _notice(self, old: Entry, new: Entry) -> None:
        node = entry if isinstance(entry := new or old, NodeInfo) else None
        for uid, memory in self._memories.items():
            if memory.planned_for:
                memory.timer.notice(old, new)
            # A node that joins may be the replacement of one in maintenance.
            if node and memory.watched and (node.name in memory.watched or old is None):
                self.enqueue(uid)

    async def reconcile(self, key: str) -> float | None:
        context = self._context
        await context.cache.until(lambda: context.cache.fresh, None)
        if key == _ORPHANS:
            await self._remove_orphaned_marks()
            return None
        body = await context.api.find(NODE_ROLLOUT, self._names[key]) if key in self._names else None
        if body is None or body["metadata"]["uid"] != key:
            return None
        if body["metadata"].get("deletionTimestamp") and not has_finalizer(body):
            return None
        if (resource := read_or_report(context.events, NodeRollout, body)) is None:
            return None
        delay = await self._run_round(Rollout(self._coordinator, resource, body, self._memory(key)))
        await asyncio.sleep(_SHORTEST_PAUSE)
        return delay

    async def _run_round(self, rollout: Rollout) -> float | None:
        memory, generation, now = (
            rollout.memory,
            rollout.resource.metadata.generation,
            self._context.clock.monotonic,
        )
        if memory.not_before[0] == generation and now() < memory.not_before[1] and not rollout.cancelled:
            return memory.not_before[1] - now()
        try:
            return await Round(rollout, self._claiming).run()
        except ApiError as error:
            if error.temporary:
                raise
            memory.not_before, memory.planned_for = (generation, now() + _AFTER_DENIAL), None
            status, message = rollout.status, f"It cannot go on: {error.one_line.rstrip('.')}. {ALLOW}"
            self._context.events.report_once(rollout.reference, Reason.DENIED, message)
            if not status.finished_at:
                rollout.set_phase(RolloutPhase.WAITING, Reason.DENIED, message)
            status.observed_generation = generation
            await rollout.store()
            return _AFTER_DENIAL

    async def _remove_orphaned_marks(self) -> None:
        """Undoes what a cancel would, on the nodes of rollouts that were deleted by force."""
        api, ledger = self._context.api, self._context.ledger

        async def undo(node: NodeInfo) -> None:
            uid = node.awaited_by or ""
            await withdraw_ready(api, node.name, uid)
            if node.annotations.get(names.MAINTENANCE_FOR_ANNOTATION) != uid:
                await release_node(api, node.name, uid, uncordon=True)
            await steer_away(api, node.name, uid, False)

        if owners := {taint.value for taint in ledger.taints if taint.key == names.ROLLOUT_TAINT}:
            gone = owners - {body["metadata"]["uid"] for body in await api.list(NODE_ROLLOUT)}
            await each([slot.node for slot in ledger.slots.values() if slot.node.awaited_by in gone], undo)

    def _memory(self, uid: str) -> Memory:
        if uid not in self._memories:
            self._memories[uid] = Memory(RequeueTimer(self._context.clock))
        return self._memories[uid]

    def _set_gauges(self) -> None:
        counts = Counter(self._phases.values())
        for phase in metrics.UNFINISHED_ROLLOUTS:
            metrics.ROLLOUTS.labels(phase).set(counts[phase])

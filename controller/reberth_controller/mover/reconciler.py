"""Reconciles NodeDrains and Defrags: runs each that has work left, from planning to its end."""

import asyncio
from collections.abc import Callable

from reberth.actions.finalizer import has_finalizer
from reberth.api.kinds import Kind
from reberth.api.moves import FINAL_PHASES, Phase
from reberth.api.nodedrain import OnDelete
from reberth.kube.client.api import Json
from reberth.model.objects import dig
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.lifecycle import Lifecycle
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.unreadable import OperationModel
from reberth_controller.runtime.reconciler import Reconciler


class OperationReconciler(Reconciler):
    """Runs each NodeDrain or Defrag, keyed by UID. One `reconcile` lasts the whole operation."""

    def __init__(
        self,
        coordinator: Coordinator,
        model: OperationModel,
        goal: Callable[[Coordinator, Operation], Goal],
    ) -> None:
        super().__init__()
        self._coordinator, self._model, self._goal = coordinator, model, goal
        self.kind, self.kinds = model.kind, (model.kind,)
        self._latest: dict[str, tuple[Json, bool]] = {}  # each key's last event
        self._resumed: dict[str, Operation] = {}
        self._reading = asyncio.Lock()  # so that operations begin in the order of their creation

    def resume(self, bodies: list[Json]) -> None:
        """Registers each listed resource that has work left as an operation, so that its holds are kept."""
        self._resumed = {body["metadata"]["uid"]: self._register(body) for body in bodies if has_work(body)}

    def observe(self, kind: Kind, body: Json, deleted: bool) -> None:
        uid = body["metadata"]["uid"]
        if uid in self._latest or (not deleted and has_work(body)):
            self._latest[uid] = body, deleted
            self.enqueue(uid)
        if operation := self._coordinator.operations.get(uid):
            operation.update(body, deleted)

    async def reconcile(self, key: str) -> float | None:
        if (operation := self._resumed.pop(key, None) or await self._load(key)) is None:
            return None
        if operation.unreadable and not operation.cancelled:
            message = (
                f"Cannot read {operation.title}: {operation.unreadable}, which this release does not know. "
                "It is left as it is. Upgrade Reberth, or delete it to release what it holds."
            )
            self._coordinator.context.events.report_once(operation.reference, "Unreadable", message)
            return None
        await Lifecycle(self._coordinator, operation, self._goal(self._coordinator, operation)).run()
        del self._coordinator.operations[key]
        return 0  # it may have been edited as it ended

    async def _load(self, uid: str) -> Operation | None:
        """Reads the resource live, as events may be stale. Returns its operation, if it has work left."""
        if (event := self._latest.get(uid)) is None:
            return None
        async with self._reading:
            body = await self._coordinator.context.api.find(self.kind, event[0]["metadata"]["name"])
        if body and body["metadata"]["uid"] == uid and has_work(body):
            operation = self._register(body)
            operation.update(*self._latest[uid])
            return operation
        self._coordinator.operations.pop(uid, None)
        if self._latest[uid] is event:
            del self._latest[uid]
        return None

    def _register(self, body: Json) -> Operation:
        operation = Operation(self._coordinator.context, self._model, body)
        self._coordinator.operations[operation.uid] = operation
        return operation


def has_work(body: Json) -> bool:
    """True unless the resource is known to be finished or previewed, with its finalizer as it should be."""
    phase = dig(body, "status", "phase")
    if body["metadata"].get("deletionTimestamp"):
        return has_finalizer(body)
    if dig(body, "status", "observedGeneration") != body["metadata"]["generation"]:
        return True
    if phase in FINAL_PHASES:  # it keeps its finalizer only to lift its cordon one day
        return has_finalizer(body) != bool(dig(body, "spec", "onDelete") == OnDelete.UNCORDON)
    return bool(phase != Phase.PREVIEWED)

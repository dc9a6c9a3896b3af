"""Resumes the Jobs and gang owners that a crash, or a failed or late write, has left suspended."""

from functools import partial

from reberth.actions.suspend import Suspendable, find_suspended, resume, suspended_by
from reberth.api.kinds import Kind
from reberth.kube.client.api import Json
from reberth.kube.client.parallel import each
from reberth.workloads.gangs.kinds.all_kinds import suspendable_kinds
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.runtime.reconciler import Reconciler

_INTERVAL, _LATEST_WRITE = 10.0, 120.0


class SuspensionSweeper(Reconciler):
    """Lists every kind when a leader starts, and then only those that were suspended lately."""

    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator, self._context = coordinator, coordinator.context
        self._began: float | None = None
        for key in ("all", "recent"):
            self.enqueue(key)

    async def reconcile(self, key: str) -> float | None:
        now = self._context.clock.monotonic()
        recent = self._coordinator.recent_suspensions
        kinds = set(suspendable_kinds(self._context.settings.gang_kinds) if key == "all" else recent)
        for kind in kinds:
            if recent.get(kind, now) + _LATEST_WRITE < now:
                del recent[kind]
        await each(kinds, lambda kind: self._sweep(*kind))
        if key != "all":
            return _INTERVAL
        # Once more, in case a write of the last leader's was still on its way.
        self._began, first = self._began or now, self._began is None
        return _LATEST_WRITE / 2 if first else None

    async def _sweep(self, kind: Kind, field: str) -> None:
        """Resumes the abandoned owners of one kind, so that a kind that cannot be listed delays no other."""
        found = await find_suspended(self._context.api, kind, field)
        for target in found:
            self._coordinator.note_suspension(target)
        await each(found, self._resume)

    async def _resume(self, target: Suspendable) -> None:
        await resume(self._context.api, target, partial(self._is_abandoned, target))

    def _is_abandoned(self, target: Suspendable, live: Json) -> bool:
        if target.uid in self._coordinator.suspending:
            return False
        operation = self._coordinator.operations.get(suspended_by(live) or "")
        gangs = operation.status.gangs if operation and not operation.unreadable else []
        stopped = (gang for gang in gangs if gang.awaits_start)
        return not any(owner.uid == target.uid for gang in stopped for owner in gang.owners)

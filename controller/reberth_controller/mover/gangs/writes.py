"""Sends the writes that stop a gang and start it again, and tells its owners why."""

from collections.abc import Sequence
from contextlib import suppress

from reberth.actions.evict import evict_member
from reberth.actions.suspend import resume, suspend, suspendable_owners, suspended_by
from reberth.api.gangs import EVICTED, GangRestart, GangState, Stop
from reberth.api.kinds import POD
from reberth.api.moves import Move
from reberth.kube.client.errors import ApiError, Conflict, NotFound
from reberth.kube.client.events import reference
from reberth.kube.client.parallel import each
from reberth.model.wording import counted
from reberth_controller.mover.bare_pods.store import stored_first
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_left
from reberth_controller.mover.reporting import asked_by

_FOLLOWERS_GO_WITHIN = 10.0
_AT_ONCE = 64


class GangWrites:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation
        self._suspended: set[str] = set()  # the keys of the gangs, as is the next
        self._announced: dict[str, bool] = {}  # false while a stop has been sent, and no answer has come

    async def try_evictions(self, members: Sequence[Move]) -> ApiError | None:
        """Dry-runs the members' evictions, and returns the first error. A gang goes whole or not at all."""
        evicted = [move for move in members if move.stop in EVICTED]
        try:
            await each(evicted, lambda move: evict_member(self._context.api, move, dry_run=True))
        except ApiError as error:
            return error
        return None

    async def stop(self, gang: GangRestart, running: Sequence[Move]) -> None:
        """Suspends the gang's owners, and evicts the members that have no such owner. Safe to repeat."""
        api, operation = self._context.api, self._operation
        owners = suspendable_owners(gang.namespace, gang.owners)
        self._announced.setdefault(gang.key, False)
        if gang.key not in self._suspended:
            for owner in owners:
                self._coordinator.note_suspension(owner)
            if not all(await each(owners, lambda owner: suspend(api, owner, operation.uid))):
                del self._announced[gang.key]
                return  # one is gone, or another has suspended it
            self._suspended.update([gang.key] if owners else [])
        late = operation.has_lasted(_FOLLOWERS_GO_WITHIN, gang.stopped_at)
        due = (move for move in running if move.stop in EVICTED or (late and move.stop == Stop.WITH_LEADER))
        await each([move for move in due if not has_left(self._context.ledger, move)], self._evict, _AT_ONCE)
        self._announce_stop(gang)

    async def is_suspended(self, gang: GangRestart) -> bool:
        """True if this operation has suspended one of the gang's owners."""
        if gang.key in self._suspended:
            return True
        owners = suspendable_owners(gang.namespace, gang.owners)
        found = await each(owners, lambda o: self._context.api.find(o.kind, o.name, o.namespace))
        return self._operation.uid in map(suspended_by, found)

    async def start(self, gang: GangRestart) -> None:
        """Resumes the gang's owners. Those of evicted members need no word."""
        self._announce_stop(gang)
        owners = suspendable_owners(gang.namespace, gang.owners)
        if all(await each(owners, lambda owner: resume(self._context.api, owner))):
            self._tell(gang, "GangStarted", f"Started again by {asked_by(self._operation)}")

    def _announce_stop(self, gang: GangRestart) -> None:
        if self._announced.get(gang.key) is False:
            self._announced[gang.key] = True
            cost = f"{counted(gang.pods, 'pod')} restart together, idling {counted(gang.gpus, 'GPU')}"
            message = f"Stopped by {asked_by(self._operation)}: {cost}. Their room is kept"
            self._tell(gang, "GangStopped", message)

    async def _evict(self, move: Move) -> None:
        context = self._context
        with suppress(NotFound, Conflict):  # a bare pod that has gone cannot be stored
            async with stored_first(context, self._operation, move):
                await evict_member(context.api, move)
        await context.cache.confirm_pod(move.namespace, move.pod, move.uid)

    def _tell(self, gang: GangRestart, reason: str, message: str) -> None:
        """Posts an Event on each of the gang's owners, or if it has none, on its pods."""
        about = [reference(owner.api_kind, owner.name, owner.uid, gang.namespace) for owner in gang.owners]
        if not about and reason == "GangStopped":
            about = [
                reference(POD, m.pod, m.uid, m.namespace) for m in self._operation.status.members_of(gang)
            ]
        for subject in about:
            self._context.events.post(subject, reason, message)


async def resume_stopped(coordinator: Coordinator, operation: Operation) -> None:
    """Resumes the gangs that an operation has stopped, as it ends. The sweeper retries a denied one."""
    for gang in (gang for gang in operation.status.gangs if gang.state != GangState.PLANNED):
        for owner in suspendable_owners(gang.namespace, gang.owners if operation.stopping else ()):
            coordinator.note_suspension(owner)
            try:
                await resume(coordinator.context.api, owner, lambda live: suspended_by(live) == operation.uid)
            except ApiError as error:
                message = (
                    f"{owner.kind.kind} {owner.namespace}/{owner.name} may still be suspended: "
                    f"{error.one_line.rstrip('.')}. Reberth keeps trying; or set {owner.field} to false."
                )
                operation.warn("StillSuspended", message)
        operation.advance_gang(gang, GangState.DONE)

"""Stops all pods of a Job by a brief suspension, since evicting them would set off the Job's back-off.

The Job's first pod is evicted as usual. Its replacement stays gated, and is deleted with the others.
"""

from collections.abc import Sequence

from reberth.actions.evict import evict
from reberth.actions.suspend import Suspendable, resume, suspend
from reberth.api import names
from reberth.api.kinds import DISRUPTION_BUDGET, JOB
from reberth.api.moves import Move, MoveState
from reberth.kube.client.api import Json
from reberth.kube.client.errors import ApiError
from reberth.kube.client.events import reference_to
from reberth.kube.client.parallel import each
from reberth.model.decode import selector_from_json
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.workloads.job import SUSPENDED_PODS, can_be_suspended, is_job
from reberth.workloads.owners import belongs_to
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_left
from reberth_controller.mover.reporting import asked_by
from reberth_controller.mover.state import MoveEvent

_KEPT_GATED, _PODS_DELETED_WITHIN = 5.0, 15.0


class Suspensions:
    """Suspends the Jobs of one operation where that is safe, each at most once."""

    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation
        self._kept_until: dict[str, float] = {}  # by the Job's key, as is the next
        self._decided: set[str] = set()

    def keeps_gated(self, move: Move) -> bool:
        """True if the move's replacement is not to get its room yet, as a suspension may soon delete it."""
        if not self._is_open(move):
            return False
        key, now = move.owner_ref.key, self._context.clock.monotonic()
        rest = [m for m in self._moves_of(key) if m.state == MoveState.HELD and m.sequence is None]
        in_time = now < self._kept_until.setdefault(key, now + _KEPT_GATED)
        if not (len(rest) + 1 in SUSPENDED_PODS and in_time and self._operation.may_evict):
            self._decided.add(key)
        return key not in self._decided

    async def job_to_suspend(self, moves: Sequence[Move]) -> Json | None:
        """Returns the Job of these due moves, if suspending it does just what evicting them would."""
        own, api = moves[0].owner_ref, self._context.api
        if not self._is_open(moves[0]) or own.key not in self._kept_until:
            return None
        self._decided.add(own.key)
        job = await api.find(JOB, own.name, own.namespace)
        if job is None or not can_be_suspended(job) or await self._is_guarded(moves):
            return None
        return job if self._are_all_pods(moves) and self._operation.may_evict else None

    async def restart(self, job: Json, moves: Sequence[Move]) -> None:
        """Suspends the Job until its pods are deleted, and resumes it. Any that stay are evicted later."""
        context, operation, uid = self._context, self._operation, job["metadata"]["uid"]
        target = Suspendable.of(JOB, "spec.suspend", job)
        self._coordinator.suspending.add(uid)
        self._coordinator.note_suspension(target)
        try:
            if not await suspend(context.api, target, operation.uid, can_be_suspended):
                return
            message = f"Suspended for a moment by {asked_by(operation)}, to move its pods with no back-off"
            context.events.post(reference_to(JOB, job), "SuspendedToMove", message)
            await context.cache.until(lambda: not self._active_pods(moves[0]), _PODS_DELETED_WITHIN)
            for move in (move for move in moves if has_left(context.ledger, move)):
                operation.advance(move, MoveEvent.POD_LEFT)
            await resume(context.api, target)
        except ApiError as error:
            if error.temporary:
                raise
            title = f"Job {moves[0].namespace}/{moves[0].owner_ref.name}"
            operation.warn(
                "Risk", f"{title} could not be suspended, or resumed: {error}. Allow that for Reberth."
            )
        finally:
            self._coordinator.suspending.discard(uid)

    def _is_open(self, move: Move) -> bool:
        """True if the move's pod is a Job's, and that Job may yet be suspended."""
        own = move.owner_ref
        is_plain_job = is_job(own) and not move.gang
        return self._context.settings.may_suspend_jobs and is_plain_job and own.key not in self._decided

    def _moves_of(self, key: str) -> list[Move]:
        return [move for move in self._operation.status.moves if move.owner_ref.key == key]

    def _active_pods(self, move: Move) -> list[PodInfo]:
        pods = self._context.ledger.pods_in(move.namespace).values()
        return [
            pod for pod in pods if belongs_to(pod, move.owner_ref) and not (pod.terminating or pod.finished)
        ]

    def _are_all_pods(self, moves: Sequence[Move]) -> bool:
        """True if room is held for each active pod of the Job: it is due, or is a gated replacement."""
        holds, due = self._operation.holds(), {move.uid for move in moves}
        held = [move for move in self._moves_of(moves[0].owner_ref.key) if holds.of(move)]
        leaving, arriving = due & {m.uid for m in held}, {m.replacement_uid for m in held}
        active = self._active_pods(moves[0])
        return all(p.uid in leaving or (p.uid in arriving and names.GATE in p.gates) for p in active)

    async def _is_guarded(self, moves: Sequence[Move]) -> bool:
        """True if a PodDisruptionBudget covers the pods or a webhook keeps one. A suspension asks neither."""
        api, pods = self._context.api, self._active_pods(moves[0])
        for budget in await api.list(DISRUPTION_BUDGET, moves[0].namespace):
            selector = selector_from_json(dig(budget, "spec", "selector"))
            if selector is not None and any(selector.matches(pod.labels) for pod in pods):
                return True
        try:
            await each(moves, lambda move: evict(api, move.namespace, move.pod, move.uid, dry_run=True))
        except ApiError:
            return True
        return False

"""Runs the planner for an operation, allowing for the moves that it and other operations have begun."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from reberth.api.gangs import GangState
from reberth.api.kinds import Kind
from reberth.api.moves import Action, Move
from reberth.model.objects import Objects
from reberth.pipeline import find_plan, gather_objects
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.victims import negative_priority_pods
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, Plan
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.preflight import preflight
from reberth_controller.mover.replacement.dry_run import denied_replacements
from reberth_controller.runtime.metrics import PLANNER_SECONDS

T = TypeVar("T")

_MOST_PREEMPTING_WAVES = 3
"""With no guard, a victim's replacement that tolerates the fence can take the room back each time."""


def beside_operations(
    coordinator: Coordinator, goal: PlanRequest, but: Operation | None = None
) -> PlanRequest:
    """Returns the request with the controller's settings, and the nodes and pods that operations use."""
    settings, others = coordinator.context.settings, [other.status for other in coordinator.active(but=but)]
    moves = [move for other in others for move in other.moves]
    return replace(
        goal,
        operator_namespace=settings.namespace,
        default_rules=settings.pod_rules,
        default_gangs=settings.gangs,
        may_recreate=settings.may_recreate,
        avoid=frozenset(
            name for other in others for name in (*(n.name for n in other.nodes), *other.fenced_nodes)
        ),
        to_be_drained=coordinator.to_be_drained.by_node(),
        unfinished_moves=tuple(move.model_copy() for move in moves if move.pending or move.in_flight),
        pinned=goal.pinned | {uid for move in moves for uid in (move.uid, move.replacement_uid) if uid},
        now=coordinator.context.clock.now(),
    )


async def search_in_thread(
    coordinator: Coordinator, kind: Kind, search: Callable[[Callable[[], bool]], T]
) -> T:
    """Runs and times a search in a planner thread. Its argument turns true once nobody awaits the answer."""
    abandoned = False

    def is_abandoned() -> bool:
        coordinator.context.pause_search()
        return abandoned

    def timed() -> T:
        with PLANNER_SECONDS.labels(kind.kind).time():
            return search(is_abandoned)

    try:
        return await asyncio.get_running_loop().run_in_executor(coordinator.threads, timed)
    finally:
        abandoned = True


class Planning:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation

    def complete(self, goal: PlanRequest) -> PlanRequest:
        """Returns the request with what other operations use, and with what this one has done so far."""
        operation, begun = self._operation, self._operation.status.begun_moves
        goal = beside_operations(self._coordinator, goal, but=operation)
        unfinished = [*(move for move in begun if move.in_flight), *self._taken_over()]
        elsewhere = [m for m in begun if m.started_at is not None and m.source_node not in goal.nodes]
        drained = {move.gang_key for move in operation.status.moves if move.source_node in goal.nodes} - {
            None
        }
        pinned = goal.pinned | {uid for m in begun for uid in (m.uid, m.replacement_uid) if uid}
        if len({move.wave for move in elsewhere if move.action == Action.EVICT}) >= _MOST_PREEMPTING_WAVES:
            pinned |= {pod.uid for pod in negative_priority_pods(self._context.ledger)}
        return replace(
            goal,
            avoid=goal.avoid.union(operation.status.avoided_nodes),
            accepted_doubts=operation.accepted_doubts,
            unfinished_moves=(*goal.unfinished_moves, *(move.model_copy() for move in unfinished)),
            handled=frozenset(move.uid for move in begun),
            holds=frozenset(hold.uid for hold in operation.holds().all),
            moves_made=sum(
                move.action != Action.EVICT and move.gang_key not in drained for move in elsewhere
            ),
            pinned=pinned,
            restarted_gangs=frozenset(g.key for g in operation.status.gangs if g.state != GangState.PLANNED),
        )

    def _taken_over(self) -> Iterator[Move]:
        """Yields the moves that were ended early, whose replacement has not been moved again yet."""
        pods = self._context.ledger.pods
        for operation in self._coordinator.operations.values():
            for uid, move in operation.taken_over.items():
                if uid in pods and not pods[uid].terminating:
                    yield move

    async def refresh(self, nodes: Iterable[str]) -> None:
        """Waits until the cache can be trusted, reads these nodes live, and lets avoided nodes expire."""
        cache = self._context.cache
        await cache.until(lambda: cache.fresh or self._operation.cancelled, None)
        await cache.confirm(nodes)
        self._operation.avoided.expire()

    async def gather(self, request: PlanRequest) -> Objects:
        return await gather_objects(self._context.reader, self._context.ledger, request)

    async def search(self, snapshot: Snapshot, request: PlanRequest) -> Answer:
        """Searches for a plan in a thread, and dry-runs its writes. Returns the plan, or the blockers."""
        context, operation = self._context, self._operation

        def search(is_abandoned: Callable[[], bool]) -> Answer:
            limit, clock = context.settings.planning_time, context.clock.monotonic
            return find_plan(snapshot, request, limit, clock, lambda: is_abandoned() or operation.cancelled)

        answer = await search_in_thread(self._coordinator, operation.kind, search)
        if isinstance(answer, Plan) and (denials := await preflight(context, operation, answer.moves)):
            return Infeasible(denials)
        moves = answer.moves if isinstance(answer, Plan) and context.settings.may_recreate else []
        if denials := await denied_replacements(context.api, moves, snapshot.objects):
            return Infeasible(denials)
        if isinstance(answer, Plan):
            operation.accepted_doubts = answer.doubtful
        return answer

"""What a run does before it moves anything: asks the planner, and shows the answer, or waits."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from reberth.api.moves import DRAINED, PLANNED, Action, Blocker, Phase
from reberth.api.reasons import Reason
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan
from reberth_controller.mover.preflight import preflight
from reberth_controller.mover.record import Record
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.metrics import PLANNER_SECONDS


class Planning:
    def __init__(self, context: Context, record: Record) -> None:
        self.context, self.record, self.status = context, record, record.status

    def request_for(self, goal: PlanRequest) -> PlanRequest:
        context, settings = self.context, self.context.settings
        others = [other.status for other in context.others_at_work(self.record)]
        taken = {name for other in others for name in (*(n.name for n in other.nodes), *other.fenced_nodes)}
        begun = [move for move in self.status.moves if not move.pending and move.action != Action.SKIP]
        moving = [*begun, *(move for other in others for move in other.moves)]
        return replace(
            goal,
            operator_namespace=settings.namespace,
            default_rules=settings.pod_rules,
            may_recreate=settings.may_recreate,
            avoid=frozenset({*self.status.avoided_nodes, *taken}),
            handled=frozenset(move.uid for move in begun),
            holds=frozenset(hold.uid for hold in context.holds(self.record).all),
            moves_made=sum(
                move.started_at is not None and move.source_node not in goal.nodes for move in begun
            ),
            pinned=frozenset(uid for move in moving for uid in (move.uid, move.replacement_uid) if uid),
            now=time.time(),
        )

    async def search(self, planner: Callable[[Callable[[], bool]], Answer], advice: str) -> Plan | Infeasible:
        """Runs it beside the event loop, which must go on serving the webhook and the Lease."""
        limit = self.context.settings.planning_time
        deadline = time.monotonic() + limit
        try:
            with PLANNER_SECONDS.labels(self.record.kind.kind).time():
                answer = await asyncio.to_thread(
                    planner, lambda: self.record.cancelled or time.monotonic() > deadline
                )
        finally:
            deadline = 0.0
        if isinstance(answer, OutOfTime):
            message = f"No plan was found or ruled out within {limit:g} s. {advice}"
            return Infeasible([Blocker(reason=Reason.OUT_OF_TIME, message=message)])
        if isinstance(answer, Plan) and (denials := await preflight(self.context, self.record, answer.moves)):
            return Infeasible(denials)
        return answer

    def begin_afresh(self) -> None:
        status = self.status
        if status.phase == Phase.PREVIEWED:
            status.nodes, status.moves, status.warnings, status.progress = [], [], [], None
            status.phase = status.optimal = None
        status.observed_generation = self.record.metadata.generation

    def refuse(self, blockers: list[Blocker]) -> None:
        self.record.set_condition(PLANNED, False, blockers[0].reason, self.record.set_blockers(blockers))
        self.record.stop(blockers[0])

    def show(self, plan: Plan) -> None:
        """Puts the plan in place of the moves that have not begun."""
        status = self.status
        begun = [move for move in status.moves if not move.pending and move.action != Action.SKIP]
        # Each wave is planned afresh, as the first of what is left.
        past = max(((move.wave or 0) + 1 for move in begun), default=0)
        offset = past if any(move.wave for move in status.moves) else 0
        longer = len(begun) + len(plan.moves) > len(status.moves)
        status.moves = begun + [replace(step, wave=step.wave + offset).to_status() for step in plan.moves]
        self.record.set_blockers(plan.left)
        if status.optimal is None or not begun:
            status.optimal = plan.optimal
        elif longer:
            status.optimal = False
        for warning in plan.warnings:
            self.record.warn("Risk", warning)
        if plan.left:
            self.record.set_condition(PLANNED, True, "PartialPlanFound", f"{len(plan.left)} must stay")
        else:
            self.record.set_condition(PLANNED, True, "PlanFound", "Every pod has somewhere to go")

    def preview(self, answer: Plan | Infeasible, subject: str) -> None:
        status, record = self.status, self.record
        if isinstance(answer, Plan):
            self.show(answer)
            moved = sum(bool(step.target) for step in answer.moves)
            rest = f", and leave {len(answer.left)}" if answer.left else ""
            status.message = f"{subject} would move {moved} pod{'' if moved == 1 else 's'}{rest}"
        else:
            line = record.set_blockers(answer.blockers)
            record.set_condition(PLANNED, False, answer.blockers[0].reason, line)
            status.message = f"{subject} would be blocked: {line}"
        status.phase = Phase.PREVIEWED
        record.set_condition(DRAINED, False, "DryRun")

    def note_waiting(self, reason: str, message: str) -> None:
        self.status.phase, self.status.message = Phase.WAITING, f"Waiting: {message}"
        self.record.set_condition(PLANNED, False, reason, message)

    async def wait(self, over: Callable[[], bool]) -> None:
        """An edit or a deletion ends it too."""
        record, seen = self.record, self.status.observed_generation
        await record.flush()
        await self.context.cache.until(
            lambda: record.cancelled or record.metadata.generation != seen or over(), None
        )

"""Fills in an operation's status for a plan, a dry run, a refusal, a wait, and the outcome."""

from dataclasses import replace

from reberth.api.base import timestamp
from reberth.api.moves import DRAINED, PLANNED, RESERVED, WORKLOADS_READY, Blocker, Move, Phase
from reberth.planner.result import Answer, Plan, count_pods
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context


def forget_preview(operation: Operation) -> None:
    """Clears what a dry run showed, before the resource is planned anew."""
    status = operation.status
    if status.phase == Phase.PREVIEWED:
        status.nodes, status.moves, status.warnings, status.progress = [], [], [], None
        status.phase = status.optimal = None
    status.observed_generation = operation.metadata.generation


def record_plan(operation: Operation, plan: Plan) -> list[Move]:
    """Records the plan in the status, replacing the moves that have not begun. Returns the new moves."""
    status, begun = operation.status, operation.status.begun_moves
    # Each wave is planned afresh, as the first of what is left.
    past = max(((move.wave or 0) + 1 for move in begun), default=0)
    offset = past if any(move.wave for move in status.moves) else 0
    new = [replace(planned, wave=planned.wave + offset).to_status() for planned in plan.moves]
    if status.optimal is None or not begun:
        status.optimal = plan.optimal
    elif len(begun) + len(new) > len(status.moves):
        status.optimal = False
    status.moves = begun + new
    operation.set_blockers(plan.left)
    for warning in plan.warnings:
        operation.warn("Risk", warning)
    if plan.left:
        operation.set_condition(PLANNED, True, "PartialPlanFound", f"{len(plan.left)} must stay")
    else:
        operation.set_condition(PLANNED, True, "PlanFound", "Every pod has somewhere to go")
    return new


def record_preview(operation: Operation, answer: Answer, subject: str) -> None:
    status = operation.status
    if isinstance(answer, Plan):
        record_plan(operation, answer)
        rest = f", and leave {len(answer.left)}" if answer.left else ""
        status.message = f"{subject} would move {answer.pods_moved}{rest}"
    else:
        line = operation.set_blockers(answer.blockers)
        operation.set_condition(PLANNED, False, answer.blockers[0].reason, line)
        status.message = f"{subject} would be blocked: {line}"
    status.phase = Phase.PREVIEWED
    operation.set_condition(DRAINED, False, "DryRun")


def refuse(operation: Operation, blockers: list[Blocker]) -> None:
    operation.set_condition(PLANNED, False, blockers[0].reason, operation.set_blockers(blockers))
    operation.stop_for(blockers[0])


def note_waiting(operation: Operation, reason: str, message: str) -> None:
    operation.status.phase, operation.status.message = Phase.WAITING, f"Waiting: {message}"
    operation.set_condition(PLANNED, False, reason, message)


def pods_moved(operation: Operation) -> str:
    return f"{count_pods(sum(move.landed_on is not None for move in operation.status.moves))} moved"


def record_outcome(context: Context, operation: Operation, line: str) -> None:
    """Sets the final phase and the conditions. `line` is the message unless the operation has failed."""
    status = operation.status
    if status.failure:
        _record_failure(operation, status.failure)
    elif status.blockers:
        line = f"{line}. {operation.set_blockers(status.blockers)}"
        status.phase, status.message = Phase.PARTIALLY_DRAINED, line
        operation.set_condition(DRAINED, False, "PodsRemain", line)
    else:
        status.phase, status.message = Phase.SUCCEEDED, line
        operation.set_condition(DRAINED, True, "Drained", line)

    def is_ready(move: Move) -> bool:
        new = context.ledger.pods.get(move.replacement_uid or "")
        return bool(new and new.ready) or (move.completed and move.was_ready is not False)

    unready = [move for move in status.moves if move.started_at and move.target_node and not is_ready(move)]
    message = f"{len(unready)} pods have no Ready replacement" if unready else ""
    operation.set_condition(WORKLOADS_READY, not unready, "NotReady" if unready else "Ready", message)
    status.finished_at = timestamp(context.clock.now())


def _record_failure(operation: Operation, failure: Blocker) -> None:
    status = operation.status
    if operation.was_in_line:  # which is no refusal
        status.conditions = [found for found in status.conditions if found.type != PLANNED]
    planned = status.condition(PLANNED)
    line = operation.set_blockers([failure, *(found for found in status.blockers if found != failure)])
    if planned is not None and planned.status == "False" and not status.disturbed:
        status.phase, status.message, status.moves, status.progress = Phase.REFUSED, line, [], None
    else:
        evicted = sum(move.evicted for move in status.moves)
        status.phase, status.message = Phase.FAILED, f"Stopped after {evicted} evictions: {line}"
    operation.set_condition(RESERVED, False, "Released" if status.plans else "NotPlanned")
    operation.set_condition(DRAINED, False, failure.reason, line)

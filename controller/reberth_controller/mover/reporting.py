"""Fills in an operation's status for a plan, a dry run, a refusal, a wait, and the outcome."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from reberth.api.base import timestamp
from reberth.api.gangs import GangState
from reberth.api.moves import (
    DRAINED,
    PLANNED,
    RESERVED,
    WORKLOADS_READY,
    Action,
    Blocker,
    Move,
    MoveState,
    MoveStatus,
    Phase,
)
from reberth.api.nodedrain import Cordon
from reberth.model.pod import PodInfo
from reberth.model.wording import counted
from reberth.pipeline import describe_cost, describe_plan, gang_titles, name_gangs, with_gang_restarts
from reberth.planner.restarts import gang_entries, move_entries
from reberth.planner.result import Answer, Plan
from reberth_controller.mover.operation import Operation
from reberth_controller.runtime.context import Context


def asked_by(operation: Operation) -> str:
    """Returns who asked and why: `NodeDrain upgrade (requested by alice; reason: driver 580)`."""
    who, why = operation.requester, getattr(operation.spec, "reason", None)
    details = "; ".join(filter(None, (who and f"requested by {who}", why and f"reason: {why}")))
    return f"{operation.title} ({details})" if details else operation.title


def forget_preview(operation: Operation) -> None:
    """Clears what a dry run showed, before the resource is planned anew."""
    status = operation.status
    if status.phase == Phase.PREVIEWED:
        status.forget_plan()
        status.nodes, status.warnings = [], []
        status.phase = status.optimal = None
    status.observed_generation = operation.metadata.generation


def record_plan(operation: Operation, plan: Plan) -> list[Move]:
    """Records the plan in the status, replacing the moves that have not begun. Returns the new moves."""
    status, begun = operation.status, operation.status.begun_moves
    # Each wave is planned afresh, as the first of what is left.
    past = max(((move.wave or 0) + 1 for move in begun), default=0)
    offset = past if any(move.wave for move in status.moves) else 0
    new = move_entries((replace(move, wave=move.wave + offset) for move in plan.moves), operation.ledger)
    _continue_sequences([move for move in begun if move.in_flight], new)
    if status.optimal is None or not begun:
        status.optimal = plan.optimal
    elif len(begun) + len(new) > len(status.moves):
        status.optimal = False
    status.moves = begun + new
    kept = {gang.key: gang for gang in status.gangs if gang.state != GangState.PLANNED}
    planned = (gang for gang in gang_entries(plan.moves, operation.ledger) if gang.key not in kept)
    status.gangs = [*kept.values(), *planned]
    operation.set_blockers(plan.left)
    for warning in plan.warnings:
        operation.warn("Risk", warning)
    if plan.left:
        operation.set_condition(PLANNED, True, "PartialPlanFound", f"{len(plan.left)} must stay")
    elif all(move.target for move in plan.moves):
        operation.set_condition(PLANNED, True, "PlanFound", "Every pod has somewhere to go")
    else:
        operation.set_condition(PLANNED, True, "PlanFound", f"The plan is to {describe_plan(plan)}")
    return new


def _continue_sequences(in_flight: Sequence[Move], new: Sequence[Move]) -> None:
    """Numbers the new moves' sequences apart from those in flight, but for a StatefulSet's, which go on."""
    if not in_flight:
        return
    first_free = 1 + max(move.sequence or 0 for move in in_flight)
    for move in new:
        move.sequence = None if move.sequence is None else move.sequence + first_free
    numbers = count(1 + max((first_free, *(move.sequence or 0 for move in new))))
    for workload in dict.fromkeys(move.workload_ref for move in in_flight if move.may_be_ordered):
        if later := [move for move in new if move.workload_ref == workload]:
            number = next((move.sequence for move in later if move.sequence is not None), next(numbers))
            for move in (*(move for move in in_flight if move.workload_ref == workload), *later):
                move.sequence = number


def record_preview(
    operation: Operation, answer: Answer, subject: str, unselected: Sequence[PodInfo] = ()
) -> None:
    status = operation.status
    if isinstance(answer, Plan):
        record_plan(operation, answer)
        status.message = with_gang_restarts(f"{subject} would {describe_plan(answer, unselected)}", status)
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


def describe_in_flight(status: MoveStatus, flying: Sequence[Move]) -> str:
    """Returns what is under way. A gang counts whole until its last member is Ready."""
    if gangs := gang_titles(flying):
        members = [move for move in status.restarting_moves if move.gang_title in gangs]
        lone = sum(move.gang is None for move in flying)
        beside = f"; moving {counted(lone, 'other pod')}" if lone else ""
        return f"Restarting {name_gangs(gangs)}: {describe_cost(members)}{beside}"
    more = f" and {len(flying) - 1} more" if flying[1:] else ""
    return f"Moving {flying[0].key}{more}"


def pods_moved(operation: Operation) -> str:
    """Returns how many pods were moved, and how many left otherwise: `2 pods moved, 1 evicted`."""
    moves = operation.status.moves
    others = [move for move in moves if move.landed_on is None and move.completed]
    ended = sum(move.action == Action.WAIT for move in others)
    counts = {"evicted": len(others) - ended, "ended": ended}
    in_place = sum(move.gang is not None and move.landed_on == move.source_node for move in moves)
    moved = f"{counted(sum(move.landed_on is not None for move in moves) - in_place, 'pod')} moved"
    moved += f" and {in_place} restarted in place" if in_place else ""
    return ", ".join([moved, *(f"{n} {how}" for how, n in counts.items() if n)])


def drain_outcome(operation: Operation, *, present: int, unselected: int) -> str:
    """Returns what became of a drain's nodes, of which `present` still exist, and of their pods."""
    nodes = operation.status.nodes
    skipped = sum(move.action == Action.SKIP for move in operation.status.moves)
    excluded = "not asked for" if getattr(operation.spec, "pods", None) else "excluded by the pod selector"
    left = {"left in place by a rule": skipped, excluded: unselected}
    stay = [f"{n} {why}" for why, n in left.items() if n]
    state = "cordoned, but not empty" if operation.status.blockers or stay else "drained and cordoned"
    if getattr(operation.spec, "cordon", None) == Cordon.EXTERNAL:
        state = "not empty" if operation.status.blockers or stay else "drained"
    if any(gang.paused_at for gang in operation.status.gangs):
        state = "serviced"
    what = f"{nodes[0].name} is" if len(nodes) == 1 else f"{len(nodes)} nodes are"
    return f"{what} {state if present else 'gone'}; {', '.join([pods_moved(operation), *stay])}"


def record_outcome(context: Context, operation: Operation, line: str) -> None:
    """Sets the final phase and the conditions. `line` is the message unless the operation has failed."""
    status = operation.status
    came_back = any(move.gang and move.state != MoveState.NO_REPLACEMENT_NEEDED for move in status.moves)
    line = with_gang_restarts(line, status, "restarted" if came_back else "stopped")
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
    message = f"No Ready replacement for {counted(len(unready), 'pod')}" if unready else ""
    operation.set_condition(WORKLOADS_READY, not unready, "NotReady" if unready else "Ready", message)
    status.count_restarts()
    status.finished_at = timestamp(context.clock.now())


def _record_failure(operation: Operation, failure: Blocker) -> None:
    status = operation.status
    if operation.was_in_line:  # which is no refusal
        status.conditions = [found for found in status.conditions if found.type != PLANNED]
    planned = status.condition(PLANNED)
    line = operation.set_blockers([failure, *(found for found in status.blockers if found != failure)])
    if planned is not None and planned.status == "False" and not status.disturbed:
        status.forget_plan()
        status.phase, status.message = Phase.REFUSED, line
    else:
        status.phase = Phase.FAILED
        done = counted(sum(move.evicted for move in status.moves), "eviction")
        if gangs := gang_titles(status.restarting_moves):
            done = f"restarting {name_gangs(gangs)} (in all {describe_cost(status.restarting_moves)})"
        status.message = f"Stopped after {done}: {line}"
    operation.set_condition(RESERVED, False, "Released" if status.plans else "NotPlanned")
    operation.set_condition(DRAINED, False, failure.reason, line)

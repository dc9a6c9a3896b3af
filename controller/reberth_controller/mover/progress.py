"""Updates each move's state from its pods in the ledger, and fails the moves that have taken too long."""

from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import Action, Move, MoveState
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.workloads.adapters import adapter_for
from reberth.workloads.deployment import detached_from
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.mover.state import MoveEvent

LATE_EVICTION = 5.0
"""Seconds for which an operation that has stopped keeps room for an eviction that was never answered."""


def has_left(ledger: Ledger, move: Move) -> bool:
    """True if the pod's controller no longer counts it: it is gone, terminating, finished or detached."""
    pod = ledger.pods.get(move.uid)
    return pod is None or pod.terminating or pod.finished or bool(move.surge and detached_from(pod))


def has_ended(ledger: Ledger, move: Move) -> bool:
    """True if the pod takes no room any more."""
    pod = ledger.pods.get(move.uid)
    return pod is None or pod.finished


def has_arrived(ledger: Ledger, move: Move) -> bool:
    """True if the replacement is bound and the old pod gone, so that a plan sees both as they will be."""
    return move.is_bound and has_ended(ledger, move)


def observe(ledger: Ledger, operation: Operation, move: Move) -> None:
    """Brings the move up to date with its old pod and its replacement."""
    if old := ledger.pods.get(move.uid):
        operation.last_seen[move.uid] = old
        if move.owner_group is None and old.owner:  # release 0.1 did not store it
            move.owner_group = old.owner.group
        if move.pending and not old.terminating:  # now, since the eviction's reply may never come
            earlier = operation.taken_over.get(move.uid)
            move.was_ready = old.ready or bool(earlier and earlier.was_ready)
    if move.surge:
        _observe_surge(operation, move, old)
    if move.pending and has_left(ledger, move):
        _observe_departure(operation, move, old)
    if move.state == MoveState.EVICTING and move.target_node is None and old is None:
        operation.advance(move, MoveEvent.FINISHED)
    if move.state in (MoveState.HANDING_OVER, MoveState.STARTING, MoveState.RETIRING):
        _observe_replacement(operation, move, ledger.pods.get(move.replacement_uid or ""), old)


def undo_surge(operation: Operation, move: Move, cause: str) -> None:
    """Resets a surge, whose old pod still serves, to be planned again; in a failed operation, cancels it."""
    operation.advance(move, MoveEvent.CANCELLED if operation.status.failure else MoveEvent.SURGE_UNDONE)
    if operation.status.failure is None:
        operation.set_back(Setback(cause))


def _observe_surge(operation: Operation, move: Move, old: PodInfo | None) -> None:
    move.detached = True if detached_from(old) else None
    if move.detached and move.state == MoveState.HELD:
        operation.advance(move, MoveEvent.POD_DETACHED)
        move.was_ready = True
    elif move.started_at and old and not (move.detached or old.terminating or old.finished):
        if move.in_flight:
            undo_surge(operation, move, f"{move.key} is back in its ReplicaSet")
        move.started_at = move.was_ready = move.replacement = move.replacement_uid = move.landed_on = None
        if move.state == MoveState.CANCELLED:
            move.message = "is back in its ReplicaSet"


def _observe_departure(operation: Operation, move: Move, old: PodInfo | None) -> None:
    """Advances a pending move whose pod has ended, or left by another's hand or an unanswered eviction."""
    if move.action == Action.WAIT:
        if old is None or old.finished:
            operation.advance(move, MoveEvent.FINISHED)
    elif old and old.finished and not old.terminating and (old.phase == "Succeeded" or not move.target_node):
        operation.advance(move, MoveEvent.NOTHING_OWED, "ended by itself")
    elif not move.awaits_room:
        operation.advance(move, MoveEvent.POD_LEFT)


def _observe_replacement(operation: Operation, move: Move, new: PodInfo | None, old: PodInfo | None) -> None:
    if new is None or new.terminating or new.phase == "Failed":
        if new and new.reason:
            operation.lose_room(f"{new.key}, which replaces {move.pod}, failed on {new.node}: {new.reason}.")
        event = MoveEvent.SURGE_REPLACEMENT_LOST if move.detached else MoveEvent.REPLACEMENT_LOST
        operation.advance(move, event, f"waits for another replacement: {move.replacement} is gone")
        operation.remarks.pop(move.uid, None)
    elif new.node:
        retiring = move.state == MoveState.RETIRING and move.detached and new.ready
        unchanged = retiring or (move.state == MoveState.STARTING and move.landed_on)
        message = move.message if unchanged else operation.remarks.get(move.uid)
        move.landed_on = new.node
        if _has_taken_over(new, old) and not _is_in_stopped_gang(operation, move):
            operation.advance(move, MoveEvent.FINISHED, message)
        else:
            event = MoveEvent.SURGE_READY if new.ready and move.surge else MoveEvent.REPLACEMENT_BOUND
            operation.advance(move, event, message)


def is_back(ledger: Ledger, move: Move) -> bool:
    """True if a gang's member runs again. Its move ends only once that is so for all members at once."""
    new = ledger.pods.get(move.replacement_uid or "")
    return move.state == MoveState.STARTING and _has_taken_over(new, ledger.pods.get(move.uid))


def _has_taken_over(new: PodInfo | None, old: PodInfo | None) -> bool:
    runs = new is not None and not new.terminating and (new.ready or new.phase == "Succeeded")
    return runs and not _lingers(old)


def _is_in_stopped_gang(operation: Operation, move: Move) -> bool:
    gangs = operation.status.gangs if move.gang else ()
    return any(gang.is_stopped and gang.key == move.gang_key for gang in gangs)


def _lingers(old: PodInfo | None) -> bool:
    return old is not None and (old.terminating or not old.finished)


def time_allowed(ledger: Ledger, move: Move, timeout: float) -> float:
    """Returns how long the move may take from its eviction. A back-off gives the old pod no longer to end."""
    return timeout if _lingers(ledger.pods.get(move.uid)) else timeout + (move.backoff_seconds or 0)


def time_out(ledger: Ledger, operation: Operation, move: Move, timeout: float) -> None:
    """Fails an overdue move, saying where it is stuck. Only warns if an unready pod's replacement is too."""
    old, new = ledger.pods.get(move.uid), ledger.pods.get(move.replacement_uid or "")
    after, waits = f"after {timeout:g} s", (move.message or "waits").rstrip(".")
    more_time = f"raise {operation.timeout_field}"
    if move.detached and move.state == MoveState.RETIRING:
        reason = Reason.EVICTION_STALLED
        message = f"has a Ready replacement, but is not evicted {after}: it {waits}. Fix that."
    elif _lingers(old) and not move.detached:
        reason = Reason.POD_STUCK_TERMINATING
        message = f"is still terminating {after}. Check its finalizers and its node, or {more_time}."
    elif new is None and move.action == Action.RECREATE:
        reason, message = Reason.RECREATE_FAILED, f"does not exist again {after}; it {waits}. Fix that."
    elif new is None:
        reason = Reason.NO_REPLACEMENT
        message = f"has no replacement {after}. See the Events of {move.owner} for why it creates none."
        if move.message:
            message = f"has no replacement {after}: it {waits}. See the Events of {move.owner}."
        known = move.gang or adapter_for(move.owner_ref.group, move.owner_ref.kind)
        if operation.kind == NODE_DRAIN and not known:
            message += " If none is meant to come, add a pod rule that says Evict."
    elif new.node is None:
        reason = Reason.REPLACEMENT_NOT_SCHEDULED
        message = f"has a replacement, {new.name}, that is not bound {after}; it {waits}."
        message += " See its Events for why."
    elif move.was_ready is False:
        operation.advance(move, MoveEvent.FINISHED, "was not Ready before the move, and is not now")
        return operation.warn(Reason.REPLACEMENT_NOT_READY, f"{move.key} {move.message}.")
    else:
        reason = Reason.REPLACEMENT_NOT_READY
        message = f"has a replacement, {new.name} on {new.node}, that is not Ready {after}."
        message += f" Fix it, or {more_time}."
    return operation.fail(move, reason, message)

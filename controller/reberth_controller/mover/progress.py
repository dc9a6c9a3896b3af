"""Brings each move's state up to what the ledger shows, and ends the moves that have taken too long."""

import time

from reberth.api.base import epoch, timestamp
from reberth.api.moves import Action, Blocker, Move, MoveState
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.workloads.deployment import detached_from
from reberth_controller.mover.evictor import has_left
from reberth_controller.mover.record import Record, Setback


def observe(ledger: Ledger, record: Record, move: Move) -> None:
    old = ledger.pods.get(move.uid)
    if old:
        record.last_seen[move.uid] = old
        if move.pending and not old.terminating:  # now, since the eviction's reply may never come
            move.was_ready = old.ready
    if move.surge:
        _follow_detached(record, move, old)
    if move.pending and has_left(ledger, move):
        _leaves(move, old)
    if move.state == MoveState.EVICTING and move.target_node is None and old is None:
        move.state, move.message = MoveState.DONE, None
    if move.state in (MoveState.HANDING_OVER, MoveState.STARTING, MoveState.RETIRING):
        _follow_replacement(record, move, ledger.pods.get(move.replacement_uid or ""), old)


def _follow_detached(record: Record, move: Move, old: PodInfo | None) -> None:
    move.detached = True if detached_from(old) else None
    if move.detached and move.state == MoveState.HELD:
        move.state, move.started_at, move.message = MoveState.DETACHED, timestamp(time.time()), None
        move.was_ready = True
    elif move.started_at and old and not (move.detached or old.terminating or old.finished):
        if move.in_flight:
            start_over(record, move, f"{move.key} is back in its ReplicaSet")
        move.started_at = move.was_ready = move.replacement = move.replacement_uid = move.landed_on = None
        if move.state == MoveState.CANCELLED:
            move.message = "is back in its ReplicaSet"


def start_over(record: Record, move: Move, cause: str) -> None:
    """The old pod of a surge still serves, so the move can be taken back and planned again."""
    move.state, move.message = MoveState.CANCELLED if record.status.failure else MoveState.PLANNED, None
    if record.status.failure is None:
        record.set_back(Setback(cause))


def _leaves(move: Move, old: PodInfo | None) -> None:
    """Somebody else removed the pod, it ended, or it was evicted by a call whose reply never came."""
    ended = old is not None and old.finished and not old.terminating
    if move.action == Action.WAIT:
        if old is None or old.finished:
            move.state, move.message = MoveState.DONE, None
    elif ended and old and (old.phase == "Succeeded" or move.target_node is None):
        move.state, move.message = MoveState.NO_REPLACEMENT_NEEDED, "ended by itself"
    elif move.state == MoveState.HELD or move.target_node is None:
        move.state, move.started_at, move.message = MoveState.EVICTING, timestamp(time.time()), None


def _follow_replacement(record: Record, move: Move, new: PodInfo | None, old: PodInfo | None) -> None:
    if new is None or new.terminating or new.phase == "Failed":
        if new and new.reason:
            record.lose_room(f"{new.key}, which replaces {move.pod}, failed on {new.node}: {new.reason}.")
        move.state, move.message = (
            MoveState.DETACHED if move.detached else MoveState.EVICTING,
            f"waits for another replacement: {move.replacement} is gone",
        )
        move.replacement = move.replacement_uid = move.landed_on = None
    elif new.node:
        still_retiring = move.state == MoveState.RETIRING and move.detached and new.ready
        move.state, move.landed_on = MoveState.STARTING, new.node
        if move.message and move.message.startswith("waits") and not still_retiring:
            move.message = None
        if (new.ready or new.phase == "Succeeded") and not _lingers(old):
            move.state = MoveState.DONE
        elif new.ready and move.surge:
            move.state = MoveState.RETIRING


def _lingers(old: PodInfo | None) -> bool:
    return old is not None and (old.terminating or not old.finished)


def is_overdue(move: Move, timeout: float) -> bool:
    # The timestamp is rounded down to the second.
    return (
        move.in_flight and move.started_at is not None and time.time() > epoch(move.started_at) + 1 + timeout
    )


def time_out(ledger: Ledger, record: Record, move: Move, timeout: float) -> None:
    old, new = ledger.pods.get(move.uid), ledger.pods.get(move.replacement_uid or "")
    after = f"after {timeout:g} s"
    if move.detached and move.state == MoveState.RETIRING:
        reason = Reason.EVICTION_STALLED
        message = f"has a Ready replacement, but is not evicted {after}: it {move.message or 'waits'}."
    elif _lingers(old) and not move.detached:
        reason = Reason.POD_STUCK_TERMINATING
        message = f"is still terminating {after}. Check its grace period, its finalizers and its node."
    elif new is None and move.action == Action.RECREATE:
        reason = Reason.RECREATE_FAILED
        message = f"does not exist again {after}; it {move.message or 'waits'}."
    elif new is None:
        reason = Reason.NO_REPLACEMENT
        message = f"has no replacement {after}. See the Events of {move.owner} for why it creates none."
    elif new.node is None:
        reason = Reason.REPLACEMENT_NOT_SCHEDULED
        message = f"has a replacement, {new.name}, that is not bound {after}; it {move.message or 'waits'}."
    else:
        reason = Reason.REPLACEMENT_NOT_READY
        message = f"has a replacement, {new.name} on {new.node}, that is not Ready {after}."
        if move.was_ready is False:
            move.state, move.message = MoveState.DONE, "was not Ready before the move, and is not now"
            record.warn(reason, f"{move.key} {move.message}.")
            return
        message += " Fix it, or raise podReadyTimeout."
    fail(record, move, reason, message)


def fail(record: Record, move: Move, reason: str, message: str) -> None:
    move.state, move.message = MoveState.FAILED, message
    record.stop(Blocker(namespace=move.namespace, pod=move.pod, reason=reason, message=message))

"""Words what a tool is told about its eviction, which is also the Event on the pod.

Whoever may evict a pod need not be allowed to read its NodeDrain, so none of this quotes another's pod.
"""

import math

from reberth.api.moves import Action, Blocker, Move, MoveState, Phase
from reberth.api.nodedrain import NodeDrain
from reberth.api.reasons import Reason

PLANNING = "Reberth is finding room for this pod, and will then move it."
HOLD = "This pod keeps room for a pod that Reberth is moving. Reberth deletes it when that is done."
NODE_UNREAD = "Reberth has moved a pod of this name, and could not read whether this one is to move too."
NO_DRAIN = "Reberth could not create a NodeDrain for this pod. The node's Events say why."

_ABOUT_THE_POD_ALONE = frozenset(
    {
        Reason.INSUFFICIENT_GPU,
        Reason.INSUFFICIENT_CPU,
        Reason.INSUFFICIENT_MEMORY,
        Reason.INSUFFICIENT_RESOURCE,
        Reason.DISRUPTION_BUDGET,
        Reason.DO_NOT_DISRUPT,
        Reason.JOB_WOULD_FAIL,
        Reason.NO_CONTROLLER,
        Reason.POD_GROUP,
        Reason.UNKNOWN_OWNER,
    }
)


def progress(drain: NodeDrain | None, move: Move | None, blocker: Blocker | None) -> str:
    if drain is None:
        return PLANNING
    if move is not None:
        doing = _doing(move)
    elif blocker or (drain.status.phase == Phase.WAITING and drain.status.blockers):
        doing = f"has no plan yet: {_cause(blocker or drain.status.blockers[0], blocker)}"
    elif drain.status.phase == Phase.WAITING:
        doing = "will move this pod once another drain has ended"
    else:
        doing = "is finding room for this pod"
    return f"Reberth {doing} ({_title(drain)})."


def blocked(drain: NodeDrain, obstacle: Blocker, own: Blocker | None) -> str:
    return f"Reberth cannot move this pod: {_cause(obstacle, own)} ({_title(drain)})."


def refused(drain: NodeDrain, obstacle: Blocker, own: Blocker | None) -> str:
    return f"{blocked(drain, obstacle, own)} It is not evicted until Reberth can."


def overdue(drain: NodeDrain | None, delay: float) -> str:
    return f"Reberth has not moved this pod within {delay:g} s{f' ({_title(drain)})' if drain else ''}."


def passes_in(seconds: float) -> str:
    return f"The eviction is delayed for {math.ceil(seconds)} s more at most."


def gone(node: str) -> str:
    return f"The pod of this name on {node} has gone. To evict its replacement, give that pod's UID."


def _doing(move: Move) -> str:
    if move.action == Action.WAIT:
        return "is waiting for this pod to end"
    if move.target_node is None:
        return "is evicting this pod, once the others have room"
    if move.gang:
        return f"is restarting {move.gang_title} whole, with this pod on {move.target_node}"
    if move.detached:
        return f"is starting this pod's replacement on {move.target_node} first"
    if move.state in (MoveState.PLANNED, MoveState.HELD):
        return f"is holding room for this pod on {move.target_node}, and moves it in its turn"
    return f"is moving this pod to {move.landed_on or move.target_node}"


def _cause(obstacle: Blocker, own: Blocker | None) -> str:
    if obstacle is own and obstacle.reason in _ABOUT_THE_POD_ALONE:
        return f"it {obstacle.first_sentence}"
    return f"its drain has met the blocker {obstacle.reason}"


def _title(drain: NodeDrain) -> str:
    return f"NodeDrain {drain.metadata.name}"

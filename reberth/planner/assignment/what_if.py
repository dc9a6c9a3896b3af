"""Tries moves out in a snapshot, and takes them back."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot, Undo
from reberth.planner.result import PlannedMove
from reberth.workloads.deployment import as_detached


def what_if(snapshot: Snapshot, *, gone: Iterable[PodInfo] = (), bound: Iterable[PodInfo] = ()) -> ExitStack:
    """Removes the pods `gone` from the snapshot, and adds `bound`. Closing the result undoes both."""
    stack = ExitStack()
    for pod in gone:
        stack.callback(snapshot.remove(pod.uid))
    for pod in bound:
        stack.callback(snapshot.put(pod))
    return stack


def after_moves(snapshot: Snapshot, moves: Sequence[PlannedMove]) -> ExitStack:
    """Removes each move's pod, and binds its replacement to its target. Closing the stack undoes it."""
    bound = (replace(move.replacement, node=move.target) for move in moves if move.replacement)
    return what_if(snapshot, gone=(move.pod for move in moves), bound=bound)


def make_way(snapshot: Snapshot, move: PlannedMove) -> Undo:
    """Removes the move's old pod from the snapshot, or detaches it for a surge. Returns the undo."""
    return snapshot.put(as_detached(move.pod)) if move.surge else snapshot.remove(move.pod.uid)

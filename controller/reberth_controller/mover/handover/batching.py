"""Delays a hand-over briefly, so that replacements that arrive for one node a moment apart share it.

A node has one fence at a time, so a pod that just misses one must wait for its end, and then for its own.
"""

from collections.abc import Iterable, Mapping

from reberth.api import names
from reberth.api.moves import Move, MoveState
from reberth.model.pod import PodInfo


class HandOverBatcher:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._since: dict[str, float] = {}  # by the move's UID

    def ready(
        self,
        batches: Mapping[str, list[Move]],
        moves: Iterable[Move],
        pods: Mapping[str, PodInfo],
        now: float,
    ) -> dict[str, list[Move]]:
        """Returns the moves to hand over now, by node. A node's wait briefly if another pod is due there."""
        expecting = {move.target_node for move in moves if move.state == MoveState.EVICTING}

        def can_wait(move: Move) -> bool:
            pod = pods.get(move.replacement_uid or "")
            gated = pod is not None and names.GATE in pod.gates  # with no gate, it may preempt meanwhile
            return gated and now - self._since.setdefault(move.uid, now) < self._delay

        waiting = {node for node, batch in batches.items() if node in expecting and all(map(can_wait, batch))}
        return {node: batch for node, batch in batches.items() if node not in waiting}

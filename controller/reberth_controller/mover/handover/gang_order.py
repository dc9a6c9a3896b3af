"""Decides when a gang's members get their room: together for a gang scheduler, and else as they come.

Waiting for all would deadlock a gang whose followers are created only once their leader is bound.
"""

from collections.abc import Sequence

from reberth.api import names
from reberth.api.gangs import GangState
from reberth.api.moves import Move, MoveState
from reberth.model.pod import PodInfo
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_ended
from reberth_controller.runtime.context import Context

_NEXT_MEMBER_WITHIN = 5.0
"""Seconds after the latest arrival for which a gang scheduler's members wait for those still to come."""


class GangOrder:
    def __init__(self, context: Context, operation: Operation) -> None:
        self._context, self._status = context, operation.status
        self._missing: dict[str, tuple[int, float]] = {}  # by gang: how many are, and since when

    def held_back(self) -> set[str]:
        """Returns the keys of the gangs whose new pods stay gated for now. Call it each round."""
        now, keys = self._context.clock.monotonic(), set()
        for gang in self._status.gangs:
            if gang.awaits_start:
                keys.add(gang.key)
            elif gang.state == GangState.STARTING and gang.all_or_none:
                missing = sum(move.state == MoveState.EVICTING for move in self._status.members_of(gang))
                if gang.key not in self._missing or self._missing[gang.key][0] != missing:
                    self._missing[gang.key] = missing, now
                if missing and now < self._missing[gang.key][1] + _NEXT_MEMBER_WITHIN:
                    keys.add(gang.key)
        return keys

    def peers(self, moves: Sequence[Move]) -> list[Move]:
        """Returns the moves in flight of these moves' gangs, but for these."""
        gangs, own = {move.gang_key for move in moves if move.gang}, {move.uid for move in moves}
        moves = self._status.moves if gangs else ()
        return [
            move
            for move in moves
            if move.gang and move.gang_key in gangs and move.in_flight and move.uid not in own
        ]

    def arrived(self, moves: Sequence[Move]) -> list[tuple[Move, PodInfo]]:
        """Returns the peers whose new pod waits for its room, each with that pod."""
        waiting = self._context.ledger.waiting
        due = (move for move in self.peers(moves) if move.state == MoveState.HANDING_OVER)
        return [(move, waiting[uid]) for move in due if (uid := move.replacement_uid or "") in waiting]

    def has_latecomer(self, node: str, moves: Sequence[Move]) -> bool:
        """True if a peer waits for the node's next hand-over. A gang scheduler binds none without it."""
        return any(m.target_node == node and pod.gates == (names.GATE,) for m, pod in self.arrived(moves))

    def is_incomplete(self, move: Move) -> bool:
        """True while a peer's old pod is still there, or its new one is not."""
        ledger = self._context.ledger
        return any(
            peer.state == MoveState.EVICTING or not has_ended(ledger, peer) for peer in self.peers([move])
        )

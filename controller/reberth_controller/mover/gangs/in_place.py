"""Holds the room of gang members that restart on their own nodes, as soon as each has gone.

Until then the old pod has that room, and a fence keeps it from any other.
"""

from reberth.api.gangs import GangState
from reberth.api.kinds import DEFRAG
from reberth.api.moves import Move, MoveState
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each
from reberth.placement.rules.misfit import shortfall
from reberth_controller.mover.hold_index import stored_replacement
from reberth_controller.mover.holds.place import place_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_ended
from reberth_controller.runtime.context import Context


class InPlaceHolds:
    def __init__(self, context: Context, operation: Operation) -> None:
        self._context, self._operation = context, operation
        self._tried: set[str] = set()  # by the move's UID

    async def hold_vacated(self) -> None:
        """Creates a hold, once, for each member whose old pod has ended and whose new one is not due yet."""
        status, ledger = self._operation.status, self._context.ledger
        stopped = {gang.key for gang in status.gangs if gang.state == GangState.STOPPING}
        vacated = [
            move
            for move in status.moves
            if move.in_place and not move.paused and move.uid not in self._tried and has_ended(ledger, move)
            if move.state == MoveState.EVICTING or (move.in_flight and move.gang_key in stopped)
        ]
        if not vacated:
            return
        nodes = {move.source_node for move in vacated}
        await self._context.cache.confirm(nodes)
        holds = self._operation.holds()
        unheld = [move for move in vacated if not holds.of(move)]
        await each(nodes, lambda node: self._hold(node, [m for m in unheld if m.source_node == node]))
        await self._context.cache.confirm(nodes)
        self._tried.update(move.uid for move in vacated)

    def shorten_fences(self) -> None:
        """Takes the nodes of started gangs out of the status. Each stays fenced until its member is bound."""
        status = self._operation.status
        started = {gang.key for gang in status.gangs if gang.state == GangState.STARTING}
        own = {move.source_node for move in status.moves if move.in_place and move.gang_key in started}
        needed = {move.target_node for move in status.moves if move.pending}
        needed |= {
            m.target_node for m in status.moves if m.in_flight and m.in_place and m.gang_key not in started
        }
        spare = own - needed - {node.name for node in status.nodes if self._operation.kind == DEFRAG}
        status.fenced_nodes = [node for node in status.fenced_nodes if node not in spare]

    async def _hold(self, node: str, moves: list[Move]) -> None:
        """Holds what is still free. Of the rest the hand-over says who took it, and looks for other room."""
        context, operation, slot = self._context, self._operation, self._context.ledger.slots.get(node)
        wanted = [(move, stored_replacement(move, context.ledger)) for move in moves]
        try:
            await place_holds(
                context, operation, [w for w in wanted if slot and not shortfall(w[1].requests, slot.free)]
            )
        except ApiError as error:
            if error.temporary:
                raise
            message = f"Only a fence keeps a gang's room on {node}, as a hold was denied: {error.one_line}"
            operation.warn("Risk", message)

"""Holds the room of gang members that restart on their own nodes, as soon as each has gone.

Until then the old pod has that room, and a fence keeps it from any other.
"""

from reberth.api.gangs import GangState
from reberth.api.kinds import DEFRAG
from reberth.api.moves import Move, MoveState
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each
from reberth.placement.rules.misfit import shortfall
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.hold_index import stored_replacement
from reberth_controller.mover.holds.place import place_holds
from reberth_controller.mover.operation import Operation
from reberth_controller.mover.progress import has_ended


class InPlaceHolds:
    def __init__(self, coordinator: Coordinator, operation: Operation) -> None:
        self._coordinator, self._context, self._operation = coordinator, coordinator.context, operation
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
        ledger, operation = self._context.ledger, self._operation
        slot, stored = ledger.slots.get(node), ((move, stored_replacement(move, ledger)) for move in moves)
        wanted = [(move, new) for move, new in stored if slot and not shortfall(new.requests, slot.free)]
        try:
            setback = (await place_holds(self._coordinator, operation, wanted)).get(node)
            why = setback and setback.message
        except ApiError as error:
            if error.temporary:
                raise
            why = f"a hold was denied: {error.one_line}"
        if why:
            operation.warn("Risk", f"Only a fence keeps a gang's room on {node}, as {why}")

"""Keeps a gang stopped while a rollout has its nodes serviced, and holds its room there again afterwards.

Meanwhile the nodes have no hold and no fence, since those would keep a driver's upgrade from running. Their
cordons keep the room, and their guards keep it from pods that tolerate a cordon.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from reberth.actions.cordon import is_cordoned_only_by, release_node
from reberth.api.gangs import GangRestart, GangState
from reberth.api.kinds import NODE
from reberth.api.moves import Move
from reberth.api.reasons import Reason
from reberth.kube.client.errors import ApiError
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects, dig
from reberth.placement.rules.misfit import shortfall
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.goal import Goal
from reberth_controller.mover.hold_index import stored_replacement
from reberth_controller.mover.holds.place import Wanted
from reberth_controller.mover.holds.reserve import create_holds
from reberth_controller.mover.operation import Operation

_TAINT_GOES_WITHIN = 15.0


class GangPauses:
    def __init__(self, coordinator: Coordinator, operation: Operation, goal: Goal) -> None:
        self._coordinator, self._context = coordinator, coordinator.context
        self._operation, self._status, self._goal = operation, operation.status, goal

    def begin(self, gang: GangRestart) -> None:
        """Marks a gang whose members have gone as paused. The sweeper then lifts the fences of its nodes."""
        members = self._status.members_of(gang)
        self._operation.advance_gang(gang, GangState.PAUSED)
        for move in members:
            move.message = f"waits while the nodes of {gang.title} are serviced"
        own = {move.source_node for move in members if move.paused}
        self._status.fenced_nodes = [node for node in self._status.fenced_nodes if node not in own]

    def over(self) -> list[GangRestart]:
        """Returns the paused gangs that are to start again: those that the rollout has let go, or all."""
        operation = self._operation
        if not (paused := [gang for gang in self._status.gangs if gang.state == GangState.PAUSED]):
            return []
        if not (operation.may_evict or operation.stopping) and any(
            move.pending for move in self._status.moves
        ):
            message = f"The cluster changed while {paused[0].title} was paused, before every pod had left."
            operation.stop(Reason.TOO_MANY_PLANS, f"{message} Try again.")
        kept = frozenset() if operation.stopping else self._goal.request().paused_gangs
        return [gang for gang in paused if gang.key not in kept]

    async def reopen(self, gangs: Sequence[GangRestart]) -> None:
        """Holds the members' room on those nodes that are fit for them, and only then uncordons these.

        A member whose node stays closed gets other room in its hand-over. It is safe to repeat.
        """
        context, operation = self._context, self._operation
        moves = [move for gang in gangs for move in self._status.members_of(gang) if move.paused]
        planned = self._goal.request().planned_targets or {}
        for move in moves:  # its node may have been replaced by one of another name
            move.target_node = planned.get(move.uid, move.target_node)
        await operation.flush()
        nodes = sorted({move.target_node for move in moves if move.target_node})
        await context.cache.confirm(nodes)
        fit = [node for node, ok in zip(nodes, await each(nodes, self._may_open), strict=True) if ok]
        try:
            keep = {hold.name for hold in operation.holds().all}
            await create_holds(self._coordinator, operation, self._with_room(moves, fit), keep=keep)
        except ApiError as error:
            if error.temporary:
                raise
            operation.warn("Risk", f"No room is held for {gangs[0].title} after its pause: {error.one_line}")
        await each(fit, partial(release_node, context.api, drain_uid=operation.uid, uncordon=True))
        await context.cache.confirm(fit)
        await context.cache.until(lambda: not any(map(self._is_reopening, fit)), _TAINT_GOES_WITHIN)

    async def _may_open(self, name: str) -> bool:
        """True if the node is Ready, and nothing but this drain keeps it closed."""
        slot, live = self._context.ledger.slots.get(name), await self._context.api.find(NODE, name)
        if slot is None or live is None or not slot.node.ready:
            return False
        return not dig(live, "spec", "unschedulable") or is_cordoned_only_by(live, self._operation.uid)

    def _with_room(self, moves: Sequence[Move], nodes: Sequence[str]) -> list[Wanted]:
        """Returns the members that are due on these nodes, have no hold yet, and fit."""
        snapshot, holds, wanted = self._coordinator.snapshot(Objects()), self._operation.holds(), []
        for move in (move for move in moves if move.target_node in nodes and not holds.of(move)):
            new = stored_replacement(move, snapshot.ledger)
            slot = snapshot.ledger.slots.get(move.target_node or "")
            if slot and not shortfall(new.requests, slot.free):
                snapshot.put(replace(new, node=move.target_node))
                wanted.append((move, new))
        return wanted

    def _is_reopening(self, name: str) -> bool:
        slot = self._context.ledger.slots.get(name)
        return bool(slot and slot.node.is_reopening)

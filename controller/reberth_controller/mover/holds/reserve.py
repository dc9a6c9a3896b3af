"""Holds room for every pod of a plan, or says why that could not be done."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec.structs import replace

from reberth.api.moves import Move
from reberth.kube.client.errors import Conflict
from reberth.kube.client.kinds import POD
from reberth.kube.client.parallel import each
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import shortfall
from reberth_controller.mover.holds.pods import hold_name, hold_pod, release
from reberth_controller.mover.record import Record, Setback
from reberth_controller.runtime.context import Context

Wanted = tuple[Move, PodInfo]
"""A move, and the replacement that it expects."""


def next_wave(record: Record) -> list[Move]:
    """The moves whose room is to be held now."""
    moves = [move for move in record.status.moves if move.pending and move.target_node]
    first = min((move.wave or 0 for move in moves), default=0)
    return [move for move in moves if (move.wave or 0) == first]


async def create_holds(
    context: Context, record: Record, wanted: Sequence[Wanted], *, keep: Collection[str] = ()
) -> Setback | None:
    """Keeps the holds of an earlier plan that this one can use, and those named. Releases the others."""
    by_name = {hold_name(record, move, new.requests): (move, new) for move, new in wanted}
    holds = context.holds(record).all
    kept = {hold.name for hold in holds if hold.name in by_name and not (hold.finished or hold.terminating)}
    spare = [hold for hold in holds if hold.name not in kept and hold.name not in keep]
    missing = [pair for name, pair in by_name.items() if name not in kept]
    nodes = {move.target_node for move, _ in missing if move.target_node} | {*record.status.fenced_nodes}

    async def create(pair: Wanted) -> None:
        move, new = pair
        with suppress(Conflict):  # it exists; if it does not, the wait for it to start will say so
            await context.api.create(POD, hold_pod(context.settings, record, move, new.requests))

    # A hold bypasses every scheduler, so without the fence it could collide with a bind in flight.
    async with context.fences.around(nodes):
        await context.settle()
        await release(context, spare)
        await context.cache.confirm(nodes)
        if setback := _room_taken(context, missing):
            return setback
        await each(missing, create)
        await context.cache.confirm(nodes)
        if missing:
            await context.settle()
    return None


async def wait_for_holds(context: Context, record: Record, timeout: float) -> Setback | None:
    """A running hold is the node's own yes."""
    moves = next_wave(record)

    def unstarted() -> list[tuple[Move, PodInfo | None]]:
        holds = context.holds(record)
        return [(move, hold) for move in moves if not (hold := holds.of(move)) or hold.phase != "Running"]

    def decided() -> bool:
        left = unstarted()
        return not left or any(hold is None for _, hold in left) or record.cancelled

    in_time = await context.cache.until(decided, timeout)
    left = unstarted()
    if not left:
        return None
    if rejected := [hold for hold in context.holds(record).all if hold.finished]:
        nodes = frozenset(hold.node for hold in rejected if hold.node)
        return Setback(
            f"{rejected[0].node} rejected a hold ({rejected[0].reason or 'no reason given'})", nodes
        )
    if not in_time:
        nodes = frozenset(move.target_node for move, _ in left if move.target_node)
        return Setback(f"a hold on {min(nodes)} did not start within {timeout:g} s", nodes)
    move = next((move for move, hold in left if hold is None), left[0][0])
    return Setback(f"the hold for {move.key} on {move.target_node} is gone")


def _room_taken(context: Context, missing: Sequence[Wanted]) -> Setback | None:
    snapshot = context.snapshot(Objects())
    snapshot.honour_nominations()
    for move, new in missing:
        slot = snapshot.ledger.slots.get(move.target_node or "")
        if slot is None or shortfall(new.requests, slot.free):
            return Setback(f"the room for {move.key} on {move.target_node} was taken before it could be held")
        snapshot.put(replace(new, node=move.target_node))
    return None

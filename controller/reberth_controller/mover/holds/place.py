"""Creates holds on nodes that are fenced already, each with the DRA devices that its pod needs."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from reberth.api.kinds import POD
from reberth.api.moves import Move
from reberth.kube.client.errors import Conflict
from reberth.kube.client.parallel import each
from reberth.model.decode import pod_from_json
from reberth.model.pod import PodInfo
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.mover.holds.devices import (
    Pick,
    being_freed,
    claims_to_hold,
    keep_devices,
    pick_devices,
)
from reberth_controller.mover.holds.pods import hold_pod, release
from reberth_controller.mover.operation import Operation, Setback
from reberth_controller.runtime.context import Context

Wanted = tuple[Move, PodInfo]
"""A move, and the replacement that it expects."""

_FREED_WITHIN = 5.0
"""Short, since no other operation can plan meanwhile."""


async def place_holds(
    coordinator: Coordinator, operation: Operation, wanted: Sequence[Wanted]
) -> dict[str, Setback]:
    """Creates the holds. Returns, for each node whose devices could not be held, why not."""
    by_node: dict[str, list[Wanted]] = defaultdict(list)
    for move, new in wanted:
        by_node[move.target_node or ""].append((move, new))
    setbacks = await each(by_node, lambda node: _place_on(coordinator, operation, node, by_node[node]))
    return {node: setback for node, setback in zip(by_node, setbacks, strict=True) if setback}


async def _place_on(
    coordinator: Coordinator, operation: Operation, node: str, wanted: Sequence[Wanted]
) -> Setback | None:
    context, ledger, pods = coordinator.context, operation.ledger, [new for _, new in wanted]
    due: list[PodInfo] = []
    if any(claims_to_hold(ledger, new, node) for new in pods):
        await context.cache.until(
            lambda: not being_freed(ledger, node) or pick_devices(ledger, node, pods), _FREED_WITHIN
        )
        own = {move.uid for move, _ in wanted}
        due = [new for move, new in coordinator.unheld_on(node) if move.uid not in own]
    if (picks := pick_devices(ledger, node, pods, due)) is not None:
        pairs = zip(wanted, picks, strict=True)
        if all(await each(pairs, lambda pair: _create(context, operation, *pair))):
            return None
    elif lingering := being_freed(ledger, node):
        claim = lingering[0].key
        return Setback(f"the ResourceClaim {claim} keeps devices of {node} after its pod", frozenset({node}))
    return Setback(f"the devices for {wanted[0][0].key} on {node} could not be held")


async def _create(context: Context, operation: Operation, wanted: Wanted, picks: Sequence[Pick]) -> bool:
    """Creates or completes one hold. Returns False, and leaves no hold, if it did not get its devices."""
    manifest, stored = hold_pod(context.settings, operation, *wanted), None
    with suppress(Conflict):  # it exists; if it does not, the wait for it to start will say so
        stored = await context.api.create(POD, manifest)
    if picks and stored is None:
        stored = await context.api.find(POD, manifest["metadata"]["name"], context.settings.namespace)
    if not (picks and stored) or await keep_devices(context, pod_from_json(stored), picks):
        return True
    await release(context, [pod_from_json(stored)])
    return False

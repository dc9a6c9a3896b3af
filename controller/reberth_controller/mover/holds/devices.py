"""Chooses the DRA devices that holds keep, allocates them, and waits for those that are being freed.

Claims cannot be listed by node, so the watch stands in for a live read: once it shows a claim that was just
written, it has shown every earlier allocation.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reberth.actions.hold_claims import allocate, claim_names, counting, create_claim
from reberth.model.dra.claim_spec import ClaimSpec
from reberth.model.dra.objects import Pool
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.rules.dra.allocator import Allocator
from reberth_controller.runtime.context import Context

_WATCHED_WITHIN, _FREED_WITHIN = 15.0, 15.0


class Pick(NamedTuple):
    """The devices for one of a pod's claims."""

    device_class: str
    devices: list[tuple[Pool, str]]


def claims_to_hold(ledger: Ledger, new: PodInfo, node: str | None) -> list[ClaimSpec]:
    """Returns the claims that the pod would have on the node, those for its extended resources included."""
    slot = ledger.slots.get(node or "")
    return [spec for spec in ledger.dra.pending(new, slot.node) if spec.requests] if slot else []


def pick_devices(ledger: Ledger, node: str, pods: Sequence[PodInfo]) -> list[list[Pick]] | None:
    """Returns free devices of the node for each of the pods, or None if there are not enough for all."""
    wanted = [claims_to_hold(ledger, pod, node) for pod in pods]
    if not any(wanted):
        return [[] for _ in pods]
    slot, allocator = ledger.slots[node], Allocator(ledger)
    if (devices := slot.node.devices) is None:
        return None
    specs = [*(spec for own in wanted for spec in own), *allocator.pending_on(slot)]
    found = allocator.find(specs, devices, ledger.dra.claims.allocated_on(devices))
    if isinstance(found, str):
        return None
    chosen = map(devices.names_of, found)
    return [[Pick(spec.requests[0][0].device_class, next(chosen)) for spec in own] for own in wanted]


async def keep_devices(context: Context, hold: PodInfo, picks: Sequence[Pick]) -> bool:
    """Gives the hold its claims, with these devices. Returns False if another claim has taken one."""
    by_name, claims = dict(zip(claim_names(hold), picks, strict=False)), context.ledger.dra.claims

    async def are_still_free(*, allocated: bool) -> bool:
        def is_watched() -> bool:
            found = (claims.by_name.get((hold.namespace, name)) for name in by_name)
            return all(claim and (claim.allocated or not allocated) for claim in found)

        if not await context.cache.until(is_watched, _WATCHED_WITHIN):
            return False
        devices = context.ledger.dra.inventory.nodes.get(hold.node or "")
        others = (claim for claim in (claims.on(devices) if devices else ()) if claim.user != hold.uid)
        taken = {device for claim in others for device in claim.devices}
        return all(taken.isdisjoint(pick.devices) for pick in picks)

    for name, pick in by_name.items():
        await create_claim(context.api, hold, name, counting(pick.device_class, len(pick.devices)))
    if not await are_still_free(allocated=False):
        return False
    for name, pick in by_name.items():
        if not ((claim := claims.by_name.get((hold.namespace, name))) and claim.allocated):
            await allocate(context.api, hold, name, pick.devices)
    return await are_still_free(allocated=True)


async def wait_until_freed(context: Context, nodes: Iterable[str]) -> None:
    """Waits a while for the claims of pods that have left these nodes to be deallocated.

    The ledger counts their devices as free at once, but no scheduler does, and no device may have two claims.
    """
    dra, names = context.ledger.dra, list(nodes)

    def are_freed() -> bool:
        devices = filter(None, map(dra.inventory.nodes.get, names))
        return not any(dra.claims.is_released(claim) for one in devices for claim in dra.claims.on(one))

    await context.cache.until(are_freed, _FREED_WITHIN)

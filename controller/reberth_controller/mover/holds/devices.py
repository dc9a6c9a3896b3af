"""Chooses the DRA devices that holds keep, and allocates them.

Claims cannot be listed by node, so the watch stands in for a live read: once it shows a claim that was just
written, it has shown every earlier allocation.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reberth.actions.hold_claims import allocate, claim_names, counting, create_claim
from reberth.model.dra.claim_spec import ClaimSpec
from reberth.model.dra.objects import Claim, Pool
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.rules.dra.allocator import Allocator
from reberth_controller.mover.hold_index import lacks_devices
from reberth_controller.runtime.context import Context

_WATCHED_WITHIN = 15.0


class Pick(NamedTuple):
    """The devices for one of a pod's claims."""

    device_class: str
    devices: list[tuple[Pool, str]]


def claims_to_hold(ledger: Ledger, new: PodInfo, node: str | None) -> list[ClaimSpec]:
    """Returns the claims that the pod would have on the node, those for its extended resources included."""
    slot = ledger.slots.get(node or "")
    return [spec for spec in ledger.dra.pending(new, slot.node) if spec.requests] if slot else []


def class_for_hold(spec: ClaimSpec) -> str:
    """Returns a class for the hold's claim to name. Any will do, since no scheduler allocates that claim."""
    return spec.requests[0][0].device_class


def pick_devices(
    ledger: Ledger, node: str, pods: Sequence[PodInfo], due: Sequence[PodInfo] = ()
) -> list[list[Pick]] | None:
    """Returns free devices of the node for each of the pods, or None if there are not enough for all.

    If it can, it leaves devices for the `due` pods too.
    """
    wanted = [claims_to_hold(ledger, pod, node) for pod in pods]
    if not any(wanted):
        return [[] for _ in pods]
    slot, allocator = ledger.slots[node], Allocator(ledger)
    if (devices := slot.node.devices) is None:
        return None
    specs = [*(spec for own in wanted for spec in own), *allocator.pending_on(slot)]
    specs += allocator.pending(due, slot.node)
    found = allocator.find(specs, devices, ledger.dra.claims.allocated_on(devices))
    if isinstance(found, str):
        return pick_devices(ledger, node, pods) if due else None
    chosen = map(devices.names_of, found)
    return [[Pick(class_for_hold(spec), next(chosen)) for spec in own] for own in wanted]


async def keep_devices(context: Context, hold: PodInfo, picks: Sequence[Pick]) -> bool:
    """Gives the hold its claims, with these devices. False if another claim has one, or the watch is down."""
    by_name, ledger = dict(zip(claim_names(hold), picks, strict=False)), context.ledger

    def watched() -> dict[str, Claim]:
        found = {name: ledger.dra.claims.by_name.get((hold.namespace, name)) for name in by_name}
        return {name: claim for name, claim in found.items() if claim}

    for name, pick in by_name.items():
        await create_claim(context.api, hold, name, counting(pick.device_class, len(pick.devices)))
    if not await context.cache.until(lambda: len(watched()) == len(by_name), _WATCHED_WITHIN):
        return False
    if ledger.dra.claims.has_other_claim(hold.uid, [one for pick in picks for one in pick.devices]):
        return False
    for name in [name for name, claim in watched().items() if not claim.allocated]:
        await allocate(context.api, hold, name, by_name[name].devices)
    await context.cache.until(lambda: all(claim.allocated for claim in watched().values()), _WATCHED_WITHIN)
    return not lacks_devices(hold, ledger)


def being_freed(ledger: Ledger, node: str) -> list[Claim]:
    """Returns the node's claims whose pods have ended. Only the ledger counts their devices as free yet."""
    claims, devices = ledger.dra.claims, ledger.dra.inventory.nodes.get(node)
    return list(filter(claims.is_released, claims.on(devices))) if devices else []

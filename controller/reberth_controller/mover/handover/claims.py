"""What a replacement's ResourceClaims ask of a hand-over: when it may begin, and with which other pods."""

from collections.abc import Sequence

from reberth.actions.hold_claims import claim_names
from reberth.api.moves import Move
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.rules.dra.allocator import Allocator


def awaited_claim(ledger: Ledger, pod: PodInfo) -> str | None:
    """Returns what the pod waits for, if no scheduler could allocate one of its claims yet."""
    for entry in () if ledger.dra.unread else pod.resource_claims:
        claim = ledger.dra.claims.named(pod.namespace, entry)
        if claim is None:
            source = f"from the template {entry.template}" if entry.template else entry.claim
            return f"waits for the ResourceClaim {source} to be created for {pod.name}"
        if claim.allocated and claim.user not in (None, pod.uid):
            return f"waits for the ResourceClaim {claim.name} to be deallocated"
    return None


def awaited_slices(ledger: Ledger, hold: PodInfo | None) -> str | None:
    """Returns what a hand-over waits for if the hold's devices are not listed, as when a driver restarts."""
    if hold is None or not claim_names(hold):
        return None
    if ledger.dra.unread:
        return f"waits to see its devices again, since {ledger.dra.unread}"
    devices = ledger.dra.inventory.nodes.get(hold.node or "")
    pools = {pool for claim in ledger.dra.claims.by_user.get(hold.uid, ()) for pool, _ in claim.devices}
    if devices and devices.layout.is_complete and pools <= devices.pools.keys():
        return None
    return f"waits for the ResourceSlices of {hold.node}, which are missing or incomplete"


def safe_together(ledger: Ledger, node: str, pairs: Sequence[tuple[Move, PodInfo]]) -> list[Move]:
    """Returns the moves to hand over now: those that need no devices, and the first pod or gang that does.

    A scheduler takes the first devices that suit a pod, which may be the only ones that suit another. And two
    pods that are scheduled at the same moment can get the same device: from two schedulers, or from one
    kube-scheduler before 1.34.4 (kubernetes/kubernetes#136269).
    """
    slot, allocator = ledger.slots.get(node), Allocator(ledger)
    turns = {
        move.uid: move.gang_key or move.uid
        for move, pod in pairs
        if slot and slot.node.devices and allocator.pending([pod], slot.node)
    }
    first = next(iter(turns.values()), None)
    return [move for move, _ in pairs if turns.get(move.uid, first) == first]

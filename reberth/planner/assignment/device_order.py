"""Keeps a pod from arriving on a node before another whose DRA devices it could take.

A scheduler gives a pod any free devices that suit it, so two such pods must have their holds at once.
"""

from collections.abc import Iterable, Sequence

from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.doubts import Placement


def endangered(snapshot: Snapshot, first: Iterable[Placement], later: Sequence[Placement]) -> list[Placement]:
    """Returns those of the `later` arrivals for which it matters which devices the `first` are given."""
    allocator, slots = snapshot.demands.allocator, snapshot.ledger.slots
    earlier = list(first) if snapshot.demands.needs_search else []
    return [
        (pod, node)
        for pod, node in later
        if any(allocator.may_deprive(other, pod, slots[node].node) for other, own in earlier if own == node)
    ]


def have_devices(snapshot: Snapshot, now: Sequence[Placement], later: Sequence[Placement]) -> bool:
    """True if there are devices right now for these arrivals, and for the later ones that they endanger."""
    if not snapshot.demands.needs_search:
        return True
    allocator, arrivals = snapshot.demands.allocator, [*now, *endangered(snapshot, now, later)]
    for slot in (snapshot.ledger.slots[name] for name in {node for _, node in now}):
        pods = [pod for pod, node in arrivals if node == slot.node.name]
        specs = [*allocator.pending_on(slot), *allocator.pending(pods, slot.node)]
        if slot.node.devices and isinstance(allocator.find(specs, slot.node.devices, slot.taken), str):
            return False
    return True

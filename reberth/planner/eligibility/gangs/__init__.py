"""Decides whether a gang may be restarted, and which of its members can keep their nodes."""

from weakref import WeakKeyDictionary

from reberth.placement.snapshot import Snapshot
from reberth.workloads.gangs.index import GangIndex

_INDEXES: WeakKeyDictionary[Snapshot, GangIndex] = WeakKeyDictionary()


def gangs_in(snapshot: Snapshot) -> GangIndex:
    """Returns the snapshot's gangs as they were at the first call. Make that before trying moves out."""
    if snapshot not in _INDEXES:
        _INDEXES[snapshot] = GangIndex(snapshot.ledger, snapshot.objects)
    return _INDEXES[snapshot]


def share_gangs(snapshot: Snapshot, index: GangIndex) -> Snapshot:
    """Lets the snapshot use the index of another that has the same gangs, and returns it."""
    _INDEXES[snapshot] = index
    return snapshot

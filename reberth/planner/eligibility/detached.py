"""Takes a moved pod out of a snapshot, as its eviction or its surge will."""

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot, Undo
from reberth.workloads.deployment import as_detached


def make_way(snapshot: Snapshot, pod: PodInfo, *, surge: bool) -> Undo:
    """Removes the old pod, or detaches it for a surge: the state in which its replacement is bound."""
    return snapshot.put(as_detached(pod)) if surge else snapshot.remove(pod.uid)

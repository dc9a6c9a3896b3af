"""A detached pod: one that its ReplicaSet has let go, and that serves on until its replacement is Ready."""

from msgspec.structs import replace

from reberth.api import names
from reberth.api.workload import TEMPLATE_HASH_LABEL
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot, Undo


def detached_from(pod: PodInfo | None) -> str | None:
    """The name of the Deployment, if the pod is detached from one and is not terminating."""
    if pod is None or not pod.surging or pod.owner or pod.terminating or TEMPLATE_HASH_LABEL in pod.labels:
        return None
    return pod.annotations.get(names.DETACHED_FROM_ANNOTATION) if names.DETACHED_LABEL in pod.labels else None


def as_detached(pod: PodInfo) -> PodInfo:
    """The pod as selectors will see it."""
    labels = {names.DETACHED_LABEL if k == TEMPLATE_HASH_LABEL else k: v for k, v in pod.labels.items()}
    return replace(pod, labels=labels, owner=None, surging=True)


def make_way(snapshot: Snapshot, pod: PodInfo, *, surge: bool) -> Undo:
    """Makes of the old pod what it is when its replacement binds."""
    return snapshot.put(as_detached(pod)) if surge else snapshot.remove(pod.uid)

"""Recognises what Kueue manages. It undoes a suspension that is not its own, and may pick the nodes."""

from reberth.model import annotations
from reberth.model.objects import Json, dig
from reberth.model.pod import PodInfo

_QUEUE = "kueue.x-k8s.io/queue-name"
_POD_LABELS = frozenset((_QUEUE, "kueue.x-k8s.io/managed", "kueue.x-k8s.io/podset", annotations.KUEUE_GROUP))
_POD_ANNOTATIONS = frozenset(
    (annotations.KUEUE_WORKLOAD, annotations.KUEUE_GROUP, *annotations.KUEUE_TOPOLOGY)
)


def is_queued(body: Json | None) -> bool:
    return bool(dig(body, "metadata", "labels", _QUEUE))


def is_admitted(pod: PodInfo) -> bool:
    """True if the pod has a mark of Kueue's. Not every configuration leaves one."""
    return not (_POD_LABELS.isdisjoint(pod.labels) and _POD_ANNOTATIONS.isdisjoint(pod.annotations))


def topology_mark(pod: PodInfo) -> str | None:
    """Returns what shows that Kueue's topology-aware scheduling assigns the pod's node."""
    marks = (*annotations.KUEUE_TOPOLOGY, "kueue.x-k8s.io/tas", "kueue.x-k8s.io/topology")
    return next(
        (mark for mark in marks if mark in pod.annotations or mark in pod.labels or mark in pod.gates), None
    )


def has_fixed_size(pod: PodInfo) -> bool:
    """True if the pod is in a group of Kueue's, which deletes any pod beyond the group's stated size."""
    return bool(pod.labels.get(annotations.KUEUE_GROUP) or pod.annotations.get(annotations.KUEUE_GROUP))

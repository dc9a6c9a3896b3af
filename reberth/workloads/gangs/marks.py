"""Reads the groups that operators' and schedulers' labels, annotations and fields put a pod in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from reberth.model import annotations
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.model.selectors import Labels
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs import kueue, native
from reberth.workloads.gangs.kinds import jobset, leader_worker_set
from reberth.workloads.gangs.kinds.all_kinds import built_in_kind
from reberth.workloads.gangs.kinds.batch_job import has_ranks
from reberth.workloads.gangs.kinds.kubeflow import MPIJob, is_training_job
from reberth.workloads.gangs.kinds.ray import RayCluster

_NATIVE = "schedulingGroup"
KUBEFLOW = "training.kubeflow.org/job-name"
_RAY, SPARK = "ray.io/cluster", "spark-app-selector"

_SCHEDULER_LABELS = (
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "pod-group.scheduling.sigs.k8s.io/name",
    "grove.io/podgang",
    annotations.KUEUE_GROUP,
)
_OPERATOR_LABELS = {
    "volcano.sh/job-name": "VolcanoJob",
    KUBEFLOW: "MPIJob",
    jobset.NAME_LABEL: "JobSet",
    leader_worker_set.NAME_LABEL: "LeaderWorkerSet",
    _RAY: "RayCluster",
    SPARK: "SparkApplication",
}
"""With the kind in the gang's name. The training operator's other kinds own all of their pods themselves."""
_ORDER = (*_OPERATOR_LABELS, *_SCHEDULER_LABELS, *annotations.GANG_NAMES)
"""The first mark that all members have names their gang."""
_KEYS = frozenset(_ORDER)
_GANG_SCHEDULERS = (
    "volcano",
    "kai-scheduler",
    "runai",
    "yunikorn",
    "koord",
    "scheduler-plugins",
    "coschedul",
)
_SIZE_LABELS = ("pod-group.scheduling.sigs.k8s.io/min-available", "jobset.sigs.k8s.io/global-replicas")

# A lone pod of Ray or Spark holds the state of a run, and Koordinator's mark ties several gangs together.
_NEVER_ALONE = (_RAY, SPARK, annotations.KOORDINATOR_GANGS)


class GroupMark(NamedTuple):
    key: str
    """The label, annotation or field that names it."""
    name: str


def names_by_marks(pod: PodInfo, chain: Sequence[OwnerLink], objects: Objects) -> list[str]:
    """Returns Kind/name of each group that a mark puts the pod in. An operator's is named as by its owner."""
    found = []
    for group in groups_of(pod):
        if group.key == KUBEFLOW and pod.owner and not chain[0].adapter:
            found.append(f"{pod.owner.kind}/{group.name}")
        elif group.key == annotations.KOORDINATOR_GANGS:  # its value is a JSON list
            found.append(f"GangGroup/{crc32(group.name.encode()):08x}")
        elif not _is_loose(group, pod, chain, objects):
            found.append(f"{_OPERATOR_LABELS.get(group.key, 'PodGroup')}/{group.name}")
    if pod.owner and has_ranks(chain[0]) and kueue.is_admitted(pod):
        found.append(f"Job/{pod.owner.name}")
    return found


def is_never_alone(pod: PodInfo) -> bool:
    """True if the pod counts as a gang even with no other member in sight."""
    keys = {group.key for group in groups_of(pod)}
    owner = pod.owner
    kind = built_in_kind(owner.group, owner.kind) if owner else None
    if isinstance(kind, RayCluster | MPIJob):
        return True
    return not keys.isdisjoint(_NEVER_ALONE) or (KUBEFLOW in keys and not is_training_job(owner))


def is_bound_together(pod: PodInfo) -> bool:
    """True if the pod's scheduler binds all of a group or none. Kueue only admits them together."""
    marked = any(group.key not in (*_OPERATOR_LABELS, annotations.KUEUE_GROUP) for group in groups_of(pod))
    return marked or any(name in pod.scheduler for name in _GANG_SCHEDULERS)


def stated_size(pod: PodInfo, chain: Sequence[OwnerLink], objects: Objects) -> int:
    """Returns the largest size that a mark or a PodGroup gives the pod's group, or 0."""
    return max(_stated_size(pod, chain), native.min_count(pod, objects))


def _is_loose(group: GroupMark, pod: PodInfo, chain: Sequence[OwnerLink], objects: Objects) -> bool:
    """True for a group whose pods do not depend on each other."""
    if group.key == _NATIVE:
        return native.is_basic(pod, objects)
    return _is_automatic(group, pod) and _stated_size(pod, chain) < 2


def groups_of(pod: PodInfo) -> Iterator[GroupMark]:
    """Yields each group that a gang scheduler's or an operator's mark puts the pod in, whatever its size."""
    present = _KEYS.intersection(pod.labels) | _KEYS.intersection(pod.annotations)
    for key in sorted(present, key=_ORDER.index) if present else ():
        if name := _name(pod, key):
            yield GroupMark(key, name)
    if pod.scheduling_group:
        yield GroupMark(_NATIVE, pod.scheduling_group)


def is_gang_scheduled(labels: Labels, annotated: Labels) -> bool:
    """True if these marks ask that a pod be admitted or scheduled together with others."""
    return any(map(labels.get, _SCHEDULER_LABELS)) or any(map(annotated.get, annotations.GANG_NAMES))


def _name(pod: PodInfo, key: str) -> str:
    name = pod.labels.get(key) or pod.annotations.get(key, "")
    if name and key == leader_worker_set.NAME_LABEL:  # each of its replicas is a gang
        return leader_worker_set.group_of(pod)
    if name and key == annotations.YUNIKORN_GROUP:  # all task groups of an application start together
        return pod.labels.get("applicationId") or pod.labels.get("yunikorn.apache.org/app-id") or name
    return name


def _stated_size(pod: PodInfo, chain: Sequence[OwnerLink]) -> int:
    """Returns the largest size that a label or an annotation gives the pod's group, or 0."""
    sizes = [*map(pod.labels.get, _SIZE_LABELS), *map(pod.annotations.get, annotations.GANG_SIZES)]
    sizes += [dig(link.body, "metadata", "annotations", annotations.VOLCANO_MIN_MEMBER) for link in chain]
    return max((int(size) for size in map(str, sizes) if size.isdecimal() and len(size) < 10), default=0)


def _is_automatic(group: GroupMark, pod: PodInfo) -> bool:
    """True for the group that Volcano makes for any workload's replicas. It needs only one of them."""
    owner = pod.owner
    if owner is None or (owner.group, owner.kind) not in (("apps", "ReplicaSet"), ("apps", "StatefulSet")):
        return False
    return group == (annotations.VOLCANO_GROUP, f"podgroup-{owner.uid}")

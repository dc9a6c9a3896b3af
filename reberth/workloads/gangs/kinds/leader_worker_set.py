"""A LeaderWorkerSet. Each of its groups is a gang, known by its labels, and goes when its leader does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from reberth.api.gangs import Stop
from reberth.api.kinds import Kind
from reberth.model.annotations import LWS_SUBGROUP_TOPOLOGY, LWS_TOPOLOGY
from reberth.model.objects import Json, Objects, count_at, dig
from reberth.model.pod import PodInfo
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.gang import Colocated
from reberth.workloads.gangs.kinds.base import GangKind, Member, annotation_of

NAME_LABEL = "leaderworkerset.sigs.k8s.io/name"
_GROUP_INDEX = "leaderworkerset.sigs.k8s.io/group-index"
_WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"
_SUBGROUP_INDEX = "leaderworkerset.sigs.k8s.io/subgroup-index"


class LeaderWorkerSet(GangKind):
    kind = Kind("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")
    must_be_read = False  # it counts no failures, whatever its policy

    def gang_name(self, link: OwnerLink) -> str | None:
        return None

    def size(self, body: Json, objects: Objects) -> int:
        return count_at(body, "spec", "leaderWorkerTemplate", "size", default=1)

    def colocated(self, link: OwnerLink, members: Sequence[Member]) -> Iterable[Colocated]:
        sets = defaultdict(list)
        for pod, _ in members:
            if key := pod.annotations.get(LWS_TOPOLOGY) or annotation_of(link.body, LWS_TOPOLOGY):
                sets[key, group_of(pod), ""].append(pod.uid)
            key = pod.annotations.get(LWS_SUBGROUP_TOPOLOGY) or annotation_of(
                link.body, LWS_SUBGROUP_TOPOLOGY
            )
            if key and _SUBGROUP_INDEX in pod.labels:
                sets[key, group_of(pod), pod.labels[_SUBGROUP_INDEX]].append(pod.uid)
        return (Colocated(key, frozenset(uids)) for (key, _, _), uids in sets.items())

    def starts_in_stages(self, body: Json) -> bool:
        return bool(dig(body, "spec", "startupPolicy") == "LeaderReady")


def group_of(pod: PodInfo) -> str:
    """Returns the name of the pod's group, which is that of its leader, or "" if it is in none."""
    name, index = pod.labels.get(NAME_LABEL, ""), pod.labels.get(_GROUP_INDEX)
    return f"{name}-{index}" if name and index else name


def stops_by_leader(pods: Sequence[PodInfo]) -> dict[str, Stop]:
    """Returns how the pods are stopped that are in a group whose leader is among them, and has a node."""
    leaders = {group_of(pod): pod for pod in pods if pod.node and _is_leader(pod)}
    led = ((pod, leaders[group_of(pod)]) for pod in pods if group_of(pod) in leaders)
    return {pod.uid: Stop.EVICT_LEADER if pod is leader else Stop.WITH_LEADER for pod, leader in led}


def _is_leader(pod: PodInfo) -> bool:
    return NAME_LABEL in pod.labels and (pod.labels.get(_WORKER_INDEX) == "0" or pod.name == group_of(pod))

"""Reads the groups of Kubernetes' own gang scheduling: a PodGroup, or in 1.35 an entry of a Workload."""

from collections import defaultdict
from collections.abc import Iterable

from reberth.api.kinds import Kind
from reberth.model.objects import Json, Objects, count_at, dig, items_at
from reberth.model.pod import PodInfo
from reberth.workloads.gangs.gang import Colocated

POD_GROUPS = tuple(
    Kind(f"scheduling.k8s.io/{version}", "PodGroup", "podgroups")
    for version in ("v1beta1", "v1alpha3", "v1alpha2")
)
WORKLOAD = Kind("scheduling.k8s.io/v1alpha1", "Workload", "workloads")


def object_of(pod: PodInfo) -> tuple[tuple[Kind, ...], str]:
    """Returns the versions in which the object for the pod's group may be served, and its name."""
    name, in_workload, _ = pod.scheduling_group.partition("/")
    return (WORKLOAD,) if in_workload else POD_GROUPS, name


def is_basic(pod: PodInfo, objects: Objects) -> bool:
    """True if the pod's group was read, and lets each pod be scheduled by itself."""
    policy = _policy(pod, objects)
    return dig(policy, "basic") is not None and dig(policy, "gang") is None


def min_count(pod: PodInfo, objects: Objects) -> int:
    return count_at(_policy(pod, objects), "gang", "minCount")


def native_topology(pods: Iterable[PodInfo], objects: Objects) -> list[Colocated]:
    sets = defaultdict(list)
    for pod in pods:
        for constraint in items_at(_group(pod, objects), "schedulingConstraints", "topology"):
            if key := constraint.get("key"):
                sets[str(key), pod.scheduling_group].append(pod.uid)
    return [Colocated(key, frozenset(uids)) for (key, _), uids in sets.items()]


def _policy(pod: PodInfo, objects: Objects) -> Json | None:
    group = _group(pod, objects)
    policy: Json | None = dig(group, "schedulingPolicy") or dig(group, "policy")
    return policy


def _group(pod: PodInfo, objects: Objects) -> Json | None:
    if not pod.scheduling_group:
        return None
    name, *entry = pod.scheduling_group.split("/")
    if not entry:
        spec: Json | None = dig(objects.get(POD_GROUPS[0].kind, name, pod.namespace), "spec")
        return spec
    groups = items_at(objects.get(WORKLOAD.kind, name, pod.namespace), "spec", "podGroups")
    return next((group for group in groups if group.get("name") == entry[0]), None)

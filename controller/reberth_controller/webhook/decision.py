"""Builds the webhook's JSON patch for a new pod. It must apply cleanly, or the pod would be rejected."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from reberth.api import names
from reberth.kube.cache.cluster import Entry
from reberth.kube.client.api import Json
from reberth.model.pod import Owner, PodInfo
from reberth.model.wire import GroupedSpec
from reberth.planner.eligibility.sources import is_hold
from reberth.workloads.gangs.marks import is_gang_scheduled
from reberth.workloads.owners import with_possible, workloads_from

ROUTE_WEBHOOK, ROUTE_PATH = f"route.{names.GROUP}", "/route"
_DEFAULT_SCHEDULER = "default-scheduler"


class HoldIndex:
    """The live holds that this replica has seen, indexed so that admitting a pod never scans the cluster."""

    def __init__(self, namespace: str, pods: Iterable[PodInfo] = ()) -> None:
        self.namespace = namespace
        self._workloads_of: dict[str, list[str]] = {}  # by the hold's UID
        self._per_workload: Counter[str] = Counter()
        for pod in pods:
            self.update(None, pod)

    def update(self, old: Entry, new: Entry) -> None:
        """Keeps the index current. The cluster cache calls it with each change."""
        for workload in self._workloads_of.pop(old.uid, ()) if isinstance(old, PodInfo) else ():
            self._per_workload[workload] -= 1
            if not self._per_workload[workload]:
                del self._per_workload[workload]
        if isinstance(new, PodInfo) and is_hold(new, self.namespace) and not new.terminating:
            own = new.annotations.get(names.HOLD_FOR_ANNOTATION, "")
            self._workloads_of[new.uid] = [
                own,
                *new.annotations.get(names.HOLD_FOR_GANG_ANNOTATION, "").split(),
            ]
            self._per_workload.update(self._workloads_of[new.uid])

    def has(self, uid: str) -> bool:
        return uid in self._workloads_of

    def any_for(self, workloads: Iterable[str]) -> bool:
        return any(workload in self._per_workload for workload in workloads)


class _Gate(Struct):
    name: str = ""


class _Toleration(Struct):
    key: str = ""


class _PodMetadata(Struct, rename="camel"):
    name: str = ""
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    owner_references: list[Owner] | None = None


class _Spec(GroupedSpec):
    node_name: str = ""
    scheduler_name: str = _DEFAULT_SCHEDULER
    scheduling_gates: list[_Gate] | None = None
    tolerations: list[_Toleration] | None = None


class NewPod(Struct):
    metadata: _PodMetadata
    spec: _Spec


def patch_for(pod: NewPod, namespace: str, holds: HoldIndex) -> list[Json]:
    """Returns the JSON patch that gates the pod if need be, and strips any forged gate or toleration."""
    # The mover adds a fence's toleration after creation. One that a pod is born with was copied or forged.
    tolerations = [toleration.key for toleration in pod.spec.tolerations or ()]
    patch = _remove("/spec/tolerations", tolerations, names.FENCE)
    gates = [gate.name for gate in pod.spec.scheduling_gates or ()]
    if not needs_gate(pod, namespace, holds):
        patch += _remove("/spec/schedulingGates", gates, names.GATE)
    elif not gates:
        patch.append({"op": "add", "path": "/spec/schedulingGates", "value": [{"name": names.GATE}]})
    elif names.GATE not in gates:
        patch.append({"op": "add", "path": "/spec/schedulingGates/-", "value": {"name": names.GATE}})
    return patch


def route(pod: NewPod) -> list[Json]:
    """Returns the patch that gives an unbound pod of the default scheduler to Reberth's scheduler."""
    if pod.spec.node_name or pod.spec.scheduler_name != _DEFAULT_SCHEDULER:
        return []
    # A gang must have one scheduler, and its members without GPUs never get here.
    if pod.spec.group_name() or is_gang_scheduled(pod.metadata.labels or {}, pod.metadata.annotations or {}):
        return []
    return [{"op": "add", "path": "/spec/schedulerName", "value": names.SCHEDULER_NAME}]


def needs_gate(pod: NewPod, namespace: str, holds: HoldIndex) -> bool:
    if pod.spec.node_name:
        return False  # the API server rejects a pod that has both
    labels = pod.metadata.labels or {}
    if namespace == holds.namespace:
        return holds.has(labels.get(names.PROBE_LABEL, ""))
    owner = next((owner for owner in pod.metadata.owner_references or () if owner.controller), None)
    workloads = with_possible(workloads_from(namespace, pod.metadata.name, owner, labels))
    return holds.any_for(found.key for found in workloads)


def _remove(path: str, items: list[str], unwanted: str) -> list[Json]:
    """Returns JSON patch operations that remove `unwanted` from a list, last first, as indexes shift."""
    places = [place for place, item in enumerate(items) if item == unwanted]
    return [{"op": "remove", "path": f"{path}/{place}"} for place in reversed(places)]

"""The live holds that this replica has seen, indexed so that admitting a pod never scans the cluster."""

from collections import Counter
from collections.abc import Iterable

from reberth.api import names
from reberth.kube.cache.cluster import Entry
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.sources import is_hold


class HoldIndex:
    def __init__(self, namespace: str, pods: Iterable[PodInfo] = ()) -> None:
        self.namespace = namespace
        self._workload_of: dict[str, str] = {}  # by the hold's UID
        self._per_workload: Counter[str] = Counter()
        for pod in pods:
            self.update(None, pod)

    def update(self, old: Entry, new: Entry) -> None:
        """Keeps the index current. The cluster cache calls it with each change."""
        if isinstance(old, PodInfo) and old.uid in self._workload_of:
            workload = self._workload_of.pop(old.uid)
            self._per_workload[workload] -= 1
            if not self._per_workload[workload]:
                del self._per_workload[workload]
        if isinstance(new, PodInfo) and is_hold(new, self.namespace) and not new.terminating:
            workload = self._workload_of[new.uid] = new.annotations.get(names.HOLD_FOR_ANNOTATION, "")
            self._per_workload[workload] += 1

    def has(self, uid: str) -> bool:
        return uid in self._workload_of

    def any_for(self, workloads: Iterable[str]) -> bool:
        return any(workload in self._per_workload for workload in workloads)

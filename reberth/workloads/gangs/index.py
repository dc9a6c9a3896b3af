"""Finds the gang of a pod, among a ledger's pods and the owners that were read."""

from reberth.api import names
from reberth.api.gangs import GangOwner, Stop
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.training_job import training_kind


class GangIndex:
    """The gangs of a cluster as it was when the index was made."""

    def __init__(self, ledger: Ledger, objects: Objects) -> None:
        self._ledger, self._objects = ledger.copy(), objects
        self._gangs: dict[tuple[str, str], Gang] = {}

    def of(self, pod: PodInfo) -> Gang | None:
        """Returns the pod's gang, or None if no other pod depends on it."""
        if (name := _name(pod)) is None:
            return None
        if (pod.namespace, name) not in self._gangs:
            pods = self._ledger.pods_in(pod.namespace).values()
            live = (p for p in pods if _name(p) == name and not (p.finished or p.terminating))
            members = tuple(sorted(live, key=lambda p: p.name))
            owners: tuple[GangOwner, ...] = ()
            if pod.owner and (kind := training_kind(pod.owner)):
                where = {"api_version": kind.api_version, "kind": kind.kind, "resource": kind.plural}
                field = "spec.runPolicy.suspend"
                owners = (GangOwner(**where, name=pod.owner.name, uid=pod.owner.uid, suspend_field=field),)
            stops = {p.uid: Stop.SUSPEND if owners else Stop.EVICT for p in members}
            self._gangs[pod.namespace, name] = Gang(pod.namespace, name, members, len(members), owners, stops)
        gang = self._gangs[pod.namespace, name]
        return gang if gang.size > 1 else None


def _name(pod: PodInfo) -> str | None:
    if label := pod.labels.get(names.GANG_LABEL):
        return f"Gang/{label}"
    return f"{pod.owner.kind}/{pod.owner.name}" if pod.owner and training_kind(pod.owner) else None

"""Finds the gang of a pod, among a ledger's pods and the owners that were read."""

from collections import Counter
from collections.abc import Sequence

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import Owner, PodInfo
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.gang import Gang
from reberth.workloads.gangs.kinds.base import Member
from reberth.workloads.gangs.kinds.leader_worker_set import group_of
from reberth.workloads.gangs.marks import is_never_alone, names_by_marks
from reberth.workloads.gangs.membership import joined, names_by_owners
from reberth.workloads.gangs.restart import gang_of
from reberth.workloads.gangs.sizes import size_of
from reberth.workloads.owners import chain_of

_LABELLED = "Gang/"


class GangIndex:
    """The gangs of a cluster as it was when the index was made. A namespace is grouped when first needed."""

    def __init__(self, ledger: Ledger, objects: Objects) -> None:
        self._ledger, self._objects = ledger.copy(), objects
        self._owners: dict[tuple[str, Owner | None], tuple[list[OwnerLink], list[str]]] = {}
        self._namespaces: dict[str, dict[str, list[PodInfo]]] = {}
        self._by_owner: dict[str, Counter[Owner | None]] = {}
        self._gangs: dict[str, Gang | None] = {}
        """By the UID of the first pod of its list."""

    def of(self, pod: PodInfo) -> Gang | None:
        """Returns the pod's gang, or None if no other pod depends on it."""
        if not (own := self._names(pod)):
            return None
        groups = self._groups(pod.namespace)
        if (pods := next((groups[name] for name in own if name in groups), None)) is None:
            return None
        if pods[0].uid not in self._gangs:
            self._gangs[pods[0].uid] = self._assemble(pods)
        return self._gangs[pods[0].uid]

    def _groups(self, namespace: str) -> dict[str, list[PodInfo]]:
        if namespace not in self._namespaces:
            pods = [pod for pod in self._ledger.pods_in(namespace).values() if not pod.finished]
            self._namespaces[namespace] = joined(pods, self._names)
            self._by_owner[namespace] = Counter(pod.owner for pod in pods if not pod.terminating)
        return self._namespaces[namespace]

    def _assemble(self, pods: Sequence[PodInfo]) -> Gang | None:
        """Returns the gang of these pods, terminating ones too, unless it is a group of one."""
        everyone = [Member(pod, self._owned(pod)[0]) for pod in sorted(pods, key=lambda pod: pod.name)]
        members = [member for member in everyone if not member.pod.terminating]
        size = max(len(members), size_of(members or everyone, self._objects))
        if max(size, len(everyone)) < 2 and not is_never_alone(pods[0]):
            return None
        # The label wins. Then comes the highest owner, if there is just one, and then a mark.
        found = [self._names(pod) for pod in pods]
        labelled = [own[0] for own in found if own[0].startswith(_LABELLED)]
        shared = set(found[0]).intersection(*found)
        highest = max(found, key=lambda own: (len(own), own))
        name = min(labelled, default=None) or next((n for n in highest if n in shared), highest[0])
        namespace = pods[0].namespace
        return gang_of(namespace, name, members, size, self._by_owner[namespace], self._objects)

    def _names(self, pod: PodInfo) -> Sequence[str]:
        """Names the pod's groups: by its label, its owners from the top down, and its marks."""
        chain, owned = self._owned(pod)
        label, marked = pod.labels.get(names.GANG_LABEL), names_by_marks(pod, chain, self._objects)
        if not (label or marked):
            return owned
        return list(dict.fromkeys([*([_LABELLED + label] if label else ()), *owned, *marked]))

    def _owned(self, pod: PodInfo) -> tuple[list[OwnerLink], list[str]]:
        """Returns the controllers above the pod, and the names of the gangs among them."""
        key = pod.namespace, pod.owner
        if key not in self._owners:
            chain = chain_of(pod, self._objects)
            if chain and group_of(pod) and (leader := self._ledger.pods.get(chain[-1].owner.uid)):
                chain += chain_of(leader, self._objects)  # a LeaderWorkerSet's workers belong to their leader
            self._owners[key] = chain, names_by_owners(chain, self._objects)
        return self._owners[key]

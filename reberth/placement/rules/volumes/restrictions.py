"""VolumeRestrictions: a ReadWriteOncePod PersistentVolumeClaim serves one pod at a time."""

from collections.abc import Hashable, Sequence

from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import InterPodRule
from reberth.placement.rules.misfit import Misfit


class VolumeRestrictions(InterPodRule):
    only_repels = True

    def applies_to(self, pod: PodInfo) -> bool:
        return bool(pod.volumes.claims and self._exclusive(pod))

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        for name in self._exclusive(pod):
            for user in self.context.claim_users.of(pod.namespace, name):
                message = f"uses the ReadWriteOncePod claim {name}, which {user.key} has"
                return Misfit("VolumeRestrictions", message)
        return None

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        shared = other.volumes.claims and {*self._exclusive(pod)} & {*other.volumes.claims}
        return bool(shared) and pod.namespace == other.namespace

    def traits(self, pod: PodInfo) -> Hashable:
        return pod.volumes.claims

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        return share_a_claim(moves)

    def _exclusive(self, pod: PodInfo) -> list[str]:
        claim = self.context.claims.named
        return [name for name in pod.volumes.claims if "ReadWriteOncePod" in claim(pod.namespace, name).modes]


def share_a_claim(moves: Sequence[Sequence[PodInfo]]) -> bool:
    """True if the pods of two different moves use one PersistentVolumeClaim."""
    used = [{(pod.namespace, name) for pod in pods for name in pod.volumes.claims} for pods in moves]
    return sum(map(len, used)) > len(set[tuple[str, str]]().union(*used))

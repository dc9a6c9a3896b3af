"""VolumeRestrictions: a ReadWriteOncePod claim serves one pod at a time."""

from collections.abc import Collection

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.placement.rules.fit import Misfit
from reberth.placement.rules.volumes.claims import Claims


class ClaimUsers:
    def __init__(self, ledger: Ledger, claims: Claims) -> None:
        self._ledger = ledger
        self._claims = claims
        self._users: dict[str, dict[str, dict[str, PodInfo]]] = {}  # by namespace, claim and UID

    def exclusive(self, pod: PodInfo) -> list[str]:
        return [
            name
            for name in pod.volumes.claims
            if "ReadWriteOncePod" in self._claims.named(pod.namespace, name).modes
        ]

    def misfit(self, pod: PodInfo) -> Misfit | None:
        for name in self.exclusive(pod):
            for user in self.of(pod.namespace, name):
                message = f"uses the ReadWriteOncePod claim {name}, which {user.key} has"
                return Misfit("VolumeRestrictions", message)
        return None

    def of(self, namespace: str, claim: str) -> Collection[PodInfo]:
        """The pods on nodes that use the claim."""
        if namespace not in self._users:
            self._users[namespace] = {}
            for pod in self._ledger.pods_in(namespace).values():
                if pod.volumes.claims:
                    self.note(pod, +1)
        users = self._users[namespace].get(claim, {})
        return [user for user in users.values() if user.node in self._ledger.slots and not user.finished]

    def note(self, pod: PodInfo, change: int) -> None:
        for name in pod.volumes.claims if pod.namespace in self._users else ():
            users = self._users[pod.namespace].setdefault(name, {})
            if change > 0:
                users[pod.uid] = pod
            else:
                users.pop(pod.uid, None)

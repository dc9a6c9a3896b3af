"""Finds the nodes to avoid for a while, because their kubelet has just refused a GPU pod.

A node with a broken device still advertises it. Each pod that it fails gives the room back, so it stays the
best fit, and would take and fail every GPU pod in the cluster. The rule is a preference: a caller uses such a
node when no other fits, since a lost race for the last GPU looks the same.
"""

from datetime import datetime

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo

QUARANTINE_SECONDS = 600.0

_REJECTED = "UnexpectedAdmissionError"


def quarantined(ledger: Ledger, now: float) -> frozenset[str]:
    """Returns the nodes in quarantine at `now` (epoch seconds), going by the ledger's failed pods."""
    rejections = Rejections(ledger)
    for pod in ledger.failed.values():
        rejections.note(pod)
    return rejections.nodes(now)


class Rejections:
    """Tracks quarantined nodes from pod events. It remembers failed pods that their owners have deleted."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._latest: dict[str, float] = {}  # by node

    def note(self, pod: PodInfo) -> None:
        if pod.reason != _REJECTED or pod.phase != "Failed" or pod.node is None:
            return
        if self._ledger.gpus(pod.requests):
            self._latest[pod.node] = max(_rejected_at(pod), self._latest.get(pod.node, 0.0))

    def forget(self, node: str) -> None:
        """Forgets a deleted node, so that another of its name starts with a clean record."""
        self._latest.pop(node, None)

    def nodes(self, now: float) -> frozenset[str]:
        self._latest = {node: at for node, at in self._latest.items() if now - at < QUARANTINE_SECONDS}
        return frozenset(self._latest)


def _rejected_at(pod: PodInfo) -> float:
    # A kubelet stamps the start even of a pod that it rejects. The pod may have been waiting for hours.
    stamp = pod.started or pod.created
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0.0

"""Tracks the pods that the scheduler has placed, and has not asked us to bind yet.

The scheduler binds in the background and goes on to the next pod, and only bind tells us which node won.
Scored without that, a burst would open a new empty node for pod after pod. So scoring waits for the previous
pod's bind, which as a rule is on the wire already. That leaves ties to the pod's own preferences.

A bind that waits for a volume takes too long for that. Such a pod is counted on the node where it is
expected, for scoring only: nothing is ever refused on a guess. A pod that filter left with a single
winner of many nodes is counted there too: its bind has nothing to tell us.
"""

import asyncio
import time

from reberth.model.pod import PodInfo

PATIENCE = 1.0
"""Seconds for which a bind is waited for."""
EXPECTED_FOR = 600.0
"""Seconds for which a pod with volumes is expected: the scheduler's own limit on waiting for one."""


class InFlight:
    def __init__(self, patience: float = PATIENCE) -> None:
        self._patience = patience
        self._awaited: dict[str, float] = {}  # UID -> deadline, earliest first
        self._expected: dict[str, tuple[PodInfo, str, float]] = {}  # UID -> pod, node and deadline
        self._landed = asyncio.Event()
        self._late = False  # while binds do not come, as when no bindVerb is set, nobody waits for them

    def placed(self, pod: PodInfo, best: list[str]) -> list[str]:
        """Records that the pod will go to one of the `best` nodes. Returns the ones to offer the scheduler.

        That is all of them, or only one if the pod may wait for a volume and its bind is not waited for.
        """
        self.drop(pod.uid)
        now = time.monotonic()
        while self._awaited and next(iter(self._awaited.values())) < now:
            del self._awaited[next(iter(self._awaited))]
        if _may_bind_slowly(pod) and (self._late or len(best) == 1):
            best = [min(best)]
            self._expected[pod.uid] = pod, best[0], now + EXPECTED_FOR
            if not self._late:
                return best
        self._awaited[pod.uid] = now + self._patience
        return best

    def sent(self, pod: PodInfo, node: str) -> None:
        """Records that the pod can go only to this node, so that nobody waits for its bind."""
        self.drop(pod.uid)
        seconds = EXPECTED_FOR if _may_bind_slowly(pod) else self._patience
        self._expected[pod.uid] = pod, node, time.monotonic() + seconds

    def landed(self, uid: str) -> None:
        """Records that the pod's bind has come, after which the ledger knows where it is."""
        if self._awaited.get(uid, 0) > time.monotonic():
            self._late = False
        self.drop(uid)

    def drop(self, uid: str) -> None:
        self._expected.pop(uid, None)
        if self._awaited.pop(uid, None) is not None:
            self._landed.set()

    async def settle(self) -> None:
        """Waits until the scheduler has called bind for each pod placed so far, or a call is overdue."""
        for uid in () if self._late else list(self._awaited):
            while (left := self._awaited.get(uid, 0) - time.monotonic()) > 0:
                self._landed.clear()
                try:
                    async with asyncio.timeout(left):
                        await self._landed.wait()
                except TimeoutError:
                    self._late = True
                    return

    def expected(self) -> dict[str, list[PodInfo]]:
        """Returns, by node, the pods that are expected there and not bound yet."""
        now = time.monotonic()
        by_node: dict[str, list[PodInfo]] = {}
        for uid, (pod, node, until) in list(self._expected.items()):
            if until < now:
                del self._expected[uid]
            else:
                by_node.setdefault(node, []).append(pod)
        return by_node


def _may_bind_slowly(pod: PodInfo) -> bool:
    return pod.has_claims or bool(pod.resource_claims)

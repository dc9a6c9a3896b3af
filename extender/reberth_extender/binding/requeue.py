"""Makes the scheduler retry a pod that the extender refused, as soon as the reason is gone.

The scheduler saw room where we saw none, so no event that it waits for will come, and the pod could sit in
its queue for five minutes. Any change to the pod makes it try again.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NoReturn

from reberth.api import names
from reberth.api.kinds import POD
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.model.pod import PodInfo

log = logging.getLogger(__name__)

_MOST_KEPT = 10_000
_PAUSES = (2.0, 4.0, 8.0, 16.0, 32.0)
"""Seconds between repeats of the patch. The scheduler misses one that arrives before our refusal does."""


@dataclass(slots=True)
class _Refusal:
    pod: PodInfo
    nodes: frozenset[str]
    resolved: Callable[[str], bool]
    woken: int = 0


class Requeuer:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._refusals: dict[str, _Refusal] = {}
        self._by_node: dict[str, set[str]] = {}
        self._due: asyncio.Queue[_Refusal] = asyncio.Queue()

    def refused(self, pod: PodInfo, nodes: Iterable[str], resolved: Callable[[str], bool]) -> None:
        """Records a refusal. The pod is retried once one of the nodes changes and `resolved(node)` holds."""
        self.drop(pod.uid)
        if len(self._refusals) >= _MOST_KEPT:
            self.drop(next(iter(self._refusals)))
        refusal = self._refusals[pod.uid] = _Refusal(pod, frozenset(nodes), resolved)
        for node in refusal.nodes:
            self._by_node.setdefault(node, set()).add(pod.uid)

    def wake(self, pod: PodInfo) -> None:
        self.refused(pod, (), bool)
        self._due.put_nowait(self._refusals[pod.uid])

    def reconsider(self) -> None:
        """Queues for a retry each refused pod whose reason is gone, after a change that affects all nodes."""
        for node in list(self._by_node):
            self.changed(node)

    def drop(self, uid: str) -> None:
        """Forgets the pod's refusal, because it has been tried again, bound or deleted."""
        if refusal := self._refusals.pop(uid, None):
            self._unindex(refusal)

    def changed(self, node: str) -> None:
        for uid in tuple(self._by_node.get(node, ())):
            refusal = self._refusals[uid]
            if refusal.resolved(node):
                self._unindex(refusal)
                self._due.put_nowait(refusal)

    async def run(self) -> NoReturn:
        """Patches each pod that is due, so that the scheduler tries it again. Runs until it is cancelled."""
        while True:
            refusal = await self._due.get()
            if self._refusals.get(refusal.pod.uid) is not refusal:
                continue
            await self._wake(refusal.pod)
            if refusal.woken < len(_PAUSES):
                asyncio.get_running_loop().call_later(_PAUSES[refusal.woken], self._due.put_nowait, refusal)
                refusal.woken += 1

    async def _wake(self, pod: PodInfo) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        # The UID cannot be changed, so this fails on another pod of the same name.
        patch = {"metadata": {"uid": pod.uid, "annotations": {names.RETRY_ANNOTATION: now}}}
        try:
            await self._api.patch(POD, pod.name, patch, pod.namespace)
        except (KubeError, ValueError) as error:  # the name came in a request, and may be no name at all
            log.warning(f"Cannot ask the scheduler to try {pod.key} again: {error}", extra={"pod": pod.key})

    def _unindex(self, refusal: _Refusal) -> None:
        for node in refusal.nodes:
            self._by_node[node].discard(refusal.pod.uid)
            if not self._by_node[node]:
                del self._by_node[node]
        refusal.nodes = frozenset()

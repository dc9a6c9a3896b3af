"""Writes pods' Bindings to the API server, and finds out what became of one whose reply was lost.

Both wrong answers cost. Room that is given back too early can be taken twice, and a success that is reported
without a Binding leaks the GPUs in the scheduler's cache for good.
"""

import asyncio
import logging
import time

from reberth.api.kinds import POD
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api
from reberth.kube.client.errors import Conflict, KubeError, Unreachable
from reberth.kube.retry import Backoff
from reberth_extender.protocol import Binding

log = logging.getLogger(__name__)

_FIRST_ATTEMPT_SECONDS = 3.0
_GIVE_UP_SECONDS = 60.0


class Binder:
    def __init__(self, api: Api, cache: ClusterCache) -> None:
        self._api, self._cache = api, cache
        self._writing: dict[str, asyncio.Task[str | None]] = {}

    def start(self, binding: Binding) -> None:
        """Starts writing the Binding, and counts the pod on its node at once, unless and until that fails."""
        self._cache.assume(binding.uid, binding.node)
        task = self._writing[binding.uid] = asyncio.create_task(self._write(binding))
        task.add_done_callback(lambda _: self._finished(binding.uid, task))

    async def outcome(self, uid: str) -> str | None:
        """Waits for the pod's Binding. Returns why it failed, or None. If cancelled, the write goes on."""
        task = self._writing.get(uid)
        return await asyncio.shield(task) if task else None

    def close(self) -> None:
        for task in self._writing.values():
            task.cancel()

    def _finished(self, uid: str, task: asyncio.Task[str | None]) -> None:
        if self._writing.get(uid) is task:
            del self._writing[uid]

    async def _write(self, binding: Binding) -> str | None:
        deadline, backoff = time.monotonic() + _GIVE_UP_SECONDS, Backoff(0.05, 2.0)
        # The first attempt is cut short, so that a lost reply is cleared up while the scheduler still waits.
        limit: float | None = _FIRST_ATTEMPT_SECONDS
        while error := await self._post(binding, limit):
            limit = None
            if error.temporary:
                # A conflict may be with our own earlier attempt.
                message = f"Reading {binding.key}, whose binding is in doubt: {error}"
                log.warning(message, extra={"pod": binding.key})
                await asyncio.sleep(backoff.next())
                await self._read_until_answered(binding)
            if not self._cache.is_assumed(binding.uid):
                pod = self._cache.ledger.pods.get(binding.uid)
                if pod is None:
                    return "the pod is gone"
                return None if pod.node == binding.node else f"it is bound to {pod.node}"
            refused = not error.temporary or isinstance(error, Conflict)
            if refused or time.monotonic() > deadline or self._room_is_lost(binding):
                self._cache.forget(binding.uid)
                return str(error)
        return None

    async def _post(self, binding: Binding, limit: float | None) -> KubeError | None:
        body = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": binding.name, "namespace": binding.namespace, "uid": binding.uid},
            "target": {"apiVersion": "v1", "kind": "Node", "name": binding.node},
        }
        try:
            async with asyncio.timeout(limit):
                await self._api.create(POD, body, name=binding.name, subresource="binding")
        except TimeoutError:
            return Unreachable(f"The API server did not answer within {limit:g} s")
        except KubeError as error:
            return error
        return None

    async def _read_until_answered(self, binding: Binding) -> None:
        backoff = Backoff(longest=0.5)  # kept short, since the scheduler is waiting
        while self._cache.is_assumed(binding.uid):
            try:
                await self._cache.confirm([binding.node])
                await self._cache.confirm_pod(binding.namespace, binding.name, binding.uid)
            except KubeError:
                await asyncio.sleep(backoff.next())
            else:
                return

    def _room_is_lost(self, binding: Binding) -> bool:
        """True if the node is gone or overfull: another scheduler may have filled it between attempts."""
        ledger = self._cache.ledger
        slot = ledger.slots.get(binding.node)
        requests = ledger.pods[binding.uid].requests
        return slot is None or any(slot.free[name] < 0 for name in requests if name in slot.node.allocatable)

"""Sets and lifts fence taints, which close a node during a hand-over, under a lock for each node."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from reberth.actions.fence import set_fence
from reberth.kube.client.api import Api
from reberth.kube.client.parallel import each


class Fences:
    def __init__(self, api: Api, needed: Callable[[str], bool]) -> None:
        """Sets up the per-node locks. `needed(node)` is true while a wave or hand-over needs its fence."""
        self._api = api
        self._needed = needed
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def around(self, nodes: Iterable[str]) -> AsyncIterator[str]:
        """Fences the nodes for the length of the block, and yields the taint's value.

        A block that is cancelled leaves its fences standing, as a crash would: the next leader knows from
        the status which of them still keep room.
        """
        ordered = sorted(set(nodes))  # one order for every caller, so that none deadlock
        token = secrets.token_hex(8)
        async with AsyncExitStack() as stack:
            for node in ordered:
                await stack.enter_async_context(self._lock(node))
            try:
                await each(ordered, lambda node: set_fence(self._api, node, token))
                yield token
            except Exception:
                await each(ordered, self._lift)
                raise
            await each(ordered, self._lift)

    async def lift_if_idle(self, node: str) -> None:
        """Lifts the node's fence, unless an `around` block is using it or a wave or hand-over needs it."""
        lock = self._lock(node)
        if not lock.locked():
            async with lock:
                await self._lift(node)

    async def _lift(self, node: str) -> None:
        if not self._needed(node):
            await set_fence(self._api, node, None)

    def _lock(self, node: str) -> asyncio.Lock:
        return self._locks.setdefault(node, asyncio.Lock())

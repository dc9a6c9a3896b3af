"""Reads DRA's objects into a ledger, where the cluster has that API and lets the caller read it."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import aclosing
from typing import NoReturn

from reberth.api import kinds
from reberth.api.kinds import Kind
from reberth.kube.cache.watch import Timing, Watch
from reberth.kube.client.api import Api
from reberth.kube.client.errors import Forbidden, KubeError, NotFound
from reberth.kube.retry import Backoff
from reberth.model.dra.objects import WIRE_TYPES, WireObject
from reberth.model.dra.updates import NodeChanges
from reberth.model.ledger import Ledger

log = logging.getLogger(__name__)

# Slices come last: without the claims, their devices would all look free.
NEEDED = (kinds.DEVICE_CLASS, kinds.RESOURCE_CLAIM_TEMPLATE, kinds.RESOURCE_CLAIM, kinds.RESOURCE_SLICE)
NO_API = "the cluster does not serve resource.k8s.io/v1, which came with Kubernetes 1.34"
_LOOK_AGAIN, _TICK = 60.0, 1.0


async def readable_kinds(api: Api) -> list[Kind] | str:
    """Returns the kinds to read, in order, or why DRA cannot be read. DeviceTaintRules are optional."""
    refusals = await asyncio.gather(*(_refusal(api, kind) for kind in (*NEEDED, *kinds.DEVICE_TAINT_RULES)))
    for kind, refusal in zip(NEEDED, refusals, strict=False):
        if refusal:
            return _why_unread(kind, refusal)
    served = zip(kinds.DEVICE_TAINT_RULES, refusals[len(NEEDED) :], strict=True)
    return [*[kind for kind, refusal in served if refusal is None][:1], *NEEDED]


async def _refusal(api: Api, kind: Kind) -> KubeError | None:
    try:
        async with aclosing(api.pages(kind, size=1)) as pages:  # type: ignore[type-var]
            await anext(pages)
    except (Forbidden, NotFound) as error:
        return error
    return None


def _why_unread(kind: Kind, refusal: KubeError) -> str:
    denied = f"Reberth may not list and watch {kind.plural}.{kind.group} in all namespaces"
    return NO_API if isinstance(refusal, NotFound) else denied


class DraWatches:
    """Keeps the ledger's DRA objects current. While it cannot, the ledger has none, and says why."""

    def __init__(
        self, api: Api, ledger: Ledger, changed: Callable[[NodeChanges], object], timing: Timing | None
    ) -> None:
        self._api, self._ledger, self._changed, self._timing = api, ledger, changed, timing
        self._watches: dict[Kind, Watch[WireObject]] = {}
        self._failure: KubeError | None = None
        self._skipped = 0
        self.synced = False
        """True once the objects have been listed, or are known to be out of reach."""
        self.tried = asyncio.Event()
        """Set once the first try has ended, however it went."""

    @property
    def age(self) -> float:
        return max((watch.age for watch in self._watches.values()), default=0.0) if self.synced else math.inf

    @property
    def fresh(self) -> bool:
        return self.synced and all(watch.fresh for watch in self._watches.values())

    @property
    def error(self) -> KubeError | None:
        return self._failure or next((watch.error for watch in self._watches.values() if watch.error), None)

    @property
    def skipped(self) -> int:
        return self._skipped + sum(watch.skipped for watch in self._watches.values())

    async def run(self) -> NoReturn:
        backoff = Backoff(first=0.05)
        while True:
            try:
                await self.load()
                self._failure = None
                backoff.reset()
            except KubeError as error:
                log.warning("Reading DRA's objects again: %s", error)
                self._failure = error
            self.tried.set()
            await (asyncio.sleep(backoff.next()) if self._failure else self._follow())

    async def load(self) -> None:
        """Lists all that can be read and is not being watched yet. A temporary error is raised."""
        found = await readable_kinds(self._api)
        if isinstance(found, str):
            self._give_up(found)
            return
        for kind in self._watches.keys() - found:
            self._watches.pop(kind).clear()
        for kind in found:
            watch = self._watches.get(kind) or self._watch(kind)
            self._watches[kind] = watch
            if not watch.synced:
                await watch.load()
        self._ledger.dra.unread, self.synced = None, True

    async def confirm_slices(self, node: str) -> None:
        """Rereads a node's ResourceSlices into the ledger, if it has any, ahead of the watch."""
        inventory, watch = self._ledger.dra.inventory, self._watches.get(kinds.RESOURCE_SLICE)
        if watch and node in inventory.nodes:
            await watch.read({"spec.nodeName": node}, lambda: inventory.slices_on(node))

    async def _follow(self) -> None:
        """Runs the watches until it is time to look for kinds that have come, or one of them is refused."""
        tasks = [asyncio.create_task(watch.run()) for watch in self._watches.values()]
        try:
            while True:
                if refused := await self._refused_within(_LOOK_AGAIN):
                    return await self._stop(*refused, tasks)
                if await self._have_kinds_changed():
                    return None
        finally:
            for task in tasks:
                task.cancel()

    async def _refused_within(self, seconds: float) -> tuple[Kind, KubeError] | None:
        for _ in range(int(seconds / _TICK)):
            await asyncio.sleep(_TICK)
            for kind, watch in self._watches.items():
                if isinstance(watch.error, Forbidden | NotFound):
                    return kind, watch.error
        return None

    async def _stop(self, kind: Kind, refusal: KubeError, tasks: list[asyncio.Task[NoReturn]]) -> None:
        if kind in NEEDED:
            for task in tasks:
                task.cancel()
            self._give_up(_why_unread(kind, refusal))
            await asyncio.sleep(_LOOK_AGAIN)

    async def _have_kinds_changed(self) -> bool:
        try:
            found = await readable_kinds(self._api)
        except KubeError:
            return False
        return set(() if isinstance(found, str) else found) != self._watches.keys()

    def _give_up(self, why: str) -> None:
        if why not in (NO_API, self._ledger.dra.unread):
            log.warning("Not counting DRA devices: %s", why)
        self._ledger.dra.unread, self.synced, self._skipped = why, True, self.skipped
        for kind in reversed(list(self._watches)):
            self._watches.pop(kind).clear()

    def _watch(self, kind: Kind) -> Watch[WireObject]:
        def put(wire: WireObject) -> None:
            self._changed(self._ledger.put_dra(wire.decoded()))

        def remove(uid: str) -> None:
            self._changed(self._ledger.remove_dra(uid))

        return Watch(self._api, kind, WIRE_TYPES[kind.kind], put, remove, timing=self._timing)

"""Reads DRA's objects into a ledger, where the cluster has that API and lets the caller read it."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import aclosing, suppress
from itertools import count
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
_LOOK_AGAIN, _PATIENCE, _TICK = 60.0, 30.0, 2.0
_TICKS_TO_LOOK_AGAIN = round(_LOOK_AGAIN / _TICK)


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
        self,
        api: Api,
        ledger: Ledger,
        changed: Callable[[NodeChanges], object],
        others_work: Callable[[], bool],
        timing: Timing | None,
    ) -> None:
        """`others_work` is false while the API server fails for other kinds too, and nothing is given up."""
        self._api, self._ledger, self._changed, self._timing = api, ledger, changed, timing
        self._others_work = others_work
        self._watches: dict[Kind, Watch[WireObject]] = {}
        self._failure: KubeError | None = None
        self._failing_since: float | None = None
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
        failure = None if self._ledger.dra.unread and not self._watches else self._failure
        return failure or next((watch.error for watch in self._watches.values() if watch.error), None)

    @property
    def skipped(self) -> int:
        return self._skipped + sum(watch.skipped for watch in self._watches.values())

    async def run(self) -> NoReturn:
        backoff = Backoff(first=0.05, longest=_LOOK_AGAIN)
        while True:
            try:
                await self._load()
                self._failure = None
            except KubeError as error:
                log.warning("Reading DRA's objects again: %s", error)
                self._failure = error
                self._give_up_if_lasting()
            self.tried.set()
            if self._watches and not self._failure:
                await self._follow()
            if self._watches and not self._failure:  # they were not given up: only their kinds have changed
                backoff.reset()
            elif self._ledger.dra.unread == NO_API:
                await asyncio.sleep(_LOOK_AGAIN)
            else:
                await asyncio.sleep(min(backoff.next(), _LOOK_AGAIN if self.synced else _TICK))

    async def confirm_slices(self, node: str) -> None:
        """Rereads a node's ResourceSlices into the ledger, if it has any, ahead of the watch."""
        inventory, watch = self._ledger.dra.inventory, self._watches.get(kinds.RESOURCE_SLICE)
        if watch and node in inventory.nodes:
            await watch.read({"spec.nodeName": node}, lambda: inventory.slices_on(node))

    async def _load(self) -> None:
        """Lists all that can be read and is not being watched yet."""
        if isinstance(found := await readable_kinds(self._api), str):
            self._give_up(found)
            return
        if self._ledger.dra.unread:  # a watch that still fails would make the whole cache stale again
            await asyncio.gather(*(self._watch(kind).probe() for kind in found))
        for kind in self._watches.keys() - found:
            self._watches.pop(kind).clear()
        for kind in found:
            if not self._watches.setdefault(kind, self._watch(kind)).synced:
                await self._watches[kind].load()
        self._ledger.dra.unread, self.synced, self._failing_since = None, True, None

    async def _follow(self) -> None:
        """Runs the watches until they are given up, or DeviceTaintRules begin or cease to be served."""
        tasks = [asyncio.create_task(watch.run()) for watch in self._watches.values()]
        try:
            for tick in count(1):
                await asyncio.sleep(_TICK)
                is_due = self.error is not None or tick % _TICKS_TO_LOOK_AGAIN == 0
                if (is_due and await self._have_kinds_changed()) or self._give_up_if_lasting():
                    return
        finally:
            for task in tasks:
                task.cancel()

    async def _have_kinds_changed(self) -> bool:
        with suppress(KubeError):
            found = await readable_kinds(self._api)
            return not isinstance(found, str) and set(found) != self._watches.keys()
        return False

    def _give_up_if_lasting(self) -> bool:
        """Gives up, and returns True, once these kinds alone have failed for so long that it is no blip."""
        now, error = self._api.clock.monotonic(), self.error
        if error is None or not self._others_work():
            self._failing_since = None
            return False
        self._failing_since = now if self._failing_since is None else self._failing_since
        if now - self._failing_since >= _PATIENCE:
            self._give_up(f"DRA's objects cannot be read ({error})")
        return not self._watches

    def _give_up(self, why: str) -> None:
        if why != NO_API and self._ledger.dra.unread is None:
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

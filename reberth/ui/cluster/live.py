"""Serves the kubeconfig's cluster from watches, with no rights but the user's own."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from reberth.api import kinds
from reberth.api.kinds import Kind
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api, connect
from reberth.kube.client.errors import Forbidden, KubeError, NotFound
from reberth.kube.client.whoami import is_allowed, username
from reberth.kube.owners import add_owners
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects
from reberth.model.pod import PodInfo
from reberth.pipeline import ObjectReader
from reberth.ui.cluster.base import Cluster, CopiedSource
from reberth.ui.cluster.watches import RETRY_SECONDS, WatchedObjects
from reberth.views import Failure
from reberth.views.errors import explained, lacks_permission
from reberth.views.installation import Installation, find_installation
from reberth.views.source import Source, live_reading
from reberth.workloads.gangs.kinds.described import add_descriptions

T = TypeVar("T")

READ_ONLY = "This page was started with --read-only. Run reberth ui without that flag to make changes."


class LiveCluster(Cluster):
    def __init__(self, api: Api, source: Source, installed: Installation, *, read_only: bool) -> None:
        self._api, self.installed, self._read_only = api, installed, read_only
        self._cache = ClusterCache(api)
        source.configure(self._cache.ledger, installed)
        self._cache.subscribe(self._count_change)
        self._refusal: KubeError | None = None
        self._watches: dict[tuple[Kind, str | None], WatchedObjects] = {}

    @property
    def api(self) -> Api:
        if self._read_only:
            raise Failure(READ_ONLY)
        return self._api

    async def describe(self) -> Json:
        known = self._api.transport.credentials
        where = {"name": known.cluster_name, "server": known.server, "namespace": known.namespace}
        return {**where, "user": self.user, "readOnly": self._read_only}

    async def why_not(self, verb: str, kind: Kind, namespace: str | None = None) -> str | None:
        if self._read_only:
            return READ_ONLY
        try:
            if await is_allowed(self._api, verb, kind, namespace):
                return None
        except (Forbidden, NotFound):
            return None  # the change itself will tell
        return lacks_permission(self.user or "This user", verb, kind.plural, kind.group, namespace)

    async def may_list(self, kind: Kind) -> bool:
        return not isinstance(await self._why_unlistable(kind), Forbidden)

    def ledger(self) -> Ledger | None:
        if self._cache.synced:
            return self._cache.ledger
        if error := self._refusal or self._cache.error:
            raise error.with_traceback(None)
        return None

    def why_stale(self) -> str | None:
        cache, errors = self._cache, (watched.outage for watched in self._watches.values())
        if error := next(filter(None, (cache.error if cache.synced else None, *errors)), None):
            return explained(error)
        return "The API server has fallen silent." if cache.synced and not cache.fresh else None

    def source(self) -> Source:
        if (ledger := self.ledger()) is None:
            raise Failure("The cluster's nodes and pods are still being listed. Try again in a moment.")
        reading, loop = live_reading(self._api, ledger.copy(), self.installed), asyncio.get_running_loop()

        async def drains() -> list[Json]:
            return await _on(loop, reading.drains())

        return CopiedSource(reading=replace(reading, reader=_ReaderOn(loop, reading.reader), drains=drains))

    async def owners(self, pods: Sequence[PodInfo]) -> Objects:
        objects = Objects()
        add_descriptions(objects, self.installed.gang_kinds)
        with suppress(Forbidden):  # the pods' own labels and owner references still tell most gangs
            await add_owners(self._api, pods, objects)
        return objects

    async def objects(self, kind: Kind, namespace: str | None = None) -> list[Json]:
        if (kind, namespace) not in self._watches:
            self._watches[kind, namespace] = WatchedObjects(self._api, kind, namespace)
        return await self._watches[kind, namespace].current()

    def deleted(self, kind: Kind) -> list[Json]:
        watched = self._watches.get((kind, None))
        return list(watched.deleted) if watched else []

    async def watch(self) -> None:
        """Watches the nodes and pods once they may be listed. If cancelled, it ends all other watches too."""
        try:
            while refusal := await self._why_unlistable(kinds.NODE, kinds.POD):
                self._refusal = refusal
                await asyncio.sleep(RETRY_SECONDS if refusal.temporary else 6 * RETRY_SECONDS)
            self._refusal = None
            await self._cache.run()
        finally:
            for watched in list(self._watches.values()):
                await watched.stop()

    async def _why_unlistable(self, *wanted: Kind) -> KubeError | None:
        try:
            for kind in wanted:
                await anext(self._api.pages(kind, size=1))
        except KubeError as error:
            return error
        return None

    def _count_change(self, *_: object) -> None:
        self.version += 1


@asynccontextmanager
async def watching(source: Source, *, read_only: bool) -> AsyncIterator[LiveCluster]:
    """Connects, and yields the cluster. Raises KubeError if it does not answer, or refuses the user."""
    async with connect(source.kubeconfig, source.context) as api:
        installed = await find_installation(api, source.operator_namespace)
        cluster = LiveCluster(api, source, installed, read_only=read_only)
        cluster.user = await username(api)
        task = asyncio.create_task(cluster.watch())
        try:
            yield cluster
        finally:
            task.cancel()
            await asyncio.wait([task])


async def _on(loop: asyncio.AbstractEventLoop, call: Awaitable[T]) -> T:
    """Awaits a call on the loop that owns the client, from a preview's thread."""

    async def called() -> T:
        return await call

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(called(), loop))


@dataclass(frozen=True)
class _ReaderOn:
    loop: asyncio.AbstractEventLoop
    reader: ObjectReader

    async def movable_namespaces(self) -> list[Json]:
        return await _on(self.loop, self.reader.movable_namespaces())

    async def objects_for(self, pods: Sequence[PodInfo], *, surge: bool = False) -> Objects:
        return await _on(self.loop, self.reader.objects_for(pods, surge=surge))

    async def kueue_workloads(self, namespace: str | None) -> list[Json]:
        return await _on(self.loop, self.reader.kueue_workloads(namespace))

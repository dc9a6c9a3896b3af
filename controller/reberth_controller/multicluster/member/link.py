"""Keeps one member connected, through changes of its Secret and whatever its API server does."""

import asyncio
import base64
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from reberth.api import names
from reberth.kube.auth.credentials import Credentials
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ConfigError, KubeError, Unreachable
from reberth.kube.client.kinds import NAMESPACE, SECRET
from reberth.kube.client.transport import Transport
from reberth.model.objects import dig
from reberth_controller.multicluster.member import trouble
from reberth_controller.multicluster.member.trouble import Trouble
from reberth_controller.multicluster.member.view import Starts, View
from reberth_controller.runtime.context import Context

KEY = "kubeconfig"

_TIMEOUT = 10.0
_LARGEST_REPLY = 64 * 2**20
_TICK = 0.1
_FIRST_RETRY, _LONGEST_RETRY, _CONFIG_RETRY = 0.1, 2.0, 15.0


class Link:
    def __init__(self, cluster: Context) -> None:
        self._cluster = cluster
        self.starts = Starts()
        self.api: Api | None = None
        self.identity: str | None = None
        self.view = self._blank()
        """After a loss of contact, the last that was seen."""
        self._live: View | None = None
        self._trouble: Trouble | None = trouble.CONNECTING

    @property
    def trouble(self) -> Trouble | None:
        if self._live and (error := self._live.error):
            return trouble.of_call(error)
        return self._trouble or (None if self.view.fresh else trouble.STALE)

    def drop(self, why: Trouble) -> None:
        self.api, self._live, self._trouble = None, None, why

    async def run(self, secret: str | None) -> NoReturn:
        """With no Secret, it is the controller's own cluster."""
        if secret is None:
            await self._keep_up(self._cluster.api, lambda: self._cluster.cache)
        namespace = self._cluster.settings.namespace
        title = f"{namespace}/{secret}"
        found: dict[str, str | None] = {}  # the kubeconfig in base64, by UID

        def put(body: Json) -> None:
            found.clear()
            found[body["metadata"]["uid"]] = dig(body, "data", KEY)

        def remove(uid: str) -> None:
            found.pop(uid, None)

        def usable() -> str | Trouble:
            if not watch.synced and watch.error:
                return trouble.of_secret(title, f"cannot be read: {watch.error}")
            if not found:
                return trouble.of_secret(title, "does not exist") if watch.synced else trouble.CONNECTING
            return next(iter(found.values())) or trouble.of_secret(title, f"has nothing under the key {KEY}")

        fields = {"metadata.name": secret}
        watch = Watch(self._cluster.api, SECRET, Json, put, remove, namespace=namespace, fields=fields)

        async def follow() -> NoReturn:
            while True:
                match current := usable():
                    case Trouble():
                        self.drop(current)
                        await asyncio.sleep(_TICK)
                    case _:
                        self.drop(trouble.CONNECTING)
                        await run_while(self._connect(title, current), lambda: usable() == current)

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watch.run())
            await follow()
        raise AssertionError("a watch never returns")

    async def _connect(self, secret: str, encoded: str) -> NoReturn:
        cluster = self._cluster
        while True:
            try:
                allowed = cluster.settings.allow_unsafe_kubeconfigs
                credentials = await Credentials.from_secret(base64.b64decode(encoded), allow_unsafe=allowed)
                break
            except ConfigError as error:
                self.drop(trouble.of_kubeconfig(secret, error))
                await asyncio.sleep(_CONFIG_RETRY)  # a command or a file may be better by then
        api = Api(Transport(credentials, names.FIELD_MANAGER, _TIMEOUT, largest=_LARGEST_REPLY))
        api.may_write = lambda: cluster.api.may_write()
        try:
            await self._keep_up(api, lambda: ClusterCache(api, model_label=cluster.ledger.model_label))
        finally:
            await api.transport.close()

    async def _keep_up(self, api: Api, cache: Callable[[], ClusterCache]) -> NoReturn:
        delay = _FIRST_RETRY
        while True:
            try:
                identity = await _identify(api)
                if identity != self.identity:
                    self.view = self._blank()
                self.api, self.identity = api, identity
                await self._follow(api, cache())
            except KubeError as error:
                self.drop(trouble.of_call(error))
            except Exception as error:
                self.drop(trouble.of_nonsense(error))
            finally:
                self.drop(self._trouble or trouble.CONNECTING)
            await asyncio.sleep(delay)
            delay = min(delay * 2, _LONGEST_RETRY)

    async def _follow(self, api: Api, cache: ClusterCache) -> None:
        """Returns if another cluster has come to answer at this address."""
        view = self._live = View(api, cache, self.starts)
        async with asyncio.TaskGroup() as tasks:
            watches = [tasks.create_task(view.run())]
            if cache is not self._cluster.cache:
                watches.append(tasks.create_task(cache.run()))
            await _until(lambda: view.synced)
            self.view, self._trouble = view, None
            while await self._same_after_an_outage(api, view):
                self._trouble = None
            self.drop(trouble.CONNECTING)
            for task in watches:
                task.cancel()

    async def _same_after_an_outage(self, api: Api, view: View) -> bool:
        await _until(lambda: view.error)
        self._trouble = self.trouble
        while True:
            await _until(lambda: not view.error)
            try:
                return await _identify(api) == self.identity
            except KubeError as error:
                self._trouble = trouble.of_call(error)
                await asyncio.sleep(_LONGEST_RETRY)

    def _blank(self) -> View:
        """It never runs."""
        api = self._cluster.api
        return View(api, ClusterCache(api, model_label=self._cluster.ledger.model_label), Starts())


async def run_while(work: Coroutine[Any, Any, NoReturn], holds: Callable[[], object]) -> None:
    async with asyncio.TaskGroup() as tasks:
        task = tasks.create_task(work)
        await _until(lambda: not holds())
        task.cancel()


async def _until(holds: Callable[[], object]) -> None:
    while not holds():  # noqa: ASYNC110  # a watch announces no change of its health
        await asyncio.sleep(_TICK)


async def _identify(api: Api) -> str:
    uid = dig(await api.get(NAMESPACE, "kube-system"), "metadata", "uid")
    if not isinstance(uid, str) or not 0 < len(uid) <= 64:
        raise Unreachable(f"{api.transport.server} did not answer as a Kubernetes API server does")
    return uid

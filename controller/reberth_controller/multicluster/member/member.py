"""Keeps one member cluster connected, through changes of its Secret and outages of its API server."""

import asyncio
import base64
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, NamedTuple, NoReturn

from reberth.api import names
from reberth.api.kinds import NAMESPACE, SECRET
from reberth.api.member_cluster import KUBECONFIG_KEY, LOCAL, MemberCluster
from reberth.kube.auth.credentials import Credentials
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import ConfigError, KubeError, Unreachable
from reberth.kube.client.transport import Transport
from reberth.kube.retry import Backoff
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth_controller.multicluster.member import problems
from reberth_controller.multicluster.member.cache import MemberCache
from reberth_controller.multicluster.member.problems import ConnectionProblem
from reberth_controller.runtime.context import Context

TakeSnapshot = Callable[[Objects], Snapshot]

_TIMEOUT, _LARGEST_REPLY = 10.0, 64 * 2**20
_TICK, _LONGEST_RETRY, _CONFIG_RETRY = 0.1, 2.0, 15.0


class IncomingPods(NamedTuple):
    """The pods that a transfer in flight will bring to a member, with its clone's UID to count none twice."""

    pods: Sequence[PodInfo]
    clone_uid: str = ""


class MemberTransport(Transport):
    """Calls a member, with limits on how long it may take and how much it may send."""

    def __init__(self, credentials: Credentials) -> None:
        super().__init__(credentials, names.FIELD_MANAGER, _TIMEOUT, largest=_LARGEST_REPLY)


class Member:
    """A MemberCluster and the connection to it. It lasts as long as the name is in use."""

    def __init__(self, context: Context, resource: MemberCluster, local_snapshot: TakeSnapshot) -> None:
        self._context, self._local_snapshot = context, local_snapshot
        self.name, self.labels, self.spec = resource.metadata.name, resource.metadata.labels, resource.spec
        self.identity: str | None = None  # the UID of its kube-system; that of `api` until the next await
        self.cache = self._new_cache(context.api, None)  # while there is a `problem`, empty or as last seen
        self.incoming: dict[str, IncomingPods] = {}  # by the JobTransfer's UID
        self.admission = asyncio.Lock()  # held from a fit's snapshot until `incoming` has the transfer
        self.credentials: Credentials | None = None  # of its kubeconfig, even while it does not answer
        self._api: Api | None = None
        self._watching: MemberCache | None = None  # it becomes `cache` once it has listed
        self._problem: ConnectionProblem | None = problems.CONNECTING

    @property
    def api(self) -> Api:
        """Returns its client. Raises Unreachable until it has credentials and a known identity."""
        if self._api is None:
            raise Unreachable((self.problem or problems.CONNECTING).in_brief)
        return self._api

    @property
    def problem(self) -> ConnectionProblem | None:
        """Returns why it cannot be used, or None if it is connected and its cache is fresh."""
        if self._watching and (error := self._watching.error):
            return problems.of_call(error)
        return self._problem or (None if self.cache.fresh else problems.STALE)

    def problem_for(self, namespace: str) -> str | None:
        """Returns what the namespace may be told of `problem`: only its reason, unless it is listed."""
        if (problem := self.problem) is None:
            return None
        return problem.message if self.spec.allows(namespace) else problem.in_brief

    @property
    def accepts_tokens(self) -> bool:
        return self.spec.allow_tokens and self.name != LOCAL

    @property
    def ledger(self) -> Ledger:
        return self._context.ledger if self.name == LOCAL else self.cache.cluster.ledger

    def snapshot(self, objects: Objects) -> Snapshot:
        """Returns a snapshot of the member. The local cluster's accounts for the moves in flight."""
        return self._local_snapshot(objects) if self.name == LOCAL else Snapshot(self.ledger, objects)

    def disconnect(self, why: ConnectionProblem) -> None:
        self._api, self._watching, self._problem = None, None, why

    async def connect(self, secret: str | None) -> NoReturn:
        """Keeps watching the member by the Secret's latest kubeconfig; with no Secret, the local cluster."""
        if secret is None:
            await self._keep_watching(self._context.api)
        namespace, fields = self._context.settings.namespace, {"metadata.name": secret}
        title = f"{namespace}/{secret}"
        found: dict[str, str | None] = {}  # the kubeconfig in base64, by UID

        def put(body: Json) -> None:
            found.clear()
            found[body["metadata"]["uid"]] = dig(body, "data", KUBECONFIG_KEY)

        def kubeconfig() -> str | ConnectionProblem:
            if not watch.synced and watch.error:
                return problems.of_secret(title, f"cannot be read: {watch.error}")
            if not found:
                return problems.of_secret(title, "does not exist") if watch.synced else problems.CONNECTING
            encoded = next(iter(found.values()))
            return encoded or problems.of_secret(title, f"has nothing under the key {KUBECONFIG_KEY}")

        api, remove = self._context.api, lambda uid: found.pop(uid, None)
        watch = Watch(api, SECRET, Json, put, remove, namespace=namespace, fields=fields)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watch.run())
            while True:
                if isinstance(current := kubeconfig(), ConnectionProblem):
                    self.disconnect(current)
                    await asyncio.sleep(_TICK)
                else:
                    self.disconnect(problems.CONNECTING)
                    await run_until_changed(self._connect_with(title, current), kubeconfig)
        raise AssertionError("a watch never returns")

    async def _connect_with(self, secret: str, encoded: str) -> NoReturn:
        context = self._context
        while True:
            try:
                allowed = context.settings.allow_unsafe_kubeconfigs
                credentials = await Credentials.from_secret(base64.b64decode(encoded), allow_unsafe=allowed)
                break
            except ConfigError as error:
                self.disconnect(problems.of_kubeconfig(secret, error))
                await asyncio.sleep(_CONFIG_RETRY)  # a command or a file that it names may work by then
        transport = MemberTransport(credentials)
        api = Api(transport, clock=context.clock)
        api.may_write = lambda: context.api.may_write()
        self.credentials = credentials
        try:
            await self._keep_watching(api)
        finally:
            self.credentials = None
            await transport.close()

    async def _keep_watching(self, api: Api) -> NoReturn:
        backoff = Backoff(longest=_LONGEST_RETRY)
        while True:
            try:
                if (identity := await _identify(api)) != self.identity:
                    self.cache = self._new_cache(api, self.cache)
                self._api, self.identity = api, identity
                await self._watch(api)
            except KubeError as error:
                self.disconnect(problems.of_call(error))
            except Exception as error:
                self.disconnect(problems.of_unexpected(error))
            finally:
                self.disconnect(self._problem or problems.CONNECTING)
            await asyncio.sleep(backoff.next())

    async def _watch(self, api: Api) -> None:
        """Runs the watches, and returns if another cluster has come to answer at this address."""
        local = self._context.cache if self.name == LOCAL else None
        cache = self._watching = self._new_cache(api, self.cache, local)
        async with asyncio.TaskGroup() as tasks:
            watches = [tasks.create_task(one.run()) for one in (cache, cache.cluster) if one is not local]
            await until(lambda: cache.synced)
            self.cache, self._problem = cache, None
            while await self._is_same_after_next_outage(api, cache):
                self._problem = None
            self.disconnect(problems.CONNECTING)
            for task in watches:
                task.cancel()

    async def _is_same_after_next_outage(self, api: Api, cache: MemberCache) -> bool:
        await until(lambda: cache.error)
        self._problem = self.problem
        while True:
            await until(lambda: not cache.error)
            try:
                return await _identify(api) == self.identity
            except KubeError as error:
                self._problem = problems.of_call(error)
                await asyncio.sleep(_LONGEST_RETRY)

    def _new_cache(self, api: Api, old: MemberCache | None, local: ClusterCache | None = None) -> MemberCache:
        return MemberCache(api, local or ClusterCache(api, model_label=self._context.ledger.model_label), old)


async def run_until_changed(work: Coroutine[Any, Any, NoReturn], read: Callable[[], object]) -> None:
    """Runs the work, and cancels it once `read` returns something else than at first."""
    first = read()
    async with asyncio.TaskGroup() as tasks:
        task = tasks.create_task(work)
        await until(lambda: read() != first)
        task.cancel()


async def until(holds: Callable[[], object]) -> None:
    while not holds():  # noqa: ASYNC110  # a watch announces no change of its health
        await asyncio.sleep(_TICK)


async def _identify(api: Api) -> str:
    uid = dig(await api.get(NAMESPACE, "kube-system"), "metadata", "uid")
    if not isinstance(uid, str) or not 0 < len(uid) <= 64:
        raise Unreachable(f"{api.transport.server} did not answer as a Kubernetes API server does")
    return uid

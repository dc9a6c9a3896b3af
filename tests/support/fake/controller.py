"""The real controller and webhook, wired to the fakes. No other file here knows how they are put together."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from reberth.api.kinds import POD
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError
from reberth.kube.clock import Clock
from reberth.model.decode import pod_from_json
from reberth.model.resources import GPU
from reberth.planner.defrag import plan_defrag
from reberth.planner.drain import plan_drain
from reberth.planner.result import OutOfTime
from reberth_controller import manager
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.settings import Settings
from reberth_controller.webhook.decision import HoldIndex, NewPod, patch_for
from reberth_controller.webhook.evictions.interceptor import Interceptor
from reberth_controller.webhook.evictions.review import Eviction
from reberth_controller.webhook.evictions.verdict import Decision
from tests.support.fake.loop import sleep_in_thread
from tests.support.fake.server import clone, json_patched
from tests.support.fake.transport import FakeTransport

SOURCE_FOLDER = str(Path(manager.__file__).parent)
_MODULES = [module for name, module in sys.modules.items() if name.startswith("reberth")]


class Controller:
    """The leading replica. Each start is a new process, which remembers nothing."""

    def __init__(self, server, loop, faults, requests, patch):
        self._server, self._loop = server, loop
        self._connect = lambda: FakeTransport(server, faults, requests)
        self._task = self._transport = None
        self.gpu_resources = [GPU]
        self.settings = {}
        """Fields of `Settings`, for the next start."""
        self.search_seconds = lambda nodes: 0.01
        """How long a search takes, given the nodes to empty (none in a Defrag). It heeds its deadline."""
        for planner in (plan_drain, plan_defrag):
            _replace_everywhere(patch, planner.__name__, planner, self._slowed(planner))

    @property
    def running(self):
        return self._task is not None

    @property
    def crash(self):
        """The exception that has ended the process, if one has."""
        return self._task.exception() if self._task and self._task.done() else None

    def start(self):
        self._transport = self._connect()
        self._task = self._loop.create_task(self._run(self._transport))

    def kill(self):
        self._transport.cut_off = True
        self._task.cancel()
        self._task = None

    def restart(self):
        self.kill()
        self.start()

    async def _run(self, transport):
        async def watch(kinds, listener):
            version = len(self._server.changes)
            for kind in kinds:
                for body in self._server.list(kind):
                    self._loop.call_soon(listener, kind, clone(body), False)
            async for changes in transport.follow(kinds, version):
                for change, kind, body in changes:
                    self._loop.call_soon(listener, kind, clone(body), change == "DELETED")

        api = Api(transport, clock=Clock(now=self._loop.now, monotonic=self._loop.time))
        cache = ClusterCache(api, self.gpu_resources)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(cache.run())
            await cache.until(lambda: cache.synced, None)
            context = Context(api, cache, Settings(**self.settings))
            await manager.Manager(context, watch=watch).run()

    def _slowed(self, planner):
        def search(snapshot, request, expired):
            end = self._loop.time() + self.search_seconds(request.nodes)
            while not expired():
                if (left := end - self._loop.time()) < 1e-6:
                    return planner(snapshot, request, expired)
                sleep_in_thread(min(left, 1))
            return OutOfTime()

        return search


class Webhook:
    """Admits pods with the real decision, as a replica would that outlives the leader."""

    def __init__(self, server):
        self.answers = True
        self._holds = HoldIndex(Settings.namespace)
        server.subscribers.append(self._notice)
        server.admit_pod = self._admit

    def _notice(self, change, kind, body):
        if kind == POD and body["metadata"]["namespace"] == Settings.namespace:
            pod = pod_from_json(body)
            self._holds.update(pod, None if change == "DELETED" else pod)

    def _admit(self, pod):
        patch = patch_for(msgspec.convert(pod, NewPod), pod["metadata"]["namespace"], self._holds)
        return json_patched(pod, patch) if patch and self.answers else pod


class EvictionReplica:
    """One replica's webhook for evictions, with watches of its own. It outlives the leader."""

    def __init__(self, server, loop, faults, settings):
        self._server, self._loop, self.requests = server, loop, []
        self.transport = FakeTransport(server, faults, self.requests)
        api = Api(self.transport, clock=Clock(now=loop.now, monotonic=loop.time))
        cache = ClusterCache(api)
        self._interceptor = Interceptor(api, cache, settings, Settings.namespace)
        self._tasks = [loop.create_task(cache.run()), loop.create_task(self._interceptor.run())]

    async def evict(self, name, *, user="tool", namespace="default", **fields):
        """Returns the verdict. An eviction that passes is carried out, unless the API server refuses it."""
        verdict = await self._interceptor.answer(Eviction(namespace, name, user, **fields))
        if verdict.decision in (Decision.PASSED, Decision.FELL_BACK) and not fields.get("dry_run"):
            with suppress(ApiError):
                self._server.evict(
                    name, namespace, preconditions=fields.get("uid") and {"uid": fields["uid"]}
                )
        return verdict


def _replace_everywhere(patch, name, old, new):
    for module in _MODULES:
        if vars(module).get(name) is old:
            patch.setattr(module, name, new)

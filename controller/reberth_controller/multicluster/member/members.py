"""Every MemberCluster, each with tasks of its own, so that none waits for another."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from reberth.api.base import Metadata
from reberth.api.member_cluster import LOCAL, MemberCluster, MemberClusterSpec, Reachability
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Json
from reberth.kube.client.errors import Conflict, KubeError
from reberth.kube.client.kinds import MEMBER_CLUSTER
from reberth.kube.retry import Backoff
from reberth_controller.mover.coordinator import Coordinator
from reberth_controller.multicluster.member.member import Member
from reberth_controller.multicluster.member.status import Reporter
from reberth_controller.multicluster.member.trouble import Trouble

_RECREATE_SECONDS = 1.0


class Members:
    def __init__(self, coordinator: Coordinator) -> None:
        self.listed = asyncio.Event()
        """MemberClusters have been listed, and `local` is there."""
        self._coordinator, self._cluster = coordinator, coordinator.context
        self._members: dict[str, Member] = {}
        self._running: dict[str, list[asyncio.Task[NoReturn]]] = {}
        self._tasks = asyncio.TaskGroup()
        self._watch = Watch(self._cluster.api, MEMBER_CLUSTER, Json, self._put, self._remove)
        self._local_changed = asyncio.Event()

    def get(self, name: str) -> Member | None:
        return self._members.get(name)

    def all(self) -> list[Member]:
        """By name."""
        return [self._members[name] for name in sorted(self._members)]

    async def run(self) -> NoReturn:
        async with self._tasks as tasks:
            tasks.create_task(self._watch.run())
            await self._watch.listed.wait()
            await self._keep_local()
        raise AssertionError("a watch never returns")

    async def _keep_local(self) -> NoReturn:
        backoff = Backoff()
        while True:
            self._local_changed.clear()
            if (local := self.get(LOCAL)) and local.resource.metadata.uid:
                self.listed.set()
                await self._local_changed.wait()
                continue
            try:
                with suppress(Conflict):
                    await self._cluster.api.create(MEMBER_CLUSTER, {"metadata": {"name": LOCAL}, "spec": {}})
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._local_changed.wait(), _RECREATE_SECONDS)
            except KubeError as error:
                await backoff.wait(f"MemberCluster {LOCAL}", error)

    def _put(self, body: Json) -> None:
        resource = MemberCluster.model_validate(body)
        name = resource.metadata.name
        if member := self.get(name):
            member.resource = resource
        else:
            member = self._members[name] = Member(self._coordinator, resource)
            work = member.run(), Reporter(self._cluster, member).run()
            self._running[name] = list(map(self._tasks.create_task, work))
        if name == LOCAL:
            self._local_changed.set()

    def _remove(self, uid: str) -> None:
        for member in (found for found in self.all() if found.resource.metadata.uid == uid):
            if member.name == LOCAL:  # it is created again, and its transfers go on meanwhile
                member.resource = MemberCluster(metadata=Metadata(name=LOCAL), spec=MemberClusterSpec())
                self._local_changed.set()
                continue
            del self._members[member.name]
            member.link.drop(Trouble(Reachability.UNREACHABLE, f"There is no MemberCluster {member.name}."))
            for task in self._running.pop(member.name):
                task.cancel()

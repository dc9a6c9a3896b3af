"""Watches the cluster's GpuProfiles. The extender works without their CRD, or the right to read them."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError, NotFound
from reberth.kube.client.kinds import GPU_PROFILE
from reberth.kube.retry import Backoff
from reberth.model.pod import PodInfo
from reberth.placement.speeds import Profile, profile_for

log = logging.getLogger(__name__)

_FIRST_SYNC_SECONDS = 2.0
_ABSENT_SECONDS = 30.0


class Profiles:
    def __init__(self, api: Api, changed: Callable[[], object]) -> None:
        self._watch = Watch(api, GPU_PROFILE, Json, self._put, self._remove)
        self._changed = changed
        self._by_namespace: dict[str, dict[str, Profile]] = {}  # then by UID
        self._synced = asyncio.Event()

    def of(self, pod: PodInfo) -> Profile | None:
        profiles = self._by_namespace.get(pod.namespace)
        return profile_for(pod, profiles.values()) if profiles else None

    async def first_sync(self) -> None:
        """Waits briefly for the first list, so that no pod is sent to a model that it cannot run on."""
        if not self._synced.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._synced.wait(), _FIRST_SYNC_SECONDS)
            self._synced.set()

    async def run(self) -> NoReturn:
        """Lists the GpuProfiles until that works, and then watches them until it is cancelled."""
        backoff = Backoff(longest=1.0)
        while not self._watch.synced:
            try:
                await self._watch.load()
            except KubeError as error:
                if not isinstance(error, NotFound):
                    log.warning("Cannot list GpuProfiles: %s", error)
                if not error.temporary:
                    self._synced.set()
                await asyncio.sleep(backoff.next() if error.temporary else _ABSENT_SECONDS)
        self._synced.set()
        await self._watch.run()

    def _put(self, body: Json) -> None:
        uid, namespace = body["metadata"]["uid"], body["metadata"]["namespace"]
        profile = Profile.from_json(body)
        self._by_namespace.setdefault(namespace, {})[uid] = profile
        self._changed()

    def _remove(self, uid: str) -> None:
        for namespace, profiles in list(self._by_namespace.items()):
            if profiles.pop(uid, None):
                if not profiles:
                    del self._by_namespace[namespace]
                self._changed()

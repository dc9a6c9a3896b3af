"""The cluster's GpuProfiles. The extender works without their CRD, or the right to read them."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError, NotFound
from reberth.kube.client.kinds import GPU_PROFILE
from reberth.model.pod import PodInfo
from reberth.placement.speeds import Profile, profile_for

log = logging.getLogger(__name__)

_FIRST_LOOK_SECONDS = 2.0
_ABSENT_SECONDS = 30.0


class Profiles:
    def __init__(self, api: Api, changed: Callable[[], object]) -> None:
        self._watch = Watch(api, GPU_PROFILE, Json, self._put, self._remove)
        self._changed = changed
        self._by_namespace: dict[str, dict[str, Profile]] = {}  # then by UID
        self._namespaces: dict[str, str] = {}
        self._looked = asyncio.Event()

    def of(self, pod: PodInfo) -> Profile | None:
        profiles = self._by_namespace.get(pod.namespace)
        return profile_for(pod, profiles.values()) if profiles else None

    async def first_look(self) -> None:
        """So that a pod just after a start is not sent to a model that it cannot run on."""
        if not self._looked.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._looked.wait(), _FIRST_LOOK_SECONDS)
            self._looked.set()

    async def run(self) -> NoReturn:
        """Runs until it is cancelled."""
        while not self._watch.synced:
            try:
                await self._watch.load()
            except KubeError as error:
                if not isinstance(error, NotFound):
                    log.warning("Cannot list GpuProfiles: %s", error)
                if not error.temporary:
                    self._looked.set()
                await asyncio.sleep(1.0 if error.temporary else _ABSENT_SECONDS)
        self._looked.set()
        await self._watch.run()

    def _put(self, body: Json) -> None:
        uid, namespace = body["metadata"]["uid"], body["metadata"]["namespace"]
        profile = Profile.from_json(body)
        self._by_namespace.setdefault(namespace, {})[uid] = profile
        self._namespaces[uid] = namespace
        self._changed()

    def _remove(self, uid: str) -> None:
        if namespace := self._namespaces.pop(uid, None):
            del self._by_namespace[namespace][uid]
            if not self._by_namespace[namespace]:
                del self._by_namespace[namespace]
            self._changed()

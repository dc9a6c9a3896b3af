"""Watches a kind of object from the first request for it, and until nobody has asked for a while."""

import asyncio
import math
from collections import deque
from contextlib import suppress

from reberth.api.kinds import POD, Kind
from reberth.kube.cache.watch import Watch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Forbidden, Gone, KubeError, NotFound
from reberth.model.objects import dig

RETRY_SECONDS = 5.0
"""How long a refusal stands, so that a page that polls does not fill the audit log."""

_IDLE_SECONDS = 120.0
_MOST_DELETED = 200
_JOB_LABEL = "batch.kubernetes.io/job-name"


class WatchedObjects:
    """The objects of one kind, in one namespace or all. Of pods it has those of Jobs, in part."""

    def __init__(self, api: Api, kind: Kind, namespace: str | None) -> None:
        self._kind, self._clock = kind, api.clock
        self._by_uid: dict[str, Json] = {}
        self.deleted = deque[Json](maxlen=_MOST_DELETED)
        """Of a cluster-wide kind: those that have been deleted, as last seen. A cancel is a deletion."""
        labels = _JOB_LABEL if kind == POD else None
        self._watch = Watch(api, kind, Json, self._put, self._remove, namespace=namespace, labels=labels)
        self._task: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()
        self._asked_at = self._listed_at = -math.inf
        self._failure: KubeError | None = None

    @property
    def outage(self) -> KubeError | None:
        """The error for which the watch is down, unless that is a refusal."""
        error, is_running = self._watch.error, self._task and not self._task.done()
        return error if is_running and error and error.temporary and not isinstance(error, Gone) else None

    async def current(self) -> list[Json]:
        """Returns the objects, or raises KubeError. If they may not be watched, they are listed again."""
        now = self._asked_at = self._clock.monotonic()
        async with self._starting:
            if isinstance(self._watch.error, Forbidden | NotFound):
                await self.stop()
            if (self._task is None or self._task.done()) and now - self._listed_at >= RETRY_SECONDS:
                await self._start()
        if self._failure:
            raise self._failure.with_traceback(None)
        return list(self._by_uid.values())

    async def stop(self) -> None:
        if task := self._task:
            task.cancel()
            await asyncio.wait([task])

    async def _start(self) -> None:
        try:
            await self._watch.load()
            self._failure, self._task = None, asyncio.create_task(self._run())
        except KubeError as error:
            self._failure = error
        self._listed_at = self._clock.monotonic()

    async def _run(self) -> None:
        watching = asyncio.create_task(self._watch.run())
        try:
            if not self._kind.namespaced:
                await watching  # for good, so that no cancelled drain goes unseen
            while (left := self._asked_at + _IDLE_SECONDS - self._clock.monotonic()) > 0:
                await asyncio.wait([watching], timeout=left)
        finally:
            watching.cancel()
            with suppress(asyncio.CancelledError):
                await watching

    def _put(self, body: Json) -> None:
        meta = body["metadata"]
        meta.pop("managedFields", None)
        self._by_uid[meta["uid"]] = _outline(body) if self._kind == POD else body

    def _remove(self, uid: str) -> None:
        body = self._by_uid.pop(uid)
        if not self._kind.namespaced and not dig(body, "spec", "dryRun"):
            self.deleted.append(body)


def _outline(pod: Json) -> Json:
    """Returns what the Jobs screen reads of a pod, which is a small part of it."""
    kept = {
        "metadata": ("name", "namespace", "uid", "ownerReferences", "deletionTimestamp"),
        "spec": ("nodeName", "schedulingGates"),
        "status": ("phase", "conditions"),
    }
    return {
        part: {key: pod[part][key] for key in keys if key in pod.get(part, ())} for part, keys in kept.items()
    }

"""Kubernetes Events, sent in the background: a drain never waits for one, or fails for one."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import NoReturn

from reberth.api.base import timestamp
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError
from reberth.kube.client.kinds import EVENT, Kind

log = logging.getLogger(__name__)

_BACKLOG = 2000
_LONGEST_MESSAGE = 1024


class Events:
    def __init__(self, api: Api, component: str) -> None:
        self._api = api
        self._component = component
        self._queue: asyncio.Queue[Json] = asyncio.Queue(_BACKLOG)

    def post(self, about: Json, reason: str, message: str, *, warning: bool = False) -> None:
        now = timestamp(self._api.clock.now())
        with suppress(asyncio.QueueFull):
            self._queue.put_nowait(
                {
                    "metadata": {
                        "name": f"{about['name'][:200].rstrip('.-')}.{time.time_ns():x}",
                        "namespace": about.get("namespace", "default"),
                    },
                    "involvedObject": about,
                    "reason": reason,
                    "message": message[:_LONGEST_MESSAGE],
                    "type": "Warning" if warning else "Normal",
                    "source": {"component": self._component},
                    "firstTimestamp": now,
                    "lastTimestamp": now,
                    "count": 1,
                }
            )

    async def run(self) -> NoReturn:
        while True:
            event = await self._queue.get()
            try:
                await self._api.create(EVENT, event)
            except KubeError as error:
                log.info("An Event was not recorded: %s", error)


def reference(kind: Kind, name: str, uid: str, namespace: str | None = None) -> Json:
    where = {"namespace": namespace} if namespace else {}
    return {"apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": uid, **where}

"""Sends Kubernetes Events in the background: a drain never waits for one, or fails for one."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from typing import NoReturn

from reberth.api.base import timestamp
from reberth.api.kinds import EVENT, Kind
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import KubeError

log = logging.getLogger(__name__)

_BACKLOG = 2000
_LONGEST_MESSAGE = 1024


class Events:
    def __init__(self, api: Api, component: str) -> None:
        self._api = api
        self._component = component
        self._queue: asyncio.Queue[tuple[Json, Kind | None]] = asyncio.Queue(_BACKLOG)
        self._reported: deque[tuple[str, str]] = deque(maxlen=_BACKLOG)

    def post(self, about: Json, reason: str, message: str, *, warning: bool = False) -> None:
        self._enqueue(self._event(about, reason, message, warning), None)

    def post_by_name(self, kind: Kind, namespace: str, name: str, reason: str, message: str) -> None:
        """Posts an Event on an object whose UID is read first, since `kubectl describe` looks for that."""
        self._enqueue(self._event(reference(kind, name, "", namespace), reason, message, False), kind)

    def report(self, about: Json, reason: str, message: str, *, warning: bool = False) -> None:
        """Logs the message, and posts it as an Event."""
        title = f"{about['kind']} {'/'.join(filter(None, (about.get('namespace'), about['name'])))}"
        level = logging.WARNING if warning else logging.INFO
        log.log(level, "%s", message, extra={"resource": title, "reason": reason})
        self.post(about, reason, message, warning=warning)

    def report_once(self, about: Json, reason: str, message: str) -> None:
        """Logs a warning and posts it as an Event, unless this object had the same message lately."""
        if (key := (about["uid"], message)) not in self._reported:
            self._reported.append(key)
            self.report(about, reason, message, warning=True)

    async def run(self) -> NoReturn:
        while True:
            event, kind_to_read = await self._queue.get()
            try:
                if kind_to_read:
                    about = event["involvedObject"]
                    body = await self._api.get(kind_to_read, about["name"], about["namespace"])
                    about["uid"] = body["metadata"]["uid"]
                await self._api.create(EVENT, event)
            except KubeError as error:
                log.info("An Event was not recorded: %s", error)

    def _enqueue(self, event: Json, kind_to_read: Kind | None) -> None:
        with suppress(asyncio.QueueFull):
            self._queue.put_nowait((event, kind_to_read))

    def _event(self, about: Json, reason: str, message: str, warning: bool) -> Json:
        now = timestamp(self._api.clock.now())
        name = f"{about['name'][:200].rstrip('.-')}.{time.time_ns():x}"
        return {
            "metadata": {"name": name, "namespace": about.get("namespace", "default")},
            "involvedObject": about,
            "reason": reason,
            "message": message[:_LONGEST_MESSAGE],
            "type": "Warning" if warning else "Normal",
            "source": {"component": self._component},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }


def reference(kind: Kind, name: str, uid: str, namespace: str | None = None) -> Json:
    where = {"namespace": namespace} if namespace else {}
    return {"apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": uid, **where}


def reference_to(kind: Kind, body: Json) -> Json:
    meta = body["metadata"]
    return reference(kind, meta["name"], meta["uid"], meta.get("namespace"))

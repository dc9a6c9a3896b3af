"""Watches one kind in a thread, for the stand-in kubelet and for anything that observes a sandbox."""

import contextlib
import http.client
import json
import socket
import threading
from collections.abc import Callable

from reberth.sandbox.client import Client, Json
from reberth.sandbox.errors import RequestFailed


class Watcher:
    """Calls `on_event(type, object)` for what exists, before it returns, then for each change in order."""

    def __init__(self, client: Client, kind: str, on_event: Callable[[str, Json], object]) -> None:
        self.objects: dict[str, Json] = {}
        """The current objects, by UID. An object is here once `on_event` has returned for it."""
        self.lists = 0
        """How often the kind was listed. After a second list, some changes were seen only in sum."""
        self._client = client
        self._path = client.path(kind)
        self._on_event = on_event
        self._stopped = threading.Event()
        self._socket: socket.socket | None = None
        self._version = ""
        self._list()
        self._thread = threading.Thread(target=self._run, name=f"watch-{kind}", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._socket:
            with contextlib.suppress(OSError):
                # Below TLS, whose state belongs to the reading thread.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
        self._thread.join(10)

    def _run(self) -> None:
        while True:
            with contextlib.suppress(OSError, http.client.HTTPException, RequestFailed):
                if not self._version:
                    self._list()
                self._watch()
            if self._stopped.wait(0.1):
                return

    def _list(self) -> None:
        answer = self._client.request("GET", self._path)
        listed = {item["metadata"]["uid"]: item for item in answer["items"]}
        for uid in self.objects.keys() - listed.keys():
            self._deliver("DELETED", self.objects[uid])
        for uid, item in sorted(listed.items(), key=lambda pair: revision(pair[1])):
            if uid not in self.objects:
                self._deliver("ADDED", item)
            elif revision(item) != revision(self.objects[uid]):
                self._deliver("MODIFIED", item)
        self._version = answer["metadata"]["resourceVersion"]
        self.lists += 1

    def _watch(self) -> None:
        with contextlib.closing(self._client.connect()) as connection:
            connection.connect()
            self._socket = connection.sock
            if self._stopped.is_set():
                return
            path = f"{self._path}?watch=true&resourceVersion={self._version}"
            connection.request("GET", path, headers=self._client.headers)
            response = connection.getresponse()
            if response.status == 410:
                self._version = ""
            while response.status == 200 and (line := response.readline()).endswith(b"\n"):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    self._version = ""
                    return
                self._deliver(event["type"], event["object"])
                self._version = event["object"]["metadata"]["resourceVersion"]

    def _deliver(self, change: str, item: Json) -> None:
        self._on_event(change, item)
        if change == "DELETED":
            self.objects.pop(item["metadata"]["uid"], None)
        else:
            self.objects[item["metadata"]["uid"]] = item


def revision(item: Json) -> int:
    """Returns the resourceVersion as a number. With one etcd, it orders changes across kinds too."""
    return int(item["metadata"]["resourceVersion"])

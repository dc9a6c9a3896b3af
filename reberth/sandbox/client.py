"""A small blocking API client and watch, for the sandbox and tests. Kinds go by name, such as "Pod"."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import urllib3

from reberth.sandbox.errors import RequestFailed, SandboxError

Json = dict[str, Any]
Objects = list[Json]

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}
_AGGREGATED_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


@dataclass(frozen=True)
class ApiResource:
    api_version: str
    plural: str
    namespaced: bool
    verbs: list[str]


class Client:
    """A blocking API client, safe across threads. Any answer but a success raises RequestFailed."""

    def __init__(self, url: str, token: str, authority: Path | ssl.SSLContext) -> None:
        self.url = url
        self.headers = {"Authorization": f"Bearer {token}"}
        self._tls = ssl.create_default_context(cafile=authority) if isinstance(authority, Path) else authority
        self._connections = urllib3.PoolManager(maxsize=256, retries=False, timeout=60, ssl_context=self._tls)
        self._resources: dict[str, ApiResource] = {}

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json:
        return self.request("GET", self.path(kind, namespace, name))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        try:
            return self.get(kind, name, namespace)
        except RequestFailed as error:
            if error.status == 404:
                return None
            raise

    def list(self, kind: str, namespace: str | None = None, *, labels: str = "", fields: str = "") -> Objects:
        query = urlencode({"labelSelector": labels, "fieldSelector": fields})
        answer = self.request("GET", f"{self.path(kind, namespace)}?{query}")
        return [{"apiVersion": answer["apiVersion"], "kind": kind, **item} for item in answer["items"]]

    def create(self, body: Json, namespace: str | None = None) -> Json:
        """Creates the object, in `namespace` if it is namespaced and names none."""
        namespace = body["metadata"].get("namespace") or namespace or "default"
        return self.request("POST", self.path(body["kind"], namespace) + "?fieldValidation=Strict", body)

    def apply(self, body: Json, namespace: str | None = None) -> Json:
        metadata = body["metadata"]
        path = self.path(body["kind"], metadata.get("namespace") or namespace or "default", metadata["name"])
        query = "fieldManager=reberth-sandbox&force=true"
        return self.request("PATCH", f"{path}?{query}", body, {"Content-Type": _PATCH_TYPES["apply"]})

    def patch(
        self,
        kind: str,
        name: str,
        body: Json | Objects,
        namespace: str | None = None,
        *,
        style: str = "merge",
        subresource: str | None = None,
    ) -> Json:
        path = self.path(kind, namespace, name, subresource)
        return self.request("PATCH", path, body, {"Content-Type": _PATCH_TYPES[style]})

    def delete(
        self,
        kind: str,
        name: str,
        namespace: str | None = None,
        *,
        grace: int | None = None,
        uid: str | None = None,
    ) -> bool:
        """Deletes the object. Returns False if it is gone already, or has another UID."""
        options = {
            "gracePeriodSeconds": grace,
            "preconditions": {"uid": uid},
            "propagationPolicy": "Background",
        }
        try:
            self.request("DELETE", self.path(kind, namespace, name), options)
        except RequestFailed as error:
            if error.status == 404 or (uid and error.status == 409):
                return False
            raise
        return True

    def path(
        self, kind: str, namespace: str | None = None, name: str | None = None, subresource: str | None = None
    ) -> str:
        resource = self._resources.get(kind) or self.discover().get(kind)
        if resource is None:
            raise SandboxError(f"The API server has no kind named {kind}.")
        root = "apis" if "/" in resource.api_version else "api"
        scope = f"namespaces/{namespace}" if namespace and resource.namespaced else None
        parts = (root, resource.api_version, scope, resource.plural, name, subresource)
        return "/" + "/".join(part for part in parts if part)

    def discover(self) -> dict[str, ApiResource]:
        """Returns every kind that the server has now, in its preferred version."""
        found: dict[str, ApiResource] = {}
        for root in "/api", "/apis":
            for group in self.request("GET", root, headers={"Accept": _AGGREGATED_DISCOVERY})["items"]:
                for version in group["versions"]:
                    api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for item in version.get("resources", ()):
                        namespaced = item["scope"] == "Namespaced"
                        resource = ApiResource(api_version, item["resource"], namespaced, item["verbs"])
                        found.setdefault(item["responseKind"]["kind"], resource)
        self._resources = {**self._resources, **found}
        return found

    def request(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Json:
        sent = {"Content-Type": "application/json", **self.headers, **(headers or {})}
        encoded = None if body is None else json.dumps(body).encode()
        try:
            response = self._connections.urlopen(method, self.url + path, False, body=encoded, headers=sent)
        except urllib3.exceptions.HTTPError as error:
            raise RequestFailed(f"{method} {path}: no answer from {self.url}: {error!r}") from error
        data, is_json = response.data, "json" in response.headers.get("Content-Type", "")
        answer: Json = json.loads(data) if is_json else {"message": data.decode(errors="replace")}
        if (status := response.status) >= 300:
            raise RequestFailed(f"{method} {path}: {status} {answer.get('message')}", status)
        return answer

    def connect(self) -> http.client.HTTPSConnection:
        """Returns a new HTTPS connection to the API server, with no time-out, for a watch."""
        return http.client.HTTPSConnection(urlsplit(self.url).netloc, context=self._tls)

    def close(self) -> None:
        self._connections.clear()


class Watcher:
    """Calls `on_event(type, object)` for each existing object of a kind, then from a thread per change."""

    def __init__(
        self, client: Client, kind: str, on_event: Callable[[str, Json], object], *, path: str | None = None
    ) -> None:
        self.objects: dict[str, Json] = {}
        """The current objects, by UID. An object is here once `on_event` has returned for it."""
        self.lists = 0
        """How often the kind was listed. After a second list, some changes were seen only in sum."""
        self._client = client
        self._path = path or client.path(kind)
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

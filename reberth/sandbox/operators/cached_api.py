"""The stand-in operators' view of a real control plane."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from reberth.api.kinds import POD, Kind
from reberth.sandbox.client import Client, Json, Objects, revision
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.operators.base import Refused, name_of, namespace_of, uid_of


class CachedApi:
    """Reads from what the watches and the replies to its own writes have shown."""

    def __init__(self, client: Client, kinds: Iterable[Kind]) -> None:
        self._client = client
        self._kinds = {(kind.api_version, kind.kind): kind for kind in kinds}
        self._objects: dict[Kind, dict[str, Json]] = {
            kind: {} for kind in self._kinds.values()
        }  # then by UID
        self._gone: set[str] = set()
        self._lock = threading.Lock()

    def store(self, obj: Json, *, gone: bool = False) -> Json:
        objects, uid = self._objects[self._kind_of(obj)], uid_of(obj)
        with self._lock:
            if gone:
                self._gone.add(uid)
                objects.pop(uid, None)
            elif uid not in self._gone and revision(obj) >= revision(objects.get(uid, obj)):
                objects[uid] = obj
        return obj

    def list(self, kind: Kind, namespace: str | None = None) -> Objects:
        with self._lock:
            return [obj for obj in self._objects[kind].values() if namespace in (None, namespace_of(obj))]

    def find(self, kind: Kind, name: str, namespace: str | None = None) -> Json | None:
        return next((obj for obj in self.list(kind, namespace) if name_of(obj) == name), None)

    def create(self, body: Json) -> Json:
        with _refusals():
            return self.store(
                self._client.request("POST", self._kind_of(body).path(namespace_of(body)), body)
            )

    def patch(self, obj: Json, patch: Json) -> None:
        path = self._path(obj, "status" if "status" in patch else None)
        merge = {"Content-Type": "application/merge-patch+json"}
        with _refusals():
            self.store(self._client.request("PATCH", path, patch, merge))

    def delete(self, obj: Json, propagation: str = "Background") -> None:
        options = {"propagationPolicy": propagation, "preconditions": {"uid": uid_of(obj)}}
        with _refusals():
            reply = self._client.request("DELETE", self._path(obj), options)
        if reply["kind"] == "Status":
            self.store(obj, gone=True)
        else:
            self.store(reply)

    def bind(self, pod: Json, node: str) -> None:
        binding = {"metadata": {"name": name_of(pod), "uid": uid_of(pod)}, "target": {"name": node}}
        with _refusals():
            self._client.request("POST", self._path(pod, "binding"), binding)
            self.store(self._client.get(POD.kind, name_of(pod), namespace_of(pod)))

    def _kind_of(self, obj: Json) -> Kind:
        return self._kinds[obj["apiVersion"], obj["kind"]]

    def _path(self, obj: Json, subresource: str | None = None) -> str:
        return self._kind_of(obj).path(namespace_of(obj), name_of(obj), subresource)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except RequestFailed as error:
        raise Refused(str(error)) from None

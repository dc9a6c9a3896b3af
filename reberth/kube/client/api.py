"""Calls to the Kubernetes API, on plain JSON.

The `kubernetes` package's models cost nearly a millisecond a pod, so replies are decoded by msgspec.
No call retries by itself: only the caller knows whether a write that may have happened can be repeated.
"""

import asyncio
import builtins
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, Literal, TypeVar

import msgspec

from reberth.api import names
from reberth.api.kinds import Kind
from reberth.kube.auth.credentials import Credentials
from reberth.kube.client.errors import Conflict, NotFound, Unreachable, WriteRefused
from reberth.kube.client.transport import Transport
from reberth.kube.clock import SYSTEM_CLOCK, Clock

Json = dict[str, Any]
Selector = str | Mapping[str, str] | None
PatchStyle = Literal["merge", "strategic", "json", "apply"]
T = TypeVar("T")

PAGE_SIZE = 500
_TIMEOUT = 30.0  # seconds for each call, and for each page of a list
_JSON = "application/json"
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


class _PageMetadata(msgspec.Struct):
    version: str = msgspec.field(name="resourceVersion", default="")
    token: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct):
    """One page of a list reply. Its items are still bytes, so that a bad one spoils no other."""

    metadata: _PageMetadata
    items: list[msgspec.Raw] | None = None


class DecodedPage(msgspec.Struct, Generic[T]):
    metadata: _PageMetadata
    items: list[T] | None = None


class Api:
    def __init__(self, transport: Transport, clock: Clock = SYSTEM_CLOCK) -> None:
        self.transport, self.clock = transport, clock
        self.may_write: Callable[[], bool] = lambda: True
        """Asked before every write, so that a leader that has lost its Lease changes nothing."""

    async def get(self, kind: Kind, name: str, namespace: str | None = None) -> Json:
        return self._decode(await self.transport.call("GET", kind.path(namespace, name)), Json)

    async def find(self, kind: Kind, name: str, namespace: str | None = None) -> Json | None:
        try:
            return await self.get(kind, name, namespace)
        except NotFound:
            return None

    async def version(self) -> Json:
        """Returns the API server's `/version`."""
        return self._decode(await self.transport.call("GET", "/version"), Json)

    async def exists(self, kind: Kind, name: str, namespace: str | None = None) -> bool:
        """True if the object exists. Only its metadata is asked for, so that a Secret's data is not sent."""
        try:
            await self.transport.call("GET", kind.path(namespace, name), accept=_METADATA_ONLY)
        except NotFound:
            return False
        return True

    async def list(
        self, kind: Kind, namespace: str | None = None, *, labels: Selector = None, fields: Selector = None
    ) -> builtins.list[Json]:
        return [
            {"apiVersion": kind.api_version, "kind": kind.kind, **self._decode(item, Json)}
            async for page in self.pages(kind, namespace, labels=labels, fields=fields)
            for item in page.items or ()
        ]

    async def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: Selector = None,
        fields: Selector = None,
        size: int | None = None,
        cached: bool = False,
    ) -> AsyncIterator[Page]:
        """Lists the matching objects, and yields the pages of one consistent and current result.

        A `cached` result comes from the API server's watch cache, and may be out of date.
        """
        params = {**selector_params(labels, fields), "limit": str(size or PAGE_SIZE)}
        if cached:
            params["resourceVersion"] = "0"
        while True:
            page = self._decode(await self.transport.call("GET", kind.path(namespace), params), Page)
            yield page
            if not page.metadata.token:
                return
            params["continue"] = page.metadata.token
            params.pop("resourceVersion", None)

    async def decoded_pages(
        self,
        kind: Kind,
        item_type: type[T],
        namespace: str | None = None,
        *,
        labels: Selector = None,
        fields: Selector = None,
    ) -> AsyncGenerator[DecodedPage[T] | Page, None]:
        """Lists as `pages` does, but decodes each page in one pass, and fetches the next meanwhile.

        A page with an item that is no `item_type` comes as a `Page`. The caller must await now and then, or
        the next page is not fetched, and must close the generator.
        """
        params = {**selector_params(labels, fields), "limit": str(PAGE_SIZE)}
        shape = DecodedPage[item_type]  # type: ignore[valid-type]

        async def fetch(params: Mapping[str, str]) -> DecodedPage[T] | Page:
            reply = await self.transport.call("GET", kind.path(namespace), params)
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                return msgspec.json.decode(reply, type=shape)
            return self._decode(reply, Page)

        page = await fetch(params)
        while page.metadata.token:
            coming = asyncio.create_task(fetch(params | {"continue": page.metadata.token}))
            try:
                yield page
                page = await coming
            finally:
                coming.cancel()
        yield page

    async def create(
        self,
        kind: Kind,
        body: Mapping[str, Any],
        namespace: str | None = None,
        *,
        name: str | None = None,
        subresource: str | None = None,
        dry_run: bool = False,
    ) -> Json:
        """Creates an object or, with `name` and `subresource`, an eviction, a binding or a token request."""
        if subresource is None:
            body = {"apiVersion": kind.api_version, "kind": kind.kind, **body}
        namespace = namespace or body.get("metadata", {}).get("namespace")
        path = kind.path(namespace, name if subresource else None, subresource)
        return await self._write("POST", path, body, self._options(dry_run))

    async def replace(self, kind: Kind, body: Mapping[str, Any]) -> Json:
        path = kind.path(body["metadata"].get("namespace"), body["metadata"]["name"])
        body = {"apiVersion": kind.api_version, "kind": kind.kind, **body}
        return await self._write("PUT", path, body, self._options(dry_run=False))

    async def patch(
        self,
        kind: Kind,
        name: str,
        body: object,
        namespace: str | None = None,
        *,
        style: PatchStyle = "merge",
        subresource: str | None = None,
        dry_run: bool = False,
    ) -> Json:
        """Patches an object. The style `apply` takes over the fields that it names, whoever owned them."""
        params = self._options(dry_run) | ({"force": "true"} if style == "apply" else {})
        path = kind.path(namespace, name, subresource)
        return await self._write("PATCH", path, body, params, _PATCH_TYPES[style])

    async def delete(
        self,
        kind: Kind,
        name: str,
        namespace: str | None = None,
        *,
        uid: str | None = None,
        version: str | None = None,
        grace: int | None = None,
    ) -> bool:
        """Deletes an object. Returns False if it is gone already, or the name belongs to another UID.

        Raises Conflict if its resourceVersion is not `version`.
        """
        options: Json = {"propagationPolicy": "Background"}
        if uid is not None:
            options["preconditions"] = {"uid": uid}
        if version is not None:
            options.setdefault("preconditions", {})["resourceVersion"] = version
        if grace is not None:
            options["gracePeriodSeconds"] = grace
        try:
            await self._write("DELETE", kind.path(namespace, name), options, {})
        except NotFound:
            return False
        except Conflict as error:
            if "UID in" not in error.message:  # any other conflict leaves the object there
                raise
            return False
        return True

    def _options(self, dry_run: bool) -> dict[str, str]:
        return {"fieldManager": names.FIELD_MANAGER} | ({"dryRun": "All"} if dry_run else {})

    async def _write(
        self, method: str, path: str, body: object, params: Mapping[str, str], content_type: str = _JSON
    ) -> Json:
        if not self.may_write():
            raise WriteRefused(f"Did not send {method} {path}: this replica is not the leader")
        reply = await self.transport.call(method, path, params, msgspec.json.encode(body), content_type)
        return self._decode(reply, Json)

    def _decode(self, reply: bytes | msgspec.Raw, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(reply, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            server = self.transport.server
            raise Unreachable(f"{server} did not answer as a Kubernetes API server does: {error}") from error


def selector_params(labels: Selector, fields: Selector) -> dict[str, str]:
    """Returns the query parameters of the selectors. A mapping's values stand for themselves."""
    if isinstance(fields, Mapping):
        fields = {key: re.sub(r"[\\,=]", r"\\\g<0>", value) for key, value in fields.items()}
    return {
        key: chosen if isinstance(chosen, str) else ",".join(f"{k}={v}" for k, v in chosen.items())
        for key, chosen in (("labelSelector", labels), ("fieldSelector", fields))
        if chosen
    }


@asynccontextmanager
async def connect(
    kubeconfig: str | os.PathLike[str] | None = None, context: str | None = None
) -> AsyncIterator[Api]:
    """Loads credentials, and yields a client that has sent nothing yet."""
    transport = Transport(await Credentials.load(kubeconfig, context), names.FIELD_MANAGER, _TIMEOUT)
    try:
        yield Api(transport)
    finally:
        await transport.close()

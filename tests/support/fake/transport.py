"""Stands in for `Transport`: takes the controller's requests to the API server in memory, through faults."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

import msgspec

from reberth.api.kinds import Kind
from tests.support.fake.server import api_error, selects

_PATH = re.compile(r"/(?:api/(v1)|apis/([^/]+/[^/]+))(?:/namespaces/([^/]+)(?=/))?/(.+)")


@dataclass
class Request:
    method: str
    kind: Kind
    namespace: str | None
    name: str | None
    subresource: str | None
    params: dict
    body: object
    carried_out: bool = False

    @property
    def is_write(self):
        return self.method != "GET" and "dryRun" not in self.params

    def send_to(self, server):
        """Carries the request out, and returns the reply."""
        reply = self._reply_of(server)
        self.carried_out = True
        return reply

    def _reply_of(self, server):
        kind, name, namespace, body = self.kind, self.name, self.namespace, self.body
        dry_run = "dryRun" in self.params
        match self.method:
            case "GET" if name:
                return server.get(kind, name, namespace)
            case "GET":
                items = server.list(kind, namespace, **_selectors(self.params))
                return {"metadata": {"resourceVersion": str(len(server.changes))}, "items": items}
            case "POST" if self.subresource == "eviction":
                return server.evict(name, namespace, **_deletion(body["deleteOptions"]), dry_run=dry_run)
            case "POST" if self.subresource == "binding" and dry_run:
                if token := server.guard_against(body["target"]["name"], name, namespace):
                    raise api_error(403, f"denied by the guard {token}")
                return server.get(kind, name, namespace)
            case "POST":
                return server.create(body, namespace, dry_run=dry_run)
            case "PUT":
                return server.replace(kind, body, subresource=self.subresource)
            case "PATCH":
                return server.patch(
                    kind, name, body, namespace, subresource=self.subresource, dry_run=dry_run
                )
            case "DELETE":
                return server.delete(
                    kind, name, namespace, grace=body.get("gracePeriodSeconds"), **_deletion(body)
                )


class FakeTransport:
    server = "https://fake.invalid"
    latency = 0.002

    def __init__(self, api_server, faults, requests):
        self._api_server, self._faults, self._requests = api_server, faults, requests
        self.cut_off = False
        """Its process is dead: nothing more is sent, not even by a `finally`."""

    async def call(self, method, path, params=None, body=None, content_type="", *, accept=None):
        if path == "/version":
            return msgspec.json.encode({"gitVersion": self._api_server.version})
        request = self._parse(method, path, params, body)
        await self._travel()
        self._requests.append(request)
        try:
            return msgspec.json.encode(self._faults.send(request))
        finally:
            await self._travel()

    async def lines(self, path, params, silence):
        request = self._parse("GET", path, params, None)
        deadline = asyncio.get_running_loop().time() + int(params["timeoutSeconds"])
        async for changes in self.follow([request.kind], int(params["resourceVersion"]), deadline):
            yield [
                msgspec.json.encode({"type": change, "object": obj})
                for change, _, obj in changes
                if request.namespace in (None, obj["metadata"].get("namespace"))
                and selects(obj, **_selectors(params))
            ]

    async def follow(self, kinds, version, deadline=None):
        """Yields batches of the changes to these kinds that come after that resourceVersion."""
        server, changed = self._api_server, asyncio.Event()

        def notice(change, kind, obj):
            if kind in kinds:
                changed.set()

        server.subscribers.append(notice)
        try:
            while True:
                await self._travel()
                changed.clear()
                changes, version = server.changes[version:], len(server.changes)
                yield [change for change in changes if change[1] in kinds]
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await changed.wait()
                if not changed.is_set():
                    return
        finally:
            server.subscribers.remove(notice)

    async def _travel(self):
        await asyncio.sleep(self.latency / 2)
        if self.cut_off:
            raise asyncio.CancelledError

    def _parse(self, method, path, params, body):
        core, grouped, namespace, rest = _PATH.fullmatch(path).groups()
        plural, name, subresource = (*map(unquote, rest.split("/")), None, None)[:3]
        for kind in self._api_server.kinds:
            if kind.plural == plural and kind.api_version == (core or grouped):
                body = body and msgspec.json.decode(body)
                return Request(method, kind, namespace, name, subresource, dict(params or {}), body)
        raise api_error(404, "the server could not find the requested resource")


def _deletion(options):
    return {"preconditions": options.get("preconditions"), "propagation": options.get("propagationPolicy")}


def _selectors(params):
    return {"labels": params.get("labelSelector", ""), "fields": params.get("fieldSelector", "")}

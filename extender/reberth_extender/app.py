"""The HTTP routes and their metrics. Routes take raw bytes: validation by FastAPI would cost the most."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from reberth.kube.cache.cluster import ClusterCache
from reberth.serving.collectors import ClusterCollector
from reberth.serving.server import App, add_probes, new_app
from reberth_extender import protocol
from reberth_extender.verbs import Extender

log = logging.getLogger(__name__)

MIB = 2**20

Verb = Callable[[bytes], Awaitable[bytes]]
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    """The extender's Prometheus metrics. No label takes a pod's or a node's name."""

    def __init__(self, cache: ClusterCache, namespace: str) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(ClusterCollector(cache, namespace))
        name, about = "reberth_extender_verb_duration_seconds", "Time taken to answer the scheduler."
        self.verb_seconds = Histogram(name, about, ["verb"], buckets=_BUCKETS, registry=registry)
        binds = Counter("reberth_extender_binds", "Calls of bind.", ["outcome"], registry=registry)
        self.bound, self.not_bound = binds.labels("bound"), binds.labels("failed")


class _TooLarge(Exception):
    """The request's body is over --max-request-mib."""


def build_probes(cache: ClusterCache, metrics: Metrics) -> App:
    """Returns an app with only the probes and the metrics, which is safe to offer beyond loopback."""
    app = new_app()
    add_probes(app, lambda: _why_unsynced(cache) or _why_stale(cache), metrics.registry)
    return app


def build_app(extender: Extender, cache: ClusterCache, metrics: Metrics, max_request_mib: int) -> App:
    app = build_probes(cache, metrics)

    async def filter_nodes(body: bytes) -> bytes:
        request = protocol.read_candidates(body)
        return protocol.write_filtered(request, await extender.filter(request))

    async def prioritize(body: bytes) -> bytes:
        return protocol.write_scores(await extender.prioritize(protocol.read_candidates(body)))

    async def prioritize_claims(body: bytes) -> bytes:
        return protocol.write_scores(await extender.prioritize_claims(protocol.read_candidates(body)))

    async def bind(body: bytes) -> bytes:
        problem = await extender.bind(protocol.read_binding(body))
        (metrics.not_bound if problem else metrics.bound).inc()
        return protocol.write_error(problem or "")

    async def preempt(body: bytes) -> bytes:
        return protocol.write_preemption(await extender.preempt(protocol.read_preemption(body)))

    for name, verb, reports_errors in (
        ("filter", filter_nodes, True),
        ("prioritize", prioritize, False),
        ("prioritize-claims", prioritize_claims, False),
        ("bind", bind, True),
        ("preempt", preempt, False),
    ):
        seconds = metrics.verb_seconds.labels(name)
        app.add_direct_route(f"/{name}", _Route(name, verb, reports_errors, cache, seconds, max_request_mib))
    return app


@dataclass(frozen=True, slots=True)
class _Route:
    """The ASGI endpoint of one verb."""

    name: str
    verb: Verb
    reports_errors: bool
    """Whether the verb's reply has an Error field, which the scheduler shows only if it comes with a 200."""
    cache: ClusterCache
    seconds: Histogram
    limit_mib: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, body = await self._answer(receive)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, receive: Receive) -> tuple[int, bytes]:
        try:
            body = await _read(receive, self.limit_mib)
            if reason := _why_unsynced(self.cache):
                # Without an Error field, the scheduler would take a 200 for a verdict.
                return 200 if self.reports_errors else 503, protocol.write_error(reason)
            with self.seconds.time():
                return 200, await self.verb(body)
        except (protocol.BadRequest, _TooLarge) as error:
            log.warning("Refused a call of %s: %s", self.name, error)
            return 413 if isinstance(error, _TooLarge) else 400, protocol.write_error(str(error))
        except ClientDisconnect:
            return 400, protocol.write_error("The request was cut short")


async def _read(receive: Receive, limit_mib: int) -> bytes:
    """Returns the body. One that is too large is read to its end, or the client would not see the error."""
    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk, more = message.get("body", b""), message.get("more_body", False)
        size += len(chunk)
        if size <= limit_mib * MIB:
            chunks.append(chunk)
    if size > limit_mib * MIB:
        raise _TooLarge(
            f"The request has {size} bytes, and the limit is {limit_mib} MiB. "
            "Set nodeCacheCapable: true in the scheduler's configuration, or raise --max-request-mib."
        )
    return b"".join(chunks)


def _why_unsynced(cache: ClusterCache) -> str | None:
    return None if cache.synced else _with_cause("The extender has not listed all nodes and pods yet", cache)


def _why_stale(cache: ClusterCache) -> str | None:
    return None if cache.fresh else _with_cause(f"No word from the API server for {cache.age:.0f} s", cache)


def _with_cause(state: str, cache: ClusterCache) -> str:
    return f"{state}: {cache.error}" if cache.error else state

"""The HTTP routes and their metrics. Routes take raw bytes: validation by FastAPI would cost the most."""

import logging
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.requests import ClientDisconnect

from reberth.kube.cache.cluster import ClusterCache
from reberth.serving.collectors import ClusterCollector
from reberth.serving.server import add_probes, new_app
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


def build_probes(cache: ClusterCache, metrics: Metrics) -> FastAPI:
    """Returns an app with only the probes and the metrics, which is safe to offer beyond loopback."""
    app = new_app()
    add_probes(app, lambda: _why_unsynced(cache) or _why_stale(cache), metrics.registry)
    return app


def build_app(extender: Extender, cache: ClusterCache, metrics: Metrics, max_request_mib: int) -> FastAPI:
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

    def add(name: str, verb: Verb, *, reports_errors: bool) -> None:
        seconds = metrics.verb_seconds.labels(name)

        async def route(request: Request) -> Response:
            try:
                body = await _read(request, max_request_mib)
                if reason := _why_unsynced(cache):
                    # The scheduler shows the text to the user only if it comes with a 200. For the other
                    # verbs it has no such field, and would take the reply for a verdict.
                    return _reply(protocol.write_error(reason), 200 if reports_errors else 503)
                with seconds.time():
                    return _reply(await verb(body))
            except (protocol.BadRequest, _TooLarge) as error:
                log.warning("Refused a call of %s: %s", name, error)
                return _reply(protocol.write_error(str(error)), 413 if isinstance(error, _TooLarge) else 400)
            except ClientDisconnect:
                return _reply(protocol.write_error("The request was cut short"), 400)

        app.add_route(f"/{name}", route, methods=["POST"])

    add("filter", filter_nodes, reports_errors=True)
    add("prioritize", prioritize, reports_errors=False)
    add("prioritize-claims", prioritize_claims, reports_errors=False)
    add("bind", bind, reports_errors=True)
    add("preempt", preempt, reports_errors=False)
    return app


async def _read(request: Request, limit_mib: int) -> bytes:
    """Returns the body. One that is too large is read to its end, or the client would not see the error."""
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if size <= limit_mib * MIB:
            chunks.append(chunk)
    if size > limit_mib * MIB:
        raise _TooLarge(
            f"The request has {size} bytes, and the limit is {limit_mib} MiB. "
            "Set nodeCacheCapable: true in the scheduler's configuration, or raise --max-request-mib."
        )
    return b"".join(chunks)


def _reply(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


def _why_unsynced(cache: ClusterCache) -> str | None:
    return None if cache.synced else _with_cause("The extender has not listed all nodes and pods yet", cache)


def _why_stale(cache: ClusterCache) -> str | None:
    return None if cache.fresh else _with_cause(f"No word from the API server for {cache.age:.0f} s", cache)


def _with_cause(state: str, cache: ClusterCache) -> str:
    return f"{state}: {cache.error}" if cache.error else state

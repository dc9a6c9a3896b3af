"""The three routes that both servers offer to the kubelet and to Prometheus."""

from collections.abc import Callable

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest


def new_app() -> FastAPI:
    """Returns a FastAPI app with no routes, not even those of the interactive docs."""
    return FastAPI(docs_url=None, redoc_url=None, openapi_url=None)


def add_probes(
    app: FastAPI, why_not_ready: Callable[[], str | None], registry: CollectorRegistry = REGISTRY
) -> None:
    """Adds /healthz, /readyz and /metrics.

    Health does not depend on the API server: a restart would not bring that back, and would cost the cache.
    """

    @app.get("/healthz")
    async def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz")
    async def readyz() -> Response:
        reason = why_not_ready()
        return PlainTextResponse(f"{reason or 'ok'}\n", status_code=503 if reason else 200)

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

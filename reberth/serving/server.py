"""Runs a FastAPI app, with probes and metrics, inside a program's own event loop, beside its watches."""

import asyncio
import gc
import os
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from starlette.types import ASGIApp, Receive, Scope, Send

KEEP_ALIVE_SECONDS = 120
"""Longer than Go's clients keep an idle connection (90 s). Closing first would race with their next POST."""
_COLLECT_AFTER = 20_000
"""New objects between garbage collections: more than a page of a list has, as those are freed without one."""


class App(FastAPI):
    """A FastAPI app whose busiest routes can skip its middleware."""

    def __init__(self) -> None:
        super().__init__(docs_url=None, redoc_url=None, openapi_url=None)
        self._direct: dict[str, ASGIApp] = {}

    def add_direct_route(self, path: str, endpoint: ASGIApp) -> None:
        """Adds a POST route that skips the middleware and the router, a third of a small request's cost."""
        self._direct[path] = endpoint
        self.add_route(path, endpoint, methods=["POST"])  # type: ignore[arg-type]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        direct = self._direct.get(scope["path"]) if scope.get("method") == "POST" else None
        await (direct or super().__call__)(scope, receive, send)


def new_app() -> App:
    """Returns an app with no routes, not even those of the interactive docs."""
    return App()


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


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals belong to the program, which may run several servers


@asynccontextmanager
async def serve(
    app: FastAPI, host: str, port: int, *, tls: ssl.SSLContext | None = None, grace: int = 5
) -> AsyncIterator[int]:
    """Serves the app over HTTP or HTTPS until the block ends, and yields the port that it listens on.

    On the way out, requests in flight get `grace` seconds to finish. A port that is taken is an OSError.
    """
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=grace,
    )
    config.load()
    config.ssl = tls
    server = _Server(config)
    with _listen(host, port) as listener:
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            await task


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise OSError(f"Cannot listen on {host}, port {port}: {cause}") from error
    # Accepted sockets inherit this. Without it each reply can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_until_signalled(program: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """Runs the program on uvloop. SIGTERM or SIGINT cancels it, so its `finally` blocks run."""
    import uvloop

    async def supervise() -> None:
        task = asyncio.create_task(program())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    gc.freeze()  # what the imports made lasts for ever, and would be most of each full collection
    gc.set_threshold(_COLLECT_AFTER)
    uvloop.run(supervise())

"""Serves the page on loopback, and turns each error into a sentence for it to show."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from reberth.kube.client.errors import ApiError, Forbidden, KubeError
from reberth.serving.server import new_app, serve
from reberth.ui.access import HOST, Access, AccessMiddleware
from reberth.ui.cluster.base import Cluster
from reberth.ui.cluster.live import watching
from reberth.ui.cluster.saved import FileCluster
from reberth.ui.overview import Overview
from reberth.ui.routes import jobs, members, nodes, operations, plans, session
from reberth.ui.settings import Settings
from reberth.views import Failure
from reberth.views.errors import explained

_STATIC = Path(__file__).with_name("static")


@asynccontextmanager
async def serving(settings: Settings, access: Access) -> AsyncIterator[int]:
    """Opens the cluster, serves the page until the block ends, and yields its port."""
    logging.getLogger("reberth.kube").setLevel(logging.ERROR)  # the page reports a lost watch
    logging.getLogger("uvicorn.error").addFilter(_is_not_about_ending)
    async with AsyncExitStack() as stack:
        cluster: Cluster
        if settings.source.files:
            cluster = FileCluster(settings.source)
        else:
            cluster = await stack.enter_async_context(watching(settings.source, read_only=settings.read_only))
        app = _app(cluster, settings, access)
        yield await stack.enter_async_context(serve(app, HOST, settings.port, grace=1))


def _is_not_about_ending(record: logging.LogRecord) -> bool:
    """False for uvicorn's complaints about a request that Ctrl-C has cut short, such as a long plan."""
    was_cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (was_cancelled or "timeout graceful shutdown" in record.getMessage())


def _app(cluster: Cluster, settings: Settings, access: Access) -> FastAPI:
    app = new_app()
    overview = Overview(cluster, settings.pool_label, assume_consent=settings.assume_consent)
    for router in (
        session.router(cluster, settings),
        nodes.router(cluster, overview),
        plans.router(cluster, overview, settings),
        operations.router(cluster),
        jobs.router(cluster),
        members.router(cluster),
    ):
        app.include_router(router, prefix="/api")

    @app.get("/")
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(AccessMiddleware, access=access)
    for expected in Failure, KubeError, RequestValidationError, Exception:
        app.add_exception_handler(expected, _error_response)
    return app


async def _error_response(request: Request, error: Exception) -> Response:
    """Returns the error as a sentence. The status 401 is kept for the page's own token."""
    if isinstance(error, RequestValidationError):  # its own text would quote the input, which may be a token
        first = error.errors()[0]
        status, text = 400, f"{'.'.join(map(str, first['loc'][1:])) or 'The request'}: {first['msg']}."
    elif isinstance(error, Failure):
        status, text = 400, str(error)
    elif isinstance(error, KubeError):
        is_refusal = isinstance(error, ApiError) and not error.temporary
        status, text = 403 if isinstance(error, Forbidden) else 400 if is_refusal else 502, explained(error)
    else:
        cause = "a bug in Reberth, or a saved file that was edited"
        status, text = 500, f"That failed, through {cause} ({type(error).__name__}). The terminal has more."
    return JSONResponse({"error": text}, status)

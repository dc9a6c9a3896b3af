"""Watches the custom resources with kopf, in a thread of its own: on exit it cancels its whole loop."""

import asyncio
import itertools
import logging
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NoReturn

import aiohttp
import kopf

from reberth.api.kinds import Kind
from reberth.kube.auth.credentials import Credentials
from reberth.kube.client.api import Json
from reberth_controller.runtime import finished

log = logging.getLogger(__name__)

Listener = Callable[[Kind, Json, bool], object]
"""Takes a resource as it now is, and whether it has been deleted."""
Follow = Callable[[Sequence[Kind], Listener], Awaitable[object]]

_RETRY_DELAY = 1.0
_WATCH_SECONDS = 10
# Used only for peering, which is off. kopf's default needs the user's name, and a pod's user has none.
_IDENTITY: Any = "reberth"


async def follow(
    kinds: Sequence[Kind], listener: Listener, *, list_the_rest: Callable[[Kind], object]
) -> NoReturn:
    """Watches the kinds until cancelled, and calls the listener with each event on the caller's loop.

    Whenever a watch starts anew, kopf lists what there is, but no finished NodeDrain or Defrag: it would keep
    them all in memory at once. `list_the_rest` is called for that kind instead.
    """
    loop = asyncio.get_running_loop()
    stop = threading.Event()

    def deliver(kind: Kind, body: Json, deleted: bool) -> None:
        loop.call_soon_threadsafe(listener, kind, body, deleted)

    async def skip_finished(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        url = request.url
        kind = next((kind for kind in finished.KINDS if url.path.endswith(kind.path())), None)
        if kind is None or "watch" in url.query:
            return await send(request)
        request.url = url.update_query(fieldSelector=finished.UNFINISHED, resourceVersion="0")
        response = await send(request)
        if response.status == 400:
            response.release()
            request.url = url
            return await send(request)
        if response.ok:
            loop.call_soon_threadsafe(list_the_rest, kind)
        return response

    def operate() -> None:
        while not stop.is_set():
            asyncio.run(_operate(_registry(kinds, deliver), skip_finished, stop))
            if not stop.wait(_RETRY_DELAY):
                log.warning("The watch on the custom resources ended, and starts again")

    threading.Thread(target=operate, name="kopf", daemon=True).start()
    try:
        while True:
            await asyncio.Future()
    finally:
        stop.set()


async def _operate(
    registry: kopf.OperatorRegistry, middleware: aiohttp.ClientMiddlewareType, stop: threading.Event
) -> None:
    """Runs kopf until `stop` is set, or until it logs an error that it cannot retry and begins to exit."""
    exiting = asyncio.Event()
    logins: list[kopf.AiohttpSession] = []

    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        logins.append(await _session(middleware))
        return logins[-1]

    @kopf.on.cleanup(registry=registry)
    async def note_exit(**_: Any) -> None:
        exiting.set()

    operator = asyncio.create_task(
        kopf.operator(
            registry=registry, settings=_settings(), standalone=True, clusterwide=True, identity=_IDENTITY
        )
    )
    while not (operator.done() or exiting.is_set() or stop.is_set()):
        await asyncio.wait([operator], timeout=_RETRY_DELAY)
    # Left to itself kopf may never exit: the watches of the other kinds swallow their first cancellation.
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=_RETRY_DELAY)
    for login in logins:  # kopf closes them only in an exit of its own
        await login.aiohttp_session.close()


def _registry(kinds: Sequence[Kind], listener: Listener) -> kopf.OperatorRegistry:
    """Returns a kopf registry that passes events to the listener. Other handlers would write to resources."""
    registry = kopf.OperatorRegistry()

    async def on_event(*, event: kopf.RawEvent, param: Any = None, **_: Any) -> None:
        listener(param, dict(event["object"]), event["type"] == "DELETED")

    for kind in kinds:
        kopf.on.event(kind.api_version, kind.plural, id=kind.plural, param=kind, registry=registry)(on_event)
    return registry


async def _session(middleware: aiohttp.ClientMiddlewareType) -> kopf.AiohttpSession:
    """Returns a session for kopf with the controller's own credentials. kopf asks again after a 401."""
    credentials = await Credentials.load(None, None)
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=credentials.tls),
        headers=await credentials.headers(),
        proxy=credentials.proxy,
        middlewares=[middleware],
    )
    return kopf.AiohttpSession(server=credentials.server, aiohttp_session=session)


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # it would need to list and watch every CRD and namespace
    # A watch that stays open and silent is renewed within seconds.
    settings.watching.server_timeout = _WATCH_SECONDS
    settings.watching.client_timeout = _WATCH_SECONDS + 3
    settings.networking.request_timeout = 30
    # Without end, since kopf stops watching every kind once it gives up on one.
    settings.networking.error_backoffs = itertools.repeat(_RETRY_DELAY)
    return settings

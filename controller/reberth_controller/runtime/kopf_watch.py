"""Watches the custom resources with kopf, in a thread of its own: on exit it cancels its whole loop."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import aiohttp
import kopf

from reberth.api.kinds import Kind
from reberth.kube.auth.credentials import Credentials
from reberth.kube.client.api import Json

log = logging.getLogger(__name__)

Listener = Callable[[Kind, Json, bool], object]
"""Takes a resource as it now is, and whether it has been deleted."""

_RESTART_DELAY = 1.0
_WATCH_SECONDS = 10
# Used only for peering, which is off. kopf's default needs the user's name, and a pod's user has none.
_IDENTITY: Any = "reberth"


async def follow(kinds: Iterable[Kind], listener: Listener) -> NoReturn:
    """Watches the kinds until cancelled, and calls the listener with each event on the caller's loop."""
    loop = asyncio.get_running_loop()
    registry = _registry(kinds, lambda *change: loop.call_soon_threadsafe(listener, *change))
    stop = threading.Event()
    thread = threading.Thread(target=_operate, args=(registry, stop), name="kopf", daemon=True)
    thread.start()
    try:
        while True:
            await asyncio.Future()
    finally:
        stop.set()


def _operate(registry: kopf.OperatorRegistry, stop: threading.Event) -> None:
    while not stop.is_set():
        operator = kopf.operator(
            registry=registry,
            settings=_settings(),
            standalone=True,
            clusterwide=True,
            stop_flag=stop,
            identity=_IDENTITY,
        )
        try:
            asyncio.run(operator)
        except Exception as error:
            log.warning("The watch on the custom resources ended, and starts again: %r", error)
        stop.wait(_RESTART_DELAY)


def _registry(kinds: Iterable[Kind], listener: Listener) -> kopf.OperatorRegistry:
    """Returns a kopf registry that passes events to the listener. Other handlers would write to resources."""
    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(_log_in)

    async def on_event(*, event: kopf.RawEvent, param: Any = None, **_: Any) -> None:
        listener(param, dict(event["object"]), event["type"] == "DELETED")

    for kind in kinds:
        kopf.on.event(kind.api_version, kind.plural, id=kind.plural, param=kind, registry=registry)(on_event)
    return registry


async def _log_in(**_: Any) -> kopf.AiohttpSession:
    """Returns a session for kopf with the controller's own credentials. kopf asks again after a 401."""
    credentials = await Credentials.load(None, None)
    authorization = await credentials.authorization()
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=credentials.tls),
        headers={"Authorization": authorization} if authorization else None,
        proxy=credentials.proxy,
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
    settings.networking.error_backoffs = (0.2, 0.5, 1, 1, 2, 2)
    return settings

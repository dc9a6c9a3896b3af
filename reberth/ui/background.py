"""Runs slow work beside the server, so that the page stays quick and Ctrl-C never waits for a search."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from reberth.kube.client.errors import KubeError
from reberth.views import Failure
from reberth.views.errors import explained

log = logging.getLogger(__name__)
T = TypeVar("T")

_OLDEST_SECONDS = 30.0
_PAUSE_FACTOR = 3
"""A result is worked out again only after this many times as long as it took."""


async def in_thread(work: Callable[[], T]) -> T:
    """Runs the work in a daemon thread. The process would wait for one of `asyncio.to_thread` to end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Refresher(Generic[T]):
    """Keeps a slow result roughly current, for as long as somebody asks for it."""

    def __init__(self, compute: Callable[[], Awaitable[T]], shortest_pause: float) -> None:
        self._compute, self._shortest_pause = compute, shortest_pause
        self.value: T | None = None
        self.error: str | None = None
        """Why the latest attempt failed. `value` is then that of an earlier one."""
        self._task: asyncio.Task[None] | None = None
        self._version: object = None
        self._not_before = self._ended = -math.inf

    def refresh(self, version: object) -> None:
        """Starts to work the result out again, if it is old or was for another version of its input."""
        now = time.monotonic()
        is_due = self.error or version != self._version or now - self._ended > _OLDEST_SECONDS
        if is_due and now >= self._not_before:
            self._version, self._not_before = version, math.inf
            self._task = asyncio.create_task(self._run())

    async def wait_for_first(self, seconds: float) -> None:
        if self.value is None and self._task:
            await asyncio.wait([self._task], timeout=seconds)

    async def _run(self) -> None:
        began = time.monotonic()
        try:
            self.value, self.error = await self._compute(), None
        except (Failure, KubeError) as error:
            self.error = explained(error)
        except Exception as error:
            log.exception("Cannot work out a part of the page")
            self.error = f"This is a bug in Reberth: {error!r}. The terminal has the rest."
        self._ended = time.monotonic()
        self._not_before = self._ended + max(self._shortest_pause, _PAUSE_FACTOR * (self._ended - began))

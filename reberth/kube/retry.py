"""Exponential back-off, and a loop that retries a call. `KubeError.temporary` says what is worth a retry."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from reberth.kube.client.errors import KubeError

log = logging.getLogger(__name__)

T = TypeVar("T")


class Backoff:
    """A delay that doubles with each failure in a row."""

    def __init__(self, first: float = 0.1, longest: float = 3.0) -> None:
        self._first = self._delay = first
        self._longest = longest

    def reset(self) -> None:
        self._delay = self._first

    def next(self) -> float:
        """Returns the seconds to wait after one more failure."""
        delay, self._delay = self._delay, min(self._delay * 2, self._longest)
        return delay

    async def wait(self, what: str, error: Exception) -> None:
        """Logs the error, and sleeps for the next delay. One that is not the API's gets its traceback."""
        delay, bug = self.next(), None if isinstance(error, KubeError) else error
        log.warning("Trying again in %.1f s: %s", delay, error, extra={"resource": what}, exc_info=bug)
        await asyncio.sleep(delay)


async def until_done(what: str, call: Callable[[], Awaitable[T]]) -> T:
    """Repeats the call until it returns, whatever it raises, so that one error never ends the process."""
    backoff = Backoff()
    while True:
        try:
            return await call()
        except Exception as error:
            await backoff.wait(what, error)

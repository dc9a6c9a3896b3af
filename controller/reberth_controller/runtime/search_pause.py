"""Pauses the planner threads at short intervals, so that the event loop can answer the webhook's requests.

The loop gives up the GIL at each read and write, and must then win it back from every thread that searches.
That costs one request many switch intervals, and a steady stream of them queues up.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_INTERVAL, _LONGEST_PAUSE = 0.005, 0.05
_ITERATIONS = 4
"""Enough iterations of the loop to read a request, run its handler and write the answer."""


class SearchPause:
    def __init__(self, loop: asyncio.AbstractEventLoop, now: Callable[[], float] = time.monotonic) -> None:
        self._loop, self._now = loop, now
        self._lock = threading.Lock()
        self._due = now() + _INTERVAL

    def pause_if_due(self) -> None:
        """Blocks a planner thread until the loop has done what was waiting. All threads pause together."""
        if self._now() < self._due:
            return
        with self._lock:
            if self._now() >= self._due:
                done = threading.Event()
                with suppress(RuntimeError):  # the loop has closed
                    self._loop.call_soon_threadsafe(self._set_after, _ITERATIONS, done)
                    done.wait(_LONGEST_PAUSE)
                self._due = self._now() + _INTERVAL

    def _set_after(self, iterations: int, done: threading.Event) -> None:
        if iterations:
            self._loop.call_soon(self._set_after, iterations - 1, done)
        else:
            done.set()

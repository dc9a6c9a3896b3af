"""Waits on a condition, and says what it last saw if the wait was in vain."""

import time
from collections.abc import Callable
from typing import TypeVar

from reberth.sandbox.errors import SandboxError

T = TypeVar("T")


class TimedOut(SandboxError):
    pass


def wait_for(
    condition: Callable[[], T | None], what: str, *, timeout: float = 60, describe: Callable[[], str] = str
) -> T:
    """Polls `condition` and returns its first true value, or raises TimedOut. AssertionErrors are retried."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while True:
        began = time.monotonic()
        try:
            if value := condition():
                return value
            last = repr(value)
        except AssertionError as error:
            last = str(error)
        if time.monotonic() >= deadline:
            raise TimedOut(f"Waited {timeout:g} s for {what}. Last seen: {last}\n{describe()}".rstrip())
        # A costly condition, such as a list of many pods, must not starve what it waits for.
        time.sleep(max(pause, min(3 * (time.monotonic() - began), 1)))
        pause = min(pause * 1.5, 0.2)

"""The time, as a value that is passed in, so that a test can run an hour of time-outs in a moment."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Clock:
    now: Callable[[], float] = time.time
    """Seconds since the epoch, for what is stored in the cluster."""
    monotonic: Callable[[], float] = time.monotonic
    """Seconds that never go back, for deadlines in memory."""


SYSTEM_CLOCK = Clock()

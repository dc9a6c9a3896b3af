"""How far a running job's own estimate is believed."""

from math import inf

_LOOKS = (1.25, 1.5, 2.0, 3.0)
"""Multiples of the estimate. From the last on, it is not believed at all."""


def remaining(expected: float, elapsed: float) -> float:
    """A job that is late is taken to need as long again as it is late. Never 0: it still has its GPUs."""
    return abs(expected - elapsed) or expected / 1000 if elapsed < _LOOKS[-1] * expected else inf


def next_doubt(expected: float, elapsed: float) -> float:
    """The time until those who wait for its GPUs should think again, if it has not ended."""
    return next((look * expected - elapsed for look in _LOOKS if look * expected > elapsed), inf)

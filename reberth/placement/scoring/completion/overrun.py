"""Estimates how long a running job has left, also when it overruns its stated duration."""

from math import inf

_RECHECKS = (1.25, 1.5, 2.0, 3.0)
"""Multiples of the estimate. From the last on, it is not believed at all."""


def remaining(expected: float, elapsed: float) -> float:
    """Returns the seconds left, never 0. A late job is taken to need as long again as it is late."""
    return abs(expected - elapsed) or expected / 1000 if elapsed < _RECHECKS[-1] * expected else inf


def next_recheck(expected: float, elapsed: float) -> float:
    """Returns the seconds until jobs that wait for this one's GPUs should be booked again, if it runs on."""
    return next(
        (multiple * expected - elapsed for multiple in _RECHECKS if multiple * expected > elapsed), inf
    )

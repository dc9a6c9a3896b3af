"""`make unit` tries a tenth of each random test's cases. `make test`, and so CI, tries them all."""

import os

SAMPLING = bool(os.environ.get("REBERTH_SAMPLE_CASES"))


class SampleDone(BaseException):
    """Ends a test as passed once its sample has run, before it asks what all of its cases covered."""


def sample_size(cases):
    return max(cases // 10, 3) if SAMPLING else cases


def seeds(count, first=0):
    """Yields the seeds of a test's one loop over random cases."""
    yield from range(first, first + sample_size(count))
    if SAMPLING:
        raise SampleDone

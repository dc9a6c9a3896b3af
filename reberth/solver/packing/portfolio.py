"""Interleaves several methods on one problem. Work is counted, so every machine gets the same answer."""

from collections.abc import Generator, Sequence
from typing import TypeVar

from reberth.solver.packing.problem import Outcome
from reberth.solver.result import Expired, Unsolved

_Result = TypeVar("_Result")

Work = Generator[int, None, _Result]
"""A computation that yields the number of steps it has just done. A step is some tens of microseconds."""

Method = Work[Outcome | None]
"""A way to solve a problem, which ends with None if it gives up."""


def interleave(methods: Sequence[tuple[Method, float]], expired: Expired) -> Outcome:
    """Runs methods in turn, by their shares of steps, until one answers. One must never give up."""
    shares = dict(methods)
    spent = dict.fromkeys(shares, 0.0)
    while True:
        method = min(spent, key=spent.__getitem__)
        try:
            steps = next(method)
        except StopIteration as end:
            answer: Outcome | None = end.value
            if answer is not None:
                return answer
            del spent[method]
            continue
        spent[method] += steps / shares[method]
        # Once for each step, since a work budget counts these calls.
        for _ in range(steps):
            if expired():
                return Unsolved.OUT_OF_TIME

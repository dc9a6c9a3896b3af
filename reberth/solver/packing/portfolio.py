"""Lets several methods work on one problem by turns. Work is counted, so every machine gets one answer."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from reberth.solver.packing.problem import Outcome
from reberth.solver.result import Unsolved

_Result = TypeVar("_Result")

Work = Generator[int, None, _Result]
"""Yields the number of steps that it has just done. A step is some tens of microseconds."""

Method = Work[Outcome | None]
"""Ends with None if it gives up."""


def interleave(methods: Sequence[tuple[Method, float]], expired: Callable[[], bool]) -> Outcome:
    """The first answer of any method. Each comes with its share of the steps, and one must never give up."""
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
        # Once for each step, since some callers measure effort by counting these calls.
        for _ in range(steps):
            if expired():
                return Unsolved.OUT_OF_TIME

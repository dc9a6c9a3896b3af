"""Lets a long computation pause between short steps, so that an event loop can answer calls meanwhile."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Steps: TypeAlias = Generator[None, None, T]
"""A computation that yields wherever it may be paused, and returns its result."""


def finish(steps: Steps[T]) -> T:
    """Runs all the steps, and returns their result."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: T = end.value
            return result

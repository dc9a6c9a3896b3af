"""Makes the same call for many objects, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar, cast

T = TypeVar("T")
R = TypeVar("R")


async def each(items: Iterable[T], call: Callable[[T], Awaitable[R]], width: int = 16) -> list[R]:
    """Runs `call` on each item, `width` at a time, and returns the results in order.

    A failure is raised only once all calls have ended, so that none lands after a clean-up.
    """
    turns = asyncio.Semaphore(width)

    async def take_turn(item: T) -> R:
        async with turns:
            return await call(item)

    results = await asyncio.gather(*map(take_turn, items), return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return cast("list[R]", results)

"""Which failures of the API are waited out, and for how long."""

import asyncio
import logging

from reberth.kube.client.errors import ApiError, KubeError, WriteRefused

log = logging.getLogger(__name__)

_FIRST, _LONGEST = 0.1, 3.0


def may_pass(error: KubeError) -> bool:
    """A 401 passes with the next token, a 409 with the next read, a 410 with the next list."""
    passing = isinstance(error, ApiError) and error.status in (401, 408, 409, 410)
    return passing or error.temporary or isinstance(error, WriteRefused)


class Backoff:
    def __init__(self) -> None:
        self._delay = _FIRST

    def reset(self) -> None:
        self._delay = _FIRST

    async def wait(self, what: str, error: Exception) -> None:
        log.warning("Trying again in %.1f s: %s", self._delay, error, extra={"resource": what})
        await asyncio.sleep(self._delay)
        self._delay = min(self._delay * 2, _LONGEST)

"""Turns Ctrl-C and SIGTERM into a KeyboardInterrupt that cannot get lost."""

import signal
from collections.abc import Callable


def catch_interrupts() -> Callable[[], None]:
    """Makes both signals raise KeyboardInterrupt. Returns a function that raises it again if one has come.

    Call that now and then: Python drops an exception that strikes a finalizer, as that of an HTTP response.
    """
    received: list[int] = []

    def check() -> None:
        if received:
            raise KeyboardInterrupt

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        check()

    for ending in signal.SIGINT, signal.SIGTERM:
        signal.signal(ending, interrupt)
    return check

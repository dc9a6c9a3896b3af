"""A signal ends a command even if its exception is dropped."""

import io
import signal

import pytest

from reberth.cli.interrupts import catch_interrupts


class Response(io.RawIOBase):
    def close(self):
        signal.raise_signal(signal.SIGTERM)


def test_a_signal_that_strikes_a_finalizer_is_raised_again():
    handlers = {ending: signal.getsignal(ending) for ending in (signal.SIGINT, signal.SIGTERM)}
    try:
        check = catch_interrupts()
        check()

        Response()

        with pytest.raises(KeyboardInterrupt):
            check()
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)

"""Ends a command that could not do its work with one line and exit code 2, since 1 means a refusal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from reberth.kube.client.errors import KubeError
from reberth.views import Failure
from reberth.views.errors import explained

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@contextmanager
def reported(*expected: type[Exception]) -> Iterator[None]:
    """Turns a Failure, an API or file error, or one of `expected` into one line and the exit code 2."""
    expected += (Failure, KubeError, OSError)
    try:
        yield
    except expected as error:
        tell(f"error: {explained(error)}")
        raise typer.Exit(2) from error


def tell(message: str) -> None:
    typer.echo(printable(message), err=True)


def printable(text: str) -> str:
    """Returns the text with control characters blanked, so that no name can steer the terminal."""
    return _CONTROL.sub(" ", text)

"""Ends a command that could not do its work with one line and exit code 2, since 1 means a refusal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from reberth.kube.client.errors import ApiError, Forbidden, KubeError
from reberth.views import Failure

_DENIED = re.compile(
    r'User "(.*?)" cannot (\w+) resource "(.*?)" in API group "(.*?)"(?: in the namespace "(.*?)")?'
)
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


def explained(error: Exception) -> str:
    """Returns the error's text for a user, with advice on the fix for a missing permission or a 401."""
    if isinstance(error, Forbidden) and (denied := _DENIED.search(error.message)):
        user, verb, resource, group, namespace = denied.groups()
        what = f"{verb} {resource}{f'.{group}' if group else ''}"
        where = f"in the namespace {namespace}" if namespace else "across the cluster"
        return f"{user} lacks the permission to {what} {where}. Ask for a role that grants it."
    if isinstance(error, ApiError) and error.status == 401:
        return "The cluster did not accept the kubeconfig's credentials. Log in again, or check --context."
    return str(error) or type(error).__name__


def tell(message: str) -> None:
    typer.echo(printable(message), err=True)


def printable(text: str) -> str:
    """Returns the text with control characters blanked, so that no name can steer the terminal."""
    return _CONTROL.sub(" ", text)

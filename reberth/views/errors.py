"""Words an error of the API server for the person who met it."""

import re

from reberth.kube.client.errors import ApiError, Forbidden

_DENIED = re.compile(
    r'User "(.*?)" cannot (\w+) resource "(.*?)" in API group "(.*?)"(?: in the namespace "(.*?)")?'
)


def explained(error: Exception) -> str:
    """Returns the error's text for a user, with advice on the fix for a missing permission or a 401."""
    if isinstance(error, Forbidden) and (denied := _DENIED.search(error.message)):
        return lacks_permission(*denied.groups())
    if isinstance(error, ApiError) and error.status == 401:
        return "The cluster did not accept the kubeconfig's credentials. Log in again, or check --context."
    return str(error) or type(error).__name__


def lacks_permission(user: str, verb: str, resource: str, group: str, namespace: str | None) -> str:
    what = f"{verb} {resource}{f'.{group}' if group else ''}"
    where = f"in the namespace {namespace}" if namespace else "across the cluster"
    return f"{user} lacks the permission to {what} {where}. Ask for a role that grants it."

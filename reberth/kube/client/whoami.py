"""Asks the API server who the caller is, as `kubectl auth whoami` does."""

import asyncio

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.model.objects import dig

_REVIEW = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)
_TIMEOUT = 3.0


async def username(api: Api) -> str | None:
    """Returns the caller's user name, or None if the API server does not give it promptly."""
    try:
        async with asyncio.timeout(_TIMEOUT):
            name = dig(await api.create(_REVIEW, {}), "status", "userInfo", "username")
    except (KubeError, TimeoutError):
        return None
    return name if isinstance(name, str) else None

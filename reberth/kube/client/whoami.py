"""Asks the API server who the caller is and what they may do, as `kubectl auth whoami` and `can-i` do."""

import asyncio

from reberth.api.kinds import Kind
from reberth.kube.client.api import Api
from reberth.kube.client.errors import KubeError
from reberth.model.objects import dig

_REVIEW = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", namespaced=False)
_ACCESS_REVIEW = Kind(
    "authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", namespaced=False
)
_TIMEOUT = 3.0


async def username(api: Api) -> str | None:
    """Returns the caller's user name, or None if the API server does not give it promptly."""
    try:
        async with asyncio.timeout(_TIMEOUT):
            name = dig(await api.create(_REVIEW, {}), "status", "userInfo", "username")
    except (KubeError, TimeoutError):
        return None
    return name if isinstance(name, str) else None


async def is_allowed(api: Api, verb: str, kind: Kind, namespace: str | None = None) -> bool:
    """True if the caller may use this verb on the kind, in the namespace or else across the cluster."""
    asked = {"namespace": namespace or "", "verb": verb, "group": kind.group, "resource": kind.plural}
    answer = await api.create(_ACCESS_REVIEW, {"spec": {"resourceAttributes": asked}})
    return dig(answer, "status", "allowed") is True

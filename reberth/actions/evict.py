"""Evicts a pod through the Eviction API. No other module sends an eviction, or deletes a user's pod."""

from reberth.api.kinds import POD
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError


async def evict(api: Api, namespace: str, name: str, uid: str, *, dry_run: bool = False) -> None:
    """Evicts the pod with that UID, so never a StatefulSet's new pod of the same name."""
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": name, "namespace": namespace},
        "deleteOptions": {"preconditions": {"uid": uid}},
    }
    await api.create(POD, body, name=name, subresource="eviction", dry_run=dry_run)


def why_postponed(error: ApiError) -> str:
    """Returns a move's message for an eviction that is to be tried again, quoting any PodDisruptionBudget."""
    cause = next((cause.message for cause in error.causes if cause.reason == "DisruptionBudget"), None)
    return f"waits to be evicted: {cause or error.message}"

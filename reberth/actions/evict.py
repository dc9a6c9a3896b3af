"""Evicts a pod through the Eviction API. No other module sends an eviction, or deletes a user's pod."""

import re
from contextlib import suppress

from reberth.api import names
from reberth.api.gangs import Stop
from reberth.api.kinds import POD
from reberth.api.moves import Move
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError, Conflict, NotFound

_WEBHOOK_DENIAL = re.compile(r'admission webhook "[^"]*" denied the request')
_SENT_BY_REBERTH = {names.EVICTED_BY_ANNOTATION: names.GROUP}


async def evict(
    api: Api, namespace: str, name: str, uid: str, *, foreground: bool = False, dry_run: bool = False
) -> None:
    """Evicts the pod with that UID, so never a StatefulSet's new pod of the same name.

    With `foreground`, what the pod owns is deleted at once, not after it has gone.
    """
    propagation = {"propagationPolicy": "Foreground"} if foreground else {}
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": name, "namespace": namespace, "annotations": _SENT_BY_REBERTH},
        "deleteOptions": {"preconditions": {"uid": uid}, **propagation},
    }
    await api.create(POD, body, name=name, subresource="eviction", dry_run=dry_run)


async def evict_member(api: Api, move: Move, *, dry_run: bool = False) -> None:
    """Evicts a gang's member, unless it has gone. A leader's workers are deleted together with it."""
    with suppress(NotFound, Conflict):
        foreground = move.stop == Stop.EVICT_LEADER
        await evict(api, move.namespace, move.pod, move.uid, foreground=foreground, dry_run=dry_run)


def budget_cause(error: ApiError) -> str | None:
    """Returns what a PodDisruptionBudget says, if one has refused the eviction."""
    return next((cause.message for cause in error.causes if cause.reason == "DisruptionBudget"), None)


def is_webhook_denial(message: str) -> bool:
    """True for an admission webhook's denial. Its code tells nothing: an operator's webhook may say 500."""
    return _WEBHOOK_DENIAL.match(message) is not None


def why_postponed(error: ApiError) -> str:
    """Returns a move's message for an eviction that is to be tried again, quoting any PodDisruptionBudget."""
    return f"waits to be evicted: {budget_cause(error) or error.message}"

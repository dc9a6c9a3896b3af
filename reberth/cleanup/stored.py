"""A pod with no controller, as it is kept in a Secret of the operator's namespace, and its way back."""

import base64
import json
import logging
from dataclasses import dataclass

from reberth.api import names
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Conflict
from reberth.kube.client.kinds import POD, SECRET
from reberth.model.objects import dig

log = logging.getLogger(__name__)

KEY = "pod.json"
LATEST_EVICTION = 120.0
"""Seconds after which an eviction that was never answered can no longer be carried out."""


@dataclass(frozen=True)
class Stored:
    secret: str
    namespace: str
    name: str
    uid: str
    """Of the pod that was stored."""
    manifest: Json

    @classmethod
    def read(cls, secret: Json) -> "Stored":
        """Raises ValueError if it has been edited into something else."""
        title = secret["metadata"]["name"]
        try:
            manifest = json.loads(base64.b64decode(secret["data"][KEY]))
            meta = manifest["metadata"]
            POD.path(meta["namespace"], meta["name"])
            uid = meta["annotations"][names.RECREATED_FROM_ANNOTATION]
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the Secret {title} has no stored pod under {KEY}: {error!r}") from error
        return cls(title, meta["namespace"], meta["name"], uid, manifest)


def secret_name(uid: str) -> str:
    return f"reberth-pod-{uid}"


def is_untouched(pod: Json | None, uid: str) -> bool:
    return pod is not None and pod["metadata"]["uid"] == uid and not dig(pod, "metadata", "deletionTimestamp")


async def discard(api: Api, namespace: str, uid: str) -> None:
    await api.delete(SECRET, secret_name(uid), namespace)


async def restore(api: Api, namespace: str, stored: Stored) -> Json | None:
    """Returns the pod of that name, which may still be the old one. Safe to repeat."""
    pod = await api.find(POD, stored.name, stored.namespace)
    if pod is None:
        try:
            pod = await api.create(POD, stored.manifest)
        except Conflict:
            return None
    if dig(pod, "metadata", "uid") == stored.uid:
        return pod
    if is_copy(pod, stored.uid):
        await discard(api, namespace, stored.uid)
    else:  # Somebody took the name. The Secret stays, but must not bring the pod back one day by itself.
        await api.patch(
            SECRET, stored.secret, {"metadata": {"labels": {names.STORED_LABEL: None}}}, namespace
        )
        log.warning(
            "Another pod is called %s/%s. The Secret %s stays.", stored.namespace, stored.name, stored.secret
        )
    return pod


def is_copy(pod: Json, uid: str) -> bool:
    return bool(dig(pod, "metadata", "annotations", names.RECREATED_FROM_ANNOTATION) == uid)

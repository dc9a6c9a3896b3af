"""Stores a pod that has no controller in a Secret before its eviction, and creates it again from there.

It is a Secret since a pod's environment can hold credentials. Nothing owns it, so it outlives its drain.
"""

import base64
import json
import logging
from dataclasses import dataclass

from reberth.actions.pod_manifest import manifest_of
from reberth.api import names
from reberth.api.base import epoch
from reberth.api.kinds import POD, SECRET
from reberth.api.moves import Move
from reberth.kube.client.api import Api, Json
from reberth.kube.client.errors import Conflict
from reberth.model.objects import dig

log = logging.getLogger(__name__)

KEY = "pod.json"
LATEST_EVICTION = 120.0
"""Seconds after which an eviction that was never answered can no longer be carried out."""


@dataclass(frozen=True)
class StoredPod:
    secret: str
    namespace: str
    name: str
    uid: str
    """Of the pod that was stored."""
    manifest: Json

    @classmethod
    def read(cls, secret: Json) -> "StoredPod":
        """Parses the Secret. Raises ValueError if it has been edited into something else."""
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
    """True if this is still the pod with that UID, and it is not being deleted."""
    return pod is not None and pod["metadata"]["uid"] == uid and not dig(pod, "metadata", "deletionTimestamp")


async def store(api: Api, namespace: str, move: Move, drain_uid: str, *, dry_run: bool = False) -> Json:
    """Saves the pod's manifest in a Secret and returns it. Raises NotFound or Conflict if the pod is gone."""
    pod = await api.get(POD, move.pod, move.namespace)
    if pod["metadata"]["uid"] != move.uid:
        raise Conflict(409, "Conflict", f"{move.key} is another pod by now")
    manifest, name = manifest_of(pod), secret_name(move.uid)
    labels = {"app.kubernetes.io/managed-by": "reberth", names.STORED_LABEL: drain_uid}
    secret = {
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "stringData": {KEY: json.dumps(manifest)},
    }
    try:
        await api.create(SECRET, secret, dry_run=dry_run)
    except Conflict:  # from an earlier try, perhaps by an earlier drain
        await api.patch(SECRET, name, secret, namespace, dry_run=dry_run)
    return manifest


def is_expired(secret: Json, now: float) -> bool:
    """True once the stored pod's Secret is so old that an unanswered eviction can no longer take effect."""
    return now - epoch(secret["metadata"]["creationTimestamp"]) > LATEST_EVICTION


async def discard(api: Api, namespace: str, uid: str) -> None:
    await api.delete(SECRET, secret_name(uid), namespace)


async def restore(api: Api, namespace: str, stored: StoredPod) -> Json | None:
    """Recreates the pod if its name is free, then deletes its Secret. Returns whichever pod has the name."""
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
        unlabelled = {"metadata": {"labels": {names.STORED_LABEL: None}}}
        await api.patch(SECRET, stored.secret, unlabelled, namespace)
        log.warning(
            "Another pod is called %s/%s. The Secret %s stays.", stored.namespace, stored.name, stored.secret
        )
    return pod


def is_copy(pod: Json, uid: str) -> bool:
    return bool(dig(pod, "metadata", "annotations", names.RECREATED_FROM_ANNOTATION) == uid)

"""Takes a pod out of its ReplicaSet, for a surge."""

from reberth.api import names
from reberth.api.moves import Move
from reberth.cleanup.writes import is_vouched_for, owners_of, vouch
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import DEPLOYMENT, POD
from reberth.model.objects import dig
from reberth.workloads.deployment import TEMPLATE_HASH_LABEL


async def detach(api: Api, move: Move, *, dry_run: bool = False) -> None:
    """One patch, so that at no moment is the pod without an owner, or without the way back."""
    name = (move.workload or "").partition("/")[2]
    uid = (await api.get(DEPLOYMENT, name, move.namespace))["metadata"]["uid"]
    await vouch(api, move.namespace, move.pod, move.uid, detached=True, dry_run=dry_run)

    def change(live: Json) -> Json | None:
        template_hash = dig(live, "metadata", "labels", TEMPLATE_HASH_LABEL)
        if template_hash is None or dig(live, "metadata", "deletionTimestamp"):
            return None
        if not (dry_run or is_vouched_for(live)):
            return None  # a return has just withdrawn it; the next round tries again
        others = [owner for owner in owners_of(live) if not owner.get("controller") and owner["uid"] != uid]
        return {
            "metadata": {
                "labels": {TEMPLATE_HASH_LABEL: None, names.DETACHED_LABEL: template_hash},
                "annotations": {names.DETACHED_FROM_ANNOTATION: name},
                "ownerReferences": [*others, reference(DEPLOYMENT, name, uid)],
            }
        }

    await edit(api, POD, move.pod, move.namespace, change, uid=move.uid, dry_run=dry_run)

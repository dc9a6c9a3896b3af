"""Detaches a running pod from its ReplicaSet, for a surge, and reattaches it."""

from reberth.api import names
from reberth.api.kinds import DEPLOYMENT, POD, REPLICA_SET
from reberth.api.moves import Move
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.events import reference
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.workloads.deployment import TEMPLATE_HASH_LABEL


async def detach(api: Api, move: Move, *, dry_run: bool = False) -> None:
    """Takes the pod out of its ReplicaSet by a label, making the Deployment its owner in the same patch."""
    name = move.workload_ref.name
    uid = (await api.get(DEPLOYMENT, name, move.namespace))["metadata"]["uid"]
    await _set_condition(api, move.namespace, move.pod, move.uid, detached=True, dry_run=dry_run)

    def change(live: Json) -> Json | None:
        template_hash = dig(live, "metadata", "labels", TEMPLATE_HASH_LABEL)
        if template_hash is None or dig(live, "metadata", "deletionTimestamp"):
            return None
        if not (dry_run or _has_condition(live)):
            return None  # a return has just withdrawn it; the next round tries again
        others = [owner for owner in _owners_of(live) if not owner.get("controller") and owner["uid"] != uid]
        return {
            "metadata": {
                "labels": {TEMPLATE_HASH_LABEL: None, names.DETACHED_LABEL: template_hash},
                "annotations": {names.DETACHED_FROM_ANNOTATION: name},
                "ownerReferences": [*others, reference(DEPLOYMENT, name, uid)],
            }
        }

    await edit(api, POD, move.pod, move.namespace, change, uid=move.uid, dry_run=dry_run)


async def reattach(api: Api, pod: PodInfo, replica_set: Json) -> None:
    """Restores a detached pod's hash label and, so that it never looks bare, its ReplicaSet as controller."""
    meta = replica_set["metadata"]
    controller = reference(REPLICA_SET, meta["name"], meta["uid"])

    def change(live: Json) -> Json | None:
        template_hash = dig(live, "metadata", "labels", names.DETACHED_LABEL)
        if template_hash is None or any(owner.get("controller") for owner in _owners_of(live)):
            return None
        deployment = DEPLOYMENT.kind, pod.annotations[names.DETACHED_FROM_ANNOTATION]
        others = [owner for owner in _owners_of(live) if (owner["kind"], owner["name"]) != deployment]
        return {
            "metadata": {
                "labels": {TEMPLATE_HASH_LABEL: template_hash, names.DETACHED_LABEL: None},
                "annotations": {names.DETACHED_FROM_ANNOTATION: None},
                "ownerReferences": [*others, {**controller, "controller": True, "blockOwnerDeletion": True}],
            }
        }

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid)
    await _set_condition(api, pod.namespace, pod.name, pod.uid, detached=False)


async def _set_condition(
    api: Api, namespace: str, name: str, uid: str, *, detached: bool, dry_run: bool = False
) -> None:
    """Sets or removes the Detached condition. Without it, anyone could pass a pod off as detached."""

    def change(live: Json) -> Json | None:
        detached_again = not detached and dig(live, "metadata", "labels", names.DETACHED_LABEL)
        if _has_condition(live) == detached or detached_again:
            return None
        found = dig(live, "status", "conditions", default=[])
        conditions = [condition for condition in found if condition["type"] != names.DETACHED_CONDITION]
        if detached:
            conditions.append({"type": names.DETACHED_CONDITION, "status": "True"})
        return {"status": {"conditions": conditions}}

    await edit(api, POD, name, namespace, change, uid=uid, subresource="status", dry_run=dry_run)


def _has_condition(pod: Json) -> bool:
    conditions = dig(pod, "status", "conditions", default=[])
    return any((found["type"], found["status"]) == (names.DETACHED_CONDITION, "True") for found in conditions)


def _owners_of(pod: Json) -> list[Json]:
    return list(dig(pod, "metadata", "ownerReferences", default=()))


async def replica_set_of(api: Api, pod: PodInfo) -> Json | None:
    """Reads the ReplicaSet that a detached pod was taken out of."""
    name = f"{pod.annotations[names.DETACHED_FROM_ANNOTATION]}-{pod.labels[names.DETACHED_LABEL]}"
    return await api.find(REPLICA_SET, name, pod.namespace)

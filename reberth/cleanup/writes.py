"""The writes that take Reberth's marks off nodes, pods and its own resources. Each is safe to repeat."""

from reberth.api import names
from reberth.api.moves import Move
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.events import reference
from reberth.kube.client.kinds import DEPLOYMENT, NODE, POD, REPLICA_SET
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.workloads.deployment import TEMPLATE_HASH_LABEL


def without_finalizer(body: Json) -> Json | None:
    finalizers = body["metadata"].get("finalizers", [])
    others = [finalizer for finalizer in finalizers if finalizer != names.FINALIZER]
    return None if others == finalizers else {"metadata": {"finalizers": others}}


def cordoned_by(node: Json) -> list[str]:
    """The UIDs of the drains that want the node's cordon. The last to let go of it lifts it."""
    return str(dig(node, "metadata", "annotations", names.CORDONED_BY_ANNOTATION, default="")).split()


async def unmark(api: Api, node: str, drain_uid: str, *, uncordon: bool) -> None:
    def change(live: Json) -> Json | None:
        patch: Json = {"metadata": {}}
        if dig(live, "metadata", "labels", names.DRAINING_LABEL) == drain_uid:
            patch["metadata"]["labels"] = {names.DRAINING_LABEL: None}
        if uncordon and drain_uid in cordoned_by(live):
            others = " ".join(uid for uid in cordoned_by(live) if uid != drain_uid)
            patch["metadata"]["annotations"] = {names.CORDONED_BY_ANNOTATION: others or None}
            if not others and not _cordoned_by_another(live, api.field_manager):
                patch["spec"] = {"unschedulable": None}
        return patch if patch["metadata"] else None

    await edit(api, NODE, node, None, change)


def _cordoned_by_another(node: Json, our_manager: str) -> bool:
    """Somebody lifted our cordon and set their own, or applied it as theirs too."""
    return any(
        entry.get("manager") != our_manager
        and "f:unschedulable" in dig(entry, "fieldsV1", "f:spec", default={})
        for entry in dig(node, "metadata", "managedFields", default=[])
    )


async def set_fence(api: Api, node: str, token: str | None, *, dry_run: bool = False) -> None:
    """A new fence takes the place of an old one in the same write, so the node is never open in between."""

    def change(live: Json) -> Json | None:
        taints = dig(live, "spec", "taints", default=[])
        wanted = [taint for taint in taints if taint["key"] != names.FENCE]
        if token:
            wanted.append({"key": names.FENCE, "value": token, "effect": "NoSchedule"})
        return None if wanted == taints else {"spec": {"taints": wanted}}

    await edit(api, NODE, node, None, change, dry_run=dry_run)


async def ungate(api: Api, pod: PodInfo) -> None:
    def change(live: Json) -> Json | None:
        if not is_gated(live):
            return None
        others = [gate for gate in live["spec"]["schedulingGates"] if gate["name"] != names.GATE]
        return {"spec": {"schedulingGates": others or None}}

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid)


def is_gated(pod: Json) -> bool:
    return {"name": names.GATE} in dig(pod, "spec", "schedulingGates", default=[])


async def reattach(api: Api, pod: PodInfo, replica_set: Json) -> None:
    """Names the ReplicaSet itself: until an adoption, the pod would look like one with no controller."""
    meta = replica_set["metadata"]
    controller = reference(REPLICA_SET, meta["name"], meta["uid"])

    def change(live: Json) -> Json | None:
        template_hash = dig(live, "metadata", "labels", names.DETACHED_LABEL)
        if template_hash is None or any(owner.get("controller") for owner in owners_of(live)):
            return None
        deployment = DEPLOYMENT.kind, pod.annotations[names.DETACHED_FROM_ANNOTATION]
        others = [owner for owner in owners_of(live) if (owner["kind"], owner["name"]) != deployment]
        return {
            "metadata": {
                "labels": {TEMPLATE_HASH_LABEL: template_hash, names.DETACHED_LABEL: None},
                "annotations": {names.DETACHED_FROM_ANNOTATION: None},
                "ownerReferences": [*others, {**controller, "controller": True, "blockOwnerDeletion": True}],
            }
        }

    await edit(api, POD, pod.name, pod.namespace, change, uid=pod.uid)
    await vouch(api, pod.namespace, pod.name, pod.uid, detached=False)


async def vouch(
    api: Api, namespace: str, name: str, uid: str, *, detached: bool, dry_run: bool = False
) -> None:
    """Sets or removes the condition without which anyone could pass a pod off as detached, to be evicted."""

    def change(live: Json) -> Json | None:
        detached_again = not detached and dig(live, "metadata", "labels", names.DETACHED_LABEL)
        if is_vouched_for(live) == detached or detached_again:
            return None
        found = dig(live, "status", "conditions", default=[])
        conditions = [condition for condition in found if condition["type"] != names.DETACHED_CONDITION]
        if detached:
            conditions.append({"type": names.DETACHED_CONDITION, "status": "True"})
        return {"status": {"conditions": conditions}}

    await edit(api, POD, name, namespace, change, uid=uid, subresource="status", dry_run=dry_run)


def is_vouched_for(pod: Json) -> bool:
    conditions = dig(pod, "status", "conditions", default=[])
    return any((found["type"], found["status"]) == (names.DETACHED_CONDITION, "True") for found in conditions)


def owners_of(pod: Json) -> list[Json]:
    return list(dig(pod, "metadata", "ownerReferences", default=()))


async def evict(api: Api, move: Move, *, dry_run: bool = False) -> None:
    """The UID keeps a StatefulSet's new pod from being taken for the old one of that name."""
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": move.pod, "namespace": move.namespace},
        "deleteOptions": {"preconditions": {"uid": move.uid}},
    }
    await api.create(POD, body, name=move.pod, subresource="eviction", dry_run=dry_run)

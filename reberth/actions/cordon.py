"""Cordons and uncordons a node, recording which drains did, so that nobody else's cordon is ever lifted."""

from reberth.api import names
from reberth.api.kinds import NODE
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.model.objects import dig


async def cordon(
    api: Api, node: str, node_uid: str, drain_uid: str, *, with_label: bool = True, dry_run: bool = False
) -> None:
    """Cordons and labels the node for a drain. It shares another drain's cordon, but claims nobody else's."""

    def change(live: Json) -> Json | None:
        patch: Json = {"metadata": {}}
        if with_label and dig(live, "metadata", "labels", names.DRAINING_LABEL) != drain_uid:
            patch["metadata"]["labels"] = {names.DRAINING_LABEL: drain_uid}
        if not dig(live, "spec", "unschedulable"):
            patch["metadata"]["annotations"] = {names.CORDONED_BY_ANNOTATION: drain_uid}
            patch["spec"] = {"unschedulable": True}
        elif (owners := cordoned_by(live)) and drain_uid not in owners:
            patch["metadata"]["annotations"] = {names.CORDONED_BY_ANNOTATION: " ".join([*owners, drain_uid])}
        return patch if patch["metadata"] else None

    await edit(api, NODE, node, None, change, uid=node_uid, dry_run=dry_run)


async def label_draining(api: Api, node: str, node_uid: str, drain_uid: str) -> None:
    """Labels the node as being drained, without cordoning it, unless another drain has."""

    def change(live: Json) -> Json | None:
        if dig(live, "metadata", "labels", names.DRAINING_LABEL):
            return None
        return {"metadata": {"labels": {names.DRAINING_LABEL: drain_uid}}}

    await edit(api, NODE, node, None, change, uid=node_uid)


def cordoned_by(node: Json) -> list[str]:
    """Returns the UIDs of the drains that want the node's cordon. The last to let go of it lifts it."""
    return str(dig(node, "metadata", "annotations", names.CORDONED_BY_ANNOTATION, default="")).split()


def is_cordoned_only_by(node: Json, drain_uid: str) -> bool:
    return cordoned_by(node) == [drain_uid] and not _cordoned_by_another(node, names.FIELD_MANAGER)


async def release_node(api: Api, node: str, drain_uid: str, *, uncordon: bool) -> bool:
    """Removes the drain's label. With `uncordon`, also lifts its cordon, unless others still want that.

    Returns True if the node is schedulable afterwards.
    """

    def change(live: Json) -> Json | None:
        patch: Json = {"metadata": {}}
        if dig(live, "metadata", "labels", names.DRAINING_LABEL) == drain_uid:
            patch["metadata"]["labels"] = {names.DRAINING_LABEL: None}
        if uncordon and drain_uid in cordoned_by(live):
            others = " ".join(uid for uid in cordoned_by(live) if uid != drain_uid)
            patch["metadata"]["annotations"] = {names.CORDONED_BY_ANNOTATION: others or None}
            if not others and not _cordoned_by_another(live, names.FIELD_MANAGER):
                patch["spec"] = {"unschedulable": None}
        return patch if patch["metadata"] else None

    live = await edit(api, NODE, node, None, change)
    return live is not None and not dig(live, "spec", "unschedulable")


def _cordoned_by_another(node: Json, our_manager: str) -> bool:
    """True if somebody lifted our cordon and set their own, or applied it as theirs too."""
    return any(
        entry.get("manager") != our_manager
        and "f:unschedulable" in dig(entry, "fieldsV1", "f:spec", default={})
        for entry in dig(node, "metadata", "managedFields", default=[])
    )

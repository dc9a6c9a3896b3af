"""Cordons a source and labels it, remembering who did, so that nobody else's cordon is ever lifted."""

from reberth.api import names
from reberth.cleanup.writes import cordoned_by
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.kinds import NODE
from reberth.model.objects import dig


async def mark(
    api: Api, node: str, node_uid: str, drain_uid: str, *, with_label: bool = True, dry_run: bool = False
) -> None:
    """A cordon that another drain has set is shared from now on. One that anybody else has set is theirs."""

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


async def label(api: Api, node: str, node_uid: str, drain_uid: str) -> None:
    """Shows that the node is to be emptied, without closing it. Another drain's label does as well."""

    def change(live: Json) -> Json | None:
        if dig(live, "metadata", "labels", names.DRAINING_LABEL):
            return None
        return {"metadata": {"labels": {names.DRAINING_LABEL: drain_uid}}}

    await edit(api, NODE, node, None, change, uid=node_uid)

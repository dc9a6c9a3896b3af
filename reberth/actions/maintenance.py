"""Sets and removes a rollout's marks on a node: its taint, and the maintenance label."""

from reberth.api import names
from reberth.api.kinds import NODE
from reberth.api.node_rollout import Maintenance
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.model.objects import dig


def awaited_by(node: Json) -> str | None:
    """Returns the UID of the rollout whose taint the node has, if any."""
    taints = dig(node, "spec", "taints", default=[])
    return next((taint.get("value", "") for taint in taints if taint["key"] == names.ROLLOUT_TAINT), None)


def maintained_for(node: Json) -> str | None:
    """Returns the UID of the rollout that has labelled the node `ready`, and not put it back in service."""
    uid: str | None = dig(node, "metadata", "annotations", names.MAINTENANCE_FOR_ANNOTATION)
    return uid


async def steer_away(api: Api, node: str, rollout_uid: str, wanted: bool) -> None:
    """Sets the rollout's taint, in the place of any other rollout's, or removes it."""

    def change(live: Json) -> Json | None:
        if (awaited_by(live) == rollout_uid) == wanted:
            return None
        others = [
            taint for taint in dig(live, "spec", "taints", default=[]) if taint["key"] != names.ROLLOUT_TAINT
        ]
        own = {"key": names.ROLLOUT_TAINT, "value": rollout_uid, "effect": "PreferNoSchedule"}
        return {"spec": {"taints": [*others, own] if wanted else others}}

    await edit(api, NODE, node, None, change)


async def label_ready(
    api: Api, node: str, node_uid: str, rollout_uid: str, *, again: bool = False, dry_run: bool = False
) -> None:
    """Asks for the node's maintenance. Only with `again` does it overwrite the answer to this rollout."""

    def change(live: Json) -> Json | None:
        asked = maintained_for(live) == rollout_uid
        return None if asked and not again else _marks(Maintenance.READY, rollout_uid)

    await edit(api, NODE, node, None, change, uid=node_uid, dry_run=dry_run)


async def answer(api: Api, node: str, node_uid: str, outcome: Maintenance, *, dry_run: bool = False) -> None:
    """Labels the node with the outcome of its maintenance, unless it has an answer already."""

    def change(live: Json) -> Json | None:
        return (
            {"metadata": {"labels": {names.MAINTENANCE_LABEL: outcome.value}}} if is_asked_for(live) else None
        )

    await edit(api, NODE, node, None, change, uid=node_uid, dry_run=dry_run)


async def withdraw_ready(api: Api, node: str, rollout_uid: str) -> None:
    """Takes back a request that has no answer. The annotation stays, to say why the node is cordoned."""

    def change(live: Json) -> Json | None:
        return (
            _marks(None, rollout_uid) if is_asked_for(live) and maintained_for(live) == rollout_uid else None
        )

    await edit(api, NODE, node, None, change)


async def unlabel(api: Api, node: str, rollout_uid: str) -> None:
    """Removes the maintenance label and its annotation, if they are this rollout's."""
    await edit(
        api,
        NODE,
        node,
        None,
        lambda live: _marks(None, None) if maintained_for(live) == rollout_uid else None,
    )


def is_asked_for(node: Json) -> bool:
    return bool(dig(node, "metadata", "labels", names.MAINTENANCE_LABEL) == Maintenance.READY)


def _marks(label: Maintenance | None, rollout_uid: str | None) -> Json:
    labels, annotations = (
        {names.MAINTENANCE_LABEL: label and label.value},
        {names.MAINTENANCE_FOR_ANNOTATION: rollout_uid},
    )
    return {"metadata": {"labels": labels, "annotations": annotations}}

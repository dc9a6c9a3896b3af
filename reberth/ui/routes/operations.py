"""The routes of the Activity screen: lists, starts, pauses and cancels drains, Defrags and rollouts."""

from typing import Literal

from fastapi import APIRouter

from reberth.actions.maintenance import answer, is_asked_for
from reberth.api import names
from reberth.api.base import Model
from reberth.api.kinds import NODE, NODE_ROLLOUT
from reberth.api.node_rollout import Maintenance
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.model.objects import Json
from reberth.ui.cluster.base import Cluster
from reberth.ui.specs import OPERATION_KINDS, Form, KindName, not_installed, spec_of
from reberth.ui.summaries import has_finished, mentions, summary_of
from reberth.views import Failure, syntax
from reberth.views.errors import explained

_MOST_LISTED = 200
_STEMS = {"NodeDrain": "drain", "Defrag": "defrag", "NodeRollout": "rollout"}


class _Steering(Model):
    uid: str
    paused: bool | None = None
    retries: int | None = None


class _Outcome(Model):
    node: str
    uid: str
    outcome: Literal["done", "failed"]


def router(cluster: Cluster) -> APIRouter:
    routes = APIRouter(prefix="/operations")

    async def everything(kind: str) -> list[tuple[Json, bool]]:
        """Returns each object of a kind, with whether it is gone from the cluster."""
        try:
            existing = await cluster.objects(OPERATION_KINDS[kind])
        except NotFound as error:
            raise Failure(not_installed(OPERATION_KINDS[kind])) from error
        deleted = reversed(cluster.deleted(OPERATION_KINDS[kind]))
        return [*((body, False) for body in existing), *((body, True) for body in deleted)]

    @routes.get("")
    async def listed(search: str = "") -> Json:
        rows, problems, words = [], [], search.lower().split()
        for kind in OPERATION_KINDS:
            try:
                found = ((summary_of(kind, body, gone=gone), body) for body, gone in await everything(kind))
                rows += [row for row, body in found if not words or _matches(row, body, words)]
            except (Failure, Forbidden) as error:
                problems.append(explained(error))
        rows.sort(key=lambda row: (row["active"], row["created"], row["name"]), reverse=True)
        return {"rows": rows[:_MOST_LISTED], "omitted": len(rows[_MOST_LISTED:]), "problems": problems}

    @routes.get("/{kind}/{name}")
    async def one(kind: KindName, name: str) -> Json:
        for body, gone in await everything(kind):
            if body["metadata"]["name"] == name:
                parts = {part: body.get(part) or {} for part in ("spec", "status")}
                return {**summary_of(kind, body, gone=gone), **parts}
        return {"missing": True}

    @routes.post("/{kind}")
    async def start(kind: KindName, form: Form) -> Json:
        if form.assume_consent:
            raise Failure(f"Consent is only assumed in a plan. Label the pods {names.MOVABLE_LABEL}=always.")
        spec = spec_of(kind, form).to_json()
        metadata: Json = {"name": syntax.generated_name(_STEMS[kind], *spec.get("nodeNames", ())[:1])}
        if cluster.user:
            metadata["annotations"] = {names.REQUESTED_BY_ANNOTATION: cluster.user}
        try:
            await cluster.api.create(OPERATION_KINDS[kind], {"metadata": metadata, "spec": spec})
        except NotFound as error:
            raise Failure(not_installed(OPERATION_KINDS[kind])) from error
        return {"name": metadata["name"]}

    @routes.delete("/{kind}/{name}")
    async def cancel(kind: KindName, name: str, uid: str) -> Json:
        """Deletes an operation that has not finished. One that has is a record, and stays."""
        api, name = cluster.api, syntax.object_name(name, kind)
        body = await api.find(OPERATION_KINDS[kind], name)
        if body and has_finished(kind, body):
            raise Failure(f"The {kind} {name} has finished meanwhile, so there is nothing to cancel.")
        return {"deleted": await api.delete(OPERATION_KINDS[kind], name, uid=uid)}

    @routes.patch("/NodeRollout/{name}")
    async def steer(name: str, steering: _Steering) -> Json:
        spec = steering.to_json()
        patch = {"metadata": {"uid": spec.pop("uid")}, "spec": spec}
        await cluster.api.patch(NODE_ROLLOUT, syntax.object_name(name, "NodeRollout"), patch)
        return {}

    @routes.put("/maintenance")
    async def end_maintenance(given: _Outcome) -> Json:
        api, name = cluster.api, syntax.node_name(given.node)
        if (node := await api.find(NODE, name)) is None or not is_asked_for(node):
            raise Failure(
                f"{name} no longer waits for an answer: somebody else has given one, or it is gone."
            )
        await answer(api, name, given.uid, Maintenance(given.outcome))
        return {}

    return routes


def _matches(row: Json, body: Json, words: list[str]) -> bool:
    shown = (str(row[field] or "") for field in ("kind", "name", "phase", "who", "why", "subject"))
    text = " ".join([*shown, mentions(body)]).lower()
    return all(word in text for word in words)

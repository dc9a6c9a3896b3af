"""The routes of the Jobs screens: lists Jobs, asks where one would start, and sends it there."""

import asyncio

from fastapi import APIRouter

from reberth.api import kinds
from reberth.api.base import Model, Name
from reberth.api.job_transfer import DECIDED
from reberth.model.objects import Json, dig
from reberth.ui.cluster.base import Cluster
from reberth.ui.job_rows import STATES, job_rows
from reberth.views import Failure, syntax
from reberth.views.transfer_choices import review_transfer

_MOST_LISTED = 300


class _Target(Model):
    cluster: Name


def router(cluster: Cluster) -> APIRouter:
    routes = APIRouter()

    async def rows_in(namespace: str | None, name: str | None = None) -> list[Json]:
        found = await cluster.objects(kinds.JOB, namespace)
        pods, transfers = await asyncio.gather(
            cluster.if_readable(kinds.POD, namespace), cluster.if_readable(kinds.JOB_TRANSFER, namespace)
        )
        found = [job for job in found if name in (None, job["metadata"]["name"])]
        return [row for row in job_rows(found, pods, transfers) if name in (None, row["name"])]

    @routes.get("/jobs")
    async def listed(namespace: str = "", search: str = "") -> Json:
        rows, words = await rows_in(_checked(namespace) if namespace else None), search.lower().split()
        rows = [row for row in rows if all(word in _text_of(row) for word in words)]
        rows.sort(key=lambda row: row["created"], reverse=True)
        rows.sort(key=lambda row: STATES.index(row["state"]))
        brief = [{**row, "pods": None, "transfers": None} for row in rows[:_MOST_LISTED]]
        return {"rows": brief, "omitted": len(rows[_MOST_LISTED:])}

    @routes.get("/jobs/{namespace}/{name}")
    async def one(namespace: str, name: str) -> Json:
        return next(iter(await rows_in(_checked(namespace), name)), {"missing": True})

    @routes.post("/jobs/{namespace}/{name}/choices")
    async def choices(namespace: str, name: str) -> Json:
        status = await review_transfer(cluster.api, namespace, name)
        return {**status.to_json(), "denied": await cluster.why_not("create", kinds.JOB_TRANSFER, namespace)}

    @routes.post("/jobs/{namespace}/{name}/transfers")
    async def send(namespace: str, name: str, target: _Target) -> Json:
        metadata = {"name": syntax.generated_name(name), "namespace": _checked(namespace)}
        spec = {"job": name, "toCluster": target.cluster}
        await cluster.api.create(kinds.JOB_TRANSFER, {"metadata": metadata, "spec": spec})
        return {"name": metadata["name"]}

    @routes.delete("/transfers/{namespace}/{name}")
    async def cancel(namespace: str, name: str, uid: str) -> Json:
        """Deletes a transfer that is not decided. One that is says where its Job is, and stays."""
        api, where = cluster.api, (syntax.object_name(name, "The transfer"), _checked(namespace))
        if dig(await api.find(kinds.JOB_TRANSFER, *where), "status", "phase") in DECIDED:
            raise Failure("It has been decided meanwhile where the Job runs, so there is nothing to cancel.")
        return {"deleted": await api.delete(kinds.JOB_TRANSFER, *where, uid=uid)}

    return routes


def _checked(namespace: str) -> str:
    return syntax.namespace(namespace, "The text")


def _text_of(row: Json) -> str:
    return f"{row['namespace']}/{row['name']} {row['state']} {row.get('cluster') or ''}".lower()

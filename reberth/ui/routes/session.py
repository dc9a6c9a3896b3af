"""Tells the page which cluster it shows, and what its user may change there."""

import asyncio

from fastapi import APIRouter

from reberth.api.kinds import JOB, NAMESPACE, NODE, Kind
from reberth.kube.client.errors import Forbidden, NotFound
from reberth.model.objects import Json
from reberth.ui.cluster.base import Cluster
from reberth.ui.settings import Settings
from reberth.ui.specs import OPERATION_KINDS, not_installed


def router(cluster: Cluster, settings: Settings) -> APIRouter:
    routes = APIRouter()

    @routes.get("/session")
    async def session() -> Json:
        return {
            **await cluster.describe(),
            "jobsNamespace": settings.namespace,
            "defaults": {"gangs": cluster.installed.gangs, "assumeConsent": settings.assume_consent},
            "seesNodes": await cluster.may_list(NODE),
            "seesAllJobs": await cluster.may_list(JOB),
            "namespaces": sorted(one["metadata"]["name"] for one in await cluster.if_readable(NAMESPACE)),
        }

    @routes.get("/health")
    async def health() -> Json:
        return {"stale": cluster.why_stale()}

    @routes.get("/permissions")
    async def permissions() -> Json:
        """Returns, for each kind of operation, why the user cannot start or cancel one, or null."""
        kinds = OPERATION_KINDS.values()
        found = dict(zip(OPERATION_KINDS, await asyncio.gather(*map(obstacles, kinds)), strict=True))
        return found | {NODE.kind: {"patch": await cluster.why_not("patch", NODE)}}

    async def obstacles(kind: Kind) -> Json:
        found = {verb: await cluster.why_not(verb, kind) for verb in ("create", "delete", "patch")}
        try:
            await cluster.objects(kind)
        except NotFound:
            found["create"] = not_installed(kind)
        except Forbidden:
            pass
        return found

    return routes

"""The routes of the Clusters screen: lists and registers members, and keeps a namespace's own tokens.

A kubeconfig or a token only ever goes in. No route returns one.
"""

from fastapi import APIRouter
from pydantic import Field

from reberth.api.base import Model
from reberth.api.kinds import MEMBER_CLUSTER, SECRET
from reberth.api.member_cluster import REACHABLE
from reberth.kube.client.errors import NotFound
from reberth.model.objects import Json, dig, items_at
from reberth.ui.cluster.base import Cluster
from reberth.ui.specs import not_installed
from reberth.views import Failure
from reberth.views.members import register_member, remove_namespace_token, set_namespace_token
from reberth.views.transfer_choices import review_transfer


class _Registration(Model):
    name: str
    kubeconfig: str = Field(repr=False)
    namespaces: list[str] = Field(default_factory=list)
    costs: dict[str, float] = Field(default_factory=dict)
    allow_tokens: bool = True


class _Token(Model):
    token: str = Field(repr=False)


def router(cluster: Cluster) -> APIRouter:
    routes, home = APIRouter(), cluster.installed.namespace

    @routes.get("/members")
    async def listed() -> Json:
        try:
            found = await cluster.objects(MEMBER_CLUSTER)
        except NotFound as error:
            raise Failure(not_installed(MEMBER_CLUSTER)) from error
        return {"rows": sorted(map(_row, found), key=lambda row: row["name"])}

    @routes.get("/members/permissions")
    async def permissions(namespace: str = "") -> Json:
        """Returns why the user cannot register a cluster, or add a token in this namespace, or null."""
        register = await cluster.why_not("create", MEMBER_CLUSTER) or await cluster.why_not(
            "create", SECRET, home
        )
        return {"register": register, "token": await cluster.why_not("create", SECRET, namespace or None)}

    @routes.post("/members")
    async def register(given: _Registration) -> Json:
        await register_member(
            cluster.api,
            home,
            given.name,
            given.kubeconfig,
            namespaces=given.namespaces,
            costs=given.costs or None,
            allow_tokens=given.allow_tokens,
        )
        return {}

    @routes.post("/namespaces/{namespace}/members")
    async def open_to(namespace: str) -> Json:
        """Asks the controller, since a namespace's editors may not list MemberClusters."""
        return (await review_transfer(cluster.api, namespace, None)).to_json()

    @routes.put("/namespaces/{namespace}/tokens/{member}")
    async def set_token(namespace: str, member: str, given: _Token) -> Json:
        await set_namespace_token(cluster.api, namespace, member, given.token)
        return {}

    @routes.delete("/namespaces/{namespace}/tokens/{member}")
    async def remove_token(namespace: str, member: str) -> Json:
        await remove_namespace_token(cluster.api, namespace, member)
        return {}

    return routes


def _row(body: Json) -> Json:
    conditions = items_at(body, "status", "conditions")
    reachable = next((found for found in conditions if found.get("type") == REACHABLE), {})
    return {
        "name": body["metadata"]["name"],
        "state": reachable.get("reason"),
        "message": reachable.get("message"),
        "namespaces": dig(body, "spec", "namespaces", default=[]),
        "costs": dig(body, "spec", "costs", default={}),
        **{field: dig(body, "status", field) for field in ("freeGpus", "waitingJobs")},
    }

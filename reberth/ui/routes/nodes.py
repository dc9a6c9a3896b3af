"""The routes of the Cluster screen: every node's tile, and one node's pods and labels."""

import msgspec
from fastapi import APIRouter, Response

from reberth.model.objects import Json
from reberth.ui.cluster.base import Cluster
from reberth.ui.overview import Overview
from reberth.views import Failure
from reberth.workloads.owners import workloads_of


def router(cluster: Cluster, overview: Overview) -> APIRouter:
    routes = APIRouter()

    @routes.get("/cluster")
    async def changes(since: int = 0, waiting: bool = True) -> Response:
        found = await overview.changes(since, with_waiting=waiting)
        return Response(msgspec.json.encode(found), media_type="application/json")

    @routes.get("/node")
    async def node(name: str) -> Json:
        if (ledger := cluster.ledger()) is None or (slot := ledger.slots.get(name)) is None:
            raise Failure(f"There is no node {name}.")
        gangs = overview.maker_for(ledger).gangs
        pods = [
            {
                "pod": pod.key,
                "gpus": ledger.gpus(pod.requests),
                "workload": str(workloads_of(pod)[-1]) if pod.owner else None,
                "gang": gangs.get(pod.uid),
                "state": "Terminating" if pod.terminating else "Ready" if pod.ready else pod.phase,
            }
            for pod in sorted(slot.pods.values(), key=lambda pod: (-ledger.gpus(pod.requests), pod.key))
        ]
        return {"pods": pods, "labels": slot.node.labels, "taints": list(map(str, slot.node.taints))}

    return routes

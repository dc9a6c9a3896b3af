"""500 evictions a second from a tool that retries with no pause, beside a webhook that decides nothing.

The cluster is full and the fallback is Refuse, so every eviction is postponed while the drain waits and plans
again. Requests leave on time whatever became of earlier ones, and each is timed from when it was due.
"""

import asyncio
import base64
import json
import ssl
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import aiohttp
import uvloop

from benchmarks.support.plane import bare_plane, concurrently, gpu_nodes
from reberth.api import names
from reberth.manifests import eviction_objects, install_objects
from reberth.sandbox import builders, programs
from reberth.sandbox.client import Json
from reberth.sandbox.evictions import FLAG
from reberth.sandbox.waiting import wait_for

NODES, RATE, SECONDS, RUNS = 1000, 500, 10, 5

_NEEDED = ("CustomResourceDefinition", "MutatingWebhookConfiguration", "PriorityClass")


class _Target(NamedTuple):
    tls: ssl.SSLContext
    requests: Sequence[tuple[str, bytes]]
    """URLs and bodies, which are sent in turn."""
    expected: bytes
    """What every answer must have in it."""
    headers: Mapping[str, str] = {}


def run(data: Path) -> None:
    with bare_plane() as (workspace, plane):
        client, keys = plane.client, plane.credentials
        for item in (*(item for item in install_objects() if item["kind"] in _NEEDED), *eviction_objects()):
            client.apply(item)
        wait_for(lambda: "NodeDrain" in client.discover(), "the CRDs")
        source, *others = (
            n["metadata"]["name"] for n in concurrently(client.create, gpu_nodes(range(NODES)))
        )
        concurrently(client.create, [builders.pod(f"on-{node}", node=node, gpu=8) for node in others])
        pods = concurrently(client.create, _replicas(client.create(_replica_set()), source))
        client.patch("Node", source, {"spec": {"unschedulable": True}})
        programs.controller(workspace, plane, "controller").start(FLAG, "--eviction-fallback=Refuse")
        no_op = Path(__file__).parent / "support" / "no_op.py"
        command: list[str | Path] = [sys.executable, "-P", no_op, keys.certificate, keys.key]
        trusted = ssl.create_default_context(cafile=keys.authority)
        (floor := programs.Server(workspace, plane, "no-op", command, token=str, tls=trusted)).start()

        (entry,) = client.get("ValidatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)["webhooks"]
        config, reviews = entry["clientConfig"], [_review(pod) for pod in pods]
        own = ssl.create_default_context(cadata=base64.b64decode(config["caBundle"]).decode())

        def through_api_server(namespace: str, expected: bytes) -> _Target:
            paths = (client.path("Pod", namespace, pod["metadata"]["name"], "eviction") for pod in pods)
            bodies = (json.dumps(_eviction(pod, namespace)).encode() for pod in pods)
            requests = [(client.url + path, body) for path, body in zip(paths, bodies, strict=True)]
            return _Target(trusted, requests, expected, client.headers)

        targets = {
            "Reberth's webhook": _Target(own, [(config["url"], one) for one in reviews], b'"code":429'),
            "A webhook that decides nothing": _Target(
                trusted, [(f"{floor.url}/admit", r) for r in reviews], b"429"
            ),
            "The API server, calling Reberth": through_api_server("default", b"Reberth"),
            "The API server alone, for a pod that does not exist": through_api_server("kube-system", b"404"),
        }
        runs = [{name: uvloop.run(_load(target)) for name, target in targets.items()} for _ in range(RUNS)]
        drains = len(client.list("NodeDrain"))

    print(f"{NODES} nodes; {RUNS} runs of {SECONDS} s at {RATE} a second; NodeDrains created: {drains}\n")
    print(
        "| Answered by | Median | 99th percentile, median of the runs | In the worst run |\n|---|---|---|---|"
    )
    for name in targets:
        tails = [quantiles(one[name], n=100)[-1] for one in runs]
        middle = median(median(one[name]) for one in runs)
        print(f"| {name} | {middle:.2f} ms | {median(tails):.1f} ms | {max(tails):.1f} ms |")


async def _load(target: _Target) -> list[float]:
    """Returns the milliseconds that each request took."""
    headers = {"Content-Type": "application/json", **target.headers}
    connector = aiohttp.TCPConnector(ssl=target.tls, limit=32)
    async with aiohttp.ClientSession(connector=connector, headers=headers) as session:

        async def send(number: int, due: float) -> float:
            url, body = target.requests[number % len(target.requests)]
            async with session.post(url, data=body) as response:
                if target.expected not in (answer := await response.read()):
                    raise RuntimeError(f"Unexpected answer: {answer[:300]!r}")
            return 1000 * (time.perf_counter() - due)

        async with asyncio.TaskGroup() as connecting:  # an API server keeps its connections too
            for _ in range(32):
                connecting.create_task(_connect(session, target.requests[0][0]))
        began, sent = time.perf_counter(), []
        for number in range(RATE * SECONDS):
            due = began + number / RATE
            await asyncio.sleep(max(due - time.perf_counter(), 0))
            sent.append(asyncio.create_task(send(number, min(due, time.perf_counter()))))
        return await asyncio.gather(*sent)


async def _connect(session: aiohttp.ClientSession, url: str) -> None:
    async with session.get(url) as response:
        await response.read()


def _replica_set() -> Json:
    return {**builders.deployment("web", gpu=1, replicas=8), "kind": "ReplicaSet"}


def _replicas(owner: Json, node: str) -> list[Json]:
    meta = owner["metadata"]
    reference = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": meta["name"], "uid": meta["uid"]}
    pods = [builders.pod(f"web-{number}", node=node, gpu=1, labels={"app": "web"}) for number in range(8)]
    for pod in pods:
        pod["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    return pods


def _eviction(pod: Json, namespace: str = "default") -> Json:
    metadata = {"name": pod["metadata"]["name"], "namespace": namespace}
    return {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": {}}


def _review(pod: Json) -> bytes:
    user = {"username": "system:serviceaccount:gpu-operator:gpu-operator", "groups": ["system:authenticated"]}
    kind = {"group": "policy", "version": "v1", "kind": "Eviction"}
    request = {"uid": pod["metadata"]["uid"], "kind": kind, "operation": "CREATE", "userInfo": user}
    request |= {"namespace": "default", "name": pod["metadata"]["name"], "object": _eviction(pod)}
    return json.dumps(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    ).encode()

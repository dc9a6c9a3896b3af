"""A controller on a full cluster, a webhook that decides nothing, and a steady load for either.

Requests leave on time whatever became of earlier ones, and each is timed from when it was due.
"""

import asyncio
import base64
import json
import ssl
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import aiohttp
import uvloop

from benchmarks.support.plane import bare_plane, concurrently, gpu_nodes
from benchmarks.support.runs import with_range
from reberth.api import names
from reberth.manifests import eviction_objects, install_objects
from reberth.sandbox import builders, programs
from reberth.sandbox.client import Client, Json
from reberth.sandbox.evictions import FLAG
from reberth.sandbox.waiting import wait_for

NODES, RATE = 1000, 500

_NEEDED = ("CustomResourceDefinition", "MutatingWebhookConfiguration", "PriorityClass")
_CONNECTIONS = 32

Load = Callable[[], list[float]]
"""Sends RATE requests a second, and returns the milliseconds that each took."""


class Target(NamedTuple):
    tls: ssl.SSLContext
    requests: Sequence[tuple[str, bytes]]
    """URLs and bodies, which are sent in turn."""
    expected: bytes
    """What every answer must have in it."""
    headers: Mapping[str, str] = {}


class Webhooks(NamedTuple):
    client: Client
    pods: Sequence[Json]
    """The pods of a cordoned node. They have no other room, so each eviction is postponed."""
    for_pods: Target
    for_evictions: Target
    no_op: Target


@contextmanager
def running_webhooks() -> Iterator[Webhooks]:
    with bare_plane() as (workspace, plane):
        client, keys = plane.client, plane.credentials
        for item in (*(item for item in install_objects() if item["kind"] in _NEEDED), *eviction_objects()):
            client.apply(item)
        wait_for(lambda: "NodeDrain" in client.discover(), "the CRDs")
        source, *others = (
            n["metadata"]["name"] for n in concurrently(client.create, gpu_nodes(range(NODES)))
        )
        concurrently(client.create, [builders.pod(f"on-{node}", node=node, gpu=8) for node in others])
        pods = create_replicas(client, builders.deployment("web", gpu=1, replicas=8), source)
        client.patch("Node", source, {"spec": {"unschedulable": True}})
        programs.controller(workspace, plane, "controller").start(FLAG, "--eviction-fallback=Refuse")
        no_op = Path(__file__).with_name("no_op.py")
        command: list[str | Path] = [sys.executable, "-P", no_op, keys.certificate, keys.key]
        trusted = ssl.create_default_context(cafile=keys.authority)
        (floor := programs.Server(workspace, plane, "no-op", command, token=str, tls=trusted)).start()

        creations = [_review(pod, "Pod", _unbound(pod)) for pod in pods]
        evictions = [_review(pod, "Eviction", eviction(pod)) for pod in pods]
        yield Webhooks(
            client,
            pods,
            _configured(client, "MutatingWebhookConfiguration", creations, b'"allowed":true'),
            _configured(client, "ValidatingWebhookConfiguration", evictions, b'"code":429'),
            Target(trusted, [(f"{floor.url}/admit", review) for review in evictions], b"429"),
        )


def create_replicas(client: Client, deployment: Json, node: str) -> list[Json]:
    """Creates a ReplicaSet with the Deployment's spec, and its pods on the node. Returns the pods."""
    meta, spec = client.create({**deployment, "kind": "ReplicaSet"})["metadata"], deployment["spec"]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": meta["name"], "uid": meta["uid"]}
    metadata = spec["template"]["metadata"] | {"ownerReferences": [{**owner, "controller": True}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec["template"]["spec"] | {"nodeName": node}}
    return [
        client.create(pod | {"metadata": metadata | {"name": f"{meta['name']}-{number}"}})
        for number in range(spec["replicas"])
    ]


def eviction(pod: Json, namespace: str = "default") -> Json:
    metadata = {"name": pod["metadata"]["name"], "namespace": namespace}
    return {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": {}}


@contextmanager
def loads(targets: Mapping[str, Target], seconds: float) -> Iterator[dict[str, Load]]:
    """Yields a load of that length for each target. The connections stay open, as an API server's do."""
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner, ExitStack() as sessions:

        def connect(target: Target) -> Load:
            session = runner.run(_connect(target))
            sessions.callback(lambda: runner.run(session.close()))
            return lambda: runner.run(_send(session, target, seconds))

        yield {name: connect(target) for name, target in targets.items()}


def print_latencies(results: Mapping[str, Sequence[Sequence[float]]]) -> None:
    print("| Answered by | Median | 99th percentile | Slowest |\n|---|--:|--:|--:|")
    for name, runs in results.items():
        middle = with_range(map(median, runs), "ms", 2)
        tail = with_range((quantiles(run, n=100)[-1] for run in runs), "ms", 1)
        print(f"| {name} | {middle} | {tail} | {with_range(map(max, runs), 'ms', 1)} |", flush=True)


async def _connect(target: Target) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(ssl=target.tls, limit=_CONNECTIONS, keepalive_timeout=90)
    headers = {"Content-Type": "application/json", **target.headers}
    session = aiohttp.ClientSession(connector=connector, headers=headers)

    async def get() -> None:
        async with session.get(target.requests[0][0]) as response:
            await response.read()

    await asyncio.gather(*(get() for _ in range(_CONNECTIONS)))
    return session


async def _send(session: aiohttp.ClientSession, target: Target, seconds: float) -> list[float]:
    async def send(number: int, due: float) -> float:
        url, body = target.requests[number % len(target.requests)]
        async with session.post(url, data=body) as response:
            if target.expected not in (answer := await response.read()):
                raise RuntimeError(f"Unexpected answer: {answer[:300]!r}")
        return 1000 * (time.perf_counter() - due)

    began, sent = time.perf_counter(), []
    for number in range(round(RATE * seconds)):
        due = began + number / RATE
        await asyncio.sleep(max(due - time.perf_counter(), 0))
        sent.append(asyncio.create_task(send(number, min(due, time.perf_counter()))))
    return await asyncio.gather(*sent)


def _configured(client: Client, kind: str, reviews: Sequence[bytes], expected: bytes) -> Target:
    config = client.get(kind, names.WEBHOOK_CONFIGURATION)["webhooks"][0]["clientConfig"]
    tls = ssl.create_default_context(cadata=base64.b64decode(config["caBundle"]).decode())
    return Target(tls, [(config["url"], review) for review in reviews], expected)


def _unbound(pod: Json) -> Json:
    return pod | {"spec": {key: value for key, value in pod["spec"].items() if key != "nodeName"}}


def _review(pod: Json, kind: str, created: Json) -> bytes:
    user = {"username": "system:serviceaccount:gpu-operator:gpu-operator", "groups": ["system:authenticated"]}
    group, _, version = created["apiVersion"].rpartition("/")
    request = {"uid": pod["metadata"]["uid"], "operation": "CREATE", "userInfo": user, "object": created}
    request |= {"kind": {"group": group, "version": version, "kind": kind}}
    request |= {"namespace": "default", "name": pod["metadata"]["name"]}
    return json.dumps(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    ).encode()

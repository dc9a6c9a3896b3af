"""500 evictions a second from a tool that retries with no pause, beside a webhook that decides nothing.

The cluster is full and the fallback is Refuse, so every eviction is postponed while the drain waits and plans
again.
"""

import json
from functools import partial
from pathlib import Path

from benchmarks.support.runs import RUNS, alternate
from benchmarks.support.webhooks import (
    NODES,
    RATE,
    Target,
    Webhooks,
    eviction,
    loads,
    print_latencies,
    running_webhooks,
)

SECONDS = 4


def run(data: Path) -> None:
    with running_webhooks() as webhooks:
        through = partial(_through_api_server, webhooks)
        targets = {
            "Reberth's webhook": webhooks.for_evictions,
            "A webhook that decides nothing": webhooks.no_op,
            "The API server, calling Reberth": through("default", b"Reberth"),
            "The API server alone, for a pod that does not exist": through("kube-system", b"404"),
        }
        with loads(targets, SECONDS) as contenders:
            results = alternate(contenders)
        drains = len(webhooks.client.list("NodeDrain"))

    print(f"{NODES} nodes; {RUNS} runs of {SECONDS} s at {RATE} a second; NodeDrains created: {drains}\n")
    print_latencies(results)


def _through_api_server(webhooks: Webhooks, namespace: str, expected: bytes) -> Target:
    client, pods = webhooks.client, webhooks.pods
    urls = (client.url + client.path("Pod", namespace, pod["metadata"]["name"], "eviction") for pod in pods)
    bodies = (json.dumps(eviction(pod, namespace)).encode() for pod in pods)
    return Target(webhooks.no_op.tls, list(zip(urls, bodies, strict=True)), expected, client.headers)

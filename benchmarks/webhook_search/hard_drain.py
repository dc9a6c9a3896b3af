"""A drain that no search decides in its time: pods of random sizes, and targets that they fill exactly."""

import random

from benchmarks.support.webhooks import create_replicas
from reberth.sandbox import builders
from reberth.sandbox.client import Client, Json

_TARGETS, _PER_TARGET, _SOURCE = 20, 5, "hard-source"
PODS = _TARGETS * _PER_TARGET
_POOL = {"key": "pool", "value": "hard", "effect": "NoSchedule"}
"""Keeps other pods off the targets, so that their evictions are still postponed for lack of room."""


def create_hard_drain(client: Client) -> Json:
    """Creates the nodes and the pods, and returns the spec of the NodeDrain."""
    sizes = random.Random(0)
    client.create(builders.node(_SOURCE, gpu=PODS, cpu=16 * PODS, memory=f"{64 * PODS}Gi"))
    for target in range(_TARGETS):
        pods = [(sizes.randrange(4000, 16_000), sizes.randrange(16_000, 64_000)) for _ in range(_PER_TARGET)]
        cpu, memory = map(sum, zip(*pods, strict=True))
        node = builders.node(f"hard-{target}", cpu=f"{cpu}m", memory=f"{memory}Mi", taints=[_POOL])
        client.create(node)
        for number, (cpu, memory) in enumerate(pods):
            workload = builders.deployment(
                f"hard-{target}-{number}", gpu=1, cpu=f"{cpu}m", memory=f"{memory}Mi", tolerations=[_POOL]
            )
            create_replicas(client, workload, _SOURCE)
    return {"nodeNames": [_SOURCE]}

"""A saved cluster with a production mix: 40 nodes of 8 GPUs in two pools, 288 GPUs in use, most by gangs."""

import random

from reberth.model.resources import GPU
from tests.support import build
from tests.support.fake.cluster import FakeCluster
from tests.support.gangs import build as gangs
from tests.support.gangs.base import with_spec

POOLS = {"h100": 24, "a100": 16}
NODES = [f"{pool}-{number:02}" for pool, size in POOLS.items() for number in range(size)]
NOTEBOOK = "notebook-name"
"""The label of a notebook's pod."""
RULES = [{"action": "Move", "selector": {"matchExpressions": [{"key": NOTEBOOK, "operator": "Exists"}]}}]


def fleet_objects():
    """Returns the objects as the stand-in operators make them. Give them to `laid_out`."""
    with FakeCluster() as fake:
        fake.add(*(build.node(name, cpu=96, labels={"pool": name.partition("-")[0]}) for name in NODES))
        fake.add(*workloads())
        fake.run(30)
        return [obj for kind in fake.server.kinds for obj in fake.server.list(kind)]


def laid_out(objects, seed, *, spread=True):
    """Returns the objects with the pods on other nodes: the emptiest in turn, or any that has room."""
    rng, free = random.Random(seed), dict.fromkeys(NODES, 8)
    pods = sorted((obj for obj in objects if obj["kind"] == "Pod"), key=lambda pod: pod["metadata"]["name"])
    rng.shuffle(pods)
    placed = []
    for pod in sorted(pods, key=lambda pod: -max(gpus_of(pod), 2)):
        pool = pod["spec"]["nodeSelector"]["pool"]
        nodes = [node for node in NODES if node.startswith(pool) and free[node] >= gpus_of(pod)]
        rng.shuffle(nodes)
        node = max(nodes, key=free.get) if spread else nodes[0]
        free[node] -= gpus_of(pod)
        placed.append(with_spec(pod, nodeName=node))
    return [*(obj for obj in objects if obj["kind"] != "Pod"), *placed]


def gpus_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"][GPU])


def workloads():
    def pods(pool, gpu, priority):
        return {"gpu": gpu, "cpu": 4 * gpu, "node_selector": {"pool": pool}, "spec": {"priority": priority}}

    h100, a100 = pods("h100", 8, 100), pods("a100", 8, 100)
    yield gangs.pytorch_job("pretrain", size=8, **h100)
    yield gangs.pytorch_job("vision", size=4, **h100)
    yield gangs.job_set("experts", size=4, **h100)
    yield gangs.pytorch_job("speech", size=2, **a100)
    yield gangs.pytorch_job("tune", size=2, **a100)
    yield gangs.ray_cluster("agents", size=4, **a100)
    yield gangs.leader_worker_set("large-model", size=2, groups=2, **pods("h100", 4, 1000))
    servers = (
        ("chat", "h100", 4, 6),
        ("images", "h100", 2, 4),
        ("rank", "a100", 2, 7),
        ("embed", "a100", 1, 12),
    )
    for name, pool, gpu, replicas in servers:
        yield build.deployment(name, replicas=replicas, **pods(pool, gpu, 1000))
        yield build.budget(name, max_unavailable=1)
    for number in range(5):
        yield build.job(f"eval-{number}", **pods("a100", 2, 10))
    for name in (f"notebook-{number}" for number in range(12)):
        yield build.stateful_set(name, labels={NOTEBOOK: name}, **pods("a100", 1, 50))

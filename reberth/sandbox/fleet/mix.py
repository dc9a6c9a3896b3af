"""The fleet's nodes and workloads: 40 nodes of 8 GPUs in two pools, with 288 GPUs in use, most by gangs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from reberth.api import names
from reberth.sandbox import builders
from reberth.sandbox.client import Json
from reberth.sandbox.operators import gang_builders as gangs

GPUS_PER_NODE = 8
POOLS = {"h100": 24, "a100": 16}
MODELS = {"h100": "NVIDIA-H100-80GB-HBM3", "a100": "NVIDIA-A100-SXM4-80GB"}
NOTEBOOK_LABEL = "notebook-name"
_NODES_PER_RACK = 8


@dataclass(frozen=True)
class Team:
    """A namespace, which also names the PriorityClass of its pods."""

    namespace: str
    priority: int
    movable: str | None = None
    """The namespace's consent to moves."""

    def objects(self) -> list[Json]:
        labels = {names.MOVABLE_LABEL: self.movable} if self.movable else None
        # A pod that preempted others would not go on waiting.
        priority_class = builders.priority_class(self.namespace, self.priority, preempts=False)
        return [builders.namespace(self.namespace, labels), priority_class]

    def keywords(self) -> Json:
        """Returns what a builder needs to make a workload of this team."""
        return {"namespace": self.namespace, "priority_class": self.namespace}


TRAIN, SERVE = Team("train", 100), Team("serve", 1000, "always")
BATCH, NOTEBOOKS = Team("batch", 10, "true"), Team("notebooks", 50)
TEAMS = (TRAIN, SERVE, BATCH, NOTEBOOKS)


@dataclass(frozen=True)
class Workload:
    name: str
    builder: Callable[..., Json]
    team: Team
    pool: str
    pods: int
    gpu: int
    """Of each pod."""

    def objects(self, **keywords: Any) -> Iterator[Json]:
        """Yields its manifest, and a Deployment's budget. `keywords` go to the builder."""
        keywords = {"gpu": self.gpu, "cpu": 4 * self.gpu, "node_selector": {"pool": self.pool}, **keywords}
        body = self.builder(self.name, **keywords)
        yield body
        if body["kind"] == "Deployment":
            yield builders.budget(self.name, max_unavailable=1, namespace=keywords.get("namespace"))


def _gang(name: str, builder: Callable[..., Json], pool: str, size: int) -> Workload:
    return Workload(name, partial(builder, size=size), TRAIN, pool, size, GPUS_PER_NODE)


def _server(name: str, pool: str, replicas: int, gpu: int) -> Workload:
    return Workload(name, partial(builders.deployment, replicas=replicas), SERVE, pool, replicas, gpu)


def _notebook(name: str) -> Workload:
    builder = partial(builders.stateful_set, labels={NOTEBOOK_LABEL: name})
    return Workload(name, builder, NOTEBOOKS, "a100", pods=1, gpu=1)


RUNNING = (
    _gang("pretrain", gangs.pytorch_job, "h100", size=8),
    _gang("vision", gangs.pytorch_job, "h100", size=4),
    _gang("experts", gangs.job_set, "h100", size=4),
    _gang("speech", gangs.pytorch_job, "a100", size=2),
    _gang("tune", gangs.pytorch_job, "a100", size=2),
    _gang("agents", gangs.ray_cluster, "a100", size=4),
    Workload("large-model", partial(gangs.leader_worker_set, size=2, groups=2), SERVE, "h100", pods=4, gpu=4),
    _server("chat", "h100", replicas=6, gpu=4),
    _server("images", "h100", replicas=4, gpu=2),
    _server("rank", "a100", replicas=7, gpu=2),
    _server("embed", "a100", replicas=12, gpu=1),
    *(Workload(f"eval-{number}", builders.job, BATCH, "a100", pods=1, gpu=2) for number in range(5)),
    *(_notebook(f"notebook-{number}") for number in range(12)),
)

WAITING = (
    Workload("distill", partial(gangs.pytorch_job, size=2), TRAIN, "a100", pods=2, gpu=4),
    Workload("sweep", builders.job, BATCH, "a100", pods=1, gpu=8),
    Workload("ablation", partial(builders.job, replicas=4), BATCH, "a100", pods=4, gpu=8),
)
"""No A100 node has more than 2 GPUs free. None waits for an H100, or it would take the room of a rollout."""


def nodes(pool: str, count: int) -> Iterator[Json]:
    """Yields the nodes of a pool, named like h100-01."""
    for index in range(count):
        labels = {
            "pool": pool,
            "rack": f"{pool}-r{index // _NODES_PER_RACK}",
            names.MODEL_LABEL: MODELS[pool],
        }
        yield builders.node(
            f"{pool}-{index + 1:02}", gpu=GPUS_PER_NODE, cpu=96, memory="1024Gi", labels=labels
        )

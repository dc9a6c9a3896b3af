"""Fills a cluster's nodes with small pods that use no GPU, the same on every run."""

import random
from collections.abc import Iterator, Sequence

from benchmarks.support import fleet
from reberth.model.objects import Json

_REPLICAS, _NAMESPACES = 10, 30
_RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def ordinary_pods(nodes: Sequence[str], per_node: int) -> Iterator[Json]:
    """Yields Deployments with their pods. One in four has a PodDisruptionBudget."""
    dice = random.Random(1)
    turns = dice.sample(list(nodes) * per_node, len(nodes) * per_node)
    for number in range(len(turns) // _REPLICAS):
        name, namespace, size = f"web-{number}", f"team-{number % _NAMESPACES}", (0, 1, dice.randint(1, 4))
        uids = fleet.new_uid(dice), fleet.new_uid(dice)
        workload = fleet.Workload(name, namespace, "5d8c", size, _REPLICAS, *uids)
        yield from workload.owners(rules=False)
        template = workload.template(rules=False)
        for replica in range(_REPLICAS):
            meta = {"name": f"{name}-5d8c-{replica}", "namespace": namespace, "uid": fleet.new_uid(dice)}
            meta |= template["metadata"] | {"ownerReferences": [workload.reference()]}
            spec = template["spec"] | {"nodeName": turns.pop()}
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": spec, "status": _RUNNING}
        if number % 4 == 0:
            yield {
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": name, "namespace": namespace},
                "spec": {"selector": {"matchLabels": {"app": name}}, "maxUnavailable": 1},
            }

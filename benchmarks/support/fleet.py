"""A large, mostly full GPU cluster, the same on every run: Deployments of mixed sizes over three zones."""

import random
import uuid
from dataclasses import dataclass, field

from reberth.model.objects import Json
from reberth.model.resources import GPU

ZONE, HOSTNAME = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
_ZONES, _NAMESPACES = 3, 12
_GPUS, _CPUS, _GIBIBYTES = 8, 96, 768
_FULL = 0.86
_EMPTY = 0.02
"""The share of the nodes that have only just joined."""
_TRIES = 100_000


@dataclass
class Workload:
    """A Deployment, its ReplicaSet, and the node of each of its pods."""

    name: str
    namespace: str
    revision: str
    size: tuple[int, int, int]
    """GPUs, CPUs and GiB of memory."""
    replicas: int
    uid: str
    replica_set_uid: str
    nodes: list[int] = field(default_factory=list)

    def template(self, *, rules: bool, dra: bool = False) -> Json:
        gpus, cpus, memory = self.size
        amounts = {"cpu": str(cpus), "memory": f"{memory}Gi"} | ({GPU: str(gpus)} if gpus and not dra else {})
        resources: Json = {"requests": amounts, "limits": amounts}
        spec: Json = {"containers": [{"name": "main", "image": f"{self.name}:1.4.2", "resources": resources}]}
        spec["tolerations"] = [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]
        if gpus and dra:
            spec["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": self.name}]
            resources["claims"] = [{"name": "gpu"}]
        if gpus >= 4 and not dra:  # its claim has a selector instead
            spec["nodeSelector"] = {"nvidia.com/gpu.product": "H100"}
        if rules:
            own = {"labelSelector": {"matchLabels": {"app": self.name}}}
            apart = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOSTNAME, **own}]}
            spec["affinity"] = {"podAntiAffinity": apart}
            spec["topologySpreadConstraints"] = [
                {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **own}
            ]
        labels = {"app": self.name, "team": self.namespace, "pod-template-hash": self.revision}
        return {"metadata": {"labels": labels}, "spec": spec}

    def owners(self, *, rules: bool, dra: bool = False) -> list[Json]:
        spec = {"replicas": self.replicas, "template": self.template(rules=rules, dra=dra)}
        parent = {"name": self.name, "namespace": self.namespace, "uid": self.uid}
        child = {
            "name": f"{self.name}-{self.revision}",
            "namespace": self.namespace,
            "uid": self.replica_set_uid,
            "ownerReferences": [_reference("Deployment", self.name, self.uid)],
        }
        return [
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": parent, "spec": spec},
            {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": child, "spec": spec},
        ]

    def reference(self) -> Json:
        return _reference("ReplicaSet", f"{self.name}-{self.revision}", self.replica_set_uid)


def node_name(index: int) -> str:
    return f"gpu-{index:05}"


def node(index: int) -> Json:
    name = node_name(index)
    labels = {
        HOSTNAME: name,
        ZONE: f"zone-{index % _ZONES}",
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "nvidia.com/gpu.product": "H100" if _is_new(index) else "A100",
    }
    room = {GPU: str(_GPUS), "cpu": str(_CPUS), "memory": f"{_GIBIBYTES}Gi", "pods": "110"}
    return {
        "metadata": {"name": name, "uid": str(uuid.UUID(int=index)), "labels": labels},
        "spec": {"taints": [{"key": GPU, "value": "present", "effect": "NoSchedule"}]},
        "status": {"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def workloads(nodes: int, pods: int) -> list[Workload]:
    """Replicas are on different nodes, and even over the zones."""
    dice = random.Random(1)
    weights = {1: 25, 2: 10, 4: 4, 8: 1}
    with_gpus = _FULL * _GPUS * nodes / pods * sum(weights.values()) / sum(g * w for g, w in weights.items())
    found = []
    while pods:
        replicas = min(dice.choice((1, 2, 3, 6, 12, 24, 90)), pods)
        gpus = dice.choices(list(weights), list(weights.values()))[0] if dice.random() < with_gpus else 0
        cpus = gpus * dice.randint(3, 8) or dice.randint(1, 2)
        size = (gpus, cpus, cpus * dice.randint(2, 8))
        name, namespace = f"service-{len(found)}", f"team-{dice.randrange(_NAMESPACES)}"
        revision = f"{dice.getrandbits(40):010x}"
        found.append(Workload(name, namespace, revision, size, replicas, new_uid(dice), new_uid(dice)))
        pods -= replicas

    free = [(_GPUS, _CPUS, _GIBIBYTES)] * nodes
    in_use = nodes - int(nodes * _EMPTY)
    for workload in sorted(found, key=lambda workload: workload.size, reverse=True):
        gpus, cpus, memory = workload.size
        first = dice.randrange(_ZONES)
        tries = 0
        while len(workload.nodes) < workload.replicas:
            if (tries := tries + 1) > _TRIES:
                raise ValueError(f"{nodes} nodes have no room for {workload.replicas} replicas, one on each")
            index = dice.randrange((first + len(workload.nodes)) % _ZONES, in_use, _ZONES)
            left = (free[index][0] - gpus, free[index][1] - cpus, free[index][2] - memory)
            if min(left) >= 0 and index not in workload.nodes and (gpus < 4 or _is_new(index)):
                free[index] = left
                workload.nodes.append(index)
    return found


def new_uid(dice: random.Random) -> str:
    return str(uuid.UUID(int=dice.getrandbits(128), version=4))


def _is_new(index: int) -> bool:
    return index % 4 != 0


def _reference(kind: str, name: str, uid: str) -> Json:
    return {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": uid, "controller": True}

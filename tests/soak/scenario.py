"""A pool of nodes, its workloads, and its drains or its rollout."""

import random
from collections import Counter
from dataclasses import dataclass, field

from reberth.api import names
from tests.soak.devices import asking
from tests.soak.faults import fault_for
from tests.soak.first_pods import NOT_YET
from tests.soak.options import LOW, POLITE, UPGRADED, URGENT, options_of
from tests.soak.shuffles import is_shuffle
from tests.support import build
from tests.support.gangs import build as gangs

PRIORITY_CLASSES = {LOW: (-10, False), POLITE: (0, False), URGENT: (1000, False)}
"""Value, and whether it preempts. None does, so only a moved workload can be behind a preemption."""

SCHEDULERS = ("default-scheduler", "reberth")
_BUILDERS = {"Deployment": build.deployment, "StatefulSet": build.stateful_set, "Job": build.job}
GANGS = {
    "labelled Job": lambda name, **keywords: gangs.job(name, gang=name, **keywords),
    "labelled Job and StatefulSet": gangs.labelled,
    "PyTorchJob": gangs.pytorch_job,
    "JobSet": gangs.job_set,
    "LeaderWorkerSet": gangs.leader_worker_set,
    "RayJob": gangs.ray_job,
    "Volcano Job": gangs.volcano_job,
}
"""All but the labelled ones need the stand-in operators."""

LEFT_TO_END = {"restart": "never"}
"""The label of the pods that a rollout's rule says to wait for."""


@dataclass
class Workload:
    name: str
    kind: str
    on: list[str]
    gpu: int
    cpu: int
    scheduler: str = SCHEDULERS[0]
    priority_class: str | None = None
    apart: bool = False
    consents: bool = False
    budget: dict | None = None
    fields: dict = field(default_factory=dict)
    model: str | None = None
    """What its claim asks for. With None it has no claim, and asks for nvidia.com/gpu."""


@dataclass
class Scenario:
    seed: int
    nodes: dict[str, Counter] = field(default_factory=dict)
    """The GPUs and CPUs of each."""
    targets: list[str] = field(default_factory=list)
    upgraded: list[str] = field(default_factory=list)
    """The targets that `targets.required` and `targets.preferred` select."""
    workloads: list[Workload] = field(default_factory=list)
    drains: dict[str, dict] = field(default_factory=dict)
    """The spec of each."""
    asked_by: str | None = None
    """What creates its one drain, unless a user does."""
    defrags: dict[str, dict] = field(default_factory=dict)
    waiting: Workload | None = None
    """The pod that its Defrag is for."""
    rollouts: dict[str, dict] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    """What the maintenance tool does with each of the rollout's nodes."""
    meant_for: dict[str, list[Workload]] = field(default_factory=dict)
    """For plain drains, the pods that each target was given room for."""
    dra: str | None = None
    """The kind of its pool, if that has DRA nodes."""
    devices: dict[str, list[str]] = field(default_factory=dict)
    """The model of each GPU of each DRA node."""
    first_devices: dict[tuple[str, int], list[int]] = field(default_factory=dict)
    """Those of each first pod, by its workload's name and its index in `on`."""

    @property
    def runs(self):
        return self.drains | self.defrags | self.rollouts

    @property
    def weight(self):
        """About how many drains it is as much work as."""
        return len(self.runs) + len(self.answers)

    @property
    def is_shuffle(self):
        return any(map(is_shuffle, self.runs.values()))

    @property
    def gang(self):
        return next((workload for workload in self.workloads if workload.kind in GANGS), None)

    @property
    def scheduler(self):
        """One for all pods that seek free room: two that race for it overfill a node, drain or no drain."""
        if self.uses("Provision"):  # an unbound hold is one of them
            return SCHEDULERS[0]
        fault = fault_for(self)
        return (fault and fault.scheduler) or self.dice("scheduler").choice(SCHEDULERS)

    @property
    def name(self):
        """Its namespace and its pool. With a hyphen, it is part of the name of each of its objects."""
        return f"soak{self.seed}"

    @property
    def sources(self):
        return [node for spec in self.drains.values() for node in spec["nodeNames"]]

    @property
    def moved(self):
        return [workload for workload in self.workloads if set(workload.on) & set(self.sources)]

    def uses(self, *options):
        return any(option in options for spec in self.drains.values() for option in options_of(spec))

    def dice(self, purpose):
        """Each purpose has its own, so that adding one changes no other."""
        return random.Random(f"{self.seed} {purpose}")

    def node_objects(self):
        for name, size in self.nodes.items():
            labels = {"pool": self.name, "role": "target" if name in self.targets else "source"}
            labels |= UPGRADED if name in self.upgraded else {}
            gpu, taints = 0 if name in self.devices else size["gpu"], [NOT_YET] * bool(self.dra)
            yield build.node(name, gpu=gpu, cpu=max(size["cpu"], 1), labels=labels, taints=taints)

    def object_of(self, workload):
        keywords = {
            "namespace": self.name,
            "cpu": workload.cpu,
            "scheduler": workload.scheduler,
            "priority_class": workload.priority_class,
            "node_selector": {"pool": self.name},
            "stop_delay": self.dice(workload.name).choice([0.1, 0.3, 1.5]),
        }
        if workload.consents:
            keywords["labels"] = {names.MOVABLE_LABEL: "true"}
        if workload.apart:
            selector = {"matchLabels": {"app": workload.name}}
            terms = [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]
            anti = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
            keywords["spec"] = {"affinity": {"podAntiAffinity": anti}}
        keywords |= asking(self, workload.gpu, workload.model, keywords.get("spec"))
        if workload.kind == "Pod":
            node = None if self.dra else next(iter(workload.on), None)
            return build.pod(workload.name, node=node, **keywords)
        if workload.kind in GANGS:
            return GANGS[workload.kind](workload.name, size=len(workload.on), **keywords)
        body = _BUILDERS[workload.kind](workload.name, replicas=len(workload.on), **keywords)
        body["spec"].update(workload.fields)
        return body

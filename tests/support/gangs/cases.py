"""Drains of one node of a gang, of every kind. Each has a pool of nodes to itself, and rivals for them.

A member takes 6 of a node's 8 GPUs, and a spare node has 2 in use. So a rival, which needs 8, fits nowhere
until the gang stops, and then on any node that it has left.
"""

from dataclasses import dataclass, field
from functools import partial

from reberth.api import names
from reberth.sandbox.operators.all_operators import member_of
from reberth.sandbox.operators.scheduler import SCHEDULERS
from tests.support import build
from tests.support.gangs import build as gangs

GRACE_SECONDS = 45


@dataclass
class Case:
    name: str
    builder: object
    on: tuple = ("a1", "a2", "a3")
    """Each member's node, the leader's first. The letter is the rack."""
    drained: str = "a2"
    spare: tuple = ("a4",)
    ends_on: tuple = ("a1", "a3", "a4")
    options: dict = field(default_factory=lambda: {"gangs": "Restart"})

    def __str__(self):
        return self.name

    def node(self, short):
        return f"{self.name}-{short}"

    def nodes(self):
        return [
            build.node(self.node(short), labels={"pool": self.name, "rack": self.node(short[0])})
            for short in dict.fromkeys(self.on + self.spare)
        ]

    def residents(self):
        return [
            build.pod(f"{self.node(short)}-resident", gpu=2, node=self.node(short)) for short in self.spare
        ]

    def gang(self, **keywords):
        spec = {"terminationGracePeriodSeconds": GRACE_SECONDS} | self.builder.keywords.get("spec", {})
        return self.builder(
            self.name, size=len(self.on), gpu=6, node_selector={"pool": self.name}, spec=spec, **keywords
        )

    def rivals(self):
        """Returns one for kube-scheduler, which tolerates fences, and a plain one for the gang scheduler."""
        ways = [{"tolerations": [{"key": names.FENCE, "operator": "Exists"}]}]
        if not self._vacated():  # or both schedulers would bind theirs to the same node
            ways.append({"scheduler": SCHEDULERS[0]})
        wants = {"gpu": 8, "node_selector": {"pool": self.name}, "labels": {"app": f"{self.name}-rival"}}
        return [build.pod(f"{self.name}-rival-{n}", **wants, **way) for n, way in enumerate(ways)]

    def assert_moved(self, before, after):
        """Checks the pods' new nodes, and that each member whose node is still in use is on it again."""
        before, after = (
            {member_of(pod): pod["spec"]["nodeName"] for pod in pods} for pods in (before, after)
        )
        assert sorted(after.values()) == sorted(map(self.node, self.ends_on))
        if not self.name.startswith("ray"):  # its workers have no index, so either may get the other's node
            assert {each for each in before.items() if each[1] in after.values()} <= after.items()

    def assert_no_rival_gained(self, rivals):
        """Checks that rivals got no node, but for those of a rack that the gang has left."""
        assert {pod["spec"].get("nodeName") for pod in rivals} - self._vacated() <= {None}

    def _vacated(self):
        return {self.node(short) for short in self.on if short not in (*self.ends_on, self.drained)}

    def drain(self):
        body = build.node_drain(self.node(self.drained), name=self.name, reason="driver 580", **self.options)
        body["metadata"]["annotations"] = {names.REQUESTED_BY_ANNOTATION: "alice"}
        return body


def _in_one_rack(app):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "rack"}
    return {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


_PAIR = {"on": ("a1", "a2"), "ends_on": ("a1", "a4")}
_LEADER_MOVES = {"drained": "a1", "spare": ("b1", "a4"), "ends_on": ("a2", "a3", "a4")}
_OTHER_RACK = {"spare": ("b1", "b2", "b3"), "ends_on": ("b1", "b2", "b3")}
_MOVE_RULE = {"podRules": [{"action": "Move", "ownerKinds": ["PyTorchJob"]}]}
_JOB_SET_BY_RACK = partial(gangs.job_set, exclusive="rack")
_LWS_BY_RACK = partial(gangs.leader_worker_set, exclusive="rack")

CASES = [
    # First, since the Job controller waits 20 s before it replaces two evicted pods.
    Case("kueue-job", partial(gangs.job, queue="main", ignore_disruption=True), **_PAIR),
    Case("pytorchjob", partial(gangs.pytorch_job, restart_policy="Never")),
    Case("tfjob", partial(gangs.tf_job)),
    Case("mpijob", partial(gangs.mpi_job), on=("a1", "a2", "a1"), ends_on=("a1", "a1", "a4")),
    Case("jobset", partial(gangs.job_set)),
    Case("trainjob", partial(gangs.train_job)),
    Case("lws", partial(gangs.leader_worker_set)),
    Case("raycluster", partial(gangs.ray_cluster)),
    Case("rayjob", partial(gangs.ray_job)),
    Case("volcano", partial(gangs.volcano_job)),
    Case("kueue-pod-group", partial(gangs.kueue_pod_group)),
    Case("two-owners", partial(gangs.labelled)),
    Case("described-kind", partial(gangs.simulation)),
    Case("move-rule", partial(gangs.pytorch_job), options=_MOVE_RULE),
    Case("all-or-none", partial(gangs.pytorch_job, all_or_none=True)),
    Case("jobset-leader", _JOB_SET_BY_RACK, **_LEADER_MOVES),
    Case("lws-leader", _LWS_BY_RACK, **_LEADER_MOVES),
    Case("jobset-other-rack", _JOB_SET_BY_RACK, **_OTHER_RACK),
    Case(
        "affinity-other-rack",
        partial(gangs.pytorch_job, spec=_in_one_rack("affinity-other-rack")),
        **_OTHER_RACK,
    ),
]
FAKE_ONLY = [
    Case("kueue-pytorchjob", partial(gangs.pytorch_job, queue="main")),
    Case("all-or-none-jobset", partial(gangs.job_set, all_or_none=True)),
    Case("jobset-follower", _JOB_SET_BY_RACK, spare=("b1", "a4")),
    Case("lws-other-rack", _LWS_BY_RACK, **_OTHER_RACK),
    # The sandbox's API server is too old for `spec.schedulingGroup`.
    Case("native", partial(gangs.native_group)),
]
"""Further cases, which only the fake cluster runs."""

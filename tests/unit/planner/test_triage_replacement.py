"""Room is planned for the pod that will be created, which is not always like the one that runs."""

import copy

import pytest

from reberth.api import names
from reberth.model.resources import GPU
from tests.support import build
from tests.unit.planner.workloads import Workloads

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def replacement(workloads):
    [move] = workloads.judge().moves
    return move.replacement


@pytest.mark.parametrize(("paused", "newest", "expected"), [(True, 4, 2), (False, 4, 4), (False, 1, 2)])
def test_a_rollout_needs_room_for_either_revision_unless_it_is_paused(paused, newest, expected):
    workloads = Workloads()
    deployment = workloads.deployment("web", gpu=2)
    deployment["spec"] |= {"paused": paused, "template": build.template("web", gpu=newest)}
    assert replacement(workloads).requests[GPU] == expected
    workloads.replica_set(deployment, "v2")
    assert replacement(workloads).labels["pod-template-hash"] == ("v1" if paused else "v2")


def test_a_rollout_that_changes_where_pods_may_run_blocks():
    workloads = Workloads()
    deployment = workloads.deployment("web", node_selector={"gpu": "a100"})
    deployment["spec"]["template"] = build.template("web", node_selector={"gpu": "h100"})
    assert workloads.outcome() == "RolloutInProgress"
    deployment["spec"]["paused"] = True
    assert replacement(workloads).node_selector == {"gpu": "a100"}


def stateful_set(workloads, strategy, *, own, new, live=None, observed=1):
    body = build.stateful_set("db", fields={"updateStrategy": strategy, "template": new})
    owner = workloads.add(body, currentRevision="r1", updateRevision="r2", observedGeneration=observed)
    templates = {"r1": build.template("db", gpu=2, node_selector={"gpu": "a100"}), "r2": new}
    for name, template in templates.items():
        data = {"spec": {"template": template}}
        workloads.add({"kind": "ControllerRevision", "metadata": {"name": name}, "data": data}, owner)
    template = copy.deepcopy(templates[own])
    template["metadata"]["labels"]["controller-revision-hash"] = own
    template["spec"] |= live or {}
    workloads.pod("db-0", owner, template=template)


@pytest.mark.parametrize(
    ("strategy", "own", "expected"),
    [
        ({"rollingUpdate": {"partition": 1}}, "r1", (2, "r1")),
        ({"rollingUpdate": {"partition": 1}}, "r2", (2, "r1")),
        ({"rollingUpdate": {"partition": 0}}, "r1", (1, "r2")),
        ({"type": "OnDelete"}, "r1", (1, "r2")),
        ({"type": "OnDelete"}, "r2", (1, "r2")),
    ],
)
def test_a_stateful_set_uses_the_revision_that_its_strategy_picks(strategy, own, expected):
    stateful_set(workloads := Workloads(), strategy, own=own, new=build.template("db", gpu=1))
    new = replacement(workloads)
    assert (new.requests[GPU], new.labels["controller-revision-hash"]) == expected
    assert bool(new.node_selector) == (expected[1] == "r1")


def test_what_admission_added_carries_over_to_another_revision():
    live = {
        "containers": [build.container(gpu=2), build.container("proxy", cpu=1)],
        "overhead": {"memory": "1Ki"},
        "priority": 7,
        "tolerations": [{"key": GPU, "operator": "Exists"}],
        "nodeSelector": {"gpu": "a100", "runtime": "kata"},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}}],
    }
    term = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app"]}
    template = build.template("db", gpu=4, spec={"affinity": {"podAntiAffinity": {REQUIRED: [term]}}})
    stateful_set(workloads := Workloads(), {"type": "OnDelete"}, own="r1", new=template, live=live)
    new = replacement(workloads)
    assert new.requests == {GPU: 4, "cpu": 1000, "memory": 1024, "pods": 1}
    assert (new.priority, new.tolerations[0].key, new.node_selector) == (7, GPU, {"runtime": "kata"})
    assert new.volumes.claims == ("data-db-0",)
    assert [new.anti_affinity[0].selector.matches({"app": app}) for app in ("db", "web")] == [True, False]
    assert term["labelSelector"] == {}


def test_a_replacement_starts_afresh_and_no_smaller_than_its_template():
    workloads = Workloads()
    owner = workloads.replica_set(workloads.add(build.deployment("web", cpu=4)), "v1")
    bar = {"matchExpressions": [{"key": names.DRAINING_LABEL, "operator": "NotIn", "values": ["u"]}]}
    spec = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [bar]}}}}
    pod = workloads.pod("p", owner, cpu=1, gpu=1, spec=spec, tolerations=[{"key": names.FENCE, "value": "t"}])
    new = replacement(workloads)
    assert new.requests == {"cpu": 4000, GPU: 1, "pods": 1}
    assert new.uid == f"after:{pod['metadata']['uid']}"
    assert (new.node, new.ready, new.tolerations, new.node_affinity) == (None, False, (), None)


def test_an_edited_replica_set_uses_its_new_template():
    workloads = Workloads()
    owner = workloads.add({**build.deployment("web", gpu=3, node_selector={"a": "b"}), "kind": "ReplicaSet"})
    workloads.pod("p", owner, gpu=1)
    new = replacement(workloads)
    assert (new.requests[GPU], new.node_selector) == (3, {"a": "b"})

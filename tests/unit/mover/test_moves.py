"""A move from its plan to its end, when nothing goes wrong."""

import pytest

from reberth.api import names
from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.scenes import empty_n1, two_nodes
from tests.support.fake.server import is_ready


@pytest.mark.parametrize(("kind", "left"), [("NodeDrain", {"cordon n1"}), ("Defrag", set())])
def test_pod_lands_on_its_held_room_and_nothing_is_left_behind(fake, kind, left):
    two_nodes(fake)
    status = fake.finish(empty_n1(fake, kind))
    assert (status["phase"], status["warnings"]) == ("Succeeded", [])
    assert fake.nodes_of("web") == ["n2"]
    assert fake.marks() == left


@pytest.mark.parametrize("workload", [build.deployment, build.stateful_set, build.job])
def test_every_pod_of_a_workload_is_evicted_once_and_replaced(fake, workload):
    two_nodes(fake, workload("web", replicas=2, gpu=2))
    before = [pod["metadata"]["name"] for pod in fake.pods("web")]
    assert fake.finish(empty_n1(fake))["phase"] == "Succeeded"
    assert sorted(fake.evicted()) == sorted(before)
    assert fake.nodes_of("web") == ["n2", "n2"]


def test_surge_evicts_only_once_the_replacement_is_ready(fake):
    two_nodes(fake)
    drain = empty_n1(fake, moveStrategy="SurgeFirst")
    fake.run_until(fake.evicted)
    assert [(pod["spec"]["nodeName"], is_ready(pod)) for pod in fake.pods("web")] == [("n2", True)]
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_replacement_that_shuns_the_old_pod_is_handed_its_room_once_that_has_gone(fake):
    zone = {"metadata": {"labels": {"zone": "a"}}}
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "zone"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    two_nodes(fake, stop_delay=2, spec={"affinity": affinity})
    for node in fake.server.list(NODE):
        fake.patch(node, zone)
    drain = empty_n1(fake)
    fake.run_until(lambda: "waits for the old pod to end" in fake.status(drain).get("message", ""))
    assert fake.marks() == {"cordon n1", "label n1", "hold n2", "gate web"}
    assert (fake.finish(drain)["phase"], fake.nodes_of("web")) == ("Succeeded", ["n2"])


def test_pod_that_tolerates_the_cordon_is_barred_from_its_source(fake):
    two_nodes(fake, tolerations=[{"operator": "Exists"}])
    drain = empty_n1(fake)
    assert fake.finish(drain)["phase"] == "Succeeded"
    required = fake.pods("web")[0]["spec"]["affinity"]["nodeAffinity"]
    [term] = required["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    bar = {"key": names.DRAINING_LABEL, "operator": "NotIn", "values": [drain["metadata"]["uid"]]}
    assert term == {"matchExpressions": [bar]}

"""A move from its plan to its end, when nothing goes wrong."""

import pytest

from tests.support import build
from tests.support.fake.scenes import empty_n1, two_nodes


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
    fake.add(build.budget("web", min_available=1))
    status = fake.finish(empty_n1(fake, moveStrategy="SurgeFirst"))
    assert status["phase"] == "Succeeded"
    assert fake.nodes_of("web") == ["n2"]

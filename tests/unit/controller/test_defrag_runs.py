"""A Defrag that makes room for a waiting pod keeps that room for it."""

import pytest

from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import custom_resource, empty_n1, two_nodes


@pytest.fixture
def defrag(fake):
    two_nodes(fake)
    fake.add(build.pod("big", gpu=8))
    return fake.add(custom_resource("Defrag", "for-big", makeRoomFor={"namespace": "default", "name": "big"}))


def test_freed_room_goes_to_the_waiting_pod_and_not_to_a_rival(fake, defrag):
    fake.run_until(fake.evicted)
    fake.add(build.pod("rival", gpu=6))
    assert fake.finish(defrag)["phase"] == "Succeeded"
    assert (fake.nodes_of("big"), fake.nodes_of("rival"), fake.marks()) == (["n1"], [""], set())


def test_defrag_fails_if_the_pod_is_never_bound(fake, defrag):
    fake.reach(defrag, "Starting")
    fake.scheduler.pause()
    assert (fake.finish(defrag)["failure"]["reason"], fake.marks()) == ("NotScheduled", set())


def test_time_can_run_out_while_the_pod_waits_to_be_bound(fake, defrag):
    fake.patch(defrag, {"spec": {"timeout": "5s"}})
    fake.reach(defrag, "Starting")
    fake.scheduler.pause()
    assert (fake.finish(defrag)["failure"]["reason"], fake.marks()) == ("TimedOut", set())


def test_nothing_is_evicted_once_the_pod_is_gone(fake, defrag):
    fake.run_until(fake.holds)
    fake.delete(fake.pods("big")[0])
    assert fake.finish(defrag)["phase"] == "Refused"
    assert (fake.evicted(), fake.marks()) == ([], set())


def test_fence_that_somebody_lifts_is_put_back_before_the_eviction(fake, defrag):
    refusing = fake.faults.fail(is_eviction, 429)
    fake.run_until(lambda: refusing.hits)
    fake.patch(fake.server.get(NODE, "n1"), {"spec": {"taints": []}})
    refusing.end()
    fake.run_until(fake.evicted)
    assert "fence n1" in fake.marks()
    assert fake.finish(defrag)["plans"] == 2


def test_second_defrag_waits_for_the_first(fake, defrag):
    fake.reach(defrag, "Held")
    second = fake.add(custom_resource("Defrag", "second", freeNodes=1))
    fake.run_until(lambda: fake.status(second).get("message") == "Waiting: Defrag for-big is at work")
    assert fake.finish(defrag)["phase"] == "Succeeded"
    assert fake.finish(second)["phase"] == "Refused"


def test_defrag_stops_evicting_when_its_time_is_up(fake):
    two_nodes(fake)
    fake.faults.fail(is_eviction, 429)
    fake.kubelets.delay = 2.5  # so that its own time ends before the eviction's
    status = fake.finish(empty_n1(fake, "Defrag", timeout="3s"))
    assert (status["failure"]["reason"], fake.marks()) == ("TimedOut", set())

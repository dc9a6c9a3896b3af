"""Held room that is refused, or lost before or after the eviction."""

import pytest

from reberth.api.kinds import NODE, POD
from reberth.sandbox.behaviour import FAULT_ANNOTATION
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import empty_n1, two_nodes


def patch_n2(fake, patch):
    fake.patch(fake.server.get(NODE, "n2"), patch)


def test_hold_that_is_lost_before_the_eviction_is_planned_again(fake):
    two_nodes(fake)
    refusing = fake.faults.fail(is_eviction, 429)
    drain = empty_n1(fake)
    fake.run_until(lambda: refusing.hits)
    fake.delete(fake.holds()[0])
    refusing.end()
    fake.run_until(fake.evicted)
    assert "hold n2" in fake.marks()
    status = fake.finish(drain)
    assert (status["phase"], status["plans"]) == ("Succeeded", 2)


def test_hold_that_is_lost_after_the_eviction_is_created_again(fake):
    two_nodes(fake)
    fake.owners.pause()
    drain = empty_n1(fake)
    fake.reach(drain, "Evicting")
    fake.delete(fake.holds()[0])
    fake.run(1)
    assert "hold n2" in fake.marks()
    fake.owners.resume()
    status = fake.finish(drain)
    assert (status["phase"], status["plans"], fake.nodes_of("web")) == ("Succeeded", 1, ["n2"])
    assert "vanished after its eviction" in status["warnings"][0]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("broken-gpus", "n2 rejected a hold"), ("never-starts", "a hold on n2 did not start")],
)
def test_node_on_which_a_hold_does_not_run_is_avoided(fake, fault, cause):
    two_nodes(fake)
    fake.add(build.node("n3"))
    patch_n2(fake, {"metadata": {"annotations": {FAULT_ANNOTATION: fault}}})
    status = fake.finish(empty_n1(fake))
    assert (status["phase"], status["avoidedNodes"], fake.nodes_of("web")) == ("Succeeded", ["n2"], ["n3"])
    assert cause in status["warnings"][0]
    assert fake.marks() == {"cordon n1"}


def test_drain_is_refused_if_the_room_is_taken_before_it_is_held(fake):
    two_nodes(fake)
    drain = empty_n1(fake)
    fake.run_until(lambda: "fence n2" in fake.marks())
    fake.add(build.pod("rival", node="n2", gpu=4))
    assert fake.finish(drain)["phase"] == "Refused"
    assert (fake.evicted(), fake.marks()) == ([], set())


@pytest.mark.parametrize(
    "change",
    [{"spec": {"unschedulable": True}}, {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}}],
    ids=["cordoned", "tainted"],
)
def test_target_that_closes_before_the_eviction_is_replaced_by_another(fake, change):
    two_nodes(fake)
    fake.add(build.node("n3"))
    refusing = fake.faults.fail(is_eviction, 429)
    drain = empty_n1(fake)
    fake.run_until(lambda: refusing.hits)
    patch_n2(fake, change)
    refusing.end()
    status = fake.finish(drain)
    assert (status["phase"], status["plans"], fake.nodes_of("web")) == ("Succeeded", 2, ["n3"])


def test_evicted_pod_goes_to_other_room_if_its_target_closes(fake):
    two_nodes(fake)
    fake.add(build.node("n3"))
    drain = empty_n1(fake)
    fake.run_until(fake.evicted)
    patch_n2(fake, {"spec": {"unschedulable": True}})
    status = fake.finish(drain)
    assert (status["phase"], status["moves"][0]["targetNode"]) == ("Succeeded", "n3")
    assert fake.marks() == {"cordon n1", "cordon n2"}


def test_evicted_pod_is_left_to_its_scheduler_if_no_room_is_left(fake):
    two_nodes(fake)
    drain = empty_n1(fake, timeout="2s")
    fake.run_until(fake.evicted)
    patch_n2(fake, {"spec": {"unschedulable": True}})
    status = fake.finish(drain)
    assert status["failure"]["reason"] == "ReplacementNotScheduled"
    assert "no other node has room" in status["warnings"][0]
    assert fake.marks() == {"cordon n2"}


def test_drain_gives_up_after_ten_plans_that_come_to_nothing(fake):
    two_nodes(fake)

    def create_and_delete(request):
        hold = request.send_to(fake.server)
        fake.delete(hold)
        return hold

    fake.faults.intercept(lambda r: r.is_write and (r.method, r.kind) == ("POST", POD), create_and_delete)
    status = fake.finish(empty_n1(fake))
    assert (status["failure"]["reason"], status["plans"]) == ("TooManyPlans", 10)
    assert (fake.evicted(), fake.marks()) == ([], set())

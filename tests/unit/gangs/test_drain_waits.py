"""The controller waits for a gang and then moves it, and drains that meet the same gang restart it once."""

import pytest

from reberth.api.kinds import NODE
from tests.support import build
from tests.support.gangs import build as gangs

THEN_MOVE = {"gangs": "Wait", "waitTimeout": "20s", "onWaitTimeout": "Move"}


@pytest.fixture
def job(fake):
    fake.add(build.node("n1"), build.node("n2"))
    return fake.place(gangs.pytorch_job("train", size=2, gpu=8), ["n1", "n2"])


def starts(fake, app="train"):
    return set(fake.operators.starts(app).values())


def wait_for_gang(fake, **spec):
    drain = fake.add(build.node_drain("n1", **THEN_MOVE, **spec))
    fake.reach(drain, "Waiting")
    return drain


def is_blocked(fake, drain):
    return fake.status(drain)["message"].startswith("Waiting for a plan")


@pytest.mark.parametrize("crash", [False, True])
def test_a_gang_is_restarted_once_the_wait_is_over_and_not_before(fake, job, crash):
    fake.add(build.node("n3"))
    drain = wait_for_gang(fake)
    fake.run(15)
    assert starts(fake) == {1}
    if crash:
        fake.controller.restart()
    assert fake.finish(drain, within=18)["phase"] == "Succeeded"
    assert (fake.nodes_of("train"), starts(fake), fake.operators.failures(job)) == (["n2", "n3"], {2}, 0)


def test_a_pod_under_a_wait_rule_is_moved_once_the_wait_is_over(fake):
    fake.add(build.node("n1"), build.node("n2"))
    fake.place(build.deployment("web", gpu=1), "n1")
    drain = wait_for_gang(fake, podRules=[{"action": "Wait"}])
    assert [(m["action"], m["state"]) for m in fake.finish(drain)["moves"]] == [("Move", "Done")]


def test_with_no_room_at_the_timeout_the_drain_fails_and_the_gang_runs_on(fake, job):
    status = fake.finish(wait_for_gang(fake))
    assert status["failure"]["reason"] == "InsufficientGPU"
    assert (starts(fake), fake.marks()) == ({1}, set())


@pytest.mark.parametrize("crash", [False, True])
def test_a_drain_that_may_wait_keeps_its_cordon_and_moves_the_gang_once_there_is_room(fake, job, crash):
    drain = wait_for_gang(fake, whenBlocked="Wait")
    fake.run_until(lambda: is_blocked(fake, drain))
    assert fake.server.get(NODE, "n1")["spec"]["unschedulable"]
    if crash:
        fake.controller.restart()
    fake.add(build.node("n3"))
    status = fake.finish(drain, within=18)
    assert (status["phase"], fake.nodes_of("train")) == ("Succeeded", ["n2", "n3"])
    assert not status.get("blockers")


def test_a_drain_that_waits_for_room_ends_when_the_gang_does(fake, job):
    drain = wait_for_gang(fake, whenBlocked="Wait")
    fake.run_until(lambda: is_blocked(fake, drain))
    fake.delete(job)
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_the_wait_for_room_is_bounded_by_the_timeout_too(fake, job):
    assert fake.finish(wait_for_gang(fake, whenBlocked="Wait"))["failure"]["reason"] == "InsufficientGPU"


def test_a_drain_that_waits_for_room_can_be_deleted(fake, job):
    drain = wait_for_gang(fake, whenBlocked="Wait")
    fake.run_until(lambda: is_blocked(fake, drain))
    fake.delete(drain)
    fake.run_until(lambda: fake.live(drain) is None, within=5)
    assert fake.marks() == set()


def test_a_member_that_arrives_during_the_wait_restarts_with_the_others(fake, job):
    fake.add(build.node("n3"), build.node("n4"))
    drain = wait_for_gang(fake)
    fake.patch(job, {"spec": {"pytorchReplicaSpecs": {"Worker": {"replicas": 2}}}})
    status = fake.finish(drain)
    assert (status["phase"], status["gangs"][0]["pods"]) == ("Succeeded", 3)
    assert fake.nodes_of("train") == ["n2", "n3", "n4"]


@pytest.mark.parametrize("together", [True, False])
def test_two_drains_of_one_gang_cost_one_restart_if_they_are_asked_for_together(fake, job, together):
    fake.add(build.node("n3"), build.node("n4"))
    first = fake.add(build.node_drain("n1", gangs="Restart"))
    if not together:
        fake.reach(first, "Evicting")
    second = fake.add(build.node_drain("n2", gangs="Restart"))
    either = (first, second) if together else (second,)  # of two as old, any may be planned first
    waits = "is restarting PyTorchJob default/train"
    fake.run_until(lambda: any(waits in fake.status(drain).get("message", "") for drain in either))
    assert [fake.finish(drain)["phase"] for drain in (first, second)] == ["Succeeded"] * 2
    assert (fake.nodes_of("train"), starts(fake)) == (["n3", "n4"], {2 if together else 3})


def test_gangs_of_two_drains_take_turns_under_one_budget(fake):
    fake.add(*(build.node(f"n{index}") for index in range(1, 7)))
    shared = {"tier": "train"}
    for name, nodes in (("a", ["n1", "n2"]), ("b", ["n3", "n4"])):
        fake.place(gangs.pytorch_job(name, gpu=8, labels=shared, start_delay=3), nodes)
    fake.run(4)
    fake.add(build.budget("both", min_available=2, fields={"selector": {"matchLabels": shared}}))
    first = fake.add(build.node_drain("n1", gangs="Restart"))
    fake.reach(first, "Evicting")
    second = fake.add(build.node_drain("n3", gangs="Restart"))
    fake.run_until(
        lambda: any("PodDisruptionBudget both" in m.get("message", "") for m in fake.moves(second))
    )
    assert starts(fake, "b") == {1}
    assert [fake.finish(drain)["phase"] for drain in (first, second)] == ["Succeeded"] * 2

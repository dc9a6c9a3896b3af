"""Pods that cannot be evicted yet, that do not go, or that are left to end."""

import pytest

from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import empty_n1, two_nodes
from tests.support.fake.server import is_ready

WAIT = [{"action": "Wait"}]


def test_pod_disruption_budget_delays_the_second_eviction_until_the_first_pod_is_back(fake):
    two_nodes(fake, replicas=2)
    fake.add(build.budget("web", min_available=1))
    drain = empty_n1(fake)
    fake.run_until(lambda: any("budget web needs 1" in move.get("message", "") for move in fake.moves(drain)))
    fake.run_until(lambda: len(fake.evicted()) == 2)
    assert [pod["spec"]["nodeName"] for pod in fake.pods("web") if is_ready(pod)] == ["n2"]
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_eviction_that_is_refused_for_too_long_stops_the_drain(fake):
    two_nodes(fake)
    fake.faults.fail(is_eviction, 429)
    status = fake.finish(empty_n1(fake, timeout="2s"))
    assert (status["phase"], status["failure"]["reason"]) == ("Failed", "EvictionStalled")
    assert status["message"].startswith("Stopped after 0 evictions")
    assert fake.marks() == set()


def test_nothing_is_evicted_while_the_webhook_does_not_answer(fake):
    two_nodes(fake)
    fake.webhook.answers = False
    drain = empty_n1(fake)
    fake.run(2)
    assert "waits for Reberth's webhook" in fake.status(drain)["message"]
    assert fake.evicted() == []
    fake.webhook.answers = True
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_pod_that_is_stuck_terminating_fails_its_move(fake):
    two_nodes(fake, stop_delay=3600)
    status = fake.finish(empty_n1(fake, timeout="2s"))
    assert (status["failure"]["reason"], fake.marks()) == ("PodStuckTerminating", set())


def test_drain_stops_if_the_api_server_keeps_failing(fake):
    two_nodes(fake)
    broken = fake.faults.fail(lambda request: request.kind == NODE and request.method == "PATCH", 500)
    drain = empty_n1(fake, timeout="2s")
    assert fake.finish(drain)["failure"]["reason"] == "ApiErrors"
    assert len(broken.hits) > 1


def test_pod_that_ends_before_its_eviction_needs_no_replacement(fake):
    two_nodes(fake, build.job("web", gpu=2))
    fake.owners.pause()
    refusing = fake.faults.fail(is_eviction, 429)
    drain = empty_n1(fake)
    fake.run_until(lambda: refusing.hits)
    fake.kubelets.set_status(fake.pods("web")[0], "Succeeded")
    status = fake.finish(drain)
    assert (status["phase"], status["moves"][0]["state"]) == ("Succeeded", "NoReplacementNeeded")


def test_pod_under_a_wait_rule_is_left_to_end(fake):
    two_nodes(fake, build.pod("web", gpu=2))
    drain = empty_n1(fake, podRules=WAIT)
    fake.reach(drain, "Waiting")
    fake.kubelets.set_status(fake.pods("web")[0], "Succeeded")
    assert (fake.finish(drain)["phase"], fake.evicted()) == ("Succeeded", [])


def test_wait_for_a_pod_to_end_times_out(fake):
    two_nodes(fake)
    status = fake.finish(empty_n1(fake, podRules=WAIT, waitTimeout="1s"))
    assert (status["failure"]["reason"], fake.marks()) == ("WaitTimedOut", set())


@pytest.mark.parametrize("kind", ["pod", "uncordon"])
def test_source_that_changes_during_the_drain_is_planned_again(fake, kind):
    two_nodes(fake)
    drain = empty_n1(fake, unmanagedPods="Delete")
    fake.reach(drain, "HandingOver")
    if kind == "pod":
        fake.add(build.pod("late", node="n1"))
    else:
        fake.patch(fake.server.get(NODE, "n1"), {"spec": {"unschedulable": None}})
    status = fake.finish(drain)
    assert (status["phase"], status["plans"]) == ("Succeeded", 2)
    assert (fake.pods("late"), fake.marks()) == ([], {"cordon n1"})

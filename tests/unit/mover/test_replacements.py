"""Replacements that come otherwise than planned, or never."""

import pytest

from reberth.api.kinds import POD
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from tests.support import build
from tests.support.fake.scenes import empty_n1, two_nodes


def evict_with_the_owner_paused(fake, **spec):
    fake.owners.pause()
    drain = empty_n1(fake, **spec)
    fake.reach(drain, "Evicting")
    return drain


@pytest.mark.parametrize("state", ["HandingOver", "Starting"])
def test_deleted_replacement_is_followed_by_the_next(fake, state):
    two_nodes(fake)
    drain = empty_n1(fake)
    first = fake.reach(drain, state)["replacement"]
    fake.delete(fake.server.get(POD, first))
    [move] = fake.finish(drain)["moves"]
    assert (move["state"], move["landedOn"]) == ("Done", "n2")
    assert move["replacement"] == fake.pods("web")[0]["metadata"]["name"] != first


def test_failed_replacement_is_reported_and_followed_by_the_next(fake):
    two_nodes(fake)
    drain = empty_n1(fake)
    first = fake.server.get(POD, fake.reach(drain, "Starting")["replacement"])
    fake.kubelets.set_status(first, "Failed", reason="UnexpectedAdmissionError")
    status = fake.finish(drain)
    assert (status["phase"], fake.nodes_of("web")) == ("Succeeded", ["n2"])
    assert "failed on n2: UnexpectedAdmissionError" in status["warnings"][0]


def test_replacement_that_is_never_bound_does_not_keep_the_fence_up(fake):
    two_nodes(fake)
    fake.scheduler.pause()
    status = fake.finish(empty_n1(fake))
    assert status["failure"]["reason"] == "ReplacementNotScheduled"
    assert "did not bind" in status["warnings"][0]
    assert fake.marks() == set()


def test_ungated_replacement_still_gets_its_room_with_a_warning(fake):
    two_nodes(fake)
    drain = evict_with_the_owner_paused(fake)
    fake.webhook.answers = False
    fake.owners.resume()
    status = fake.finish(drain)
    assert (status["phase"], fake.nodes_of("web")) == ("Succeeded", ["n2"])
    assert "arrived with no gate" in status["warnings"][0]


def test_ungated_replacement_that_lands_elsewhere_ends_the_move(fake):
    two_nodes(fake)
    drain = evict_with_the_owner_paused(fake)
    fake.add(build.node("n3"))
    fake.webhook.answers = False
    fake.controller.kill()
    fake.owners.resume()
    fake.run(1)
    fake.controller.start()
    [move] = fake.finish(drain)["moves"]
    assert (move["state"], move["landedOn"], fake.marks()) == ("Done", "n3", {"cordon n1"})


def test_replacement_with_anothers_gate_keeps_its_hold_until_that_is_lifted(fake):
    two_nodes(fake, build.job("web", gpu=2))
    drain = evict_with_the_owner_paused(fake)
    gates = {"schedulingGates": [{"name": "example.com/quota"}]}
    fake.patch(build.job("web", namespace="default"), {"spec": {"template": {"spec": gates}}})
    fake.owners.resume()
    fake.run(1)
    assert "waits for the scheduling gate example.com/quota" in fake.status(drain)["message"]
    assert {"hold n2", "fence n2"} & fake.marks() == {"hold n2"}
    [pod] = fake.pods("web")
    fake.patch(pod, {"spec": {"schedulingGates": pod["spec"]["schedulingGates"][1:]}})
    assert fake.finish(drain)["moves"][0]["landedOn"] == "n2"


def test_new_pod_that_replaces_nothing_loses_its_gate(fake):
    web = two_nodes(fake)
    drain = evict_with_the_owner_paused(fake)
    fake.patch(web, {"spec": {"replicas": 2}})
    fake.owners.resume()
    assert fake.finish(drain)["phase"] == "Succeeded"
    assert fake.nodes_of("web") == ["n2", "n2"]


def test_move_fails_if_no_replacement_comes(fake):
    two_nodes(fake)
    status = fake.finish(evict_with_the_owner_paused(fake, timeout="2s"))
    assert (status["failure"]["reason"], fake.marks()) == ("NoReplacement", set())


def test_move_fails_if_the_replacement_never_turns_ready(fake):
    two_nodes(fake)
    fake.kubelets.behaviour = PodBehaviour(never_ready=True)
    status = fake.finish(empty_n1(fake, timeout="2s"))
    assert (status["failure"]["reason"], fake.marks()) == ("ReplacementNotReady", set())


def test_replacement_of_an_unready_pod_need_not_turn_ready(fake):
    two_nodes(fake, never_ready=True)
    status = fake.finish(empty_n1(fake, timeout="2s"))
    assert status["phase"] == "Succeeded"
    assert "was not Ready before the move" in status["warnings"][0]


def test_move_fails_at_once_if_its_job_fails(fake):
    job = two_nodes(fake, build.job("web", gpu=2))
    drain = evict_with_the_owner_paused(fake, timeout="1h")
    fake.patch(job, {"status": {"conditions": [{"type": "Failed", "status": "True"}]}})
    assert (fake.finish(drain, within=5)["failure"]["reason"], fake.marks()) == ("JobFailed", set())


@pytest.mark.parametrize(
    ("workload", "spec"),
    [
        (build.deployment, {"replicas": 0}),
        (build.stateful_set, {"replicas": 0}),
        (build.job, {"parallelism": 0}),
    ],
    ids=["Deployment", "StatefulSet", "Job"],
)
def test_workload_that_is_scaled_down_needs_no_replacement(fake, workload, spec):
    owner = two_nodes(fake, workload("web", gpu=2))
    drain = evict_with_the_owner_paused(fake)
    fake.patch(owner, {"spec": spec})
    fake.owners.resume()
    status = fake.finish(drain)
    assert (status["phase"], status["moves"][0]["state"]) == ("Succeeded", "NoReplacementNeeded")
    assert fake.marks() == {"cordon n1"}

"""A surge that cannot go on: the old pod serves until something else does."""

from reberth.api.kinds import NODE
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import empty_n1, two_nodes


def surge(fake, timeout="5s"):
    return empty_n1(fake, moveStrategy="SurgeFirst", timeout=timeout)


def test_pod_is_given_back_if_its_replacement_is_never_bound(fake):
    two_nodes(fake)
    [old] = fake.pods("web")
    fake.scheduler.pause()
    assert fake.finish(surge(fake))["failure"]["reason"] == "ReplacementNotScheduled"
    [pod] = fake.pods("web")
    assert (pod["metadata"]["uid"], pod["metadata"]["labels"]) == (
        old["metadata"]["uid"],
        old["metadata"]["labels"],
    )
    assert (fake.evicted(), fake.marks()) == ([], set())


def test_pod_is_given_back_and_moved_elsewhere_if_its_target_closes(fake):
    two_nodes(fake)
    fake.add(build.node("n3"))
    fake.owners.delay = 0.3
    drain = surge(fake)
    fake.reach(drain, "Detached")
    fake.patch(fake.server.get(NODE, "n2"), {"spec": {"unschedulable": True}})
    status = fake.finish(drain)
    assert (status["phase"], status["plans"], fake.nodes_of("web")) == ("Succeeded", 2, ["n3"])


def test_pod_serves_on_until_its_late_replacement_is_ready(fake):
    two_nodes(fake)
    fake.kubelets.behaviour = PodBehaviour(never_ready=True)
    status = fake.finish(surge(fake, "2s"))
    assert status["failure"]["reason"] == "ReplacementNotReady"
    assert "serves on" in status["warnings"][0]
    assert fake.nodes_of("web") == ["n1", "n2"]
    fake.kubelets.set_status(fake.pods("web")[1], "Running", ready=True)
    fake.run_until(lambda: fake.nodes_of("web") == ["n2"], within=5)


def test_old_pod_outlives_the_replacements_min_ready_seconds(fake):
    fake.patch(two_nodes(fake), {"spec": {"minReadySeconds": 2}})
    drain = surge(fake, "1m")
    fake.reach(drain, "Retiring")
    fake.run(1.5)
    assert fake.evicted() == []
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_final_eviction_that_is_refused_for_too_long_fails_the_move(fake):
    two_nodes(fake)
    fake.faults.fail(is_eviction, 429)
    assert fake.finish(surge(fake, "2s"))["failure"]["reason"] == "EvictionStalled"
    assert fake.nodes_of("web") == ["n1", "n2"]


def test_detached_pod_goes_if_its_deployment_is_scaled_to_zero(fake):
    web = two_nodes(fake)
    fake.owners.pause()
    drain = surge(fake)
    fake.reach(drain, "Detached")
    fake.patch(web, {"spec": {"replicas": 0}})
    fake.owners.resume()
    assert (fake.finish(drain)["phase"], fake.pods("web")) == ("Succeeded", [])

"""A drain that stops early gives back what it took, and nothing else."""

import pytest

from tests.integration.drain import scenes


def test_deleting_a_running_drain_releases_everything(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=1, replicas=3, on="s")
    cluster.budget("w", max_unavailable=1)
    name, held = scenes.pause_before_eviction(cluster, "s")
    cluster.sandbox.set_fault("a", "never-starts")
    held.release()
    scenes.wait_states(cluster, name, "Starting", "Held", "Held")

    cluster.kubectl("delete", "nodedrain", name, "--timeout=60s")

    assert cluster.where("w") == ["a", "s", "s"]
    assert not scenes.cordoned(cluster, "s")
    cluster.observer.assert_no_harm()


def test_pod_that_is_evicted_already_still_gets_its_room_when_the_drain_is_deleted(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    fence = scenes.behind_proxy(cluster).hold("PATCH", r"/pods/[^/]+\?", where=scenes.is_real)
    name = cluster.drain("s")
    fence.wait()
    cluster.deployment("rival", gpu=4, priority_class=cluster.priority_class("eager", 10, preempts=False))
    cluster.wait_unschedulable("rival")
    cluster.delete("NodeDrain", name)
    fence.release()

    cluster.wait_for(lambda: not cluster.find("NodeDrain", name))
    assert cluster.where("w") == ["a"]
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("whose", ["ours", "an earlier one", "a later one"])
def test_failed_drain_lifts_its_own_cordon_and_no_other(cluster, whose):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=1, on="s")
    if whose == "an earlier one":
        cluster.kubectl("cordon", "s")
    name, held = scenes.pause_before_eviction(cluster, "s", podReadyTimeout="10s")
    if whose == "a later one":
        cluster.kubectl("uncordon", "s")
        cluster.kubectl("cordon", "s")
    cluster.sandbox.set_fault("a", "never-starts")
    held.release()

    status = cluster.wait_drain(name, "Failed")
    assert status["failure"]["reason"] == "ReplacementNotReady"
    assert scenes.cordoned(cluster, "s") == (whose != "ours")
    assert cluster.observer.leftovers() == []

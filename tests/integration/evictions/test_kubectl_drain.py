"""The real `kubectl drain`, unchanged, with the webhook for evictions on."""

import os

import pytest

from reberth.api import names
from reberth.sandbox import evictions
from tests.integration.drain.scenes import allow_surges, assert_room_was_held_first, cordoned, tight_cluster
from tests.integration.evictions import scenes
from tests.support import build
from tests.support.cluster import is_ready

RIVALS = ("of the same scheduler", "of another scheduler", "of higher priority", "that tolerate every taint")
RUNS = int(os.environ.get("REBERTH_KUBECTL_DRAINS", "2"))
"""`make kubectl-drains` asks for 20."""


@pytest.mark.parametrize(("run", "rivals"), [(run, RIVALS[-run % len(RIVALS)]) for run in range(RUNS)])
def test_tight_drain_past_rivals_strands_no_pod(cluster, extender, kubectl_drain, run, rivals):
    keywords = {
        RIVALS[0]: {},
        RIVALS[1]: {"scheduler": "reberth"},
        RIVALS[2]: {"priority_class": cluster.priority_class("eager", 1000, preempts=False)},
        RIVALS[3]: {"spec": {"tolerations": [{"operator": "Exists"}]}},
    }[rivals]
    tight_cluster(cluster)
    cluster.workload(build.daemon_set("agent"))
    for node in ("n2", "n3"):
        cluster.patch("Node", node, {"metadata": {"labels": {"pool": "x"}}})
    paused = scenes.with_evictions_paused(cluster)

    with kubectl_drain("n1") as kubectl:
        paused.wait()
        cluster.deployment("rival", gpu=1, replicas=6, node_selector={"pool": "x"}, **keywords)
        cluster.wait_unschedulable("rival", 6)
        paused.release()
        output = kubectl.succeeds()

    assert "Reberth is finding room for this pod" in output
    assert "node/n1 drained" in output
    scenes.assert_tight_cluster_moved(cluster)
    assert_room_was_held_first(cluster, 5)
    assert cluster.where("rival") == []
    assert cordoned(cluster, "n1")
    assert names.CORDONED_BY_ANNOTATION not in cluster.get("Node", "n1")["metadata"].get("annotations", {})


def test_stateful_set_and_gang_restart_once_each(cluster, intercept, kubectl_drain):
    cluster.nodes(n1=8, n2=6, n3=8)
    cluster.stateful_set("db", gpu=2, on="n1")
    gang = {"labels": {names.GANG_LABEL: "train"}, "fields": {"completionMode": "Indexed"}}
    cluster.job("train", gpu=6, on=["n1", "n2"], backoff_limit=0, **gang)
    intercept()

    with kubectl_drain("n1") as kubectl:
        kubectl.succeeds()

    status = cluster.wait_drain(scenes.the_drain(cluster), "Succeeded")
    assert (cluster.where("db"), cluster.where("train"), status["restarts"]) == (["n3"], ["n2", "n3"], 3)
    assert [change.name for change in cluster.observer.evicted()] == ["db-0"]
    assert (
        sorted(change.app for change in cluster.observer.bound() if change.app) == ["db"] * 2 + ["train"] * 4
    )
    assert all(map(is_ready, cluster.pods()))
    assert cluster.get("Job", "train")["status"].get("failed", 0) == 0
    cluster.observer.assert_no_harm()


def test_one_replica_under_a_budget_moves_with_no_downtime(cluster, intercept, kubectl_drain):
    allow_surges(cluster)
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("server", gpu=4, on="n1")
    cluster.budget("server", min_available=1)
    intercept('--eviction-drain={"moveStrategy": "SurgeFirst"}')

    with kubectl_drain("n1") as kubectl:
        kubectl.succeeds()

    cluster.wait_drain(scenes.the_drain(cluster), "Succeeded")
    ready = cluster.observer.first("Pod", is_ready)
    (new,) = (change for change in ready if (change.app, change.node) == ("server", "n2"))
    (evicted,) = cluster.observer.evicted()
    assert new.revision < evicted.revision
    cluster.observer.assert_no_harm()


def test_pod_selector_moves_only_its_pods_and_a_dry_run_moves_none(cluster, intercept, kubectl_drain):
    cluster.nodes(n1=8, n2=8)
    for app in ("goes", "stays"):
        cluster.deployment(app, gpu=2, on="n1")
    intercept()

    for _ in ("open", "cordoned"):
        with kubectl_drain("n1", "--dry-run=server") as kubectl:
            assert "Reberth" not in kubectl.succeeds()
        cluster.kubectl("cordon", "n1")
    with kubectl_drain("n1", "--pod-selector=app=goes") as kubectl:
        kubectl.succeeds()

    status = cluster.wait_drain(scenes.the_drain(cluster), "Succeeded")
    assert status["message"] == "n1 is not empty; 1 pod moved, 1 not asked for"
    assert (cluster.where("goes"), cluster.where("stays")) == (["n2"], ["n1"])
    assert [change.app for change in cluster.observer.evicted()] == ["goes"]


def test_drain_goes_on_as_ever_while_the_controller_is_down(cluster, intercept, kubectl_drain):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on="n1")
    intercept()
    cluster.sandbox.controller.kill()

    with kubectl_drain("n1") as kubectl:
        assert "Reberth" not in kubectl.succeeds()

    assert cluster.wait_ready("web")[0]["spec"]["nodeName"] == "n2"
    assert cluster.list("NodeDrain") == []


@pytest.mark.parametrize("back", ["before kubectl retries", "after kubectl has ended"])
def test_controller_that_is_killed_midway_still_hands_the_room_over(cluster, kubectl_drain, back):
    tight_cluster(cluster)
    paused = scenes.with_evictions_paused(cluster)

    with kubectl_drain("n1") as kubectl:
        paused.wait()
        cluster.controller.kill()
        if back == "before kubectl retries":
            cluster.controller.start(evictions.FLAG)
        kubectl.succeeds()
    if not cluster.controller.running:
        cluster.controller.start(evictions.FLAG)

    scenes.assert_tight_cluster_moved(cluster)

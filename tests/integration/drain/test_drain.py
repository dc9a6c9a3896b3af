"""The main job: a node is emptied whole, or not touched."""

import itertools

import pytest

from reberth.api import names
from tests.integration.drain import scenes
from tests.support import build


def test_tight_drain_through_kubectl(cluster, controller):
    scenes.tight_cluster(cluster)
    cluster.workload(build.daemon_set("agent"))
    cluster.pod("static", on="n1", annotations={"kubernetes.io/config.mirror": "x"})
    cluster.wait_ready("agent", 3)

    cluster.kubectl("apply", "-f", "-", stdin=build.node_drain("n1", name="upgrade"))
    cluster.kubectl("wait", "--for=condition=Drained", "nodedrain/upgrade", "--timeout=60s")

    status = scenes.status_of(cluster, "upgrade")
    assert status["phase"] == "Succeeded"
    assert set(scenes.conditions(status).items()) == {
        (kind, "True") for kind in ("Planned", "Reserved", "Drained", "WorkloadsReady")
    }
    assert cluster.where("b") == cluster.where("c") != cluster.where("a") == cluster.where("d")
    running = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in cluster.pods()}
    assert [running[move["replacement"]] for move in status["moves"]] == [
        move["targetNode"] for move in status["moves"]
    ]
    assert sorted(change.app for change in cluster.observer.evicted()) == sorted(scenes.SIZES)
    assert scenes.cordoned(cluster, "n1")
    scenes.assert_room_was_held_first(cluster, 5)
    cluster.observer.assert_no_harm()

    header, row = cluster.kubectl("get", "nodedrains").stdout.splitlines()
    assert header.split() == ["NAME", "PHASE", "MOVED", "AGE", "MESSAGE"]
    assert row.split()[:3] == ["upgrade", "Succeeded", "5/5"]
    cluster.wait_for(
        lambda: (
            {"Reserving", "Moving", "Succeeded"} <= {e["reason"] for e in cluster.list("Event", "default")}
        )
    )
    cluster.wait_for(lambda: not cluster.get("NodeDrain", "upgrade")["metadata"].get("finalizers"))


@pytest.mark.parametrize(
    "rivals", ["same scheduler", "other scheduler", "higher priority", "ours is reberth"]
)
def test_held_room_goes_to_the_moved_pods_and_not_to_rivals(cluster, extender, rivals):
    low = cluster.priority_class("low", -10)
    keywords = {}
    if rivals == "other scheduler":
        keywords["scheduler"] = "reberth"
    if rivals == "higher priority":
        keywords["priority_class"] = cluster.priority_class("eager", 1000, preempts=False)
    scenes.tight_cluster(cluster, scheduler="reberth" if rivals == "ours is reberth" else None)
    cluster.node("n4", gpu=3)
    cluster.deployment("bystander", gpu=3, on="n4", priority_class=low)
    # Rivals may not go to n4, so whoever preempts there is a replacement.
    for node in ("n2", "n3"):
        cluster.patch("Node", node, {"metadata": {"labels": {"pool": "x"}}})

    name, held = scenes.pause_before_eviction(cluster, "n1")
    cluster.deployment("rival", gpu=1, replicas=6, node_selector={"pool": "x"}, **keywords)
    cluster.wait_unschedulable("rival", 6)
    held.release()

    status = cluster.wait_drain(name, "Succeeded")
    assert [move["landedOn"] for move in status["moves"]] == [move["targetNode"] for move in status["moves"]]
    assert status["warnings"] == []
    assert all(cluster.wait_ready(app) for app in scenes.SIZES)
    assert cluster.where("rival") == []
    assert cluster.where("bystander") == ["n4"]
    cluster.observer.assert_no_harm()


def test_infeasible_drain_is_refused_and_writes_to_no_node(cluster):
    scenes.tight_cluster(cluster, n3=5)
    before = [node["metadata"]["resourceVersion"] for node in cluster.list("Node")]

    blocker = scenes.assert_refused(cluster, "n1", reason="InsufficientGPU")

    assert blocker["pod"] in {pod["metadata"]["name"] for pod in cluster.pods()}
    assert "needs 2 GPUs" in blocker["message"]
    assert [node["metadata"]["resourceVersion"] for node in cluster.list("Node")] == before
    assert cluster.observer.holds() == []


def test_newcomer_of_the_same_size_waits(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("mover", gpu=4, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")
    cluster.pod("newcomer", gpu=4)
    cluster.wait_unschedulable("newcomer")
    held.release()

    cluster.wait_drain(name, "Succeeded")
    assert (cluster.where("mover"), cluster.where("newcomer")) == (["a"], [])
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize(
    ("sizes", "free", "phase"),
    [((3, 2, 2), (4, 3), "Succeeded"), ((3, 2, 2, 2), (5, 4), "Succeeded"), ((2, 2, 2), (3, 3), "Refused")],
)
def test_drains_that_greedy_packing_gets_wrong(cluster, sizes, free, phase):
    cluster.nodes(s=16, a=free[0], b=free[1])
    for number, gpu in zip(itertools.count(), reversed(sizes)):
        cluster.deployment(f"w{number}", gpu=gpu, on="s", wait=False)
    cluster.wait_ready(count=len(sizes))

    assert scenes.drain(cluster, "s")["phase"] == phase
    assert cluster.where().count("s") == (len(sizes) if phase == "Refused" else 0)
    cluster.observer.assert_no_harm()


def test_targets_honour_taints_selectors_affinity_and_cpu(cluster):
    zone_b = {"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["b"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [zone_b]}}
    cluster.node("s", zone="b", labels={"disk": "ssd"})
    cluster.node("tainted", gpu=1, taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}], cpu=1)
    cluster.node("ssd", gpu=4, labels={"disk": "ssd"}, cpu=1)
    cluster.node("zone-b", gpu=6, zone="b", cpu=1)
    cluster.node("many-cpus", gpu=8)
    cluster.deployment("tolerant", gpu=1, on="s", tolerations=[{"key": "team", "operator": "Exists"}])
    cluster.deployment("selective", gpu=1, on="s", node_selector={"disk": "ssd"})
    cluster.deployment("affine", gpu=1, on="s", spec={"affinity": {"nodeAffinity": required}})
    cluster.deployment("no-gpu", cpu=8, on="s")

    scenes.assert_drained(cluster, "s")

    landed = [cluster.where(app) for app in ("tolerant", "selective", "affine", "no-gpu")]
    assert landed == [["tainted"], ["ssd"], ["zone-b"], ["many-cpus"]]


def test_pod_that_binds_between_plan_and_cordon_refuses_the_drain(cluster):
    cluster.nodes(s=8, a=8)
    cluster.deployment("mover", gpu=1, on="s")
    held = scenes.behind_proxy(cluster).hold("PATCH", "/nodes/s", where=scenes.is_real)
    name = cluster.drain("s")
    held.wait()
    cluster.pod("latecomer", gpu=1, on="s")
    held.release()

    status = cluster.wait_drain(name, "Refused")
    assert [blocker["pod"] for blocker in status["blockers"]] == ["latecomer"]
    assert cluster.observer.evicted() == []
    assert not scenes.cordoned(cluster, "s")
    assert names.CORDONED_BY_ANNOTATION not in cluster.get("Node", "s")["metadata"].get("annotations", {})
    cluster.observer.assert_no_harm()


def test_nothing_is_evicted_on_the_word_of_a_silent_watch(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("mover", gpu=4, on="s")
    proxy = scenes.behind_proxy(cluster)
    proxy.drop_events("/pods", times=None)
    cluster.pod("unseen", gpu=4, on="a")

    status = cluster.wait_drain(cluster.drain("s"), "Refused")

    assert status["blockers"][0]["reason"] == "InsufficientGPU"
    assert cluster.observer.evicted() == []
    cluster.observer.assert_no_harm()


def test_pods_and_nodes_can_be_deleted_while_the_operator_is_down(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("mover", gpu=4, on="s")
    scenes.pause_before_eviction(cluster, "s")
    cluster.sandbox.controller.kill()

    [pod], [hold] = cluster.pods("mover"), cluster.holds()
    cluster.delete("Pod", pod["metadata"]["name"])
    cluster.delete("Pod", hold["metadata"]["name"], names.DEFAULT_NAMESPACE)
    cluster.wait_for(lambda: not cluster.find("Pod", pod["metadata"]["name"]) and not cluster.holds())
    cluster.delete("Node", "s")
    assert cluster.find("Node", "s") is None


def test_unknown_node_is_refused_by_name(cluster):
    assert "no node n9" in scenes.assert_refused(cluster, "n9", reason="NodeNotFound")["message"]


def test_selector_drains_several_nodes_and_an_empty_one(cluster):
    for name in ("s1", "s2", "s3"):
        cluster.node(name, gpu=4, labels={"pool": "old"})
    cluster.node("a", gpu=8)
    cluster.deployment("w", gpu=4, on=["s1", "s2"])

    status = scenes.assert_drained(cluster, name="pool", nodeSelector={"matchLabels": {"pool": "old"}})

    assert [node["name"] for node in status["nodes"]] == ["s1", "s2", "s3"]
    assert cluster.where("w") == ["a", "a"]
    assert all(scenes.cordoned(cluster, name) for name in ("s1", "s2", "s3"))


def test_dry_run_touches_nothing_until_it_is_turned_off(cluster, controller):
    scenes.tight_cluster(cluster)
    before = len(cluster.observer.history())
    name = cluster.drain("n1", dryRun=True)

    status = cluster.wait_drain(name, "Previewed")
    assert scenes.states(status) == ["Planned"] * 5
    assert len(cluster.observer.history()) == before

    cluster.patch("NodeDrain", name, {"spec": {"dryRun": False}})
    cluster.wait_for(lambda: scenes.status_of(cluster, name)["phase"] == "Succeeded")
    assert "n1" not in cluster.where()

"""The fixture that other tests stand on."""

import pytest

from reberth.api import names
from reberth.sandbox.waiting import TimedOut
from tests.support import build
from tests.support.cluster import Cluster
from tests.support.shared import WEBHOOK


def test_placed_workloads_start_where_asked_and_their_replacements_go_anywhere(cluster):
    cluster.nodes(a=8, b=8)
    web = cluster.deployment("web", gpu=1, on=["a", "b", "b"])
    cluster.stateful_set("db", gpu=1, replicas=2, on="a")
    cluster.job("train", gpu=2, on="b")
    assert [cluster.where(app) for app in ("web", "db", "train")] == [["a", "b", "b"], ["a", "a"], ["b"]]
    assert not web["spec"]["template"]["spec"].keys() & {"nodeName", "nodeSelector", "affinity"}

    cluster.kubectl("drain", "a", "--pod-selector=app=web")

    cluster.wait_ready("web", 3)
    assert cluster.where("web") == ["b", "b", "b"]
    assert [(change.app, change.node) for change in cluster.observer.evicted()] == [("web", "a")]
    cluster.observer.assert_no_harm()


def test_the_next_test_finds_nothing_of_the_last(shared_sandbox):
    box = shared_sandbox.sandbox
    first = Cluster(shared_sandbox)
    try:
        box.controller.kill()
        first.nodes(a=8, b=8)
        first.add_namespace("ml")
        data = first.volume("data", node="a")
        first.deployment(
            "web", on="a", spec={"volumes": [data]}, priority_class=first.priority_class("high", 9)
        )
        first.job("train", on="b", namespace="ml")
        first.pod("stray", on="a", namespace=names.DEFAULT_NAMESPACE, stop_delay=600)
        first.budget("web", min_available=1)
        first.create(build.daemon_set("agent"))
        for kind, name in ("NodeDrain", first.drain("a")), ("Node", "b"):
            first.patch(kind, name, {"metadata": {"finalizers": ["example.com/stuck"]}})
        first.patch("ClusterRole", "reberth-controller", {"rules": []})
        first.delete(*WEBHOOK)
        box.default_scheduler.pause()
    finally:
        first.close()

    kinds = "Node Pod Deployment ReplicaSet Job DaemonSet NodeDrain PersistentVolume PersistentVolumeClaim"
    assert [item for kind in kinds.split() for item in box.client.list(kind)] == []
    assert box.client.find("PriorityClass", "high") is None
    assert box.client.get("ClusterRole", "reberth-controller")["rules"]
    assert box.client.find(*WEBHOOK)
    second = Cluster(shared_sandbox)
    try:
        second.node("a")
        assert second.pod("p", namespace=second.add_namespace("ml"), wait=True)["spec"]["nodeName"] == "a"
    finally:
        second.close()


def test_a_vain_wait_names_its_condition_and_shows_the_cluster(cluster):
    cluster.node("a", gpu=1)
    cluster.pod("big", gpu=2)
    cluster.wait_unschedulable("big")
    with pytest.raises(
        TimedOut, match=r'(?s)cluster.where\("big"\).*pod big Pending.*Insufficient nvidia.com/gpu'
    ):
        cluster.wait_for(lambda: cluster.where("big"), timeout=0)

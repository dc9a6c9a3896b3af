"""Nothing links a new pod to an old one, and a workload changes while its pods move."""

from reberth.api import names
from tests.integration.drain import scenes


def is_gated(pod):
    return {"name": names.GATE} in pod["spec"].get("schedulingGates", ())


def test_scale_up_is_let_through_and_takes_no_hold(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")

    cluster.patch("Deployment", "w", {"spec": {"replicas": 2}})
    cluster.wait_unschedulable("w")
    assert len(cluster.observer.first("Pod", is_gated)) == len(cluster.holds()) == 1
    held.release()

    assert cluster.wait_drain(name, "Succeeded")["moves"][0]["landedOn"] == "a"
    assert cluster.where("w") == ["a"]
    cluster.observer.assert_no_harm()


def test_rollout_in_mid_drain_ends_with_the_new_revision_running(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s", fields={"strategy": {"rollingUpdate": {"maxUnavailable": 1}}})
    cluster.node("b", gpu=1)
    name, held = scenes.pause_before_eviction(cluster, "s")
    cluster.deployment("rival", gpu=4)
    cluster.wait_unschedulable("rival")

    cluster.patch("Deployment", "w", {"spec": {"template": {"metadata": {"labels": {"revision": "2"}}}}})
    cluster.wait_for(lambda: cluster.observer.first("Pod", is_gated))
    held.release()

    cluster.wait_drain(name, "Succeeded")
    [pod] = cluster.wait_ready("w")
    assert (pod["metadata"]["labels"]["revision"], pod["spec"]["nodeName"]) == ("2", "a")
    cluster.observer.assert_no_harm()


def test_replacement_that_a_quota_rejects_at_first_is_still_gated(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s", stop_delay=2)
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus"}}
    cluster.create({**quota, "spec": {"hard": {"requests.nvidia.com/gpu": "4"}}})
    cluster.wait_for(lambda: cluster.get("ResourceQuota", "gpus").get("status", {}).get("used"))

    status = scenes.assert_drained(cluster, "s")

    assert "FailedCreate" in {event["reason"] for event in cluster.list("Event")}
    assert [change.name for change in cluster.observer.first("Pod", is_gated)] == [
        status["moves"][0]["replacement"]
    ]
    cluster.observer.assert_no_harm()


def test_scale_down_that_deletes_the_replacement_releases_its_hold(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    held = scenes.behind_proxy(cluster).hold("PATCH", r"/pods/[^/]+\?", where=scenes.is_real)
    name = cluster.drain("s")
    held.wait()
    cluster.patch("Deployment", "w", {"spec": {"replicas": 0}})
    cluster.wait_for(lambda: not cluster.pods("w"))
    held.release()

    assert scenes.states(cluster.wait_drain(name, "Succeeded")) == ["NoReplacementNeeded"]
    cluster.observer.assert_no_harm()


def test_hand_over_waits_for_the_gate_of_another_controller(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    [replica_set] = cluster.list("ReplicaSet")
    gated = {"spec": {"template": {"spec": {"schedulingGates": [{"name": "example.com/quota"}]}}}}
    cluster.patch("Deployment", "w", {"spec": {"paused": True}})
    cluster.patch("ReplicaSet", replica_set["metadata"]["name"], gated)
    assert cluster.controller.running
    name = cluster.drain("s")

    cluster.wait_for(lambda: "example.com/quota" in scenes.status_of(cluster, name).get("message", ""))
    assert len(cluster.holds()) == 1
    [pod] = cluster.pods("w")
    cluster.patch("Pod", pod["metadata"]["name"], {"spec": {"schedulingGates": [{"name": names.GATE}]}})

    cluster.wait_drain(name, "Succeeded")
    cluster.observer.assert_no_harm()

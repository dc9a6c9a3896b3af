"""The cluster changes under a drain."""

import socket

import pytest

from reberth.api import names
from tests.integration.drain import scenes
from tests.support import build


def pause_with_room_held(cluster, *nodes, **spec):
    """Keeps the webhook's probe back, which is before the last look that precedes an eviction."""
    held = scenes.behind_proxy(cluster).hold("POST", "/pods", where=lambda r: b"probe-" in r.body, times=None)
    name = cluster.drain(*nodes, **spec)
    held.wait()
    return name, held


def break_target(cluster, how):
    if how == "not ready":
        cluster.sandbox.set_fault("a", "not-ready")
        cluster.wait_for(lambda: cluster.get("Node", "a")["status"]["conditions"][0]["status"] == "False")
    elif how == "loses a GPU":
        cluster.sandbox.lose_gpus("a", 1)
    elif how == "tainted":
        cluster.kubectl("taint", "node", "a", "broken=yes:NoSchedule")
    else:
        cluster.delete("Node", "a")


@pytest.mark.parametrize("how", ["not ready", "loses a GPU", "tainted", "deleted"])
def test_target_that_breaks_before_the_eviction_is_replaced(cluster, how):
    cluster.nodes(s=4, a=4, b=8)
    cluster.deployment("w", gpu=4, on="s")
    name, held = pause_with_room_held(cluster, "s")
    break_target(cluster, how)
    held.release()

    status = cluster.wait_drain(name, "Succeeded")
    assert cluster.where("w") == ["b"]
    assert "Planned again" in status["warnings"][0]
    scenes.assert_room_was_held_first(cluster, 2)
    cluster.observer.assert_no_harm()


def test_only_target_that_breaks_before_the_eviction_refuses_the_drain(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    name, held = pause_with_room_held(cluster, "s")
    break_target(cluster, "loses a GPU")
    held.release()

    cluster.wait_drain(name, "Refused")
    assert cluster.where("w") == ["s"]
    assert not scenes.cordoned(cluster, "s")
    cluster.observer.assert_no_harm()


def test_target_that_breaks_after_the_eviction_sends_the_pod_to_other_room(cluster):
    cluster.nodes(s=4, a=4, b=8)
    cluster.deployment("w", gpu=4, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")
    break_target(cluster, "loses a GPU")
    held.release()

    status = cluster.wait_drain(name, "Succeeded")
    assert status["moves"][0]["landedOn"] == "b"
    assert "Held room was lost" in status["warnings"][0]
    cluster.observer.assert_no_harm()


def test_deleted_hold_is_made_again_before_any_eviction(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    name, held = pause_with_room_held(cluster, "s")
    cluster.delete("Pod", cluster.holds()[0]["metadata"]["name"], names.DEFAULT_NAMESPACE)
    held.release()

    cluster.wait_drain(name, "Succeeded")
    scenes.assert_room_was_held_first(cluster, 2)
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("fault", ["never-starts", "broken-gpus"])
def test_node_on_which_a_hold_does_not_start_is_passed_over(cluster, fault):
    cluster.nodes(s=4, b=8)
    cluster.node("a", gpu=4, fault=fault)
    cluster.deployment("w", gpu=4, on="s")

    status = scenes.assert_drained(cluster, "s", podReadyTimeout="5s")

    assert (cluster.where("w"), status["avoidedNodes"]) == (["b"], ["a"])
    assert cluster.observer.leftovers() == []


def wait_until_nothing_is_gated(cluster):
    """The API server learns of a change to its webhooks by a watch of its own."""
    [pod] = cluster.pods("w")
    twin = build.pod("twin", labels=pod["metadata"]["labels"])
    twin["metadata"]["ownerReferences"] = pod["metadata"]["ownerReferences"]
    path = cluster.client.path("Pod", cluster.namespace) + "?dryRun=All"
    cluster.wait_for(lambda: "schedulingGates" not in cluster.client.request("POST", path, twin)["spec"])


def test_nothing_is_evicted_while_the_webhook_does_not_answer(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    name, held = pause_with_room_held(cluster, "s")
    repair = cluster.proxy.fail(500, "PATCH", "webhookconfigurations", times=None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = {"op": "replace", "value": f"https://127.0.0.1:{deaf.getsockname()[1]}"}
        patch = [{**url, "path": f"/webhooks/{entry}/clientConfig/url"} for entry in (0, 1)]
        cluster.patch("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION, patch, style="json")
        wait_until_nothing_is_gated(cluster)
        held.release()
        cluster.wait_for(lambda: "webhook" in scenes.status_of(cluster, name).get("message", ""))
    assert cluster.observer.evicted() == []

    repair.release()
    assert cluster.wait_drain(name, "Succeeded")["warnings"] == []


def test_replacement_that_arrives_with_no_gate_is_handed_its_room_and_reported(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")
    cluster.deployment("rival", gpu=1, replicas=2)
    cluster.wait_unschedulable("rival", 2)
    selector = {"op": "add", "path": "/webhooks/0/objectSelector", "value": {"matchLabels": {"no": "pod"}}}
    cluster.patch("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION, [selector], style="json")
    wait_until_nothing_is_gated(cluster)
    held.release()

    status = cluster.wait_drain(name, "Succeeded")
    assert "no gate" in status["warnings"][0]
    assert (cluster.where("w"), cluster.where("rival")) == (["a"], [])
    cluster.observer.assert_no_harm()


def test_pod_of_a_system_namespace_is_handed_over_with_no_gate(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("dns", gpu=4, on="s", namespace="kube-system")

    assert scenes.assert_drained(cluster, "s")["warnings"] == []
    assert cluster.where("dns", "kube-system") == ["a"]
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("movable", [True, False])
def test_pod_that_arrives_on_the_source_in_mid_drain(cluster, movable):
    cluster.nodes(s=8, a=8)
    cluster.deployment("w", gpu=4, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")
    (cluster.deployment if movable else cluster.pod)("late", gpu=1, on="s")
    held.release()

    status = cluster.wait_drain(name, "Succeeded" if movable else "Failed")
    assert (cluster.where("w"), cluster.where("late")) == (["a"], ["a" if movable else "s"])
    assert scenes.states(status)[-1] == "Done"
    assert [blocker["pod"] for blocker in status["blockers"]] == ([] if movable else ["late"])
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("cause", ["finalizer", "unreachable"])
def test_pod_that_never_goes_times_out_by_name_and_is_not_forced(cluster, cause):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    pod = cluster.pods("w")[0]["metadata"]["name"]
    if cause == "finalizer":
        cluster.patch("Pod", pod, {"metadata": {"finalizers": ["example.com/keep"]}})
    else:
        cluster.sandbox.set_fault("s", "unreachable")

    status = scenes.drain(cluster, "s", podReadyTimeout="8s")

    assert status["phase"] == "Failed"
    assert (status["failure"]["pod"], status["failure"]["reason"]) == (pod, "PodStuckTerminating")
    assert cluster.find("Pod", pod)
    assert scenes.conditions(status)["Drained"] == "False"
    assert cluster.observer.leftovers() == []


def test_pod_that_was_never_ready_does_not_fail_the_drain(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s", never_ready=True, wait=False)
    cluster.wait_for(lambda: cluster.where("w"))

    status = scenes.assert_drained(cluster, "s", podReadyTimeout="10s")

    assert scenes.conditions(status)["WorkloadsReady"] == "False"
    assert cluster.where("w") == ["a"]


def deny(cluster, resource, operation, expression):
    """Installs an admission policy that applies to Reberth alone."""
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [
            {
                "expression": f"!request.userInfo.username.endsWith('reberth-controller') || {expression}",
                "message": "not on this cluster",
            }
        ],
    }
    marker = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    spec["matchConstraints"]["resourceRules"].append(marker)
    spec["validations"].append({"expression": "request.name != 'is-it-on'"})
    named = {"apiVersion": group, "metadata": {"name": "strict"}}
    cluster.create({**named, "kind": "ValidatingAdmissionPolicy", "spec": spec})
    binding = {"policyName": "strict", "validationActions": ["Deny"]}
    cluster.create({**named, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def is_on():
        return cluster.kubectl("create", "configmap", "is-it-on", "--dry-run=server", check=False).returncode

    cluster.wait_for(is_on)
    return is_on


@pytest.mark.parametrize(
    ("resource", "operation", "what"),
    [("pods", "CREATE", "its hold"), ("pods", "UPDATE", "toleration"), ("nodes", "UPDATE", "cordon")],
)
def test_denial_by_a_policy_is_a_blocker_before_the_cordon(cluster, resource, operation, what):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    is_on = deny(cluster, resource, operation, "false")

    blocker = scenes.assert_refused(cluster, "s", reason="Denied")

    assert what in blocker["message"]
    assert "not on this cluster" in blocker["message"]
    assert cluster.observer.first("Node", lambda node: node["spec"].get("unschedulable")) == []
    cluster.delete("ValidatingAdmissionPolicyBinding", "strict")
    cluster.wait_for(lambda: not is_on())


@pytest.mark.parametrize("where", [None, scenes.is_real], ids=["dry runs too", "real writes"])
def test_server_errors_that_do_not_pass_end_the_drain(cluster, where):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    scenes.behind_proxy(cluster).fail(500, "POST", "/reberth-system/pods", where=where, times=None)

    status = cluster.wait_drain(cluster.drain("s", podReadyTimeout="2s"), "Failed")

    assert status["failure"]["reason"] == "ApiErrors"
    assert bool(cluster.observer.first("Node", lambda node: node["spec"].get("unschedulable"))) == bool(where)
    assert (cluster.where("w"), scenes.cordoned(cluster, "s")) == (["s"], False)
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize(("status", "times"), [(503, 8), (404, 1)], ids=["outage", "fatal-to-kopf"])
def test_watch_on_drains_comes_back_after_errors(cluster, status, times):
    proxy = scenes.behind_proxy(cluster)
    proxy.wait_for_watch("/nodedrains")
    errors = proxy.fail(status, "GET", "/nodedrains", times=times)
    proxy.expire("/nodedrains")
    errors.wait(times)

    proxy.wait_for_watch("/nodedrains")

    cluster.nodes(s=0)
    scenes.assert_drained(cluster, "s")


def test_hold_that_vanishes_after_the_eviction_is_made_again(cluster):
    cluster.nodes(s=4, a=4)
    cluster.stateful_set("db", gpu=4, on="s", spec={"terminationGracePeriodSeconds": 1800})
    cluster.patch("Pod", "db-0", {"metadata": {"finalizers": ["example.com/checkpoint"]}})
    scenes.behind_proxy(cluster).fail(403, "PATCH", "/pods/.*/status", times=None)  # it only steers
    name = cluster.drain("s")
    scenes.wait_states(cluster, name, "Evicting")

    cluster.delete("Pod", cluster.holds()[0]["metadata"]["name"], names.DEFAULT_NAMESPACE)
    cluster.wait_for(lambda: len(cluster.observer.holds()) == 2)
    cluster.pod("rival", gpu=4)
    cluster.wait_unschedulable("rival")
    cluster.patch("Pod", "db-0", {"metadata": {"finalizers": None}})

    slow, lost = cluster.wait_drain(name, "Succeeded")["warnings"]
    assert "may take 1800 s" in slow
    assert "vanished" in lost
    assert cluster.where("db") == ["a"]
    cluster.observer.assert_no_harm()

"""`reberth cleanup`, with no more rights than the chart's hook has."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from reberth.api import names
from reberth.sandbox.evictions import intercept_evictions
from tests.integration.defrag import scenes as defrags
from tests.integration.drain import scenes
from tests.support.chart import render
from tests.support.cli import complaint, reberth
from tests.support.fake.scenes import custom_resource

OPERATOR = names.DEFAULT_NAMESPACE
WEBHOOK = ("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)
EXTRAS = ("reberth-cleanup", "reberth-recreate", "reberth-owners")


@pytest.fixture
def cleanup(cluster, tmp_path):
    chart = render("--namespace", OPERATOR, "--set=drain.allowRecreate=true,drain.allowOwnerChanges=true")
    for (kind, name), body in chart.items():
        if name in EXTRAS and kind != "Job":
            cluster.client.create(body)
    token = cluster.sandbox.kubectl("-n", OPERATOR, "create", "token", names.CONTROLLER_ACCOUNT).stdout
    path = cluster.sandbox.credentials.write_kubeconfig(tmp_path / "hook", cluster.sandbox.url, token.strip())

    def run(*flags, code=0):
        result = reberth("cleanup", f"--kubeconfig={path}", "-o", "json", *flags)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout)

    return run


def actions(report):
    return {step["action"] for step in report["steps"]}


def test_what_a_dead_controller_left_in_mid_drain_is_undone_and_no_pod_is_lost(cluster, cleanup):
    cluster.nodes(s=8, a=8, done=0, kept=1, theirs=1)
    for app, node in ("web", "s"), ("k", "kept"), ("t", "theirs"):
        cluster.deployment(app, gpu=1, on=node, wait=False)
    solo = cluster.pod("solo", gpu=2, on="s")["metadata"]["uid"]
    cluster.wait_ready(count=4)
    cluster.kubectl("cordon", "theirs")
    proxy = scenes.behind_proxy(cluster, "--allow-recreate", "--lease-seconds=6")
    scenes.assert_drained(cluster, "done", onDelete="Uncordon")
    for node, cordon in ("kept", "Immediately"), ("theirs", "WhenPlanned"):
        cluster.wait_drain(
            cluster.drain(node, cordon=cordon, podRules=[{"action": "Wait"}]), "Waiting", "Moving"
        )
    creation = proxy.hold("POST", rf"/{cluster.namespace}/pods\?", where=scenes.is_real, times=None)
    proxy.hold("DELETE", "/pods/hold-", times=None)
    cluster.drain("s", moveStrategy="SurgeFirst", unmanagedPods="Recreate")
    creation.wait()
    cluster.wait_for(lambda: any(line.startswith("gate") for line in cluster.observer.leftovers()))
    cluster.sandbox.controller.kill()
    fence = {"key": names.FENCE, "value": "x", "effect": "NoSchedule"}
    others = {"key": "example.com/other", "effect": "PreferNoSchedule"}
    cluster.patch("Node", "a", {"spec": {"taints": [fence, others]}})
    cluster.node("guarded", gpu=0, labels={names.GUARD_LABEL: "x"})
    [old] = (p["metadata"]["uid"] for p in cluster.list("Pod", labels=names.DETACHED_LABEL))

    before = cluster.observer.leftovers()
    preview = cleanup("--dry-run")
    assert cluster.observer.leftovers() == before
    assert actions(preview) >= {
        "delete the hold",
        "lift the fence",
        "lift the guard",
        "lift the gate",
        "end its surge",
        "cancel",
    }

    report = cleanup()
    assert report["left"] == []
    assert actions(report) == actions(preview)
    assert cluster.list("Node", labels=names.GUARD_LABEL) == []
    assert cluster.wait_ready("solo")[0]["metadata"]["annotations"][names.RECREATED_FROM_ANNOTATION] == solo
    assert cluster.list("Secret", OPERATOR, labels=names.STORED_LABEL) == []
    cluster.wait_for(lambda: [pod["metadata"]["uid"] for pod in cluster.pods("web")] == [old])
    assert cluster.list("Pod", labels=names.DETACHED_LABEL) == []
    closed = [node for node in ("s", "a", "done", "kept", "theirs") if scenes.cordoned(cluster, node)]
    assert closed == ["done", "kept", "theirs"]
    assert cluster.get("Node", "a")["spec"]["taints"] == [others]
    [finished] = (drain["metadata"] for drain in cluster.list("NodeDrain"))
    assert (finished["name"], finished.get("finalizers")) == ("drain-done", None)
    assert cluster.find(*WEBHOOK) is None
    cluster.observer.assert_no_harm()
    assert cleanup()["steps"] == []


def test_it_changes_nothing_beside_a_running_controller(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=1, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")
    before, command = cluster.observer.leftovers(), ("cleanup", f"--kubeconfig={cluster.kubeconfig}")

    assert f"Pass --namespace {OPERATOR}" in complaint(*command, "--namespace=default")
    assert "is not the name of a namespace" in complaint(*command, "--namespace=a/b")
    assert "pass --stop-controller" in complaint(*command)

    assert cluster.observer.leftovers() == before
    held.release()
    cluster.wait_drain(name, "Succeeded")


def test_uninstall_removes_the_webhook_for_evictions_and_the_unhealthy_label(cluster, cleanup):
    cluster.node("sick", labels={"fault": "x"})
    trigger = {"label": {"key": "fault"}, "for": "1h"}
    cluster.create(custom_resource("RepairPolicy", "p", triggers=[trigger]))
    intercept_evictions(cluster.sandbox)
    cluster.wait_for(lambda: cluster.list("Node", labels=names.UNHEALTHY_LABEL))
    cluster.sandbox.controller.stop()

    report = cleanup("--stop-controller")

    assert (report["left"], "remove the unhealthy label" in actions(report)) == ([], True)
    assert cluster.list("Node", labels=names.UNHEALTHY_LABEL) == []
    assert cluster.find("ValidatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION) is None
    assert not cluster.get("RepairPolicy", "p")["metadata"].get("annotations")


def test_a_policy_starts_no_defrag_once_an_uninstall_has_begun(cluster, controller, cleanup):
    defrags.scattered(cluster)
    policy = {"apiVersion": names.API_VERSION, "kind": "DefragPolicy", "metadata": {"name": "p"}}
    cluster.create(policy | {"spec": {"pendingFor": "1h"}})

    def live():
        return cluster.get("DefragPolicy", "p")

    with ThreadPoolExecutor() as pool:
        report = pool.submit(cleanup, "--stop-controller")
        cluster.wait_for(lambda: live()["metadata"].get("annotations"))
        cluster.patch("DefragPolicy", "p", {"spec": {"pendingFor": "0s"}})
        cluster.wait_for(lambda: live().get("status", {}).get("observedGeneration") == 2)
        status = live()["status"]
        controller.kill()  # as its Deployment would
        cluster.delete("Lease", names.CONTROLLER_LEASE, OPERATOR)

    assert (status["conditions"][0]["reason"], cluster.list("Defrag")) == ("Paused", [])
    assert "end its pause" in actions(report.result())
    assert not live()["metadata"].get("annotations")


def test_a_stored_pod_that_cannot_be_created_is_kept_and_named(cluster, cleanup):
    cluster.sandbox.controller.kill()
    cluster.delete("Lease", names.CONTROLLER_LEASE, OPERATOR)
    metadata = {"name": "reberth-pod-1", "namespace": OPERATOR, "labels": {names.STORED_LABEL: "gone"}}
    cluster.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"pod.json": "{"}}
    )
    defrag = {"apiVersion": names.API_VERSION, "kind": "Defrag", "spec": {"freeNodes": 1}}
    cluster.create(defrag | {"metadata": {"name": "unfinished", "finalizers": [names.FINALIZER]}})
    [left] = cleanup("--timeout=0s", code=1)["left"]
    assert cluster.list("Defrag") == []
    assert (left["name"], "has no stored pod" in left["reason"]) == (f"{OPERATOR}/reberth-pod-1", True)
    assert cluster.find("Secret", "reberth-pod-1", OPERATOR)


def test_transfers_whose_jobs_are_out_of_reach_are_named_and_keep_no_finalizer(cluster, cleanup):
    """Without multiCluster.enabled the hook may not patch Jobs."""
    cluster.sandbox.controller.kill()
    cluster.delete("Lease", names.CONTROLLER_LEASE, OPERATOR)

    def transfer(name, phase, **spec):
        metadata = {"name": name, "finalizers": [names.FINALIZER]}
        body = {"metadata": metadata, "spec": {"job": name, "toCluster": "cloud", **spec}}
        created = cluster.create({"apiVersion": names.API_VERSION, "kind": "JobTransfer", **body})
        status = {"phase": phase, "clone": {"namespace": "guests", "name": name}}
        cluster.patch("JobTransfer", name, {"status": status}, subresource="status")
        return created["metadata"]["uid"]

    transfer("unanswered", None)
    transfer("decided", "Running")
    transfer("far", "Starting", fromCluster="edge")
    marks = {names.SUSPENDED_FOR_ANNOTATION: transfer("denied", "Preparing")}
    cluster.job("denied", gpu=1, fields={"suspend": True})
    cluster.patch("Job", "denied", {"metadata": {"annotations": marks}})

    left = {step["name"].partition("/")[2]: step["reason"] for step in cleanup(code=1)["left"]}
    assert sorted(left) == ["denied", "far"]
    assert f"To resume it: `kubectl patch job denied -n {cluster.namespace} " in left["denied"]
    assert "may run as cloud/guests/far" in left["far"]
    assert left["far"].endswith("` in edge.")
    [record] = (found["metadata"] for found in cluster.list("JobTransfer"))
    assert (record["name"], record.get("finalizers")) == ("decided", None)

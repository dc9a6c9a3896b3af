"""Budgets, StatefulSets, Jobs and pod rules on the real control plane."""

from reberth.api import names
from reberth.model.resources import GPU
from reberth.sandbox.builders import behaviour_annotations
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from reberth.sandbox.kubelet.statuses import condition_status
from tests.integration.drain import scenes
from tests.support import build
from tests.support.cluster import is_ready


def rule(action, app):
    return {"action": action, "selector": {"matchLabels": {"app": app}}}


def least_ready(cluster, app, full):
    """The fewest Ready pods at any moment since there were `full`."""
    ready, counts = set(), []
    for change in cluster.observer.history("Pod"):
        if change.app == app:
            (ready.add if change.type != "DELETED" and is_ready(change.object) else ready.discard)(change.uid)
            counts.append(len(ready))
    return min(counts[counts.index(full) :])


def test_one_refusal_names_every_pod_that_may_not_move(cluster, controller):
    cluster.nodes(n1=16, n2=16)
    quick = {"on": "n1", "wait": False}
    cluster.deployment("free", gpu=1, **quick)
    cluster.deployment("single", gpu=1, **quick)
    cluster.deployment("twice", on=["n1", "n2"], wait=False)
    cluster.deployment("pinned", spec={"nodeName": "n1"})
    cluster.deployment("scratch", spec={"volumes": [{"name": "tmp", "emptyDir": {}}]}, **quick)
    cluster.deployment("precious", annotations={names.DO_NOT_MOVE_ANNOTATION: "true"}, **quick)
    cluster.deployment("ruled", **quick)
    cluster.pod("bare", **quick)
    cluster.job("once", backoff_limit=0, **quick)
    cluster.job("pair", backoff_limit=1, replicas=2, **quick)
    cluster.job("worker", labels={"training.kubeflow.org/job-name": "bert"}, **quick)
    rules = [
        {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [143]}},
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]},
    ]
    cluster.job("strict", fields={"podFailurePolicy": {"rules": rules}}, **quick)
    cluster.wait_ready(count=14)
    cluster.budget("single", min_available=1)
    for name in "first", "second":
        cluster.budget(name, app="twice", max_unavailable=1)

    scenes.assert_refused(cluster, "n1", reason="DisruptionBudget", podRules=[rule("Refuse", "ruled")])

    blockers = scenes.status_of(cluster, "drain-n1")["blockers"]
    assert any("PodDisruptionBudget single" in blocker["message"] for blocker in blockers)
    assert {blocker["pod"].split("-")[0]: blocker["reason"] for blocker in blockers} == {
        "single": "DisruptionBudget",
        "twice": "DisruptionBudget",
        "pinned": "PinnedByNodeName",
        "scratch": "EmptyDirData",
        "precious": "DoNotDisrupt",
        "ruled": "RefusedByRule",
        "bare": "NoController",
        "once": "JobWouldFail",
        "pair": "JobWouldFail",
        "strict": "JobWouldFail",
        "worker": "PodGroup",
    }


def test_rules_move_wait_evict_and_skip(cluster):
    cluster.nodes(n1=16, n2=2)
    quick = {"on": "n1", "wait": False}
    cluster.deployment("worker", gpu=2, labels={"ray.io/cluster": "r"}, **quick)
    cluster.deployment("spare", gpu=4, spec={"volumes": [{"name": "tmp", "emptyDir": {}}]}, **quick)
    cluster.deployment("agent", gpu=4, **quick)
    cluster.job("train", gpu=4, backoff_limit=0, **quick)
    cluster.pod("bare", **quick)
    cluster.wait_ready(count=5)
    cluster.sandbox.controller.restart(
        "--pod-rules", '[{"action": "Wait", "ownerKinds": ["Job", "Deployment"]}]'
    )

    rules = [rule("Move", "worker"), rule("Evict", "spare"), rule("Skip", "agent")]
    name = cluster.drain("n1", podRules=rules, deleteEmptyDirData=True, unmanagedPods="Delete")
    assert (
        scenes.wait_states(cluster, name, "Done", "Done", "Done", "Skipped", "Waiting")["phase"] == "Moving"
    )
    [train] = cluster.pods("train")
    cluster.kubectl(
        *("patch", "pod", train["metadata"]["name"], "--subresource=status", "--type=merge"),
        '--patch={"status": {"phase": "Succeeded"}}',
    )

    status = cluster.wait_drain(name, "Succeeded")
    assert "1 left in place" in status["message"]
    assert sorted(change.app for change in cluster.observer.evicted()) == ["bare", "spare", "worker"]
    assert [cluster.where(app) for app in ("worker", "agent", "spare", "bare")] == [["n2"], ["n1"], [], []]
    assert len(cluster.observer.holds()) == 1
    cluster.observer.assert_no_harm()


def test_waiting_ends_at_the_wait_timeout(cluster, controller):
    cluster.nodes(n1=8)
    cluster.job("train", gpu=4, on="n1")
    status = scenes.drain(cluster, "n1", podRules=[{"action": "Wait"}], waitTimeout="1s")
    assert (status["phase"], status["failure"]["reason"]) == ("Failed", "WaitTimedOut")
    assert cluster.where("train") == ["n1"]
    assert not scenes.cordoned(cluster, "n1")


def test_a_budget_and_an_ordered_set_each_move_one_pod_at_a_time(cluster, controller):
    cluster.nodes(n1=8, n2=6)
    cluster.deployment("web", gpu=1, on=["n1"] * 3, wait=False)
    cluster.stateful_set("db", gpu=1, on=["n1"] * 3, wait=False)
    old = {pod["metadata"]["uid"] for pod in cluster.wait_ready(count=6)}
    cluster.budget("web", max_unavailable=1)

    scenes.assert_drained(cluster, "n1")

    assert cluster.where() == ["n2"] * 6
    assert (least_ready(cluster, "web", 3), least_ready(cluster, "db", 3)) == (2, 2)
    evicted = cluster.observer.evicted()
    assert {change.uid for change in evicted} == old
    assert [change.name for change in evicted if change.app == "db"] == ["db-2", "db-1", "db-0"]
    cluster.observer.assert_no_harm()


def test_a_replacement_that_is_never_ready_leaves_the_rest_of_its_budget_untouched(cluster, controller):
    cluster.nodes(n1=8, n2=3)
    cluster.deployment("web", gpu=1, on=["n1"] * 3)
    cluster.budget("web", max_unavailable=1)
    for pod in cluster.pods("web"):  # the default below is for new pods alone
        cluster.patch(
            "Pod",
            pod["metadata"]["name"],
            {"metadata": {"annotations": behaviour_annotations(never_ready=False)}},
        )
    cluster.sandbox.kubelet.defaults = PodBehaviour(never_ready=True)

    status = scenes.drain(cluster, "n1", podReadyTimeout="10s")

    assert (status["phase"], status["failure"]["reason"]) == ("Failed", "ReplacementNotReady")
    assert cluster.where("web") == ["n1", "n1", "n2"]
    assert len(cluster.observer.evicted()) == 1
    cluster.observer.assert_no_harm()


def test_a_lower_pod_that_is_not_ready_refuses_the_drain(cluster, controller):
    cluster.nodes(n1=8, n2=8)
    cluster.stateful_set("db", gpu=1, on=["n2", "n1"])
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    cluster.sandbox.set_fault("n2", "silent")
    cluster.patch("Pod", "db-0", unready, subresource="status")
    assert "db-0" in scenes.assert_refused(cluster, "n1", reason="LowerPodNotReady")["message"]


def test_a_jobs_pods_wait_for_no_replacement_to_run_and_it_does_not_fail(cluster, controller):
    cluster.nodes(n1=8, n2=4)
    cluster.job("train", gpu=2, on=["n1", "n1"], backoff_limit=0, ignore_disruption=True)

    status = scenes.assert_drained(cluster, "n1")

    assert cluster.where("train") == ["n2", "n2"]
    job = cluster.get("Job", "train")
    assert (condition_status(job, "Failed"), job["status"].get("failed")) == (None, None)
    landed = [change for change in cluster.observer.bound() if (change.app, change.node) == ("train", "n2")]
    assert cluster.observer.evicted()[1].revision < landed[0].revision
    assert any("exits with 0" in warning for warning in status["warnings"])
    cluster.observer.assert_no_harm()


def test_room_is_held_for_the_revision_that_is_really_created(cluster, controller):
    cluster.nodes(n1=16, n2=6)
    # The runtime's overhead is added at admission, so no template shows it.
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "vm"}}
    cluster.create({**runtime, "handler": "vm", "overhead": {"podFixed": {"cpu": "2"}}})
    quick = {"gpu": 1, "on": "n1", "wait": False, "spec": {"runtimeClassName": "vm"}}
    cluster.deployment("paused", **quick)
    cluster.stateful_set("parted", fields={"updateStrategy": {"rollingUpdate": {"partition": 1}}}, **quick)
    cluster.stateful_set("lazy", fields={"updateStrategy": {"type": "OnDelete"}}, **quick)
    cluster.wait_ready(count=3)
    larger = {"template": {"spec": {"containers": [build.container(gpu=4)]}}}
    cluster.patch("Deployment", "paused", {"spec": {"paused": True, **larger}})
    for name in "parted", "lazy":
        cluster.patch("StatefulSet", name, {"spec": larger})

    scenes.assert_drained(cluster, "n1")

    def requests(pod):
        return pod["spec"]["containers"][0]["resources"]["requests"]

    held = {hold.name.split("-")[1]: requests(hold.object) for hold in cluster.observer.holds()}
    running = {pod["metadata"]["labels"]["app"]: requests(pod)[GPU] for pod in cluster.pods()}
    assert (
        running
        == {app: room[GPU] for app, room in held.items()}
        == {"paused": "1", "parted": "1", "lazy": "4"}
    )
    assert {room["cpu"] for room in held.values()} == {"2"}
    assert cluster.where() == ["n2"] * 3
    cluster.observer.assert_no_harm()


def test_an_operators_pods_and_the_sharers_of_a_disk_move_without_a_rule(cluster, controller):
    cluster.nodes(s=8, a=8, b=8)
    # Any kind that Reberth does not know will do, and the garbage collector wants the owner to exist.
    operator = cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "operator"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "operator", "controller": True}
    served = build.deployment("served", gpu=1, annotations={"scheduling.k8s.io/group-name": "alone"})
    served["metadata"]["ownerReferences"] = [{**reference, "uid": operator["metadata"]["uid"]}]
    cluster.workload(served, on="s")
    cluster.deployment("chat", replicas=3, gpu=2, on="s", spec={"volumes": [cluster.volume("weights")]})

    status = scenes.drain(cluster, "s")

    assert (status["phase"], [move["state"] for move in status["moves"]]) == ("Succeeded", ["Done"] * 4)
    assert len({move["landedOn"] for move in status["moves"] if move["pod"].startswith("chat")}) == 1

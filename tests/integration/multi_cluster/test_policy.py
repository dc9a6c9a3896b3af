"""BalancePolicies on real control planes. The hub has no nodes, so all of its Jobs wait."""

import time
from pathlib import Path

import pytest

from reberth.api import names
from reberth.api.base import epoch, timestamp
from reberth.sandbox import members
from reberth.sandbox.errors import RequestFailed
from tests.integration.multi_cluster import scenes
from tests.support import build

EXAMPLES = Path(__file__).parents[3] / "examples"


def resource(kind, name, spec, **metadata):
    return {
        "apiVersion": names.API_VERSION,
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


def policy(hub, name="p", **spec):
    """Creates it, or replaces its spec. Returns its condition after a whole round under that spec."""
    hub.client.apply(resource("BalancePolicy", name, {"pendingFor": "0s", **spec}))
    return standing(hub, name=name)


def standing(hub, reason=None, saying="", name="p"):
    def reached():
        body = hub.get("BalancePolicy", name)
        assert "status" in body
        (condition,) = body["status"]["conditions"]
        assert condition["observedGeneration"] == body["metadata"]["generation"]
        assert reason in (None, condition["reason"]), condition
        assert saying in condition["message"], condition
        return condition

    return hub.wait_for(reached, f"the policy {name} to be {reason}")


def transfers(hub, namespace=None):
    found = hub.list("JobTransfer", namespace)
    return sorted(
        (t["spec"]["job"], t["spec"]["toCluster"], t.get("status", {}).get("phase", "")) for t in found
    )


def runs_in(hub, job, namespace=None):
    def member():
        return next(
            (to for name, to, phase in transfers(hub, namespace) if (name, phase) == (job, "Running")), None
        )

    return hub.wait_for(member, f"{job} to run elsewhere")


def labelled(name, labels, **keywords):
    body = build.job(name, gpu=1, **keywords)
    body["metadata"]["labels"] = labels
    return body


def test_each_choice_picks_its_cluster_and_an_edit_applies_at_once(hub, remote, third):
    remote.node("k80", gpu=16, labels={names.MODEL_LABEL: "K80"})
    third.node("h100", gpu=8, labels={names.MODEL_LABEL: "H100"})
    scenes.join(hub, remote, "cloud", costs={"K80": 2}, labels={"region": "us"})
    scenes.join(hub, third, "edge", costs={"H100": 1})
    speeds = {"K80": 1, "H100": 9}
    hub.create(resource("GpuProfile", "all", {"podSelector": {}, "speeds": speeds}))
    pid = hub.controller.pid

    def choice(job, **spec):
        policy(hub, **spec)
        hub.job(job, gpu=1)
        return runs_in(hub, job)

    assert choice("a") == "cloud"
    assert choice("b", prefer="Cheapest") == "edge"
    hub.patch("MemberCluster", "edge", {"spec": {"costs": {"H100": 5}}})
    scenes.wait_member(hub, "edge")
    assert choice("c", prefer="Fastest") == "edge"
    assert choice("d", prefer="Fastest", filter="cluster.labels.region != 'eu'") == "cloud"  # edge has none

    assert "filter does not compile" in policy(hub, filter="job.gpu > 1")["message"]
    hub.job("e", gpu=1)
    policy(hub, score="offer.cost / job.gpus")
    standing(hub, "ExpressionFailed", "edge: The score fails")
    assert policy(hub, score="cluster.name")["reason"] == "InvalidExpression"
    assert len(transfers(hub)) == 4
    policy(hub, score="offer.speed / offer.cost")
    assert runs_in(hub, "e") == "edge"
    assert hub.controller.pid == pid
    assert all(job["spec"]["suspend"] for job in hub.list("Job"))
    assert {t["metadata"]["annotations"][names.POLICY_ANNOTATION] for t in hub.list("JobTransfer")} == {"p"}


def test_room_goes_by_priority_then_age_and_is_never_overbooked(hub, remote, third):
    remote.node("n", gpu=8)
    third.node("n", gpu=6)
    for cluster in hub, remote, third:
        cluster.priority_class("urgent", 100)
    hub.job("old", gpu=4)
    began = hub.wait_for(lambda: hub.get("Job", "old")["status"].get("startTime"))
    scenes.join(hub, remote, "cloud")
    scenes.join(hub, third, "edge")
    hub.wait_for(lambda: time.time() > epoch(began) + 1)
    for name in "a", "b", "c":
        hub.job(name, gpu=4)
    hub.job("urgent", gpu=4, priority_class="urgent")
    hub.wait_unschedulable("urgent")
    scenes.wait_member(hub, "local", waitingJobs=5)

    policy(hub)

    sent = [("a", "cloud", "Running"), ("old", "edge", "Running"), ("urgent", "cloud", "Running")]
    hub.wait_for(lambda: transfers(hub) == sent)
    standing(hub, "NoCluster", "/b. cloud: The Job needs more GPUs than are free")
    third.node("more", gpu=4)
    assert runs_in(hub, "b") == "edge"


def test_failed_job_tries_another_member_and_then_has_had_its_transfers(hub, remote, third):
    remote.node("n", gpu=8, fault="never-starts")
    third.node("n", gpu=4, fault="never-starts")
    scenes.join(hub, remote, "cloud")
    scenes.join(hub, third, "edge")
    hub.job("train", gpu=1)
    scenes.wait_phase(hub, scenes.transfer(hub, "train", "cloud", startTimeout="1s"), "Returned", "Refused")
    lost = hub.proxy.lose_reply("POST", "/jobtransfers")

    policy(hub, maxTransfersPerJob=2, startTimeout="1s")

    standing(hub, "TransferLimitReached", "come to 2")
    hub.wait_for(lambda: {phase for _, _, phase in transfers(hub)} <= {"Returned", "Refused"})
    assert policy(hub, maxTransfersPerJob=2)["reason"] == "TransferLimitReached"
    assert lost.hits
    assert [to for _, to, _ in transfers(hub)] == ["cloud", "edge"]
    assert not hub.get("Job", "train")["spec"]["suspend"]


def test_job_competes_with_as_many_clones_as_allowed_until_one_starts(hub, remote, third):
    remote.node("n", gpu=8, fault="never-starts")
    third.node("n", gpu=4, fault="never-starts")
    scenes.join(hub, remote, "cloud")
    scenes.join(hub, third, "edge")
    hub.job("train", gpu=1)
    racing = [("train", "cloud", "Starting"), ("train", "edge", "Starting")]

    policy(hub, mode="Compete")
    hub.wait_for(lambda: transfers(hub) == racing[:1])
    for spec in {"mode": "Compete", "prefer": "Cheapest"}, {"mode": "StopOriginal"}:
        condition = policy(hub, **spec)
        assert (condition["status"], condition["message"]) == ("True", "1 Job is being sent.")
        assert transfers(hub) == racing[:1]
    policy(hub, mode="Compete", maxClones=3)
    hub.wait_for(lambda: transfers(hub) == racing)
    assert not hub.get("Job", "train")["spec"]["suspend"]
    third.sandbox.set_fault("n", None)

    hub.wait_for(lambda: transfers(hub) == [("train", "cloud", "Returned"), ("train", "edge", "Running")])
    assert hub.get("Job", "train")["spec"]["suspend"]
    standing(hub, "NoJobWaiting")


def test_only_overdue_jobs_of_a_congested_cluster_go_and_only_by_their_own_policy(hub, remote):
    remote.node("n", gpu=8)
    scenes.join(hub, remote)
    hub.job("no-gpu")
    hub.create(labelled("a-queued", {"kueue.x-k8s.io/queue-name": "q"}))
    hub.create(labelled("a-guarded", {"guarded": "yes"}))
    for name in "b", "c", "d":
        hub.job(name, gpu=1)
    scenes.wait_member(hub, "local", waitingJobs=5)

    policy(hub, "guard", jobSelector={"matchLabels": {"guarded": "yes"}}, suspend=True)
    assert policy(hub, namespaces=["other"])["reason"] == "NoJobWaiting"
    assert policy(hub, pendingFor="1h")["reason"] == "OtherPolicy"
    policy(hub, minWaitingJobs=6)
    pause = {names.PAUSED_UNTIL_ANNOTATION: timestamp(time.time() + 600)}
    hub.patch("BalancePolicy", "p", {"metadata": {"annotations": pause}})
    assert policy(hub, minWaitingJobs=4)["reason"] == "Paused"
    assert transfers(hub) == []
    hub.patch("BalancePolicy", "p", {"metadata": {"annotations": None}})

    assert runs_in(hub, "b") == runs_in(hub, "c") == "cloud"
    standing(hub, "NotCongested", "come to 3; minWaitingJobs is 4. (and 2 more)")
    assert len(transfers(hub)) == 2
    policy(hub)
    runs_in(hub, "d")
    hub.delete("Job", "a-guarded")
    standing(hub, "JobStays", "a-queued is managed by Kueue")
    assert [job for job, _, _ in transfers(hub)] == ["b", "c", "d"]


def test_slow_member_delays_no_other_and_a_refusal_is_remembered(hub, remote, third):
    remote.node("n", gpu=16)
    third.node("n", gpu=8)
    slow, quick = scenes.join(hub, remote, "cloud"), scenes.join(hub, third, "edge")
    held = slow.hold("GET", f"/namespaces/{hub.namespace}/", times=None)
    for name in "a", "b", "c":
        hub.job(name, gpu=1)
    scenes.wait_member(hub, "local", waitingJobs=3)

    policy(hub)

    assert {runs_in(hub, name) for name in "abc"} == {"edge"}
    assert held.hits
    held.release()
    hub.job("lacks", gpu=1, spec={"volumes": [{"name": "v", "configMap": {"name": "settings"}}]})
    policy(hub, toClusters=["edge"])
    standing(hub, "NoCluster", "settings")
    quick.requests.clear()
    hub.proxy.requests.clear()
    for limit in 4, 5, 6, 7:
        policy(hub, toClusters=["edge"], maxTransfersPerJob=limit)
    assert len([request for request in quick.requests if "/configmaps/settings" in request.path]) < 3
    assert len([request for request in hub.proxy.writes if "/balancepolicies/" in request.path]) <= 4
    third.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}})
    third.node("more")
    assert runs_in(hub, "lacks") == "edge"


def test_jobs_come_from_any_member_once_the_hub_has_their_namespace(hub, remote):
    hub.node("n")
    members.register(hub.sandbox, "local", namespaces=["*"])
    remote.add_namespace("theirs")
    remote.job("train", gpu=1, namespace="theirs")
    assert "no MemberCluster cloud" in policy(hub, fromClusters=["cloud"])["message"]
    scenes.join(hub, remote)
    standing(hub, "NamespaceNotAllowed", "theirs/train may not be taken from cloud")
    context = {"namespace": hub.namespace}
    members.register(hub.sandbox, "local", namespaces=["*"], context=context)
    scenes.join(hub, remote, namespaces=["theirs"])

    standing(hub, "NamespaceMissing", "this cluster has no namespace theirs")
    hub.add_namespace("theirs")

    assert runs_in(hub, "train", "theirs") == "local"
    assert hub.where("train") == ["n"]


def test_only_a_policys_old_transfers_of_jobs_that_are_gone_are_pruned(hub):
    hub.controller.kill()
    uid, ours = hub.job("train")["metadata"]["uid"], {names.POLICY_ANNOTATION: "p"}
    for number, job_uid, annotations in (1, uid, ours), (2, "gone", {}), (3, "gone", ours):
        name, spec = f"train-0123abcd-{number}", {"job": "train", "toCluster": "cloud"}
        hub.create(resource("JobTransfer", name, spec, annotations=annotations))
        status = {"phase": "Returned", "jobUid": job_uid, "finishedAt": timestamp(time.time() - 4000)}
        hub.patch("JobTransfer", name, {"status": status}, subresource="status")

    scenes.restart(hub)

    hub.wait_for(lambda: hub.find("JobTransfer", "train-0123abcd-3") is None)
    assert [t["metadata"]["name"][-1] for t in hub.list("JobTransfer")] == ["1", "2"]


def test_policy_that_contradicts_itself_is_refused(hub):
    refused = {
        "needs the mode Compete": {"maxClones": 2},
        "above maxTransfersPerJob": {"mode": "Compete", "maxClones": 4},
        "above zero": {"startTimeout": "0s"},
        "a member other than": {"toClusters": ["local"]},
    }
    for message, spec in refused.items():
        with pytest.raises(RequestFailed, match=message):
            hub.create(resource("BalancePolicy", "p", spec))
    assert hub.create(resource("BalancePolicy", "p", {}))["spec"]["fromClusters"] == ["local"]


def test_examples_send_jobs_to_their_member(hub, remote):
    for cluster in hub, remote:
        cluster.add_namespace("ml")
    remote.node("n", labels={names.MODEL_LABEL: "A100"})
    token = members.admit(remote.sandbox, ["ml"])
    members.store_kubeconfig(hub.sandbox, "cloud-kubeconfig", scenes.kubeconfig(remote, token))
    hub.job("train", gpu=1, namespace="ml")
    hub.create(labelled("private", {"personal": "yes"}, namespace="ml"))

    hub.sandbox.kubectl("apply", "-f", str(EXAMPLES / "member-cluster.yaml"))
    scenes.wait_member(hub)
    for example in "job-transfer.yaml", "balance-policy.yaml":
        hub.sandbox.kubectl("apply", "-f", str(EXAMPLES / example))

    assert runs_in(hub, "train", "ml") == "cloud"
    standing(hub, "NoJobWaiting", "10m", name="overflow")
    hub.patch("BalancePolicy", "overflow", {"spec": {"pendingFor": "0s"}})
    assert runs_in(hub, "private", "ml") == "cloud"
    images = {pod["spec"]["containers"][0]["image"] for pod in remote.pods(namespace="ml")}
    assert [image.startswith("mirror.example.com/ml/") for image in images] == [True]

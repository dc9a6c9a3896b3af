"""A waiting Job goes where it will start, and a running one stays."""

import pytest

from reberth.api import names
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.members import ACCOUNT
from tests.integration.multi_cluster import scenes
from tests.integration.multi_cluster.transfers import (
    is_out_of_touch,
    may_run,
    note,
    pods_ever,
    status_of,
    waiting_job,
)


def suspends(request):
    return request.is_write and request.json.get("spec", {}).get("suspend") is True


def test_a_job_runs_in_the_cluster_that_has_room_and_its_result_comes_back(hub, remote):
    hub.nodes(x1=4, x2=4)
    remote.nodes(y=8)
    scenes.join(hub, remote)
    waiting_job(hub, "train", run_time=2, fields={"ttlSecondsAfterFinished": 3600})
    name = scenes.transfer(hub, "train")

    status = hub.wait_for(lambda: (found := status_of(hub, name)).get("finishedAt") and found)

    assert (status["phase"], status["clone"]["succeeded"]) == ("Succeeded", 1)
    assert (len(pods_ever(remote, "train")), pods_ever(hub, "train"), may_run(hub, "train")) == (
        1,
        set(),
        False,
    )
    assert note(hub, "train") == f"cloud/{hub.namespace}/train"
    assert note(hub, "train", names.TRANSFER_ANNOTATION) == name
    assert remote.get("Job", "train")["spec"]["ttlSecondsAfterFinished"] == 3600
    assert "finalizers" not in hub.get("JobTransfer", name)["metadata"]
    assert scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Refused")["reason"] == "AlreadyTransferred"


def test_jobs_that_must_stay_are_refused_untouched(hub, remote):
    hub.nodes(x=1)
    remote.nodes(y=8)
    scenes.join(hub, remote)
    hub.job("running", gpu=1, wait=True)
    waiting_job(hub, "queued", labels={"kueue.x-k8s.io/queue-name": "team"})
    hub.job("paused", gpu=8, fields={"suspend": True})
    waiting_job(hub, "huge", gpu=9)
    waiting_job(hub, "lost")
    wanted = {
        "running": "AlreadyStarted",
        "queued": "ManagedByKueue",
        "paused": "Suspended",
        "typo": "JobNotFound",
        "lost": "ClusterNotFound",
    }

    sent = {job: scenes.transfer(hub, job, to="nowhere" if job == "lost" else "cloud") for job in wanted}
    assert {job: scenes.wait_phase(hub, name, "Refused")["reason"] for job, name in sent.items()} == wanted
    hub.patch("MemberCluster", "cloud", {"spec": {"namespaces": ["another"]}})
    scenes.wait_member(hub)
    assert scenes.wait_phase(hub, scenes.transfer(hub, "huge"), "Refused")["reason"] == "NamespaceNotAllowed"

    assert [request.path for request in hub.proxy.writes if "/jobs/" in request.path] == []
    assert remote.list("Job") == []


def test_a_job_that_starts_just_as_it_is_selected_stays_where_it_is(hub, remote):
    remote.nodes(y=8)
    scenes.join(hub, remote)
    pod = waiting_job(hub, "early")
    held = hub.proxy.hold("PATCH", "/jobs/early", where=suspends)
    name = scenes.transfer(hub, "early")
    held.wait()
    hub.nodes(x1=8)
    hub.wait_for(lambda: hub.get("Job", "early")["status"].get("ready"))
    held.release()

    assert scenes.wait_phase(hub, name, "Refused")["reason"] == "AlreadyStarted"
    assert [each["metadata"]["uid"] for each in hub.pods("early")] == [pod["metadata"]["uid"]]

    # A pod that only has its node does not show in the Job, so the suspension goes through.
    waiting_job(hub, "late")
    held = hub.proxy.hold("PATCH", "/jobs/late", where=suspends)
    name = scenes.transfer(hub, "late")
    held.wait()
    hub.node("x2", fault="never-starts")
    hub.wait_for(lambda: hub.where("late"))
    held.release()

    assert scenes.wait_phase(hub, name, "Refused")["reason"] == "AlreadyStarted"
    hub.sandbox.set_fault("x2", None)
    hub.wait_ready("late")
    assert not hub.get("Job", "late")["status"].get("failed")
    assert remote.list("Job") == []


def test_the_original_is_resumed_when_the_clone_is_denied_does_not_start_or_is_cancelled(hub, remote):
    remote.node("y", gpu=24, fault="never-starts")
    link = scenes.join(hub, remote)
    for job in ("denied", "slow", "cancelled"):
        waiting_job(hub, job)

    link.fail(403, "POST", "/jobs", where=lambda request: request.is_write)
    assert scenes.wait_phase(hub, scenes.transfer(hub, "denied"), "Refused")["reason"] == "Denied"
    slow, cancelled = scenes.transfer(hub, "slow", startTimeout="5s"), scenes.transfer(hub, "cancelled")
    remote.wait_for(lambda: remote.where("cancelled"))
    hub.delete("JobTransfer", cancelled)

    assert scenes.wait_phase(hub, slow, "Returned", "Refused")["reason"] == "StartTimedOut"
    hub.wait_for(lambda: not hub.find("JobTransfer", cancelled))
    assert remote.list("Job") == []
    for job in ("denied", "slow", "cancelled"):
        hub.wait_unschedulable(job)
        assert note(hub, job, names.SUSPENDED_FOR_ANNOTATION) is None
        hub.wait_for(lambda job=job: hub.get("Job", job)["status"].get("active"))


def test_a_request_that_was_given_up_on_does_nothing_when_it_arrives_after_all(hub, remote):
    remote.nodes(y=8)
    link = scenes.join(hub, remote)
    waiting_job(hub, "train")

    lost = hub.proxy.fail(504, "PATCH", "/jobs/train", where=suspends, times=None)
    name = scenes.transfer(hub, "train")
    suspension = lost.wait().json
    hub.delete("JobTransfer", name)
    hub.wait_for(lambda: not hub.find("JobTransfer", name))
    lost.release()
    with pytest.raises(RequestFailed, match=" 409 "):
        hub.patch("Job", "train", suspension)

    lost = link.fail(504, "PATCH", "/jobs/train", where=lambda request: not suspends(request), times=None)
    status = hub.proxy.fail(504, "PATCH", "/jobtransfers/", where=lambda request: b"Starting" in request.body)
    deletion = link.hold("DELETE", "/jobs/train")
    name = scenes.transfer(hub, "train")
    lost.wait()
    hub.wait_for(lambda: remote.get("Job", "train").get("status", {}).get("conditions"))
    release = lost.wait(len(lost.hits) + 1).json
    hub.delete("JobTransfer", name)
    deletion.wait()
    with pytest.raises(RequestFailed, match=" 409 "):
        remote.patch("Job", "train", release)
    with pytest.raises(RequestFailed, match=" 409 "):
        hub.patch("JobTransfer", name, status.wait().json, style="json", subresource="status")
    deletion.release()
    hub.wait_for(lambda: not hub.find("JobTransfer", name))
    assert (may_run(hub, "train"), pods_ever(remote, "train")) == (True, set())


def test_nothing_waits_for_a_cluster_or_a_namespace_that_is_gone_for_good(hub, remote, third):
    for cluster, name in ((remote, "cloud"), (third, "edge")):
        cluster.node("y", fault="never-starts")
        scenes.join(hub, cluster, name=name)
    waiting_job(hub, "train")
    name = scenes.transfer(hub, "train")
    remote.wait_for(lambda: remote.where("train"))
    remote.proxy.cut()
    hub.wait_for(lambda: is_out_of_touch(hub, name))

    hub.patch("Job", "train", {"spec": {"suspend": False}})
    hub.delete("JobTransfer", name)
    hub.patch("JobTransfer", name, {"metadata": {"finalizers": None}})
    hub.wait_unschedulable("train")
    hub.wait_for(lambda: hub.get("Job", "train")["status"]["conditions"][0]["status"] == "False")
    name = scenes.transfer(hub, "train", to="edge")
    scenes.wait_phase(hub, name, "Starting")

    third.wait_for(lambda: third.where("train"))
    third.delete("RoleBinding", f"{ACCOUNT}-jobs")  # as the deletion of its namespace would
    third.delete("Job", "train")
    assert scenes.wait_phase(hub, name, "Returned", "Failed")["reason"] == "CloneDeleted"


def test_under_compete_whichever_starts_first_stays_and_the_others_are_stopped(hub, remote, third):
    for cluster, name in ((remote, "cloud"), (third, "edge")):
        cluster.node("y", fault="never-starts")
        scenes.join(hub, cluster, name=name)

    def compete(job):
        waiting_job(hub, job)
        sent = [scenes.transfer(hub, job, to=to, mode="Compete") for to in ("cloud", "edge")]
        hub.wait_for(lambda: remote.where(job) and third.where(job))
        assert may_run(hub, job)
        return sent

    sent = compete("home")
    hub.nodes(x=8)
    assert [scenes.wait_phase(hub, name, "Returned")["reason"] for name in sent] == ["OriginalStarted"] * 2
    assert (hub.where("home"), remote.list("Job"), third.list("Job")) == (["x"], [], [])

    to_cloud, to_edge = compete("away")
    third.sandbox.set_fault("y", None)
    scenes.wait_phase(hub, to_edge, "Running")
    assert scenes.wait_phase(hub, to_cloud, "Returned")["reason"] == "AnotherCloneStarted"
    hub.wait_for(lambda: not may_run(hub, "away"))
    assert (note(hub, "away"), remote.list("Job")) == (f"edge/{hub.namespace}/away", [])


def test_any_member_can_be_the_source_and_a_deleted_clone_is_not_run_again(hub, remote):
    hub.nodes(x=8)
    scenes.join(hub, remote)
    hub.patch("MemberCluster", "local", {"spec": {"namespaces": [hub.namespace]}})
    scenes.wait_member(hub, "local")
    hub.job("train", fields={"suspend": True})  # has the name that the clone would take
    waiting_job(remote, "train")

    name = scenes.transfer(hub, "train", to="local", fromCluster="cloud")
    clone = scenes.wait_phase(hub, name, "Running")["clone"]["name"]
    assert (clone.startswith("train-"), hub.where("train")) == (True, ["x"])

    hub.delete("Job", clone)
    status = scenes.wait_phase(hub, name, "Failed")
    assert (status["reason"], may_run(remote, "train")) == ("CloneDeleted", False)
    assert "kubectl patch job train" in status["message"]

"""A MemberCluster, JobTransfer or BalancePolicy may hold what a newer release has written."""

import pytest

from reberth.api import names
from reberth.api.kinds import JOB_TRANSFER
from tests.support.fake.scenes import custom_resource

POD = {"containers": [{"name": "main", "resources": {"requests": {"nvidia.com/gpu": 1}}}]}
SHAPE = {"labels": {"pool": "a"}, "allocatable": {"cpu": 1}, "maxNodes": 1}


@pytest.fixture
def hub(fake):
    fake.controller.settings = {"multi_cluster": True}
    fake.add({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system"}})
    return fake


def job(name, labels=None, **spec):
    metadata = {"name": name, "labels": labels or {}}
    spec = {"template": {"metadata": {"labels": {"app": name}}, "spec": POD}, **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def transfer(name, status=None, to="cloud", **spec):
    body = custom_resource("JobTransfer", name, job="train", fromCluster="local", toCluster=to, **spec)
    return body | ({"status": status} if status else {})


def reported(hub):
    return [event["involvedObject"]["name"] for event in hub.server.events if event["reason"] == "Unreadable"]


@pytest.mark.parametrize(
    "newer", [transfer("newer", {"phase": "Verifying"}), transfer("newer", mode="Checkpoint")]
)
def test_unreadable_transfer_is_left_alone_and_its_job_is_not_sent_again(hub, newer):
    hub.add(job("train"))
    newer = hub.add(newer)
    policy = hub.add(custom_resource("BalancePolicy", "all", pendingFor="0s"))
    hub.run_until(lambda: hub.status(policy).get("message") == "1 Job is being sent.", within=3)
    assert (hub.server.list(JOB_TRANSFER), reported(hub)) == ([newer], ["newer"])


def test_old_clone_is_swept_only_once_its_unreadable_transfer_is_gone(hub):
    newer = hub.server.create(transfer("newer", {"phase": "Verifying"}))
    clone = hub.add(job("clone", {names.CLONE_LABEL: newer["metadata"]["uid"]}, suspend=True))
    hub.run(3601)
    hub.controller.start()
    hub.run(6)
    assert hub.live(clone)
    hub.delete(newer)
    hub.run_until(lambda: not hub.live(clone), within=6)


def test_unreadable_member_and_policy_are_reported_and_hold_up_no_transfer(hub):
    taints = [{"key": "a", "effect": "NoAdmit"}]
    member = hub.add(custom_resource("MemberCluster", "local", nodeShapes=[SHAPE | {"taints": taints}]))
    policy = hub.add(custom_resource("BalancePolicy", "greenest", prefer="Greenest"))
    other = hub.add(transfer("other"))
    hub.run_until(lambda: hub.status(other).get("reason") == "ClusterNotFound")
    assert (hub.live(member), hub.live(policy)) == (member, policy)
    assert sorted(reported(hub)) == ["greenest", "local"]


def test_unknown_status_fields_survive_a_write(hub):
    bodies = custom_resource("MemberCluster", "local"), custom_resource("BalancePolicy", "all"), transfer("a")
    resources = [hub.add(body | {"status": {"forecast": 3}}) for body in bodies]
    hub.run_until(lambda: all(hub.status(resource).get("conditions") for resource in resources))
    assert [hub.status(resource).get("forecast") for resource in resources] == [3, 3, 3]


def test_transfer_starts_again_from_a_status_that_another_writer_has_stored(hub):
    hub.add(custom_resource("MemberCluster", "local"))
    clone = {"namespace": "default", "name": "train"}
    running = hub.add(transfer("a", {"phase": "Withdrawing", "clone": clone}))
    hub.run_until(lambda: "Out of touch" in hub.status(running).get("message", ""))
    hub.patch(running, {"status": {"phase": "Returned", "forecast": 3}})
    hub.delete(running)
    hub.add(custom_resource("MemberCluster", "cloud", kubeconfigSecret="missing"))
    hub.run_until(lambda: not hub.live(running))
    assert (hub.status(running)["phase"], hub.status(running)["forecast"]) == ("Returned", 3)

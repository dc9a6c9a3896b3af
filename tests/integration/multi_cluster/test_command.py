"""`reberth transfer`, as a process, for a user who may only manage the JobTransfers of one namespace."""

import json
import signal

import pytest

from reberth.sandbox.kubelet.behaviour import NodeFault
from tests.integration.multi_cluster import scenes
from tests.integration.multi_cluster.transfers import last_line
from tests.support.cli import complaint


@pytest.fixture
def user(cluster, tmp_path):
    """A kubeconfig, of which the context names the namespace."""
    cluster.kubectl("create", "role", "sender", "--verb=create,list,watch,delete", "--resource=jobtransfers")
    account = f"--serviceaccount={cluster.namespace}:default"
    cluster.kubectl("create", "rolebinding", "sender", "--role=sender", account)
    token = cluster.kubectl("create", "token", "default").stdout.strip()
    path = cluster.sandbox.credentials.write_kubeconfig(tmp_path / "user", cluster.sandbox.url, token)
    config = json.loads(path.read_text())
    config["contexts"][0]["context"]["namespace"] = cluster.namespace
    path.write_text(json.dumps(config))
    return path


def test_it_says_where_the_job_runs_also_the_second_time_or_why_it_stays(hub, remote, transfer):
    remote.nodes(r1=4)
    remote.add_namespace("guests")
    scenes.join(hub, remote, context={"namespace": "guests"})
    hub.job("train", gpu=2)
    hub.job("huge", gpu=8)

    sent, refused = transfer("job/train", "--to=cloud"), transfer("huge", "--to=cloud")
    assert last_line(sent, 0) == f"The Job {hub.namespace}/train runs in the cluster cloud, as guests/train."
    assert remote.where("train", "guests") == ["r1"]
    assert last_line(refused, 1) == f"The Job {hub.namespace}/huge stays in the cluster local."
    records = {found["spec"]["job"]: found for found in hub.list("JobTransfer")}
    assert f"Refused: {records['huge']['status']['message']}" in refused.stdout

    again = transfer("train", "--to=cloud", "-o", "json")
    again.ends_with(0)
    answer = json.loads(again.stdout)
    assert (answer["transfer"], answer["toCluster"]) == (records["train"]["metadata"]["name"], "cloud")
    assert (answer["phase"], answer["clone"]["namespace"]) == ("Running", "guests")
    assert len(hub.list("JobTransfer")) == 2

    hub.delete("Job", "train")
    hub.wait_for(lambda: hub.find("Job", "train") is None)
    hub.job("train", gpu=8)
    assert "stays in the cluster local" in last_line(transfer("train", "--to=cloud"), 1)


def test_ctrl_c_brings_the_job_back_or_says_that_it_cannot_yet(hub, remote, transfer):
    remote.nodes(r1=4)
    remote.sandbox.set_fault("r1", NodeFault.NEVER_STARTS)
    proxy = scenes.join(hub, remote)
    for job in "near", "far":
        hub.job(job, gpu=1)
    near, far = transfer("near", "--to=cloud"), transfer("far", "--to=cloud")
    for run in near, far:
        run.wait_for("Starting")

    near.process.send_signal(signal.SIGINT)
    assert last_line(near, 1) == f"The Job {hub.namespace}/near stays in the cluster local."
    assert (hub.get("Job", "near")["spec"]["suspend"], remote.find("Job", "near")) == (False, None)

    outage = proxy.cut()
    far.wait_for("The clone may be running, so the original stays suspended")
    far.process.send_signal(signal.SIGINT)
    far.wait_for("Withdrawing")
    far.process.send_signal(signal.SIGINT)
    assert last_line(far, 1).startswith(f"Not decided. The Job {hub.namespace}/far may be suspended")
    assert hub.get("Job", "far")["spec"]["suspend"]
    outage.release()
    hub.wait_for(lambda: hub.list("JobTransfer") == [])
    assert not hub.get("Job", "far")["spec"]["suspend"]


def test_bad_input_and_no_controller_exit_with_two_and_leave_nothing(cluster, bare_sandboxes, user, transfer):
    cluster.sandbox.controller.kill()
    unanswered = transfer("train", "--to=cloud")
    bare = bare_sandboxes("remote").sandbox.kubeconfig
    for arguments, cause in (
        ("pod/train --to=cloud", "is not a Job"),
        ("train --to=Cloud", "is not the name of a MemberCluster"),
        ("train --to=local", "are both local"),
        ("train --to=cloud --start-timeout=0", "above zero"),
        ("train --to=cloud -n a/b", "is not the name of a namespace"),
        (
            "train --to=cloud -n default",
            "permission to list jobtransfers.reberth.dev in the namespace default",
        ),
        (f"train --to=cloud --kubeconfig={bare}", "has no JobTransfer resource"),
    ):
        assert cause in complaint("transfer", f"--kubeconfig={user}", *arguments.split())
    unanswered.ends_with(2)
    assert "--multi-cluster (chart value multiCluster.enabled)" in unanswered.output
    assert cluster.list("JobTransfer") == []


def test_a_member_that_is_named_any_needs_no_right_to_a_review(hub, remote, transfer):
    remote.nodes(r1=4)
    scenes.join(hub, remote)
    hub.job("train", gpu=2)
    (run := transfer("train", "--to=any")).ends_with(2)
    assert "lacks the permission to create transferreviews" in run.output
    assert (hub.list("JobTransfer"), remote.list("Job")) == ([], [])

    scenes.join(hub, remote, "any")
    assert "runs in the cluster any," in last_line(transfer("train", "--to=any"), 0)

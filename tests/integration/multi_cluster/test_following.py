"""`reberth transfer` lists the choices, takes the best and follows the Job, for a namespace's editor."""

import json
import signal

import pytest
from aiohttp import web

from reberth.api import names
from tests.integration.multi_cluster import scenes
from tests.integration.multi_cluster.transfers import finish, last_line
from tests.integration.multi_cluster.users import account_token
from tests.support.cli import complaint
from tests.support.proxy import FaultProxy


class ProxyWithLogs(FaultProxy):
    """Answers for pods/log, which a sandbox has no kubelet to serve."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.readers = set()

    async def _answer(self, incoming, request):
        if not incoming.path.endswith("/log"):
            return await super()._answer(incoming, request)
        self.readers.add(incoming.headers["Authorization"].removeprefix("Bearer "))
        return web.Response(text="2030-01-01T00:00:00.000000001Z epoch 1\n")


@pytest.fixture
def user(editor):
    return editor.kubeconfig


@pytest.fixture
def cloud(hub, remote):
    """The member's proxy. The Job `train` waits in the hub, and would start in the member."""
    remote.proxy = ProxyWithLogs(remote.sandbox)
    remote.node("r1", gpu=4, labels={names.MODEL_LABEL: "A100"})
    hub.job("train", gpu=2, backoff_limit=0)
    return scenes.join(hub, remote, costs={"A100": 1.25})


def add_context(path, name, kubeconfig):
    config, other = json.loads(path.read_text()), json.loads(kubeconfig)
    config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    for part in "clusters", "users":
        config[part].append(other[part][0] | {"name": name})
    path.write_text(json.dumps(config))


def test_with_no_target_it_lists_the_choices_and_any_takes_the_best(hub, remote, cloud, transfer):
    scenes.join(hub, remote, "bargain", namespaces=[])
    scenes.join(hub, remote, "abroad", costs={"A100": 9})
    hub.job("huge", gpu=8)

    listed, as_json, refused = transfer("train"), transfer("huge", "-ojson"), transfer("huge", "--to=any")
    assert last_line(listed, 0).endswith("would start in cloud. To send it, add --to cloud.")
    assert [line.split() for line in listed.stdout.splitlines()[1:4]] == [
        ["cloud", "yes", "2.50", "-", "0", "Reberth's"],
        ["abroad", "yes", "18.00", "-", "0", "Reberth's"],
        ["bargain", "no:", "NamespaceNotAllowed", "-", "-", "-", "none"],
    ]
    as_json.ends_with(1)
    assert json.loads(as_json.stdout)["choices"][0]["reason"] == "InsufficientGPU"
    assert last_line(refused, 1) == f"The Job {hub.namespace}/huge would start in no other cluster."
    assert last_line(transfer("absent"), 1).startswith("JobNotFound: ")
    assert hub.list("JobTransfer") == []

    for _ in "sent", "sent already":
        assert "runs in the cluster cloud," in last_line(transfer("train", "--to=any"), 0)
    assert (len(hub.list("JobTransfer")), remote.where("train")) == (1, ["r1"])


def test_any_never_means_another_member_if_one_has_that_name(hub, remote, cloud, transfer):
    scenes.join(hub, remote, "any", namespaces=[], allowTokens=False)
    (run := transfer("train", "--to=any")).ends_with(1)
    assert "The MemberCluster any does not list" in run.output
    assert remote.list("Job") == []


def test_ctrl_c_leaves_a_followed_job_running_and_a_later_command_sees_it_fail(
    hub, remote, cloud, user, transfer
):
    assert "Send it with --to" in complaint("transfer", "train", "--follow", f"--kubeconfig={user}")
    first = transfer("train", "--to=cloud", "--follow")
    first.wait_for("Ctrl-C leaves the Job as it is")
    first.process.send_signal(signal.SIGINT)
    assert "runs in the cluster cloud," in last_line(first, 130)
    [record] = hub.list("JobTransfer")
    assert ("deletionTimestamp" in record["metadata"], remote.where("train")) == (False, ["r1"])

    later = transfer("train", "--follow", "-ojson")
    later.wait_for("Running: ")
    finish(remote, "train", code=1)
    later.ends_with(1)
    assert json.loads(later.stdout)["phase"] == "Failed"


def test_logs_are_read_only_with_the_users_own_rights(hub, remote, cloud, editor, user, transfer):
    def read(expected):
        cloud.readers.clear()
        (run := transfer("train", "--logs")).wait_for(expected)
        run.process.send_signal(signal.SIGTERM)
        run.ends_with(130)
        return run.output

    scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running")
    line = f"[{remote.pods('train')[0]['metadata']['name']}] epoch 1"
    output = read("Cannot read the logs in cloud.")
    assert f"a context named cloud, or one for {cloud.url}, in your kubeconfig, or add the" in output
    assert ("Running: " in output, cloud.readers) == (True, set())

    add_context(user, "weak", scenes.kubeconfig(remote, account_token(remote, "weak", "system:basic-user")))
    editor.set_token(token := account_token(remote, "ml"))
    assert f"with the token of the namespace {hub.namespace}" in read(line)
    assert cloud.readers == {token}

    add_context(user, "mine", scenes.kubeconfig(remote, own := account_token(remote, "me", "view")))
    cloud.readers.clear()
    (run := transfer("train", "--logs")).wait_for(line)
    finish(remote, "train")
    assert "has succeeded in the cluster cloud" in last_line(run, 0)
    assert (run.stdout.count(line), cloud.readers) == (1, {own})


def test_the_token_is_not_sent_for_logs_to_an_address_that_it_was_not_given_for(
    hub, remote, cloud, editor, transfer
):
    editor.set_token(account_token(remote, "ml"))
    scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running")
    hub.patch("Secret", names.MEMBER_TOKENS_SECRET, {"stringData": {"cloud_server": remote.sandbox.url}})
    (run := transfer("train", "--logs")).wait_for(f"there is none that was given for {cloud.url}")
    finish(remote, "train")
    run.ends_with(0)
    assert cloud.readers == set()

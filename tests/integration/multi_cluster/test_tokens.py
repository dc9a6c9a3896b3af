"""With a namespace's own token, its Jobs are created in a member with that token's rights, and no others."""

import base64
import json
import shlex

import pytest

from reberth.api import names
from reberth.sandbox import members
from reberth.sandbox.kubelet.behaviour import NodeFault
from reberth.views import Failure
from tests.integration.multi_cluster import scenes
from tests.integration.multi_cluster.transfers import finish, may_run, status_of
from tests.integration.multi_cluster.users import account_token, new_token


def join_with_no_rights_over_jobs(hub, remote, **spec):
    """Registers `cloud`, which lists no namespace, and in which Reberth's account can only watch."""
    members.store_kubeconfig(
        hub.sandbox, "cloud", scenes.kubeconfig(remote, members.admit(remote.sandbox, []))
    )
    members.register(hub.sandbox, "cloud", kubeconfigSecret="cloud", **spec)
    scenes.wait_member(hub)
    return remote.proxy


def refusal(hub, job, to="cloud", **spec):
    status = scenes.wait_phase(hub, scenes.transfer(hub, job, to, **spec), "Refused")
    return status["reason"], status["message"]


def wait_message(hub, transfer, text):
    hub.wait_for(lambda: text in status_of(hub, transfer).get("message", ""), repr(text))


def assert_never_shown(hub, *tokens):
    objects = [hub.client.list(kind) for kind in ("Event", "MemberCluster", "JobTransfer", "Job")]
    statuses = [write.body.decode() for write in hub.proxy.writes]
    shown = hub.controller.log.read_text() + json.dumps([objects, statuses])
    assert not [token for token in tokens if token[-24:] in shown]


def test_a_token_opens_a_member_and_the_job_is_followed_after_the_token_is_gone(hub, remote, editor):
    remote.nodes(r1=4)
    guests = remote.add_namespace("guests")
    join_with_no_rights_over_jobs(hub, remote, context={"namespace": guests})
    hub.job("train", gpu=2)
    reason, message = refusal(hub, "train")
    assert (reason, message.endswith("add the namespace's own token for it.")) == (
        "NamespaceNotAllowed",
        True,
    )

    editor.set_token(token := account_token(remote, "ml", namespace=guests))
    choice = editor.choice("train")
    assert (choice.open, choice.own_token, choice.would_start) == (True, True, True)
    transfer = scenes.transfer(hub, "train")
    assert scenes.wait_phase(hub, transfer, "Running")["ownToken"] is True
    assert remote.where("train", guests) == ["r1"]

    editor.remove_token()
    assert (hub.list("Secret"), editor.choice().open) == ([], False)
    finish(remote, "train", namespace=guests)
    scenes.wait_phase(hub, transfer, "Succeeded")
    assert_never_shown(hub, token)


def test_a_weak_or_made_up_token_is_refused_though_the_admins_account_would_do(hub, remote, editor):
    remote.nodes(r1=4)
    proxy = scenes.join(hub, remote)
    hub.job("train", gpu=2)
    hub.job("huge", gpu=8)
    remote.kubectl("create", "clusterrole", "jobs-only", "--verb=get,create,patch,delete", "--resource=jobs")
    viewer, no_pods = account_token(remote, "viewer", "view"), account_token(remote, "no-pods", "jobs-only")
    made_up = "made-up-" * 4

    for token, job, reason, cause in (
        (viewer, "train", "Denied", "may not create, patch, delete Jobs"),
        (no_pods, "train", "Denied", 'cannot create resource "pods"'),
        (made_up, "huge", "TokenRefused", "may have expired"),
    ):
        editor.set_token(token)
        choice = editor.choice(job)
        assert (choice.reason, choice.message) == refusal(hub, job)
        assert (choice.would_start, choice.reason) == (False, reason)
        assert choice.message.startswith(f"The token of the namespace {hub.namespace} for cloud ")
        assert cause in choice.message
        assert "GPU" not in choice.message
    assert editor.choice().reason == "TokenRefused"
    assert [write for write in proxy.writes if "accessreviews" not in write.path] == []
    scenes.wait_member(hub)
    assert_never_shown(hub, viewer, no_pods, made_up)

    editor.remove_token()
    assert "ownToken" not in scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running")


def test_a_token_never_goes_with_the_admins_client_certificate(hub, remote, editor):
    """The API server would take the certificate, and so give a weak token the admin's rights."""
    keys, apiserver = remote.sandbox.credentials, remote.sandbox.processes[1]
    apiserver.kill()
    apiserver.start(f"--client-ca-file={keys.authority}")
    remote.kubectl(
        "create", "clusterrolebinding", "cert", "--clusterrole=cluster-admin", "--user=reberth-sandbox"
    )
    config = json.loads(keys.kubeconfig(remote.sandbox.url, ""))
    files = {"client-certificate-data": keys.certificate, "client-key-data": keys.key}
    config["users"][0]["user"] = {key: base64.b64encode(f.read_bytes()).decode() for key, f in files.items()}
    members.store_kubeconfig(hub.sandbox, "cloud", json.dumps(config))
    members.register(hub.sandbox, "cloud", kubeconfigSecret="cloud", namespaces=[hub.namespace])
    scenes.wait_member(hub)
    remote.nodes(r1=4)
    hub.job("train", gpu=2)
    hub.wait_for(lambda: editor.choice("train").would_start)

    editor.set_token(account_token(remote, "viewer", "view"))
    assert refusal(hub, "train")[0] == "Denied"
    assert remote.list("Job") == []
    editor.set_token(account_token(remote, "ml"))
    assert scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running")["ownToken"] is True


def test_a_token_is_not_sent_to_another_address_than_it_was_given_for(hub, remote, editor):
    remote.nodes(r1=4)
    account = members.admit(remote.sandbox, [])
    members.store_kubeconfig(
        hub.sandbox, "cloud", remote.sandbox.credentials.kubeconfig(remote.sandbox.url, account)
    )
    members.register(hub.sandbox, "cloud", kubeconfigSecret="cloud")
    scenes.wait_member(hub)
    hub.job("train", gpu=2)
    editor.set_token(account_token(remote, "ml"))

    members.store_kubeconfig(hub.sandbox, "cloud", scenes.kubeconfig(remote, account))
    hub.wait_for(lambda: (seen := editor.choice()).server == remote.proxy.url and seen.state == "Connected")
    reason, message = refusal(hub, "train")
    assert reason == "TokenForAnotherAddress"
    assert f"{remote.proxy.url}, where cloud is now" in message
    assert "under the key cloud_server" in message
    assert [request for request in remote.proxy.requests if request.method == "POST"] == []

    hub.patch("Secret", names.MEMBER_TOKENS_SECRET, {"stringData": {"cloud_server": remote.proxy.url}})
    scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running")


def test_a_token_opens_nothing_to_a_policy_to_taking_jobs_to_local_or_against_the_admin(hub, remote, editor):
    remote.nodes(r1=4)
    join_with_no_rights_over_jobs(hub, remote)
    hub.job("train", gpu=2)
    remote.job("theirs", gpu=8)
    editor.set_token(token := account_token(remote, "ml"))
    assert refusal(hub, "theirs", "local", fromCluster="cloud")[0] == "NamespaceNotAllowed"

    policy = {"apiVersion": names.API_VERSION, "kind": "BalancePolicy", "metadata": {"name": "p"}}
    hub.create(policy | {"spec": {"pendingFor": "0s"}})
    hub.wait_for(lambda: f"Its namespaces lack {hub.namespace}" in str(hub.get("BalancePolicy", "p")))
    hub.delete("BalancePolicy", "p")

    members.register(hub.sandbox, "cloud", kubeconfigSecret="cloud", allowTokens=False)
    scenes.wait_member(hub)
    assert (refusal(hub, "train")[0], editor.review("train").choices) == ("NamespaceNotAllowed", [])
    for member in "cloud", "local", "absent":
        with pytest.raises(Failure, match=f"no MemberCluster {member} that takes"):
            editor.set_token(token, member)

    members.register(hub.sandbox, "cloud", kubeconfigSecret="cloud", namespaces=[hub.namespace])
    members.admit(remote.sandbox, [hub.namespace])
    scenes.wait_member(hub)
    hub.patch("Secret", names.MEMBER_TOKENS_SECRET, {"stringData": {"local": token}})
    assert refusal(hub, "theirs", "local", fromCluster="cloud")[0] == "NamespaceNotAllowed"


def test_a_policy_sends_a_listed_namespaces_jobs_with_its_token(hub, remote, editor):
    remote.nodes(r1=4)
    join_with_no_rights_over_jobs(hub, remote, namespaces=[hub.namespace])
    editor.set_token(account_token(remote, "ml"))
    policy = {"apiVersion": names.API_VERSION, "kind": "BalancePolicy", "metadata": {"name": "p"}}
    hub.create(policy | {"spec": {"pendingFor": "0s"}})
    hub.job("train", gpu=2)
    [transfer] = hub.wait_for(lambda: hub.list("JobTransfer"))
    assert scenes.wait_phase(hub, transfer["metadata"]["name"], "Running")["ownToken"] is True


def test_with_its_token_removed_a_clone_is_not_released_by_the_admins_account(hub, remote, editor):
    remote.nodes(r1=4)
    proxy = scenes.join(hub, remote)
    editor.set_token(token := account_token(remote, "ml"))
    hub.job("train", gpu=2)
    created = proxy.after_write(hub.sandbox.controller.kill, path="/jobs")
    transfer = scenes.transfer(hub, "train")
    created.wait()
    hub.wait_for(lambda: not hub.sandbox.controller.running)
    editor.remove_token()
    scenes.restart(hub)

    wait_message(hub, transfer, "was removed after the transfer began with it")
    assert (may_run(hub, "train"), may_run(remote, "train")) == (False, False)
    editor.set_token(token)
    scenes.wait_phase(hub, transfer, "Running")
    assert (may_run(hub, "train"), remote.where("train")) == (False, ["r1"])


def test_a_withdrawal_waits_for_a_token_that_works_and_keeps_the_original_suspended(hub, remote, editor):
    remote.nodes(r1=4)
    remote.sandbox.set_fault("r1", NodeFault.NEVER_STARTS)
    scenes.join(hub, remote)
    editor.set_token(account_token(remote, "ml"))
    hub.job("train", gpu=2)
    transfer = scenes.transfer(hub, "train")
    remote.wait_for(lambda: remote.where("train"))

    editor.set_token("no-longer-valid")
    hub.delete("JobTransfer", transfer)
    wait_message(
        hub, transfer, f"the Secret {hub.namespace}/{names.MEMBER_TOKENS_SECRET}. The clone may be running"
    )
    assert (may_run(hub, "train"), may_run(remote, "train")) == (False, True)

    editor.set_token(new_token(remote, "ml"))
    hub.wait_for(lambda: hub.list("JobTransfer") == [])
    assert (may_run(hub, "train"), remote.find("Job", "train")) == (True, None)


def test_with_no_token_to_be_had_deleting_the_clone_by_hand_ends_the_transfer(hub, remote, editor):
    remote.nodes(r1=4)
    remote.sandbox.set_fault("r1", NodeFault.NEVER_STARTS)
    scenes.join(hub, remote)
    editor.set_token(account_token(remote, "ml"))
    hub.job("train", gpu=2)
    transfer = scenes.transfer(hub, "train", startTimeout="5s")
    remote.wait_for(lambda: remote.where("train"))
    editor.remove_token()
    wait_message(hub, transfer, "was removed after the transfer began with it")

    remote.kubectl("delete", "job", "train", "--cascade=foreground")
    status = scenes.wait_phase(hub, transfer, "Failed")
    assert (status["reason"], may_run(hub, "train")) == ("CloneDeleted", False)
    hub.kubectl(*shlex.split(status["message"].partition("kubectl ")[2]))
    assert may_run(hub, "train")


def test_kubectl_adds_and_renews_a_token_with_reberths_own_role_and_keeps_the_others(hub, remote, editor):
    remote.nodes(r1=4)
    proxy = join_with_no_rights_over_jobs(hub, remote)
    hub.job("train", gpu=2)
    editor.set_token("to-be-replaced")

    def add(member, token):
        as_editor = f"--kubeconfig={editor.kubeconfig}"
        keys = f"--from-file={member}=/dev/stdin", f"--from-literal={member}_server={proxy.url}"
        creation = "create", "secret", "generic", names.MEMBER_TOKENS_SECRET, "--dry-run=client", "-oyaml"
        secret = hub.kubectl(*creation, *keys, as_editor, stdin=f"{token}\n").stdout
        options = "--server-side", f"--field-manager={member}", "--force-conflicts"
        hub.kubectl("apply", *options, "-f-", as_editor, stdin=secret)

    add("cloud", account_token(remote, "sender", "reberth-member-jobs"))
    add("lab", "another")
    assert scenes.wait_phase(hub, scenes.transfer(hub, "train"), "Running")["ownToken"] is True


def test_a_token_that_is_refused_as_the_clone_is_created_gives_the_job_back(hub, remote, editor):
    remote.nodes(r1=4)
    proxy = scenes.join(hub, remote)
    editor.set_token(account_token(remote, "ml"))
    hub.job("train", gpu=2)
    proxy.fail(401, "POST", "/jobs", where=lambda request: request.is_write)
    assert refusal(hub, "train")[0] == "TokenRefused"
    assert (may_run(hub, "train"), remote.list("Job")) == (True, [])


def test_a_stray_clone_is_swept_with_the_token(hub, remote, editor):
    remote.nodes(r1=4)
    proxy = join_with_no_rights_over_jobs(hub, remote)
    editor.set_token(account_token(remote, "ml"))
    hub.job("train", gpu=2)
    proxy.fail(403, "POST", "/jobs", where=lambda request: request.is_write)
    transfer = scenes.transfer(hub, "train")
    scenes.wait_phase(hub, transfer, "Refused")

    label = {names.CLONE_LABEL: hub.get("JobTransfer", transfer)["metadata"]["uid"]}
    remote.job("late", fields={"suspend": True})
    remote.patch("Job", "late", {"metadata": {"labels": label}})
    remote.wait_for(lambda: remote.find("Job", "late") is None)

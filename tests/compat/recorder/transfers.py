"""The stories of JobTransfer, BalancePolicy and MemberCluster. The hub has no nodes, so its Jobs wait."""

from reberth.sandbox import members

from .moves import create, wait_phase
from .recording import NAMESPACE, NO_TOKEN


def wait_reason(hub, kind, name, reason):
    def reasons():
        status = (hub.find(kind, name) or {}).get("status", {})
        return [condition["reason"] for condition in status.get("conditions", ())]

    hub.wait_for(lambda: reasons() == [reason], f"{name} to be {reason}", timeout=40)


def join(hub, member):
    """Registers the member as `cloud`, behind its proxy. Returns its kubeconfig."""
    hub.proxy_controller(members.FLAG)
    token = members.admit(member.sandbox, [NAMESPACE])
    kubeconfig = member.sandbox.credentials.kubeconfig(member.proxy.url, token)
    members.store_kubeconfig(hub.sandbox, "cloud", kubeconfig)
    members.register(
        hub.sandbox, "cloud", kubeconfigSecret="cloud", namespaces=[NAMESPACE], costs={"H100": 3.5}
    )
    for name in ("local", "cloud"):
        wait_reason(hub, "MemberCluster", name, "Connected")
    return kubeconfig


def waiting_job(hub, name, gpu=2, **keywords):
    hub.job(name, gpu=gpu, spec=NO_TOKEN, **keywords)
    hub.wait_unschedulable(name)


def save_after(proxy, path, text, recording, scene):
    """Saves the scene after the first write to `path` with `text` in it, before the controller hears back."""
    return proxy.after_write(lambda: recording.now(scene), path=path, where=lambda r: text in r.body)


def transfer(hub, member, recording):
    member.nodes(remote=2)
    join(hub, member)
    create(hub, "BalancePolicy", "overflow", pendingFor="0s", suspend=True)
    wait_reason(hub, "BalancePolicy", "overflow", "Suspended")
    hub.patch("BalancePolicy", "overflow", {"spec": {"suspend": False}})
    rules = [
        save_after(hub.proxy, "/jobtransfers/.*/status", b'"Pending"', recording, "transfer-pending"),
        save_after(member.proxy, "/jobs", b'"suspend":true', recording, "transfer-preparing"),
        save_after(member.proxy, "/jobs/", b'"suspend":false', recording, "transfer-starting"),
        save_after(hub.proxy, "/jobtransfers/.*/status", b'"Running"', recording, "transfer-running"),
    ]
    hub.job("train", gpu=2, spec=NO_TOKEN, start_delay=1)
    for rule in rules:
        rule.wait()
    hub.wait_for(lambda: "finalizers" not in hub.list("JobTransfer")[0]["metadata"])
    recording.reasons("balance-policy-reasons", "BalancePolicy")


def competing_transfer(hub, member, recording):
    member.node("remote", gpu=2, fault="never-starts")
    join(hub, member)
    waiting_job(hub, "train")
    create(hub, "JobTransfer", "train", job="train", toCluster="cloud", mode="Compete")
    wait_phase(hub, "JobTransfer", "train", "Starting")
    member.wait_for(lambda: member.where("train"))
    recording.now("transfer-competing")


def finished_transfers(hub, member, recording):
    member.node("remote", gpu=2, fault="never-starts")
    join(hub, member)
    save_after(member.proxy, "/jobs/", b'"suspend":true', recording, "transfer-withdrawing")
    waiting_job(hub, "returned")
    create(hub, "JobTransfer", "returned", job="returned", toCluster="cloud", startTimeout="8s")
    wait_phase(hub, "JobTransfer", "returned", "Returned")
    member.sandbox.set_fault("remote", None)
    for phase, keywords in (
        ("Refused", {"gpu": 8}),
        ("Succeeded", {"run_time": 1}),
        ("Failed", {"run_time": 1, "exit_code": 1, "backoff_limit": 0}),
    ):
        name = phase.lower()
        waiting_job(hub, name, **keywords)
        create(hub, "JobTransfer", name, job=name, toCluster="cloud")
        wait_phase(hub, "JobTransfer", name, phase)

    def is_over(found):
        return "finishedAt" in found["status"] and "finalizers" not in found["metadata"]

    hub.wait_for(lambda: all(map(is_over, hub.list("JobTransfer"))))
    recording.now("finished-transfers")


def member_reasons(hub, member, recording):
    member.nodes(remote=2)
    kubeconfig = join(hub, member)
    members.store_kubeconfig(hub.sandbox, "invalid", "not a kubeconfig")
    members.store_kubeconfig(hub.sandbox, "unsafe", kubeconfig.replace("token", "tokenFile"))
    for name, reason in (
        ("missing", "SecretMissing"),
        ("invalid", "InvalidKubeconfig"),
        ("unsafe", "UnsafeKubeconfig"),
    ):
        members.register(hub.sandbox, name, kubeconfigSecret=name)
        wait_reason(hub, "MemberCluster", name, reason)
    for status, reason in ((403, "Forbidden"), (503, "Unreachable")):
        rule = member.proxy.fail(status, times=None)
        members.register(hub.sandbox, reason.lower(), kubeconfigSecret="cloud")
        wait_reason(hub, "MemberCluster", reason.lower(), reason)
        rule.release()
    held = member.proxy.hold(times=None)
    members.register(hub.sandbox, "slow", kubeconfigSecret="cloud")
    wait_reason(hub, "MemberCluster", "slow", "Connecting")
    held.release()
    recording.reasons("member-reasons", "MemberCluster")


STORIES = (transfer, competing_transfer, finished_transfers, member_reasons)

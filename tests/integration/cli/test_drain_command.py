"""`reberth drain`, as a process, on the real control plane."""

import json
import signal

from tests.integration.drain.scenes import cordoned
from tests.support.cli import draining, kubeconfig_through_proxy, reberth


def test_a_kubectl_script_drains_the_node_through_a_dropped_watch(cluster, controller, tmp_path):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on="n1")
    cluster.pod("bare", on="n1")
    script = (
        "node/n1 --ignore-daemonsets=true --delete-local-data --force --grace-period=30 --timeout=5m -o json"
    )
    held = cluster.proxy.delay_events(None, "/nodedrains")
    with draining(tmp_path, kubeconfig_through_proxy(cluster, tmp_path), *script.split()) as run:
        cluster.proxy.wait_for_watch("/nodedrains")
        outage = cluster.proxy.cut()
        run.wait_for("Lost sight")
        held.release()
        outage.release()
        run.ends_with(0)
    assert json.loads(run.stdout)["phase"] == "Succeeded"
    assert "warning: --grace-period is ignored" in run.output
    assert "n1 -> n2  Done" in run.output
    assert "\x1b" not in run.output
    assert cluster.where() == ["n2"]
    assert cordoned(cluster, "n1")


def test_dry_runs_leave_nothing_and_a_refusal_exits_with_one(cluster, controller, tmp_path):
    cluster.nodes(n1=8, n2=1)
    cluster.deployment("web", gpu=2, on="n1")
    local = reberth("drain", "--dry-run", "n1", "--kubeconfig", cluster.kubeconfig)
    assert (local.exit_code, "InsufficientGPU" in local.stdout) == (1, True)
    for mode, phase, left in ("server", "Previewed", 0), ("none", "Refused", 1):
        with draining(
            tmp_path, cluster.kubeconfig, "-l", "kubernetes.io/hostname=n1", f"--dry-run={mode}"
        ) as run:
            run.ends_with(1)
        assert f"InsufficientGPU: {cluster.namespace}/web-" in run.stdout
        assert run.stdout.splitlines()[-1].startswith(phase)
        assert len(cluster.list("NodeDrain")) == left
    assert not cordoned(cluster, "n1")


def test_ctrl_c_cancels_the_drain(cluster, controller, tmp_path):
    cluster.nodes(n1=8, n2=8)
    cluster.pod("notebook", on="n1")
    with draining(tmp_path, cluster.kubeconfig, "n1", "--pod-rules", "[{action: Wait}]") as run:
        run.wait_for("Moving")
        cluster.wait_for(lambda: cordoned(cluster, "n1"))
        run.process.send_signal(signal.SIGINT)
        run.ends_with(1)
    assert "Interrupted. Deleting nodedrain/drain-n1-" in run.stdout
    assert cluster.list("NodeDrain") == []
    assert not cordoned(cluster, "n1")


def test_with_no_controller_it_says_so_and_a_timeout_leaves_nothing_to_start_later(cluster, tmp_path):
    cluster.sandbox.controller.kill()
    cluster.nodes(n1=8)
    with draining(tmp_path, cluster.kubeconfig, "n1", "--timeout=1s") as run:
        run.ends_with(1)
    assert "No controller has answered" in run.stdout
    assert "Timed out after 1 s" in run.stdout
    assert cluster.list("NodeDrain") == []


def test_kubectl_shows_who_asked_why_and_the_cost(cluster, controller, tmp_path):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on="n1")
    with draining(tmp_path, cluster.kubeconfig, "n1", "--name=up", "--reason=driver-580") as run:
        run.ends_with(0)
    assert "Reason: driver-580" in run.stdout
    header, row = cluster.kubectl("get", "nodedrains", "-o", "wide").stdout.splitlines()
    assert " ".join(header.split()) == "NAME PHASE MOVED RESTARTS IDLED GPUS AGE REASON MESSAGE"
    assert (row.split()[3:5], row.split()[6]) == (["1", "2"], "driver-580")
    user = cluster.kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").stdout
    asked = f"NodeDrain up (requested by {user}; reason: driver-580)"
    cluster.wait_for(lambda: f"{asked} ended as Succeeded" in cluster.kubectl("describe", "node/n1").stdout)
    assert f"{asked} restarts pods on n1" in cluster.kubectl("describe", "deployment/web").stdout


def test_nameless_user_can_drain_and_ctrl_c_says_that_a_stopped_gang_comes_back(cluster, tmp_path):
    cluster.sandbox.controller.kill()
    denial = cluster.proxy.fail(403, "POST", "/selfsubjectreviews")
    gang = {"namespace": "ml", "name": "JobSet/llama", "state": "Stopping", "pods": 4, "gpus": 32}
    status = json.dumps({"status": {"phase": "Moving", "gangs": [gang]}})
    with draining(tmp_path, kubeconfig_through_proxy(cluster, tmp_path), "n1", "--name=up") as run:
        run.wait_for("Created")
        assert denial.hits
        assert "annotations" not in cluster.get("NodeDrain", "up")["metadata"]
        cluster.kubectl("patch", "nodedrain/up", "--subresource=status", "--type=merge", "-p", status)
        run.wait_for("Moving")
        run.process.send_signal(signal.SIGINT)
        run.ends_with(1)
    assert "is started again before the deletion ends: JobSet ml/llama." in run.stdout

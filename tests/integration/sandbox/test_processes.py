"""The sandbox's programs: their rights, their restarts, and their end."""

import json
import subprocess
import sys
from pathlib import Path

from reberth.api import names
from tests.support import build, dra

COMMAND = [sys.executable, "-c", "from reberth.cli.main import main; main()", "sandbox"]


def test_the_command_serves_a_cluster_beside_another_and_removes_it(cluster):
    cluster.node("other")
    with subprocess.Popen([*COMMAND, "--nodes=2", "--gpus=4"], stdout=subprocess.PIPE, text=True) as command:
        try:
            kubeconfig = Path(command.stdout.readline().strip().removeprefix("export KUBECONFIG="))
            assert kubeconfig.is_file()
            columns = r"custom-columns=NAME:.metadata.name,GPUS:.status.allocatable.nvidia\.com/gpu"
            listed = cluster.kubectl(
                f"--kubeconfig={kubeconfig}", "get", "nodes", "--no-headers", "-o", columns
            )
            assert listed.stdout.split() == ["gpu-1", "4", "gpu-2", "4"]
            logs = {log.stem for log in (kubeconfig.parent / "logs").iterdir()}
            assert {"extender", "controller"} <= logs
        finally:
            command.terminate()
    assert command.returncode == 0
    assert not kubeconfig.parent.exists()


def test_the_command_adds_dra_nodes_and_a_template_to_try(cluster):
    dra.skip_unless_served(cluster.sandbox.binaries)
    flags = ["--nodes=0", "--dra-nodes=1", "--gpus=2", "--no-servers", "--output=json"]
    with subprocess.Popen([*COMMAND, *flags], stdout=subprocess.PIPE, text=True) as command:
        try:
            there = (
                f"--kubeconfig={json.loads(command.stdout.readline())['kubeconfig']}",
                "--namespace=default",
            )
            pods = build.pod("claim", spec=dra.uses("one-gpu")), build.pod("classic", gpu=1)
            for pod in pods:
                cluster.kubectl(*there, "create", "-f", "-", stdin=pod)
            cluster.kubectl(*there, "wait", "--for=condition=Ready", "pods", "--all", "--timeout=60s")
        finally:
            command.terminate()


def test_the_servers_run_under_their_own_accounts(cluster, extender, controller):
    for server, account in (extender, names.SCHEDULER_ACCOUNT), (controller, names.CONTROLLER_ACCOUNT):
        answer = cluster.kubectl(f"--kubeconfig={server.kubeconfig}", "auth", "whoami")
        assert f"system:serviceaccount:{names.DEFAULT_NAMESPACE}:{account}" in answer.stdout
    cluster.node("a")
    assert cluster.pod("p", gpu=1, scheduler="reberth", wait=True)["spec"]["nodeName"] == "a"

    replica = cluster.sandbox.add_controller()
    replica.start()
    assert replica.get("/readyz")[0] == controller.get("/readyz")[0] == 200


def test_the_cluster_goes_on_after_an_api_server_restart(cluster):
    cluster.node("a")
    before = cluster.pod("before", on="a")
    cluster.sandbox.apiserver.restart()

    cluster.deployment("after", wait=True)

    assert cluster.get("Pod", "before")["metadata"]["uid"] == before["metadata"]["uid"]
    assert [change.app for change in cluster.observer.bound()] == ["before", "after"]

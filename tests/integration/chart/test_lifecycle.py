"""Helm itself, on a control plane that starts with no Reberth. Processes stand in for the chart's pods."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from reberth.api import names
from reberth.sandbox import binaries, programs
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.kubelet import statuses
from reberth.sandbox.kubelet.kubelet import Kubelet
from reberth.sandbox.processes import Workspace
from reberth.sandbox.waiting import wait_for
from tests.support import build
from tests.support.chart import CHART
from tests.support.cli import reberth
from tests.support.cluster import FINAL_PHASES, is_ready
from tests.support.observer import Observer
from tests.support.sandbox import CHECK_OWNER_REFERENCES, Program
from tools import helm_4

pytestmark = pytest.mark.control_plane

HOME = names.DEFAULT_NAMESPACE
WEBHOOK = ("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)


def namespace(name, labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


@pytest.fixture(scope="module")
def bare():
    with ExitStack() as stack:
        found, workspace = binaries.find(), Workspace()
        stack.callback(workspace.close)
        plane = ControlPlane(workspace, found)
        plane.apiserver.command.append(CHECK_OWNER_REFERENCES)
        stack.callback(plane.client.close)
        scheduler = programs.default_scheduler(workspace, plane, found.scheduler)
        for process in plane.etcd, plane.apiserver, plane.controller_manager, scheduler:
            process.start()
        stack.callback(Kubelet(plane.client).stop)
        plane.client.create(namespace(HOME, {"pod-security.kubernetes.io/enforce": "restricted"}))
        for name in "n1", "n2":
            plane.client.create(build.node(name))
        yield SimpleNamespace(workspace=workspace, plane=plane, client=plane.client)


@pytest.fixture(params=[3, 4], ids="helm{}".format)
def helm(request, bare, tmp_path):
    program = binaries.find().helm if request.param == 3 else helm_4.find()
    env = os.environ | {
        name: str(tmp_path) for name in ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "KUBECACHEDIR")
    }

    def run(*arguments):
        command = [program, *arguments, f"--kubeconfig={bare.plane.kubeconfig}", f"--namespace={HOME}"]
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert run("version", "--short").startswith(f"v{request.param}.")
    return run


def test_chart_installs_upgrades_drains_its_own_node_and_uninstalls_in_mid_drain(bare, helm, request):
    client = bare.client
    helm("lint", "--strict", CHART, f"--kube-version={binaries.KUBERNETES_VERSIONS[0]}")
    notes = helm("install", "reberth", CHART, "--set=controller.enabled=false")
    assert "routes no pods" in notes
    wait_for(lambda: "needs Reberth's controller" in _routing_refusal(client), "the label to be refused")

    assert "reberth drain NODE" in helm("upgrade", "reberth", CHART, "--reset-values")
    wait_for(lambda: not _routing_refusal(client), "the label to be accepted")
    bundle = {"webhooks": [{"name": "gate.reberth.dev", "clientConfig": {"caBundle": "eA=="}}]}
    strategic = {"Content-Type": "application/strategic-merge-patch+json"}
    client.request("PATCH", client.path(WEBHOOK[0], None, WEBHOOK[1]), bundle, strategic)
    helm("upgrade", "reberth", CHART, "--set=scheduler.replicas=1", "--wait")
    assert client.get(*WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"] == "eA=="

    client.discover()
    observer = Observer(client)
    request.addfinalizer(observer.stop)
    controller = Program(programs.controller(bare.workspace, bare.plane, "controller"))
    request.addfinalizer(controller.kill)
    controller.start("--hold-label=team=ml", "--hold-pull-secret=mirror")

    def drain(node, *phases, **spec):
        name = client.create(build.node_drain(node, **spec))["metadata"]["name"]
        wait_for(
            lambda: client.get("NodeDrain", name).get("status", {}).get("phase") in (*phases, *FINAL_PHASES),
            name,
            timeout=120,
        )
        return client.get("NodeDrain", name)["status"]

    replicas = client.list("Pod", HOME, labels="app.kubernetes.io/component=controller")
    assert sorted(pod["spec"]["nodeName"] for pod in replicas) == ["n1", "n2"]
    status = drain("n1")
    assert status["phase"] == "Succeeded", status
    assert {pod["spec"]["nodeName"] for pod in client.list("Pod", HOME) if is_ready(pod)} == {"n2"}
    hold = observer.holds()[0].object
    assert (hold["metadata"]["labels"]["team"], hold["spec"]["imagePullSecrets"]) == (
        "ml",
        [{"name": "mirror"}],
    )

    client.patch("Node", "n1", {"spec": {"unschedulable": None}})
    client.create(build.pod("slow", node="n2"), "default")
    assert drain("n2", "Moving", podRules=[{"action": "Wait"}])["phase"] == "Moving"
    with ThreadPoolExecutor(2) as threads:
        uninstall = threads.submit(helm, "uninstall", "reberth", "--timeout=3m")
        stop = threads.submit(_stop_when_scaled_down, client, controller)
        _run_hook(bare, controller.kubeconfig)
        stop.result()
        uninstall.result()

    assert observer.leftovers() == []
    assert not client.get("Node", "n2")["spec"].get("unschedulable")
    assert [found["metadata"]["name"] for found in client.list("NodeDrain")] == ["drain-n1"]
    for kind in "ClusterRole", "ClusterRoleBinding", "Role", "Secret", "Deployment", "Job", WEBHOOK[0]:
        assert client.list(kind, labels="app.kubernetes.io/name=reberth") == []
    client.delete("NodeDrain", "drain-n1")
    client.delete("Pod", "slow", "default")
    wait_for(lambda: not client.list("Pod"), "the pods to go")


def _routing_refusal(client):
    try:
        path = client.path("Namespace") + "?dryRun=All"
        client.request("POST", path, namespace("ml", {names.SCHEDULE_LABEL: "true"}))
    except RequestFailed as error:
        return str(error)
    return ""


def _stop_when_scaled_down(client, controller):
    def replicas():
        return client.get("Deployment", names.CONTROLLER_DEPLOYMENT, HOME)["spec"]["replicas"]

    wait_for(lambda: replicas() == 0, "the hook to stop the controller", timeout=120)
    controller.stop()


def _run_hook(bare, kubeconfig):
    """Runs the Job's command as its account, and ends its pod."""

    def running():
        return [
            pod for pod in bare.client.list("Pod", HOME, labels="job-name=reberth-cleanup") if is_ready(pod)
        ]

    [pod] = wait_for(running, "the hook's pod", timeout=120)
    [container] = pod["spec"]["containers"]
    assert pod["spec"]["serviceAccountName"] == names.CONTROLLER_ACCOUNT
    result = reberth(*container["command"][1:], *container["args"], f"--kubeconfig={kubeconfig}")
    ended = {"status": statuses.exited(pod, result.exit_code)}
    bare.client.patch("Pod", pod["metadata"]["name"], ended, HOME, subresource="status")
    assert result.exit_code == 0, result.output
    assert "NodeDrain drain-n2: cancel" in result.stdout

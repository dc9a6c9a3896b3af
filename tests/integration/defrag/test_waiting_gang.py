"""Room for a whole gang under the real scheduler and guard, and Kueue's Workloads in `top`."""

import json
import subprocess
import sys

from reberth.api import names
from reberth.api.kinds import Kind
from tests.integration.defrag import scenes
from tests.support.cli import kubeconfig_through_proxy, top
from tests.unit.gangs.waiting_scene import NO_QUOTA, RACK, workload


def test_a_job_s_pods_all_get_one_rack_while_rivals_wait_for_whole_nodes(cluster, controller):
    for name in ("a1", "b1", "b2", "c1"):
        cluster.node(name, labels={RACK: name[0]})
    cluster.deployment("web", gpu=4, on=["a1", "b1", "b2", "c1"], labels=scenes.MOVABLE)
    cluster.deployment("rival", replicas=2, gpu=8, tolerations=[{"operator": "Exists"}], wait=False)
    gang = {names.GANG_LABEL: "train"}
    together = [{"labelSelector": {"matchLabels": gang}, "topologyKey": RACK}]
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": together}}
    cluster.job("train", replicas=2, gpu=8, labels=gang, spec={"affinity": affinity}, wait=False)
    cluster.wait_unschedulable("train", 2)

    program = [sys.executable, "-c", "from reberth.cli.main import main; main()"]
    command = "defrag", f"--kubeconfig={cluster.kubeconfig}", "--for", "job/train"
    run = subprocess.run([*program, *command], capture_output=True, text=True, timeout=180, check=False)

    assert run.returncode == 0, run.stdout + run.stderr
    assert sorted(pod["spec"].get("nodeName") for pod in cluster.pods("train")) == ["b1", "b2"]
    assert len(cluster.observer.evicted()) == 2


def test_top_reads_the_workloads_of_an_older_kueue_and_does_without_them_if_it_may_not(cluster, tmp_path):
    kind = Kind("kueue.x-k8s.io/v1beta1", "Workload", "workloads")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": kind.group,
        "scope": "Namespaced",
        "names": {"kind": kind.kind, "plural": kind.plural},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
    }
    name = f"{kind.plural}.{kind.group}"
    definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    cluster.kubectl("create", "-f", "-", stdin=json.dumps({**definition, "metadata": {"name": name}}))
    try:
        cluster.kubectl("wait", "--for=condition=Established", f"crd/{name}")
        queued = workload(version="v1beta1", namespace=cluster.namespace)
        cluster.kubectl("create", "-f", "-", stdin=json.dumps(queued))
        [gang] = top("-o", "json", "--kubeconfig", cluster.kubeconfig)["waitingGangs"]
        cluster.proxy.fail(403, "GET", "/workloads", times=None)
        denied = top("-o", "json", "--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path))
    finally:
        cluster.kubectl("delete", "crd", name)
    assert (gang["name"], gang["gpus"], NO_QUOTA in gang["message"]) == ("train", 16, True)
    assert (denied["waitingGangs"], "Not allowed to list Kueue's" in denied["warnings"][0]) == ([], True)

"""A RepairPolicy on the real control plane, and each of the examples in examples/repair."""

import time
from pathlib import Path

import pytest
import yaml

from reberth.api import names
from reberth.api.base import timestamp
from reberth.sandbox.errors import RequestFailed
from tests.integration.drain.scenes import cordoned
from tests.support import drainers
from tests.support.fake.scenes import custom_resource

EXAMPLES = Path(__file__).parents[3] / "examples" / "repair"
FAULT = {"condition": {"type": "GpuFault", "status": "True"}}
GPU_NODE = {"nvidia.com/gpu.present": "true"}


def set_condition(cluster, node, kind="GpuFault", status="True", age=0):
    condition = {"type": kind, "status": status, "lastTransitionTime": timestamp(time.time() - age)}
    patch = {"status": {"conditions": [condition]}}
    cluster.patch("Node", node, patch, subresource="status", style="strategic")


def label(cluster, node, labels, **spec):
    cluster.patch("Node", node, {"metadata": {"labels": labels}, "spec": spec})


def drain_of(cluster, node):
    def named():
        return [d["metadata"]["name"] for d in cluster.list("NodeDrain") if d["spec"]["nodeNames"] == [node]]

    (name,) = cluster.wait_for(named, f"a drain of {node}")
    return name


def breaker(cluster):
    return next(iter(cluster.get("RepairPolicy", "gpus").get("status", {}).get("conditions", ())), {})


def test_fault_on_a_gangs_node_ends_with_the_gang_running_elsewhere(cluster, controller):
    cluster.nodes(n1=8, n2=8, n3=8)
    gang = {"labels": {names.GANG_LABEL: "train"}, "fields": {"completionMode": "Indexed"}}
    cluster.job("train", gpu=8, on=["n1", "n2"], backoff_limit=0, **gang)
    spec = {"triggers": [{**FAULT, "for": "1s"}], "drain": {"gangs": "Restart"}, "uncordonAfter": "1s"}
    cluster.create(custom_resource("RepairPolicy", "gpus", **spec))

    set_condition(cluster, "n1")
    cluster.sandbox.lose_gpus("n1")

    cluster.wait_drain(name := drain_of(cluster, "n1"), "Succeeded")
    assert sorted(pod["spec"]["nodeName"] for pod in cluster.wait_ready("train", 2)) == ["n2", "n3"]
    assert cluster.get("Job", "train")["status"].get("failed", 0) == 0
    assert cordoned(cluster, "n1")
    said = f"n1 has the condition GpuFault=True; NodeDrain {name} is Succeeded"
    cluster.wait_for(lambda: said in cluster.kubectl("get", "repairpolicies").stdout)

    set_condition(cluster, "n1", status="False")
    cluster.wait_for(lambda: not cordoned(cluster, "n1"))
    assert cluster.list("Node", labels=names.UNHEALTHY_LABEL) == []


def test_fault_on_half_the_nodes_drains_none_and_the_extender_places_there_last(
    cluster, controller, extender
):
    cluster.nodes(n1=2, n2=2, n3=8, n4=8)
    cluster.deployment("web", gpu=1, on=["n1", "n2"])
    cluster.create(custom_resource("RepairPolicy", "gpus", triggers=[FAULT]))

    for node in ("n1", "n2"):
        set_condition(cluster, node)

    cluster.wait_for(lambda: breaker(cluster).get("reason") == "TooManyUnhealthy")
    assert "2 of 4 nodes unhealthy; maxUnhealthy allows 1" in breaker(cluster)["message"]
    cluster.wait_for(lambda: "reberth_repair_open_breakers 1.0" in controller.get("/metrics")[1])
    for number in range(17):
        cluster.pod(f"new-{number}", gpu=1, scheduler="reberth", wait=True)
    last = cluster.get("Pod", "new-16")["spec"]["nodeName"]
    assert cluster.where() == sorted(["n1", "n2", last, *["n3", "n4"] * 8])
    assert last in ("n1", "n2")
    assert cluster.list("NodeDrain") == []
    assert not any(cordoned(cluster, node) for node in ("n1", "n2"))


def test_every_example_drains_the_node_that_its_tool_reports(cluster, controller):
    pools = {
        "aks": {"kubernetes.azure.com/accelerator": "nvidia"},
        "gke": {"cloud.google.com/gke-accelerator": "nvidia-h100-80gb"},
    }
    signals = {
        "aks": lambda node: set_condition(cluster, node, "XIDErrors", age=180),
        "eks": lambda node: set_condition(cluster, node, "AcceleratedHardwareReady", "False", age=90),
        "gke": lambda node: label(cluster, node, {"cloud.google.com/active-node-maintenance": "ONGOING"}),
        "gpu-operator": lambda node: label(
            cluster, node, {drainers.DRIVER_STATE: "wait-for-jobs-required"}, unschedulable=True
        ),
        "node-problem-detector": lambda node: set_condition(cluster, node, "KernelDeadlock", age=90),
        "nvsentinel": lambda node: label(
            cluster, node, {"dgxc.nvidia.com/nvsentinel-state": "quarantined"}, unschedulable=True
        ),
    }
    assert sorted(signals) == sorted(path.stem for path in EXAMPLES.iterdir())
    cluster.node("spare", labels=GPU_NODE)
    for tool in signals:
        cluster.node(tool, labels=pools.get(tool, GPU_NODE))
        cluster.deployment(tool, gpu=1, on=tool, wait=False)
    cluster.wait_ready(count=len(signals))
    cluster.kubectl("apply", "-f", str(EXAMPLES))

    for tool, report in signals.items():
        report(tool)

    for tool in signals:
        cluster.wait_drain(name := drain_of(cluster, tool), "Succeeded")
        assert cluster.get("NodeDrain", name)["metadata"]["ownerReferences"][0]["name"] == tool
        spec = yaml.safe_load((EXAMPLES / f"{tool}.yaml").read_text())["spec"]
        ours = names.CORDONED_BY_ANNOTATION in cluster.get("Node", tool)["metadata"].get("annotations", {})
        assert (cordoned(cluster, tool), ours) == (True, "cordon" not in spec["drain"])
    assert cluster.where() == ["spare"] * len(signals)
    assert len(cluster.observer.evicted()) == len(signals)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"triggers": []}, "at least 1 item"),
        ({"triggers": [{"for": "1m"}]}, "exactly one of condition, taint and label"),
        ({"triggers": [{**FAULT, "label": {"key": "a"}}]}, "exactly one of condition, taint and label"),
        ({"triggers": [{"label": {"key": names.UNHEALTHY_LABEL}}]}, "Reberth sets this label itself"),
        ({"triggers": [{"condition": {"type": "A", "status": False}}]}, "must be of type string"),
        ({"triggers": [FAULT], "maxUnhealthy": "120%"}, "or a percentage, such as 20%"),
        ({"triggers": [FAULT], "maxUnhealthy": -1}, "must be a number of nodes"),
        ({"triggers": [FAULT], "drain": {"nodeNames": ["n1"]}}, "unknown field"),
        ({"triggers": [FAULT], "drain": {"onWaitTimeout": "Move"}}, "needs a waitTimeout"),
    ],
)
def test_api_server_refuses_a_policy_that_makes_no_sense(cluster, spec, cause):
    with pytest.raises(RequestFailed, match=cause):
        cluster.create(custom_resource("RepairPolicy", "gpus", **spec))

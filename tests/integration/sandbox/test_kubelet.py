"""The stand-in kubelet, and the observer that judges what happens on its nodes."""

import pytest

from reberth.api import names
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.kubelet.behaviour import NodeFault
from reberth.sandbox.kubelet.statuses import condition_status
from tests.support import build
from tests.support.cluster import is_ready


def ended(cluster, name):
    cluster.wait_for(lambda: cluster.get("Pod", name)["status"]["phase"] in ("Failed", "Succeeded"))
    return cluster.get("Pod", name)["status"]


def taints(cluster, node):
    return {taint["key"] for taint in cluster.get("Node", node)["spec"].get("taints", ())}


def test_a_pod_that_overcommits_is_failed_and_the_observer_sees_it(cluster):
    cluster.node("a", gpu=4)
    sidecar = build.container("side", gpu=1, restartPolicy="Always")
    cluster.pod("three", on="a", gpu=1, spec={"initContainers": [sidecar, build.container("init", gpu=2)]})
    cluster.pod("exact", on="a", gpu=1)
    cluster.delete("Pod", "exact", grace=0)
    cluster.pod("successor", on="a", gpu=1, stop_delay=600)
    cluster.observer.assert_no_harm()

    cluster.delete("Pod", "successor", grace=600)
    cluster.pod("over", on="a", gpu=1, wait=False)

    assert ended(cluster, "over")["reason"] == "OutOfnvidia.com/gpu"
    assert [change.name for change in cluster.observer.rejected()] == ["over"]
    [line] = cluster.observer.overcommits()
    assert line.startswith("over on a")
    assert "4 of 4 are in use" in line


def test_annotations_decide_how_a_pod_runs_and_ends(cluster):
    cluster.node("a")
    once = {"restartPolicy": "Never"}
    cluster.pod("slow", on="a", wait=False, start_delay=600)
    cluster.pod("unready", on="a", wait=False, never_ready=True)
    cluster.pod("crash", on="a", wait=False, run_time=0, exit_code=3, spec=once)
    cluster.pod("done", on="a", wait=False, run_time=0, spec=once)
    cluster.pod("typo", on="a", wait=False, annotations={"sandbox.reberth.dev/start-delay": "soon"})

    assert ended(cluster, "crash")["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3
    assert ended(cluster, "done")["phase"] == "Succeeded"
    assert "must be a number of seconds, not 'soon'" in ended(cluster, "typo")["message"]
    cluster.wait_for(lambda: cluster.get("Pod", "unready")["status"]["phase"] == "Running")
    assert not is_ready(cluster.get("Pod", "unready"))
    assert cluster.get("Pod", "slow")["status"]["phase"] == "Pending"


def test_gpu_faults_fail_new_gpu_pods_only(cluster):
    cluster.node("broken", fault=NodeFault.BROKEN_GPUS)
    cluster.node("worn", gpu=4)
    cluster.pod("old", on="worn", gpu=3)
    cluster.sandbox.lose_gpus("worn")
    for node in "broken", "worn":
        cluster.pod(f"gpu-{node}", on=node, gpu=1, wait=False)
        cluster.pod(f"cpu-{node}", on=node, cpu=1)

    assert ended(cluster, "gpu-broken")["reason"] == "UnexpectedAdmissionError"
    assert ended(cluster, "gpu-worn")["reason"] == "OutOfnvidia.com/gpu"
    assert is_ready(cluster.get("Pod", "old"))
    with pytest.raises(SandboxError, match="worn has 3 healthy GPUs, so it cannot lose 4"):
        cluster.sandbox.lose_gpus("worn", 4)


def test_cordons_and_outages_taint_a_node_and_an_unreachable_one_keeps_its_pods(cluster):
    cluster.nodes(cordoned=8, sick=8, lost=8)
    cluster.pod("stuck", on="lost", stop_delay=0)
    cluster.pod("free", on="sick")
    cluster.patch("Node", "cordoned", {"spec": {"unschedulable": True}})
    cluster.sandbox.set_fault("sick", NodeFault.NOT_READY)
    cluster.sandbox.set_fault("lost", NodeFault.UNREACHABLE)
    cluster.delete("Pod", "stuck")
    cluster.delete("Pod", "free")

    cluster.wait_for(lambda: "node.kubernetes.io/unschedulable" in taints(cluster, "cordoned"))
    cluster.wait_for(lambda: "node.kubernetes.io/not-ready" in taints(cluster, "sick"))
    cluster.wait_for(lambda: "node.kubernetes.io/unreachable" in taints(cluster, "lost"))
    cluster.wait_for(lambda: cluster.find("Pod", "free") is None)
    assert cluster.find("Pod", "stuck")

    cluster.sandbox.set_fault("lost", None)
    cluster.wait_for(lambda: cluster.find("Pod", "stuck") is None)
    assert condition_status(cluster.get("Node", "lost"), "Ready") == "True"


def test_the_observer_sees_preemption_and_every_kind_of_leftover(cluster):
    cluster.sandbox.controller.kill()  # it would sweep them up
    cluster.node("a", gpu=1)
    cluster.pod("low", on="a", gpu=1)
    cluster.pod("high", gpu=1, priority_class=cluster.priority_class("high", 100), wait=True)
    fence = {"key": names.FENCE, "value": "x", "effect": "NoSchedule"}
    cluster.node("b", taints=[fence], labels={names.DRAINING_LABEL: "x"})
    cluster.pod("h", on="b", labels={names.HOLD_LABEL: "x"})
    cluster.pod("g", spec={"schedulingGates": [{"name": names.GATE}]})

    observer = cluster.observer
    [victim] = observer.preempted()
    assert victim.name == "low"
    assert [change.name for change in observer.bound() if change.revision > victim.revision] == ["high", "h"]
    assert [change.name for change in observer.holds()] == ["h"]
    assert observer.evicted() == observer.overcommits() == []
    assert observer.leftovers() == ["gate on g", "hold h", "fence on b", "draining label on b"]

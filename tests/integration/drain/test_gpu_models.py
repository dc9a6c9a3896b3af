"""GpuProfiles, through the controller and the stock scheduler."""

import json

from reberth.api import names
from reberth.views.saved.shapes import SAVE_COMMAND, SAVE_PROFILES
from tests.integration.defrag import scenes as defrags
from tests.integration.drain import scenes
from tests.support.cli import kubeconfig_through_proxy, planned, reberth


def mixed(cluster, **nodes):
    for name, (model, gpu) in nodes.items():
        cluster.node(name, gpu=gpu, labels={names.MODEL_LABEL: f"NVIDIA-{model}"})
    spec = {"podSelector": {"matchLabels": {"app": "train"}}, "speeds": {"T4": 0, "V100": 0.5, "A100": 2}}
    cluster.create(
        {"apiVersion": names.API_VERSION, "kind": "GpuProfile", "metadata": {"name": "train"}, "spec": spec}
    )


def barred(pod):
    (term,) = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
        "nodeSelectorTerms"
    ]
    return {value for r in term["matchExpressions"] if r["operator"] == "NotIn" for value in r["values"]}


def test_a_drain_is_refused_for_a_model_and_then_passes_over_it_and_a_slower_one(cluster, tmp_path):
    mixed(cluster, n1=("A100", 8), t4=("T4", 2))
    cluster.deployment("train", gpu=2, on="n1")
    blocker = scenes.assert_refused(cluster, "n1", reason="GpuModel", name="first")
    assert f"speed 0 on NVIDIA-T4 in the GpuProfile {cluster.namespace}/train" in blocker["message"]

    proxied = ("n1", "--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path))
    saved = [cluster.kubectl(*c.partition(" >")[0].split()[1:]).stdout for c in (SAVE_COMMAND, SAVE_PROFILES)]
    assert (
        planned(*proxied)["blockers"]
        == planned("n1", "-f", "-", stdin="".join(saved))["blockers"]
        == [blocker]
    )
    for code, noted in (404, False), (403, True):
        cluster.proxy.fail(code, "GET", "/gpuprofiles")
        status = planned(*proxied)
        assert (status["blockers"], "Not allowed to list GpuProfiles" in json.dumps(status)) == ([], noted)

    for name, model, gpu in ("v100", "V100", 3), ("a100", "A100", 8):
        cluster.node(name, gpu=gpu, labels={names.MODEL_LABEL: f"NVIDIA-{model}"})
    status = scenes.assert_drained(cluster, "n1")
    assert (cluster.where("train"), status["warnings"]) == (["a100"], [])
    assert "NVIDIA-T4" in barred(*cluster.pods("train"))
    cluster.observer.assert_no_harm()


def test_a_replacement_that_loses_its_room_waits_rather_than_take_a_model_that_it_cannot_run_on(cluster):
    mixed(cluster, n1=("A100", 8), n2=("A100", 2), t4=("T4", 8))
    cluster.deployment("train", gpu=2, on="n1")
    _, held = scenes.pause_before_eviction(cluster, "n1")
    cluster.patch("Node", "n2", {"spec": {"taints": [{"key": "broken", "effect": "NoSchedule"}]}})
    held.release()
    (waiting,) = cluster.wait_unschedulable("train")
    assert "NVIDIA-T4" in barred(waiting)
    top = json.loads(reberth("top", "-o", "json", "--kubeconfig", cluster.kubeconfig).stdout)
    assert "speed 0 on NVIDIA-T4" in top["waiting"][0]["message"]


def test_provision_asks_again_when_it_is_given_a_model_that_the_pod_cannot_run_on(cluster, controller):
    mixed(cluster, n1=("A100", 8))
    cluster.deployment("train", gpu=2, on="n1")
    name = cluster.drain("n1", capacity="Provision")
    cluster.wait_for(lambda: any("T4" in barred(hold) for hold in cluster.holds()))
    cluster.node("t4", labels={names.MODEL_LABEL: "Tesla-T4"})
    cluster.wait_for(lambda: any("Tesla-T4" in barred(hold) for hold in cluster.holds()))
    cluster.node("v100", labels={names.MODEL_LABEL: "Tesla-V100"})
    status = cluster.wait_drain(name, "Succeeded")
    assert cluster.where("train") == ["v100"]
    assert any("to Tesla-V100, which is slower" in warning for warning in status["warnings"])


def test_a_defrag_moves_a_pod_to_a_model_that_is_no_slower(cluster, controller):
    mixed(cluster, n1=("A100", 8), t4=("T4", 2), v100=("V100", 3), a100=("A100", 4))
    cluster.deployment("train", gpu=2, on="n1", labels=defrags.MOVABLE)
    cluster.pod("big", gpu=8)
    cluster.wait_unschedulable("big")
    status = defrags.wait_phase(cluster, defrags.defrag(cluster, room_for="big"), "Succeeded")
    assert (cluster.where("train"), cluster.where("big"), status["optimal"]) == (["a100"], ["n1"], True)

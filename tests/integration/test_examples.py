"""Every file in examples/ is applied to a control plane, and does what its comment says."""

from pathlib import Path

import pytest

from reberth.api.gpu_profile import GpuProfile
from reberth.api.names import DURATION_ANNOTATION, MODEL_LABEL
from tests.integration.defrag import scenes as defrags
from tests.integration.drain import scenes

EXAMPLES = Path(__file__).parents[2] / "examples"
DRAINS = ("drain.yaml", "failed-gpu.yaml", "no-downtime.yaml", "retire-pool.yaml", "training-job.yaml")


@pytest.mark.parametrize("example", DRAINS)
def test_example_drains_its_node(cluster, controller, example):
    scenes.allow_surges(cluster)
    cluster.node("gpu-1", labels={"pool": "old"})
    cluster.node("gpu-2", labels={"pool": "new"})
    cluster.deployment("w", gpu=4, on="gpu-1")

    created = cluster.kubectl("apply", "-f", str(EXAMPLES / example), "-o", "name").stdout.strip()

    cluster.wait_drain(created.partition("/")[2], "Succeeded")
    assert cluster.where("w") == ["gpu-2"]


def test_example_workload_is_packed(cluster, extender):
    cluster.nodes(roomy=8, snug=2)

    cluster.kubectl("apply", "-f", str(EXAMPLES / "best-fit.yaml"))

    cluster.wait_ready("inference", 2)
    assert cluster.where("inference") == ["snug", "snug"]


def test_example_frees_a_node(cluster, controller):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("w", gpu=2, on=["n1", "n2"], labels=defrags.MOVABLE)

    cluster.kubectl("apply", "-f", str(EXAMPLES / "defrag.yaml"))

    defrags.wait_phase(cluster, "one-whole-node", "Succeeded")
    assert len(set(cluster.where("w"))) == 1


def test_example_profile_is_stored_and_describes_its_job(cluster, extender):
    cluster.node("gpu-1", labels={MODEL_LABEL: "V100"})

    cluster.kubectl("apply", "-f", str(EXAMPLES / "gpu-profile.yaml"))

    (pod,) = cluster.wait_ready("resnet-50")
    stored = cluster.kubectl("get", "gpuprofile", "resnet-50", "-o", "json").stdout
    spec = GpuProfile.model_validate_json(stored).spec
    assert spec.speeds["V100"] > spec.speeds["K80"] == 1
    assert spec.pod_selector.match_labels.items() <= pod["metadata"]["labels"].items()
    assert pod["metadata"]["annotations"][DURATION_ANNOTATION] == "9h"

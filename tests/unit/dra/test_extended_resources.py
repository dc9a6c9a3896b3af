"""Plans for pods that ask for nvidia.com/gpu, where a DeviceClass serves it."""

import pytest

from reberth.api import names
from reberth.sandbox import dra as nvidia
from tests.support import build, dra
from tests.unit.dra.scene import NVIDIA, Saved, gpus


@pytest.fixture
def saved():
    cluster = Saved(extended_resource=True)
    cluster.node("source", plugin=2)
    cluster.plain("web", "source", gpu=2)
    return cluster


def test_a_pod_that_asks_for_the_extended_resource_needs_a_class_that_serves_it():
    for extended_resource in (False, True):
        saved = Saved(extended_resource=extended_resource)
        saved.node("plugin", plugin=2)
        saved.plain("web", "plugin", gpu=2)
        saved.node("dra", 2)
        assert bool(saved.run("plan", "plugin").get("blockers")) != extended_resource


@pytest.mark.parametrize(("kubelet", "target"), [("v1.34.3", "clean"), ("v1.36.0", "was-plugin")])
def test_a_node_that_lists_none_of_the_resource_serves_it_only_from_the_beta_on(kubelet, target):
    saved = Saved(extended_resource=True)
    saved.node("plugin", plugin=2)
    saved.plain("web", "plugin", gpu=2)
    saved.node("clean", 4)
    saved.node("was-plugin", 2)
    status = saved.objects[-2]["status"]
    status["allocatable"]["nvidia.com/gpu"], status["nodeInfo"] = "0", {"kubeletVersion": kubelet}
    assert saved.targets("plugin") == {"web": target}


def test_devices_that_are_not_modelled_keep_a_pod_off_their_own_node_only(saved):
    saved.node(
        "shared", devices=[nvidia.gpu("shared", n) | {"allowMultipleAllocations": True} for n in (0, 1)]
    )
    saved.node("plugin", plugin=4)
    assert saved.targets("source") == {"web": "plugin"}


def test_a_class_that_selects_by_uuid_is_named(saved):
    saved.node("target", 2)
    selectors = saved.find("DeviceClass", nvidia.GPU_CLASS)["spec"]["selectors"]
    selectors.append({"cel": {"expression": f"{NVIDIA}.uuid != 'GPU-broken'"}})
    assert "gpu.nvidia.com selects by UUID, which is not modelled" in saved.blockers("source")["web"][1]


@pytest.mark.parametrize(
    "key", ["count/resourceclaims.resource.k8s.io", f"{nvidia.GPU_CLASS}.deviceclass.resource.k8s.io/devices"]
)
def test_the_claim_that_a_scheduler_would_make_must_fit_the_quota(saved, key):
    saved.node("plugin", plugin=2)
    saved.node("nics", slices=[nvidia.resource_slice("nics", [dra.nic(0)], driver=dra.NIC_DRIVER)])
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": build.metadata("gpus", "ml")}
    saved.objects.append(quota | {"spec": {"hard": {key: "0"}}, "status": {"used": {key: "0"}}})
    assert saved.targets("source") == {"web": "plugin"}

    saved.node("target", 2)

    assert saved.blockers("source")["web"][0] == "ReplacementQuota"


def test_a_defrag_moves_such_a_pod_to_a_node_that_has_a_tainted_device_too():
    saved = Saved(extended_resource=True)
    saved.node("source", 1)
    saved.extended("web", "source", gpus(0), labels={names.MOVABLE_LABEL: "true"})
    saved.node("target", devices=[nvidia.gpu("target", 0, taints=[dra.taint()]), nvidia.gpu("target", 1)])
    status = saved.run("defrag", "--free-nodes=1", "--dry-run")
    assert [move["targetNode"] for move in status["moves"]] == ["target"]

"""A sandbox with the gates for extended resources, partitionable devices and device taints."""

from reberth.sandbox.dra import MIG_CLASS, claim_template, dynamic_mig_slices
from tests.support import dra
from tests.support.cluster import Cluster
from tests.support.dra import with_dra_gates  # noqa: F401


def mig_template(name, profile):
    selector = f"device.attributes['gpu.nvidia.com'].profile == '{profile}'"
    return claim_template(name, selector=selector, device_class=MIG_CLASS)


def test_devices_serve_an_extended_resource_that_the_node_does_not_advertise(cluster):
    cluster.dra_node("a", gpus=2, extended_resource=True)

    pod = cluster.pod("classic", gpu=2, wait=True)

    assert pod["status"]["extendedResourceClaimStatus"]["resourceClaimName"]
    cluster.observer.assert_no_harm()


def test_the_placements_of_one_gpu_exclude_each_other(cluster):
    cluster.dra_node("a", slices=dynamic_mig_slices("a", 2))
    cluster.create(mig_template("large", "4g.20gb"))
    cluster.create(mig_template("medium", "3g.20gb"))
    cluster.deployment("large", replicas=2, spec=dra.uses("large"), wait=True)

    cluster.deployment("medium", replicas=3, spec=dra.uses("medium"))

    cluster.wait_ready("medium", 2)
    cluster.wait_unschedulable("medium")
    assert cluster.where("medium") == ["a", "a"]


def test_a_rule_that_taints_a_device_evicts_its_pod(cluster):
    cluster.dra_node("a", gpus=1)
    cluster.create(claim_template("one"))
    cluster.pod("user", wait=True, spec=dra.uses("one"))

    cluster.create(dra.taint_rule("broken", dra.taint(effect="NoExecute"), pool="a", device="gpu-0"))

    cluster.wait_for(lambda: cluster.find("Pod", "user") is None)


def test_no_dra_object_outlasts_its_test(shared_sandbox):
    cluster = Cluster(shared_sandbox)
    cluster.dra_node("a", gpus=1)
    cluster.create(claim_template("one"))
    cluster.create(dra.taint_rule("elsewhere", dra.taint(), pool="b"))
    cluster.pod("user", wait=True, spec=dra.uses("one"))

    cluster.close()

    kinds = "DeviceClass", "DeviceTaintRule", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"
    assert [item for kind in kinds for item in cluster.client.list(kind)] == []

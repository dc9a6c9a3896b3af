"""The stand-in kubelet and resource claims, with none of DRA's gates on."""

from reberth.sandbox.dra import claim_template
from tests.support import dra
from tests.support.cluster import is_ready


def wait_creating(cluster, name):
    """Waits until the kubelet has seen the pod, and asserts that it did not start it."""
    statuses = cluster.wait_for(lambda: cluster.get("Pod", name)["status"].get("containerStatuses"))
    assert statuses[0]["state"] == {"waiting": {"reason": "ContainerCreating"}}


def allocate(cluster, name, device, **keywords):
    """Creates a claim that has the device. The claim controller reserves it for bound pods that name it."""
    cluster.create(dra.claim(name, dra.request(**keywords)))
    status = {"allocation": dra.allocation("a", device, **keywords)}
    cluster.patch("ResourceClaim", name, {"status": status}, subresource="status")


def test_a_scheduled_pod_gets_its_devices_and_a_bound_one_never_starts(cluster):
    cluster.dra_node("a", gpus=4)
    cluster.create(claim_template("two", 2))
    cluster.pod("bound", on="a", wait=False, start_delay=0, spec=dra.uses("two"))
    cluster.pod("scheduled", wait=True, spec=dra.uses("two"))

    wait_creating(cluster, "bound")
    allocations = [claim["status"].get("allocation") for claim in cluster.list("ResourceClaim")]
    assert [len(each["devices"]["results"]) for each in allocations if each] == [2]


def test_a_pod_starts_only_once_its_claim_is_reserved_for_it(cluster):
    cluster.dra_node("a", gpus=1)
    cluster.sandbox.controller_manager.pause()
    allocate(cluster, "mine", "gpu-0")
    pod = cluster.pod("user", on="a", wait=False, start_delay=0, spec=dra.uses(claims=["mine"]))
    wait_creating(cluster, "user")

    reserved = {"status": {"reservedFor": [dra.consumer(pod)]}}
    cluster.patch("ResourceClaim", "mine", reserved, subresource="status")

    cluster.wait_ready("user")
    cluster.sandbox.controller_manager.resume()


def test_a_device_serves_one_claim_at_a_time_but_for_admin_access(cluster):
    cluster.dra_node("a", gpus=1)
    label = {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}
    cluster.patch("Namespace", cluster.namespace, label)
    allocate(cluster, "first", "gpu-0")
    allocate(cluster, "second", "gpu-0")
    allocate(cluster, "admin", "gpu-0", admin_access=True)
    cluster.pod("owner", on="a", spec=dra.uses(claims=["first"]))
    cluster.pod("rival", on="a", wait=False, start_delay=0, spec=dra.uses(claims=["second"]))
    cluster.wait_for(lambda: cluster.get("ResourceClaim", "second")["status"].get("reservedFor"))
    cluster.pod("sharer", on="a", spec=dra.uses(claims=["first"]))
    cluster.pod("monitor", on="a", spec=dra.uses(claims=["admin"]))
    wait_creating(cluster, "rival")

    cluster.delete("Pod", "owner")
    cluster.delete("Pod", "sharer")

    cluster.wait_for(lambda: is_ready(cluster.get("Pod", "rival")))

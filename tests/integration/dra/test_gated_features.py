"""Extended resources, shared counters and device taints, which Kubernetes 1.34 has behind gates."""

from reberth.sandbox.dra import DRIVER, MIG_CLASS, claim_template, dynamic_mig_slices
from tests.integration.dra import scenes
from tests.integration.drain import scenes as drains
from tests.support import dra
from tests.support.dra import with_dra_gates  # noqa: F401 - it replaces the fixture shared_sandbox


def test_a_pool_that_is_half_device_plugin_and_half_dra_drains_in_both_directions(cluster, controller):
    cluster.node("plugin", gpu=4)
    cluster.deployment("web", gpu=2, replicas=2, on="plugin")
    cluster.dra_node("dra", 4, extended_resource=True)

    name, held = drains.pause_before_eviction(cluster, "plugin")
    rival = {"node_selector": {"kubernetes.io/hostname": "dra"}, "tolerations": [{"operator": "Exists"}]}
    cluster.deployment("rival", gpu=1, **rival)
    cluster.wait_unschedulable("rival")
    held.release()
    scenes.assert_landed_as_planned(cluster.wait_drain(name))
    assert scenes.devices_of(cluster, "web") == [f"dra/gpu-{minor}" for minor in range(4)]

    cluster.delete("Deployment", "rival")
    cluster.wait_for(lambda: not cluster.pods("rival"))
    cluster.kubectl("uncordon", "plugin")
    cluster.wait_for(lambda: not cluster.get("Node", "plugin")["spec"].get("taints"))
    scenes.assert_landed_as_planned(drains.drain(cluster, "dra"))
    assert cluster.where("web") == ["plugin", "plugin"]
    assert scenes.hold_claims(cluster) == []


def test_mig_devices_that_fill_a_gpu_only_in_one_arrangement_all_arrive(cluster, controller):
    """A 4g device can only start at the first slice, which is where a scheduler would put the 3g one."""
    cluster.dra_node("source", slices=dynamic_mig_slices("source", 2))
    for app, profile in (("a-three", "3g.20gb"), ("b-four", "4g.20gb")):
        selector = f"device.attributes['{DRIVER}'].profile == '{profile}'"
        cluster.create(claim_template(app, selector=selector, device_class=MIG_CLASS))
        cluster.deployment(app, spec=dra.uses(app), wait=True)
    cluster.dra_node("target", slices=dynamic_mig_slices("target", 1))

    scenes.assert_landed_as_planned(drains.drain(cluster, "source"))
    assert cluster.where("a-three") == cluster.where("b-four") == ["target"]
    scenes.assert_clean(cluster)


def test_a_device_that_is_tainted_while_held_is_planned_around(cluster):
    cluster.dra_node("source", 1)
    scenes.claiming(cluster, "web")
    cluster.dra_node("tight", 1)
    cluster.dra_node("spare", 2)
    waiting = drains.behind_proxy(cluster).hold(
        "POST", "/pods", where=lambda r: b"probe-" in r.body, times=None
    )
    name = cluster.drain("source")
    waiting.wait()

    slices = cluster.list("ResourceSlice", fields="spec.nodeName=tight")
    taint = [{"op": "add", "path": "/spec/devices/0/taints", "value": [dra.taint()]}]
    cluster.patch("ResourceSlice", slices[0]["metadata"]["name"], taint, style="json")
    waiting.release()

    status = cluster.wait_drain(name, "Succeeded")
    assert (cluster.where("web"), status["plans"], len(cluster.observer.evicted())) == (["spare"], 2, 1)
    scenes.assert_clean(cluster)


def test_a_pod_stays_with_its_device_plugin_if_a_quota_would_deny_its_claim(cluster, controller):
    cluster.node("plugin", gpu=1)
    cluster.deployment("web", gpu=1, on="plugin")
    cluster.dra_node("dra", 1, extended_resource=True)
    cluster.kubectl("create", "quota", "claims", "--hard=count/resourceclaims.resource.k8s.io=0")
    cluster.wait_for(lambda: cluster.get("ResourceQuota", "claims")["status"].get("used"))

    drains.assert_refused(cluster, "plugin", reason="ReplacementQuota")

    cluster.pod("proof", gpu=1, wait=False)
    cluster.wait_for(lambda: "exceeded quota" in str(cluster.get("Pod", "proof")["status"]))

"""The API server keeps held room, whichever scheduler wants it."""

import time

import pytest

from reberth.api import names
from reberth.api.base import timestamp
from reberth.sandbox.errors import RequestFailed
from tests.soak import handovers
from tests.support import build, dra


def guard(cluster, node, *, allows="", lasts=600):
    """Guards and fences a node as a controller would that then died, and waits for that to take effect."""
    cluster.sandbox.controller.kill()
    expires = timestamp(time.time() + lasts)
    annotations = {names.GUARD_ALLOWS_ANNOTATION: allows, names.GUARD_EXPIRES_ANNOTATION: expires}
    metadata = {"labels": {names.GUARD_LABEL: "t"}, "annotations": annotations}
    fence = {"key": names.FENCE, "value": "t", "effect": "NoSchedule"}
    cluster.patch("Node", node, {"metadata": metadata, "spec": {"taints": [fence]}})
    cluster.wait_for(lambda: is_denied(cluster, "nobody", node) == (lasts > 0))


def is_denied(cluster, pod, node, *, namespace=None, uid=None, legacy=False):
    """True if the guard denies a dry run of the pod's Binding."""
    body = {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod, "uid": uid},
        "target": {"name": node},
    }
    path = f"/api/v1/namespaces/{namespace or cluster.namespace}/"
    try:
        cluster.client.request(
            "POST", path + ("bindings" if legacy else f"pods/{pod}/binding") + "?dryRun=All", body
        )
    except RequestFailed as error:
        if error.status not in (403, 404):
            raise
        return f"Reberth keeps room on {node}" in str(error)
    return False


def test_held_room_is_kept_from_tolerant_urgent_and_late_rivals(cluster):
    titles = ("higher priority, tolerate everything", "late pod watch", "late node watch")
    contests = {title: handovers.CONTESTS[title] for title in titles}

    counts = handovers.play(cluster, lag=1, contests=contests)

    assert {title: +found for title, found in counts.items()} == {t: {"hand-overs": 2} for t in titles}
    assert cluster.observer.leftovers() == []


def test_a_guard_admits_only_its_listed_pods_and_reberths_own_until_it_expires(cluster):
    cluster.nodes(guarded=8, other=8)
    guard(cluster, "guarded", allows=f"{cluster.namespace}/listed=u1 elsewhere/stranger=u2")

    assert not is_denied(cluster, "listed", "guarded", uid="u1")
    assert not is_denied(cluster, "listed", "guarded", legacy=True)
    assert not is_denied(cluster, "stranger", "other")
    assert not is_denied(cluster, "reberth-controller-1", "guarded", namespace=names.DEFAULT_NAMESPACE)
    assert is_denied(cluster, "listed", "guarded", uid="another-of-that-name")
    assert is_denied(cluster, "list", "guarded")
    assert is_denied(cluster, "stranger", "guarded", uid="u2")
    assert is_denied(cluster, "stranger", "guarded", legacy=True)
    assert is_denied(cluster, "reberth-controller-1", "guarded")

    guard(cluster, "guarded", lasts=-5)
    assert not is_denied(cluster, "stranger", "guarded", legacy=True)
    anywhere = {
        "tolerations": [{"operator": "Exists"}],
        "node_selector": {"kubernetes.io/hostname": "guarded"},
    }
    assert cluster.pod("scheduled", wait=True, **anywhere)["spec"]["nodeName"] == "guarded"


def test_a_namespaced_user_cannot_pass_a_guard_by_naming_the_node_nor_lift_it(cluster, tenant):
    cluster.nodes(guarded=8, other=8)
    guard(cluster, "guarded")

    with pytest.raises(RequestFailed, match="Reberth keeps room on guarded"):
        tenant.create(build.pod("direct", gpu=1, node="guarded"), cluster.namespace)
    with pytest.raises(RequestFailed, match="forbidden"):
        tenant.patch("Node", "guarded", {"metadata": {"labels": {names.GUARD_LABEL: None}}})
    tenant.create(build.pod("direct", gpu=1, node="other"), cluster.namespace)
    tenant.create(build.pod("volume-helper", node="guarded"), cluster.namespace)

    guard(cluster, "guarded", lasts=-5)
    tenant.create(build.pod("later", gpu=1, node="guarded"), cluster.namespace)
    assert cluster.where() == ["guarded", "guarded", "other"]


def test_a_guard_lets_the_controller_allocate_devices_but_no_scheduler_for_a_pending_hold(cluster):
    cluster.dra_node("n1", 1)
    guard(cluster, "n1")
    client, namespace = cluster.sandbox.client, names.DEFAULT_NAMESPACE
    name = client.create(dra.claim(cluster.namespace, namespace=namespace))["metadata"]["name"]

    def denial(**status):
        patch = {"status": {"allocation": dra.allocation("n1", "gpu-0"), **status}}
        path = client.path("ResourceClaim", namespace, name, "status")
        try:
            client.request(
                "PATCH", f"{path}?dryRun=All", patch, {"Content-Type": "application/merge-patch+json"}
            )
        except RequestFailed as error:
            return str(error)
        return ""

    hold = {"resource": "pods", "name": "hold", "uid": "1"}
    try:
        cluster.wait_for(lambda: "Reberth keeps the devices of n1" in denial(reservedFor=[hold]))
        assert denial() == ""
    finally:
        client.delete("ResourceClaim", name, namespace)

"""A pod with no controller is created again, whatever happens once it is evicted."""

import base64
import json

import pytest

from reberth.api import names
from tests.integration.drain import scenes
from tests.support import build
from tests.support.chart import render

FLAG = "--allow-recreate"
ALLOWED = ("--namespace", names.DEFAULT_NAMESPACE, "--set", "drain.allowRecreate=true")
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@pytest.fixture(scope="module")
def rights():
    return [body for (_, name), body in render(*ALLOWED).items() if name == "reberth-recreate"]


@pytest.fixture
def allowed(cluster, rights):
    for body in rights:
        cluster.client.create(body)
    cluster.nodes(n1=8, n2=2)
    scenes.behind_proxy(cluster, FLAG)
    return cluster


def stored(cluster):
    return cluster.list("Secret", names.DEFAULT_NAMESPACE, labels=names.STORED_LABEL)


def creation(cluster):
    return {"method": "POST", "path": rf"/{cluster.namespace}/pods\?", "where": scenes.is_real}


def test_without_the_opt_in_the_refusal_names_the_value(cluster, controller):
    cluster.nodes(n1=8, n2=8)
    cluster.pod("solo", gpu=2, on="n1")
    blocker = scenes.assert_refused(cluster, "n1", reason="RecreateNotAllowed", unmanagedPods="Recreate")
    assert "drain.allowRecreate" in blocker["message"]


def test_without_the_rights_nothing_is_touched(cluster):
    cluster.nodes(n1=8, n2=8)
    cluster.pod("solo", gpu=2, on="n1")
    cluster.sandbox.controller.restart(FLAG)
    blocker = scenes.assert_refused(cluster, "n1", reason="Denied", unmanagedPods="Recreate")
    assert "creating it again" in blocker["message"]


def test_it_runs_again_under_its_own_name_and_can_be_moved_back(allowed):
    cluster = allowed
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}, "matchLabelKeys": ["app"]}
    spec = {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}
    old = cluster.pod("solo", gpu=2, on="n1", tolerations=[{"operator": "Exists"}], spec=spec)

    status = scenes.assert_drained(cluster, "n1", unmanagedPods="Recreate")

    new = cluster.get("Pod", "solo")
    assert (new["spec"]["nodeName"], status.get("warnings")) == ("n2", [])
    assert new["metadata"]["annotations"][names.RECREATED_FROM_ANNOTATION] == old["metadata"]["uid"]
    steps = ("/secrets?", "/eviction?", f"/{cluster.namespace}/pods?", "/secrets/reberth-pod-")
    assert tuple(step for write in cluster.proxy.writes for step in steps if step in write.path)[-4:] == steps

    cluster.kubectl("uncordon", "n1")
    scenes.assert_drained(cluster, "n2", unmanagedPods="Recreate")
    again = cluster.get("Pod", "solo")["spec"]
    assert again["nodeName"] == "n1"
    assert [len(again[key]) - len(new["spec"][key]) for key in ("volumes", "tolerations")] == [0, 0]
    assert stored(cluster) == []
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("drain_survives", [True, False])
def test_a_crash_with_the_pod_gone_loses_nothing(allowed, drain_survives):
    cluster = allowed
    cluster.pod("solo", gpu=2, on="n1")
    held = cluster.proxy.hold(**creation(cluster))
    name = cluster.drain("n1", unmanagedPods="Recreate")
    held.wait()
    cluster.sandbox.controller.kill()
    assert cluster.find("Pod", "solo") is None
    if not drain_survives:
        cluster.patch("NodeDrain", name, {"metadata": {"finalizers": None}})
        cluster.delete("NodeDrain", name)

    cluster.sandbox.controller.restart(FLAG)

    cluster.wait_ready("solo")
    if drain_survives:
        cluster.wait_drain(name, "Succeeded")
    assert cluster.where("solo") == ["n2"]
    cluster.wait_for(lambda: not stored(cluster) and not cluster.observer.leftovers())


def test_a_pod_that_cannot_be_created_stays_stored_until_it_can(allowed):
    cluster = allowed
    cluster.pod("solo", gpu=2, on="n1")
    denied = cluster.proxy.fail(403, **creation(cluster), times=None)

    status = scenes.drain(cluster, "n1", unmanagedPods="Recreate", podReadyTimeout="5s")

    [secret] = stored(cluster)
    assert (status["phase"], status["failure"]["reason"]) == ("Failed", "RecreateFailed")
    assert secret["metadata"]["name"] in status["warnings"][-1]
    manifest = json.loads(base64.b64decode(secret["data"]["pod.json"]))
    assert ("nodeName" in manifest["spec"], "status" in manifest, manifest["spec"]["volumes"]) == (
        False,
        False,
        [],
    )
    denied.release()
    cluster.wait_ready("solo")
    cluster.wait_for(lambda: not stored(cluster))


def test_a_name_that_was_taken_is_left_alone_and_the_secret_kept(allowed):
    cluster = allowed
    old = cluster.pod("solo", gpu=2, on="n1")
    held = cluster.proxy.hold(**creation(cluster))
    name = cluster.drain("n1", unmanagedPods="Recreate")
    held.wait()
    other = cluster.create(build.pod("solo", gpu=1))
    held.release()

    status = cluster.wait_drain(name, "Succeeded")

    assert cluster.get("Pod", "solo")["metadata"]["uid"] == other["metadata"]["uid"]
    secret = f"reberth-pod-{old['metadata']['uid']}"
    assert cluster.find("Secret", secret, names.DEFAULT_NAMESPACE)
    assert any(secret in warning for warning in status["warnings"])
    assert stored(cluster) == []

"""Stand-ins for the autoscalers, the GPU operator and the descheduler, on the real control plane."""

import pytest

from reberth.api import names
from reberth.sandbox.kubelet.behaviour import PREFIX, PodBehaviour
from tests.integration.drain.scenes import cordoned, tight_cluster
from tests.integration.evictions import scenes
from tests.support import drainers
from tests.support.observer import is_hold


@pytest.mark.parametrize("tool", [drainers.karpenter, drainers.cluster_autoscaler, drainers.gpu_operator])
def test_tool_finishes_the_tight_drain_with_one_node_drain(cluster, intercept, tool):
    tight_cluster(cluster)
    intercept()

    tool(cluster.client, "n1")

    scenes.assert_tight_cluster_moved(cluster)
    assert cordoned(cluster, "n1") == (tool is not drainers.karpenter)


def test_evictions_that_are_no_drain_pass_at_the_first_try(cluster, intercept):
    cluster.nodes(open=8, closed=8, cpu=0, spare=8)
    placed = {"a": "open", "b": "open", "c": "closed", "d": "cpu"}
    for app, node in placed.items():
        cluster.deployment(app, gpu=int(node != "cpu"), on=node)
    a, b, c, d = (cluster.pods(app)[0] for app in placed)
    intercept()
    for node in ("closed", "cpu"):
        drainers.cordon(cluster.client, node)

    answers = [drainers.descheduler(cluster.client, pod) for pod in (a, c)]
    answers += [drainers.evict(cluster.client, pod) for pod in (b, d)]

    assert answers == [(201, "")] * 4
    assert cluster.list("NodeDrain") == []


def test_drain_stops_and_releases_all_when_the_autoscaler_gives_up(cluster, intercept):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=2, on=["n1", "n1"])
    cluster.budget("web", max_unavailable=1)
    stays_ready = {"metadata": {"annotations": {f"{PREFIX}never-ready": "false"}}}
    for pod in cluster.pods("web"):
        cluster.patch("Pod", pod["metadata"]["name"], stays_ready)
    cluster.sandbox.kubelet.defaults = PodBehaviour(never_ready=True)
    intercept()

    with pytest.raises(TimeoutError):
        drainers.cluster_autoscaler(cluster.client, "n1", time_is_up=lambda: "n2" in cluster.where("web"))

    status = cluster.wait_drain(scenes.the_drain(cluster), "Failed")
    assert status["failure"]["reason"] == "NodeNotCordoned"
    assert cluster.where("web") == ["n1", "n2"]
    assert not cordoned(cluster, "n1")
    cluster.observer.assert_no_harm()


def test_hold_is_kept_on_an_open_node_and_let_go_with_its_node(cluster, kubectl_drain):
    cluster.nodes(n1=8, n2=4, n3=8, n4=4)
    gang = {"labels": {names.GANG_LABEL: "train"}, "fields": {"completionMode": "Indexed"}}
    cluster.job("train", gpu=4, on=["n1", "n4"], backoff_limit=0, **gang)
    scenes.with_evictions_paused(cluster)
    paused = cluster.proxy.hold("PATCH", "/jobs/train", where=lambda request: request.is_write, times=None)
    name = cluster.drain("n1", gangs="Restart")
    paused.wait()
    (hold,) = cluster.holds()
    assert hold["spec"]["nodeName"] == "n2"

    status, message = drainers.descheduler(cluster.client, hold)
    assert (status, "keeps room for a pod" in message) == (429, True)
    with kubectl_drain("n2") as kubectl:
        kubectl.succeeds()
    paused.release()

    cluster.wait_drain(name, "Succeeded")
    assert cluster.where("train") == ["n3", "n4"]
    assert all(is_hold(change.object) for change in cluster.observer.evicted())
    assert scenes.the_drain(cluster) == name
    cluster.observer.assert_no_harm()

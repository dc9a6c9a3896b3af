"""An upgrade is never wedged: with no plan, or after the delay, evictions pass, unless the admin says no."""

from tests.integration.drain.scenes import cordoned
from tests.integration.evictions import scenes
from tests.support import drainers


def test_pod_with_no_room_is_evicted_once_the_other_has_its_room(cluster, intercept, kubectl_drain):
    cluster.nodes(n1=8, n2=3)
    cluster.deployment("large", gpu=4, on="n1")
    cluster.deployment("small", gpu=3, on="n1")
    intercept()

    with kubectl_drain("n1") as kubectl:
        output = kubectl.succeeds()

    cluster.wait_unschedulable("large")
    assert cluster.wait_ready("small")[0]["spec"]["nodeName"] == "n2"
    assert "Reberth cannot move this pod: it needs 4 GPUs" in output
    assert "it needs 4 GPUs" in scenes.event(cluster, "EvictionAllowed", cluster.namespace)
    assert f"{cluster.namespace}/large-" in scenes.event(cluster, "EvictionAllowed", "default")
    assert cordoned(cluster, "n1")


def test_eviction_passes_after_the_delay_and_the_pod_still_gets_its_room(cluster):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("web", gpu=4, on="n1")
    paused = scenes.with_evictions_paused(cluster, "--eviction-delay-seconds=4")

    drainers.cluster_autoscaler(cluster.client, "n1")
    paused.release()

    assert "has not moved this pod within 4 s" in scenes.event(cluster, "EvictionAllowed", cluster.namespace)
    assert cluster.wait_ready("web")[0]["spec"]["nodeName"] == "n2"
    cluster.wait_drain(scenes.the_drain(cluster), "Succeeded")
    cluster.observer.assert_no_harm()


def test_admin_can_have_evictions_refused_until_there_is_room(cluster, intercept):
    cluster.nodes(n1=8, n2=3)
    cluster.deployment("large", gpu=4, on="n1")
    (pod,) = cluster.pods("large")
    intercept("--eviction-fallback=Refuse", "--eviction-delay-seconds=1")
    drainers.cordon(cluster.client, "n1")

    cluster.wait_for(lambda: "has no plan yet: it needs 4 GPUs" in drainers.evict(cluster.client, pod)[1])
    assert cluster.observer.evicted() == []
    cluster.node("n3")
    drainers.gpu_operator(cluster.client, "n1")

    cluster.wait_drain(scenes.the_drain(cluster), "Succeeded")
    assert cluster.where("large") == ["n3"]

"""The extender packs pods that claim their GPUs, with the scheduler configuration that the chart ships."""

from collections import Counter

from tests.integration.dra import scenes


def test_a_burst_of_one_device_pods_packs_onto_the_fewest_nodes(cluster, extender):
    for number in range(8):
        cluster.dra_node(f"n{number}", 8)

    # Before 1.34.4 kube-scheduler now and then gives a device to two pods of a burst. That one is void.
    for app in (f"burst-{attempt}" for attempt in range(4)):
        scenes.claiming(cluster, app, replicas=20, scheduler="reberth", wait=False)
        cluster.wait_for(lambda app=app: len(cluster.where(app)) == 20)
        if len(set(scenes.devices_of(cluster, app))) == 20:
            break
        cluster.delete("Deployment", app)
        cluster.wait_for(lambda: not cluster.list("ResourceClaim"))

    cluster.wait_ready(app, 20)
    assert sorted(Counter(cluster.where(app)).values()) == [4, 8, 8]


def test_pods_with_claims_are_scheduled_while_the_extender_is_down(cluster, extender):
    cluster.dra_node("n1", 2)
    extender.kill()

    scenes.claiming(cluster, "web", scheduler="reberth")

    assert cluster.where("web") == ["n1"]

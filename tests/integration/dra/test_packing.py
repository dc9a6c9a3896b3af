"""The extender packs pods that claim their GPUs, with the scheduler configuration that the chart ships."""

from collections import Counter

from tests.integration.dra import scenes


def test_a_burst_of_one_device_pods_packs_onto_the_fewest_nodes(cluster, extender):
    for number in range(8):
        cluster.dra_node(f"n{number}", 8)

    scenes.claiming(cluster, "burst", replicas=20, scheduler="reberth")

    assert sorted(Counter(cluster.where("burst")).values()) == [4, 8, 8]


def test_pods_with_claims_are_scheduled_while_the_extender_is_down(cluster, extender):
    cluster.dra_node("n1", 2)
    extender.kill()

    scenes.claiming(cluster, "web", scheduler="reberth")

    assert cluster.where("web") == ["n1"]

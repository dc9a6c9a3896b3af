"""Several drains at once never count on the same room, and never wait for each other in a ring."""

from tests.integration.drain import scenes


def phases(cluster, *drains):
    return sorted(cluster.wait_drain(name)["phase"] for name in drains)


def test_two_drains_that_need_the_same_room_do_not_both_get_it(cluster, controller):
    cluster.nodes(s1=4, s2=4, a=4)
    cluster.deployment("w", gpu=4, on=["s1", "s2"])

    assert phases(cluster, cluster.drain("s1"), cluster.drain("s2")) == ["Refused", "Succeeded"]
    assert len(cluster.observer.evicted()) == 1
    cluster.observer.assert_no_harm()


def test_drains_onto_each_others_nodes_do_not_deadlock(cluster, controller):
    cluster.nodes(x=8, y=8)
    cluster.deployment("w", gpu=2, on=["x", "y"])

    assert phases(cluster, cluster.drain("x"), cluster.drain("y")) == ["Refused", "Succeeded"]
    assert cluster.where("w") in (["x", "x"], ["y", "y"])
    cluster.observer.assert_no_harm()


def test_drain_of_a_target_waits_and_then_moves_what_has_arrived(cluster):
    cluster.nodes(s=4, a=4, b=8)
    cluster.deployment("w", gpu=4, on="s")
    first, held = scenes.pause_before_eviction(cluster, "s")
    second, third = cluster.drain("a"), cluster.drain("s", name="again")

    assert "moving pods onto a" in cluster.wait_drain(second, "Waiting")["message"]
    assert "is emptying s" in cluster.wait_drain(third, "Waiting")["message"]
    held.release()

    assert phases(cluster, first, second, third) == ["Succeeded"] * 3
    assert cluster.where("w") == ["b"]
    cluster.observer.assert_no_harm()


def test_drains_share_a_target_and_a_workload(cluster, controller):
    cluster.nodes(s1=4, s2=4, s3=4, a=12)
    cluster.deployment("w", gpu=2, on=["s1", "s2", "s3"] * 2)

    assert phases(cluster, *map(cluster.drain, ("s1", "s2", "s3"))) == ["Succeeded"] * 3
    assert cluster.where("w") == ["a"] * 6
    cluster.observer.assert_no_harm()


def test_drain_waits_for_a_budget_that_another_drain_is_using(cluster, controller):
    cluster.nodes(s1=2, s2=2, a=4)
    cluster.deployment("w", gpu=2, on=["s1", "s2"], start_delay=2)
    cluster.budget("w", max_unavailable=1)
    first = cluster.drain("s1")
    cluster.wait_for(lambda: cluster.get("PodDisruptionBudget", "w")["status"]["currentHealthy"] == 1)

    assert phases(cluster, first, cluster.drain("s2")) == ["Succeeded"] * 2
    cluster.observer.assert_no_harm()

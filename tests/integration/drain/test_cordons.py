"""When a node closes and reopens, and what a GitOps tool may do to a NodeDrain."""

import json

import pytest

from tests.integration.drain import scenes
from tests.support import build


def delete(cluster, name):
    cluster.kubectl("delete", "nodedrain", name, "--timeout=60s")


def test_immediate_cordon_outlasts_a_refusal_and_the_resource(cluster):
    cluster.nodes(s=4)
    cluster.deployment("w", gpu=4, on="s")

    assert scenes.drain(cluster, "s", cordon="Immediately")["phase"] == "Refused"
    delete(cluster, "drain-s")

    assert scenes.cordoned(cluster, "s")
    cluster.observer.assert_no_harm()


def test_immediate_cordon_outlasts_the_cancelled_drain_that_came_first(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    first, held = scenes.pause_before_eviction(cluster, "s")
    second = cluster.drain("s", name="broken", cordon="Immediately")
    cluster.wait_drain(second, "Waiting")
    delete(cluster, second)

    cluster.delete("NodeDrain", first)
    held.release()
    cluster.wait_for(lambda: not cluster.find("NodeDrain", first))

    assert scenes.cordoned(cluster, "s")


@pytest.mark.parametrize(
    ("spec", "by_hand", "stays"),
    [({}, False, True), ({"onDelete": "Uncordon"}, False, False), ({"onDelete": "Uncordon"}, True, True)],
)
def test_deleting_a_finished_drain_lifts_only_its_own_cordon_and_only_if_asked(cluster, spec, by_hand, stays):
    cluster.nodes(s=4)
    if by_hand:
        cluster.kubectl("cordon", "s")
    scenes.assert_drained(cluster, "s", **spec)

    delete(cluster, "drain-s")

    assert scenes.cordoned(cluster, "s") == stays


def test_cordon_that_two_drains_want_is_lifted_by_the_last_to_let_go(cluster):
    cluster.nodes(s=4)
    scenes.assert_drained(cluster, "s", name="upgrade", onDelete="Uncordon")
    scenes.assert_drained(cluster, "s", name="broken", cordon="Immediately", onDelete="Uncordon")

    delete(cluster, "upgrade")
    assert scenes.cordoned(cluster, "s")
    delete(cluster, "broken")
    assert not scenes.cordoned(cluster, "s")


def test_cancelling_keeps_an_immediate_cordon_whatever_on_delete_says(cluster, controller):
    cluster.nodes(s=4)
    cluster.deployment("w", gpu=4, on="s")
    name = cluster.drain("s", cordon="Immediately", onDelete="Uncordon", whenBlocked="Wait")
    cluster.wait_drain(name, "Waiting")

    delete(cluster, name)

    assert scenes.cordoned(cluster, "s")


def test_finished_drain_is_inert(cluster):
    cluster.nodes(s=4, other=0)
    status = scenes.assert_drained(cluster, "s")
    assert status["nodes"] == [{"name": "s", "uid": cluster.get("Node", "s")["metadata"]["uid"]}]
    cluster.kubectl("uncordon", "s")
    cluster.deployment("w", on="s")

    cluster.patch("NodeDrain", "drain-s", {"spec": {"cordon": "Immediately", "onDelete": "Uncordon"}})
    cluster.wait_for(lambda: cluster.get("NodeDrain", "drain-s")["metadata"].get("finalizers"))

    cluster.kubectl("wait", "--for=condition=Drained", "nodedrain/drain-s", "--timeout=60s")
    unstamped = {"observedGeneration": None, "conditions": None}
    assert scenes.status_of(cluster, "drain-s") | unstamped == status | unstamped
    assert (scenes.cordoned(cluster, "s"), cluster.where("w")) == (False, ["s"])


def test_node_that_is_replaced_under_its_name_is_not_drained(cluster, controller):
    cluster.nodes(s=4)
    cluster.deployment("w", gpu=4, on="s")
    name = cluster.drain("s", whenBlocked="Wait")
    cluster.wait_drain(name, "Waiting")
    controller.kill()
    cluster.delete("Node", "s")
    cluster.node("s", gpu=4)
    controller.start()

    assert cluster.wait_drain(name, "Refused")["failure"]["reason"] == "NodeReplaced"
    assert not scenes.cordoned(cluster, "s")
    assert cluster.observer.evicted() == []


def test_invalid_specs_and_edits_are_rejected_at_apply(cluster, controller):
    def complaint(*nodes, **spec):
        body = build.node_drain(*nodes, name="x", **spec)
        return cluster.kubectl("apply", "-f", "-", stdin=body, check=False).stderr

    assert "every node" in complaint(nodeSelector={})
    assert "above zero" in complaint("s", podReadyTimeout="0s")
    assert "spec.cordon" in complaint("s", cordon="Never")
    cluster.nodes(s=4)
    cluster.deployment("w", gpu=4, on="s")
    assert complaint("s", whenBlocked="Wait") == ""
    cluster.wait_drain("x", "Waiting")

    assert "nodeNames cannot change" in complaint("t", whenBlocked="Wait")
    assert "cannot change" in complaint(nodeSelector={"matchLabels": {"a": "b"}}, whenBlocked="Wait")
    assert "cannot become a dry run" in complaint("s", whenBlocked="Wait", dryRun=True)


def test_time_to_live_deletes_a_finished_drain_and_can_never_reopen_its_node(cluster):
    cluster.nodes(s=0)
    reopens = json.dumps(build.node_drain("s", onDelete="Uncordon", ttlSecondsAfterFinished=0))
    assert "would reopen" in cluster.kubectl("create", "-f", "-", stdin=reopens, check=False).stderr
    scenes.drain(cluster, "s")
    assert len(cluster.list("NodeDrain", fields="status.phase=Succeeded")) == 1

    cluster.patch("NodeDrain", "drain-s", {"spec": {"ttlSecondsAfterFinished": 0}})

    cluster.wait_for(lambda: not cluster.find("NodeDrain", "drain-s"))
    assert scenes.cordoned(cluster, "s")

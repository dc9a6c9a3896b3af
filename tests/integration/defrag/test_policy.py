"""A DefragPolicy makes room, and keeps its limits through a restart."""

from pathlib import Path

import pytest

from reberth.api import names
from reberth.sandbox.errors import RequestFailed
from tests.integration.defrag import scenes

EXAMPLE = Path(__file__).parents[3] / "examples" / "defrag-policy.yaml"


def wait_reason(cluster, reason, words=""):
    def reached():
        body = cluster.get("DefragPolicy", "waiting-pods")
        status = body.get("status", {})
        current = status.get("observedGeneration") == body["metadata"]["generation"]
        assert current, body
        assert (status["conditions"][0]["reason"], words in status["message"]) == (reason, True), status
        return status

    return cluster.wait_for(reached, f"the policy to say {reason}", timeout=120)


def change(cluster, **spec):
    cluster.patch("DefragPolicy", "waiting-pods", {"spec": spec})


def test_policy_makes_room_once_and_keeps_its_limits_through_pruning_and_a_restart(cluster, controller):
    scenes.scattered(cluster)
    cluster.kubectl("apply", "-f", str(EXAMPLE))
    wait_reason(cluster, "NoPodWaiting")
    change(cluster, pendingFor="0s", maxMovesPerHour=1)
    wait_reason(cluster, "NoMoveHelps", "1 allowed")
    assert cluster.list("Defrag") == []

    change(cluster, maxMovesPerHour=2)
    [past] = wait_reason(cluster, "HourlyLimitReached")["recent"]
    [made] = cluster.list("Defrag")
    assert (made["spec"]["maxMoves"], made["metadata"]["ownerReferences"][0]["name"]) == (2, "waiting-pods")
    assert (past["phase"], len(cluster.where("big"))) == ("Succeeded", 1)
    rest = [f"{cluster.namespace}/{key}" for key in ("Deployment/one", "Deployment/two", "Pod/big")]
    assert past["workloads"] == rest

    change(cluster, historyLimit=0)
    cluster.wait_for(lambda: not cluster.list("Defrag"))
    controller.restart()
    # One more move would do, but only of a pod that rests.
    cluster.node("x", gpu=4)
    cluster.patch("Deployment", "two", {"spec": {"replicas": 4}})
    cluster.wait_ready("two", 4)
    cluster.node("y", gpu=2)
    cluster.pod("next", gpu=4)
    change(cluster, maxMovesPerHour=3)
    assert wait_reason(cluster, "NoMoveHelps", "1 allowed, 3 workloads resting")["movesInLastHour"] == 2
    assert (cluster.list("Defrag"), len(cluster.observer.evicted())) == ([], 2)
    cluster.observer.assert_no_harm()


def test_api_server_rejects_a_policy_that_could_not_work(cluster):
    night = {"start": "22:00", "end": "06:00"}
    head = {"apiVersion": names.API_VERSION, "kind": "DefragPolicy", "metadata": {"name": "p"}}
    for spec, words in [
        ({"workloadRest": "0s"}, "to and fro"),
        ({"namespaces": []}, "at least 1"),
        ({"window": night | {"timeZone": "Europe/Berln"}}, "IANA"),
        ({"window": night | {"end": "24:00"}}, "window.end"),
    ]:
        with pytest.raises(RequestFailed, match=words):
            cluster.create(head | {"spec": spec})
    cluster.create(head | {"spec": {"window": night | {"timeZone": "Europe/Berlin"}}})

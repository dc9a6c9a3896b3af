"""Another API group's Job or StatefulSet is not taken for the built-in kind of that name."""

import pytest

from tests.support import build
from tests.support.fake.scenes import empty_n1, two_nodes

FOREIGN = [
    {**build.job("web", gpu=2), "apiVersion": "batch.example.com/v1"},
    {**build.stateful_set("web", gpu=2), "apiVersion": "apps.kruise.io/v1beta1"},
    {**build.deployment("web", gpu=2), "apiVersion": "example.com/v1", "kind": "ReplicaSet"},
]
MOVE = [{"action": "Move"}]


@pytest.mark.parametrize("workload", FOREIGN, ids=lambda workload: workload["kind"])
def test_room_stays_held_for_a_slow_foreign_owner(fake, workload):
    two_nodes(fake, workload)
    fake.owners.pause()
    drain = empty_n1(fake, podRules=MOVE, timeout="1m")
    fake.reach(drain, "Evicting")
    fake.run(3)
    assert [move["state"] for move in fake.moves(drain)] == ["Evicting"]
    assert "hold n2" in fake.marks()

    fake.owners.resume()
    [move] = fake.finish(drain)["moves"]
    assert (move["state"], move["landedOn"]) == ("Done", "n2")


def test_failure_of_a_built_in_job_of_the_same_name_does_not_fail_the_move(fake):
    two_nodes(fake, FOREIGN[0])
    namesake = fake.add(build.job("web"))
    fake.patch(namesake, {"status": {"conditions": [{"type": "Failed", "status": "True"}]}})
    fake.owners.delay = 3
    status = fake.finish(empty_n1(fake, podRules=MOVE, timeout="1m"))
    assert (status["phase"], status["moves"][0].get("landedOn")) == ("Succeeded", "n2")


def test_foreign_owner_is_still_known_after_a_restart(fake):
    two_nodes(fake, FOREIGN[0])
    fake.owners.pause()
    drain = empty_n1(fake, podRules=MOVE, timeout="1m")
    fake.reach(drain, "Evicting")
    fake.controller.kill()
    fake.run(1)  # the old pod goes, so only the status can tell
    fake.controller.start()
    fake.run(3)
    assert [move["state"] for move in fake.moves(drain)] == ["Evicting"]
    assert "hold n2" in fake.marks()

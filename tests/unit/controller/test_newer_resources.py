"""After a downgrade, or during an upgrade, a resource may hold what a newer version has written."""

import pytest

from tests.support import build
from tests.support.fake.scenes import KINDS, cpu_pool, custom_resource, empty_n1, two_nodes

HOST = "kubernetes.io/hostname"
UNKNOWN = {
    "phase": lambda status: {"status": {"phase": "Verifying"}},
    "state": lambda status: {"status": {"moves": [{**status["moves"][0], "state": "Checkpointing"}]}},
    "action": lambda status: {"status": {"moves": [{**status["moves"][0], "action": "Migrate"}]}},
    "spec": lambda status: {"spec": {"moveStrategy": "LiveMigrate", "timeout": "1d"}},
}


def stop_in_a_hand_over(fake, kind):
    resource = empty_n1(fake, kind, timeout="10m")
    fake.run_until(lambda: {"hold n2", "fence n2", "gate web"} <= fake.marks())
    fake.controller.kill()
    return resource


@pytest.mark.parametrize("unknown", UNKNOWN)
@pytest.mark.parametrize("kind", KINDS)
def test_unreadable_resource_keeps_its_marks_while_other_drains_go_on(fake, kind, unknown):
    two_nodes(fake)
    other = cpu_pool(fake)
    resource = stop_in_a_hand_over(fake, kind)
    newer, marks = fake.patch(resource, UNKNOWN[unknown](fake.status(resource))), fake.marks()

    assert fake.finish(fake.add(other))["phase"] == "Succeeded"
    fake.run(5)
    assert fake.marks() == marks - {"fence n2"} | {"cordon c1"}  # the hold keeps the room on n2
    assert fake.live(resource) == newer


@pytest.mark.parametrize("unknown", UNKNOWN)
def test_fence_of_an_unreadable_drain_stays_where_it_alone_keeps_the_room(fake, unknown):
    two_nodes(fake)
    drain = stop_in_a_hand_over(fake, "NodeDrain")
    fake.controller.start()
    fake.run_until(lambda: "hold n2" not in fake.marks())
    fake.controller.kill()
    fake.patch(drain, UNKNOWN[unknown](fake.status(drain)))
    fake.controller.start()
    fake.run(5)
    assert {"fence n2", "gate web"} <= fake.marks()


def test_pod_that_an_unreadable_drain_has_detached_stays_detached(fake):
    two_nodes(fake)
    drain = empty_n1(fake, moveStrategy="SurgeFirst")
    fake.reach(drain, "HandingOver")
    fake.controller.kill()
    fake.patch(drain, UNKNOWN["phase"](None))
    pods = fake.pods("web")
    fake.controller.start()
    fake.run(5)
    assert fake.pods("web") == pods


@pytest.mark.parametrize("kind", KINDS)
def test_marks_of_an_unreadable_resource_are_swept_once_it_is_gone(fake, kind):
    two_nodes(fake)
    resource = stop_in_a_hand_over(fake, kind)
    fake.patch(resource, UNKNOWN["phase"](None))
    fake.controller.start()
    fake.run(1)
    fake.patch(resource, {"metadata": {"finalizers": None}})
    fake.delete(resource)
    fake.run(5)
    assert fake.marks() <= {"cordon n1"}


@pytest.mark.parametrize("kind", KINDS)
def test_unknown_status_fields_survive_a_write(fake, kind):
    two_nodes(fake)
    resource = stop_in_a_hand_over(fake, kind)
    [move] = fake.moves(resource)
    fake.patch(resource, {"status": {"steps": [{"name": "a"}], "moves": [{**move, "checkpoint": "s3"}]}})
    fake.controller.start()
    status = fake.finish(resource)
    assert status["phase"] == "Succeeded"
    assert (status.get("steps"), status["moves"][0].get("checkpoint")) == ([{"name": "a"}], "s3")


def test_unknown_status_fields_of_a_policy_survive_a_write(fake):
    policy = fake.add({**custom_resource("DefragPolicy", "nightly"), "status": {"forecast": 3}})
    fake.run_until(lambda: fake.status(policy).get("observedGeneration"))
    assert fake.status(policy).get("forecast") == 3


@pytest.mark.parametrize("unknown", UNKNOWN)
@pytest.mark.parametrize("kind", KINDS)
def test_deleting_an_unreadable_resource_releases_all_as_its_event_says(fake, kind, unknown):
    two_nodes(fake)
    resource = stop_in_a_hand_over(fake, kind)
    fake.patch(resource, UNKNOWN[unknown](fake.status(resource)))
    fake.controller.start()
    fake.run(1)
    [event] = (event for event in fake.server.events if event["reason"] == "Unreadable")
    assert "delete it" in event["message"]

    fake.delete(resource)
    fake.run_until(lambda: fake.live(resource) is None)
    fake.run(5)
    assert fake.marks() == set()
    assert [pod["spec"]["nodeName"] for pod in fake.pods("web")] == ["n2"]


def test_unreadable_drain_does_not_keep_up_the_fence_of_another(fake):
    two_nodes(fake)
    fake.webhook.answers = False
    unreadable = empty_n1(fake, timeout="10m")
    fake.reach(unreadable, "Held")
    fake.controller.kill()
    fake.patch(unreadable, UNKNOWN["phase"](None))
    fake.webhook.answers = True
    fake.add(build.node("n0"))
    fake.place(build.deployment("api", gpu=1), "n0")
    assert fake.finish(fake.add(build.node_drain("n0")))["moves"][0]["landedOn"] == "n2"
    assert "fence n2" not in fake.marks()


@pytest.mark.parametrize("unknown", UNKNOWN)
def test_drain_behind_an_unreadable_eviction_ends_in_time_and_goes_ahead_once_that_is_deleted(fake, unknown):
    web = two_nodes(fake, gpu=1)
    fake.add(build.node("n0"))
    fake.scheduler.only_node = "n0"
    fake.patch(web, {"spec": {"replicas": 2}})
    fake.run(1)
    fake.scheduler.only_node = None
    fake.owners.pause()
    unreadable = empty_n1(fake, timeout="10m", targets={"required": {"matchLabels": {HOST: "n2"}}})
    first = fake.reach(unreadable, "Evicting")
    fake.controller.kill()
    fake.patch(unreadable, UNKNOWN[unknown](fake.status(unreadable)))

    failure = fake.finish(fake.add(build.node_drain("n0", podReadyTimeout="5s")), within=15)["failure"]
    assert (failure["reason"], fake.evicted()) == ("EvictionStalled", [first["pod"]])
    assert f"to replace {first['pod']}, but this release cannot read that" in failure["message"]
    assert f"delete NodeDrain {unreadable['metadata']['name']}." in failure["message"]
    assert "cordon n0" not in fake.marks()

    fake.delete(unreadable)
    fake.owners.resume()
    fake.run_until(lambda: fake.live(unreadable) is None)
    assert fake.finish(fake.add(build.node_drain("n0", name="again")))["phase"] == "Succeeded"

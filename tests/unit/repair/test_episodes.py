"""What follows a RepairPolicy's first drain of a node: retries, previews, and calling a drain off."""

import pytest

from reberth.api.kinds import NODE_DRAIN
from tests.support import build
from tests.support.fake.scenes import custom_resource
from tests.unit.repair.scene import CONDITION, LABEL, condition, drained, fault, pool, set_cordon


def test_pod_that_had_no_room_is_moved_by_a_later_try_and_the_cordon_is_still_lifted(fake):
    policy = pool(fake, size=1, uncordonAfter="1m")
    fault(fake, "n1")
    fake.run(290)
    assert (drained(fake), fake.status(policy)["message"].endswith("PartiallyDrained")) == (["n1"], True)
    fake.run(3 * 3600)
    assert (len(drained(fake)), len(fake.server.list(NODE_DRAIN))) == (6, 2)

    fake.add(build.node("n2"))
    fake.run(3600)
    assert (fake.nodes_of("web"), len(drained(fake))) == (["n2"], 7)
    fault(fake, "n1", on=False)
    fake.run(70)

    assert fake.marks() == set()


def test_person_who_reopens_the_node_ends_the_tries(fake):
    pool(fake, size=1)
    fault(fake, "n1")
    fake.run(60)

    set_cordon(fake, "n1", False)
    fake.run(3600)

    assert (drained(fake), fake.marks()) == (["n1"], set())


def test_drain_that_leaves_the_cordon_to_another_tool_waits_for_it(fake):
    policy = pool(fake, drain={"cordon": "External"})
    fault(fake, "n1")
    fake.run(60)
    assert (drained(fake), "once it is cordoned" in fake.status(policy)["message"]) == ([], True)

    set_cordon(fake, "n1", True)
    fake.run(10)

    assert fake.nodes_of("web") != ["n1"]


@pytest.mark.parametrize("then", ["the dry run is turned off", "another policy is due"])
def test_preview_keeps_no_real_drain_from_the_node(fake, then):
    policy = pool(fake, drain={"dryRun": True})
    fault(fake, "n1")
    fake.run(60)
    assert (drained(fake), fake.marks()) == (["n1"], set())

    if then == "another policy is due":
        fake.add(custom_resource("RepairPolicy", "real", triggers=[LABEL]))
    else:
        fake.patch(policy, {"spec": {"drain": {"dryRun": False}}})
    fake.run(20)

    assert (drained(fake), fake.marks()) == (["n1", "n1"], {"cordon n1"})


@pytest.mark.parametrize("cordon", ["Immediately", "WhenPlanned"])
def test_drain_that_waits_does_not_empty_a_node_that_has_recovered(fake, cordon):
    pool(fake, size=1, drain={"whenBlocked": "Wait", "cordon": cordon})
    fault(fake, "n1")
    fake.run(20)
    fault(fake, "n1", on=False)
    fake.run(620)

    fake.add(build.node("n2"))
    fake.run(60)

    assert (fake.server.list(NODE_DRAIN), fake.nodes_of("web")) == ([], ["n1"])


@pytest.mark.parametrize("kind", ["GpuFault", "Ready"])
def test_node_whose_health_is_unknown_is_not_reopened(fake, kind):
    pool(fake, triggers=[CONDITION], uncordonAfter="1m")
    condition(fake, "n1")
    fake.run(20)

    condition(fake, "n1", "False")
    condition(fake, "n1", "Unknown", kind=kind)
    fake.run(600)
    assert fake.marks() == {"cordon n1"}
    condition(fake, "n1", "True" if kind == "Ready" else "False", kind=kind)
    fake.run(70)

    assert fake.marks() == set()


def test_node_that_somebody_else_keeps_closed_still_counts_and_gets_no_second_drain(fake):
    policy = pool(fake, uncordonAfter="10s")
    set_cordon(fake, "n1", True)

    for on in (True, False) * 3:
        fault(fake, "n1", on=on)
        fake.run(60)

    assert (drained(fake), fake.status(policy)["unhealthyNodes"]) == (["n1"], 1)


def test_condition_whose_time_moves_with_each_message_has_lasted_all_the_same(fake):
    pool(fake, triggers=[{**CONDITION, "for": "2m"}])

    for _ in range(5):
        condition(fake, "n1")
        fake.run(30)

    assert drained(fake) == ["n1"]

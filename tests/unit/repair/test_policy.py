"""A RepairPolicy over virtual time: when it drains, when it does not, and when it reopens a node."""

import pytest

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.kinds import NODE, NODE_DRAIN, REPAIR_POLICY
from tests.support import build
from tests.support.fake.scenes import custom_resource
from tests.unit.repair.scene import (
    CONDITION,
    LABEL,
    condition,
    drained,
    fault,
    labelled,
    pool,
    set_cordon,
    state,
)


@pytest.mark.parametrize("restarts", [False, True])
def test_signal_must_last_and_the_node_is_labelled_meanwhile(fake, restarts):
    policy = pool(fake, triggers=[{**LABEL, "for": "2m"}])
    fault(fake, "n1")

    fake.run(119)
    assert (drained(fake), labelled(fake)) == ([], ["n1"])
    if restarts:
        fake.controller.restart()
    fake.run(10)

    assert (drained(fake), fake.marks()) == (["n1"], {"cordon n1"})
    assert fake.nodes_of("web") != ["n1"]
    (drain,) = fake.server.list(NODE_DRAIN)
    assert (drain["spec"]["reason"], drain["spec"]["cordon"]) == ("label fault", "Immediately")
    assert fake.status(policy)["message"].endswith("is Succeeded")


@pytest.mark.parametrize(
    ("trigger", "matches"),
    [
        ({"taint": {"key": "bad"}}, True),
        ({"taint": {"key": "bad", "value": "xid", "effect": "NoSchedule"}}, True),
        ({"taint": {"key": "bad", "value": "other"}}, False),
        ({"taint": {"key": "bad", "effect": "NoExecute"}}, False),
        ({"label": {"key": "fault", "value": "x"}}, True),
        ({"label": {"key": "fault", "value": ""}}, False),
        ({"condition": {"type": "Ready", "status": "Unknown"}}, True),
        ({"condition": {"type": "Ready", "status": "False"}}, False),
        ({"condition": {"type": "Absent", "status": "False"}}, False),
    ],
    ids=str,
)
def test_trigger_matches_all_that_it_names(fake, trigger, matches):
    pool(fake, triggers=[trigger])
    fault(fake, "n2")
    condition(fake, "n2", "Unknown", kind="Ready")
    fake.server.patch(
        NODE, "n2", {"spec": {"taints": [{"key": "bad", "value": "xid", "effect": "NoSchedule"}]}}
    )

    fake.run(10)

    assert drained(fake) == ["n2"] * matches


@pytest.mark.parametrize(("age", "seconds"), [(3600, 10), (60, 65), (-3600, 125)])
def test_condition_counts_from_its_last_transition_unless_that_is_yet_to_come(fake, age, seconds):
    pool(fake, triggers=[{**CONDITION, "for": "2m"}])
    condition(fake, "n1", age=age)

    fake.run(seconds - 7)
    assert drained(fake) == []
    fake.run(7)
    assert drained(fake) == ["n1"]


def test_shortest_break_starts_the_time_again(fake):
    pool(fake, triggers=[{**LABEL, "for": "1m"}])

    for _ in range(5):
        fault(fake, "n1", on=False)
        fault(fake, "n1")
        fake.run(50)

    assert drained(fake) == []


def test_break_in_a_condition_while_the_controller_was_down_counts_too(fake):
    pool(fake, triggers=[{**CONDITION, "for": "1m"}])
    condition(fake, "n1")
    fake.run(10)
    fake.controller.kill()
    fake.run(100)
    condition(fake, "n1")
    fake.controller.start()

    fake.run(55)
    assert drained(fake) == []
    fake.run(10)
    assert drained(fake) == ["n1"]


@pytest.mark.parametrize("spec", [{}, {"uncordonAfter": "2m"}, {"drain": {"dryRun": True}}], ids=str)
def test_flapping_signal_causes_one_drain(fake, spec):
    pool(fake, **spec)

    for seconds in (20, 1, 90, 7, 30):
        for on in (True, False):
            fault(fake, "n1", on=on)
            fake.run(seconds)

    assert drained(fake) == ["n1"]
    assert fake.marks() == (set() if "drain" in spec else {"cordon n1"})


@pytest.mark.parametrize("reopened_by", ["the policy", "a person"])
def test_node_that_is_back_in_service_is_drained_again_for_a_new_fault(fake, reopened_by):
    policy = pool(fake, **({"uncordonAfter": "5m"} if reopened_by == "the policy" else {}))
    fault(fake, "n1")
    fake.run(20)
    fault(fake, "n1", on=False)
    fake.run(299)
    assert (fake.marks(), labelled(fake)) == ({"cordon n1"}, [])

    if reopened_by == "a person":
        set_cordon(fake, "n1", False)
    fake.run(5)
    assert (fake.marks(), fake.status(policy)["message"]) == (set(), "All of 5 nodes healthy")
    fault(fake, "n1")
    fake.run(10)

    assert drained(fake) == ["n1", "n1"]


def test_cordon_that_is_somebody_elses_is_never_lifted(fake):
    pool(fake, uncordonAfter="1s")
    set_cordon(fake, "n1", True)
    fault(fake, "n1")
    fake.run(20)

    fault(fake, "n1", on=False)
    fake.run(20)

    assert (drained(fake), fake.marks()) == (["n1"], {"cordon n1"})


def test_person_who_reopens_an_unhealthy_node_or_deletes_its_drain_is_not_fought(fake):
    pool(fake)
    fault(fake, "n1")
    fake.run(20)

    set_cordon(fake, "n1", False)
    fake.delete(fake.server.list(NODE_DRAIN)[0])
    fake.run(3600)

    assert (drained(fake), fake.marks(), labelled(fake)) == (["n1"], set(), ["n1"])


def test_drain_that_still_waits_is_cancelled_before_the_node_is_reopened(fake):
    pool(fake, size=1, uncordonAfter="1m", drain={"whenBlocked": "Wait"})
    fault(fake, "n1")
    fake.run(20)
    assert fake.marks() == {"cordon n1"}

    fault(fake, "n1", on=False)
    fake.run(70)

    assert (fake.server.list(NODE_DRAIN), fake.marks(), fake.nodes_of("web")) == ([], set(), ["n1"])


def test_fault_that_spreads_over_half_the_nodes_drains_none_even_as_it_clears(fake):
    policy, half = pool(fake, size=10), [f"n{number}" for number in range(1, 6)]

    for node in half:
        fault(fake, node)
        fake.run(1)
    fake.run(3600)
    assert (state(fake, policy), labelled(fake)) == ("TooManyUnhealthy", half)
    assert [event["reason"] for event in fake.server.events] == ["TooManyUnhealthy"]
    for node in half:
        fault(fake, node, on=False)
        fake.run(3)
    fake.run(60)

    assert (drained(fake), state(fake, policy), labelled(fake)) == ([], "WithinLimit", [])


@pytest.mark.parametrize("way_out", ["fix a node", "raise maxUnhealthy"])
def test_breaker_closes_by_itself(fake, way_out):
    policy = pool(fake, maxUnhealthy=1)
    fault(fake, "n1", "n2")
    fake.run(60)

    if way_out == "fix a node":
        fault(fake, "n2", on=False)
    else:
        fake.patch(policy, {"spec": {"maxUnhealthy": "40%"}})
    fake.run(20)

    assert drained(fake) == (["n1"] if way_out == "fix a node" else ["n1", "n2"])


def test_fault_that_wanders_stops_at_the_limit_until_a_node_is_uncordoned(fake):
    pool(fake, maxUnhealthy=2)

    for node in ("n1", "n2", "n3", "n4"):
        fault(fake, node)
        fake.run(60)
        fault(fake, node, on=node == "n4")
    assert drained(fake) == ["n1", "n2"]
    set_cordon(fake, "n1", False)
    fake.run(20)

    assert drained(fake) == ["n1", "n2", "n4"]


def test_unhealthy_node_is_no_target_for_any_drain(fake):
    pool(fake, size=2, suspend=True)
    fault(fake, "n2")
    fake.run(60)

    status = fake.finish(fake.add(build.node_drain("n1")))

    assert (drained(fake), status["blockers"][0]["reason"]) == (["n1"], "NodeGoingAway")
    assert "is unhealthy, by a RepairPolicy" in status["message"]


def test_two_policies_drain_a_node_once_and_deleting_both_removes_the_label(fake):
    first = pool(fake)
    second = fake.add(custom_resource("RepairPolicy", "more", triggers=[LABEL]))
    fault(fake, "n1")
    fake.run(60)
    assert drained(fake) == ["n1"]

    for policy in (first, second):
        assert labelled(fake) == ["n1"]
        fake.delete(policy)
        fake.run(20)

    assert (labelled(fake), fake.marks()) == ([], {"cordon n1"})


def test_selector_bounds_the_nodes_and_the_percentage(fake):
    policy = pool(fake, nodeSelector={"matchLabels": {"pool": "a"}})
    assert fake.status(policy)["message"].startswith("No node matches nodeSelector")
    fake.add(build.node("a1", labels={"pool": "a"}))

    fault(fake, "n1", "n2", "a1")
    fake.run(20)

    assert (drained(fake), labelled(fake), fake.status(policy)["selectedNodes"]) == (["a1"], ["a1"], 1)


def test_policy_that_an_uninstall_has_paused_starts_nothing_until_then(fake):
    policy = pool(fake)
    until = timestamp(fake.loop.now() + 600)
    fake.patch(policy, {"metadata": {"annotations": {names.PAUSED_UNTIL_ANNOTATION: until}}})
    fault(fake, "n1")

    fake.run(590)
    assert drained(fake) == []
    fake.run(20)
    assert drained(fake) == ["n1"]


@pytest.mark.parametrize("writes", range(1, 6))
def test_controller_that_dies_after_any_write_creates_one_drain(fake, writes):
    pool(fake, uncordonAfter="10s")
    before = len(fake.requests)

    def written():
        own = (
            r for r in fake.requests[before:] if r.is_write and r.kind in (REPAIR_POLICY, NODE, NODE_DRAIN)
        )
        return len(list(own)) >= writes

    fault(fake, "n1")
    fake.run_until(written)
    fake.controller.restart()
    fake.run(30)
    assert (drained(fake), fake.marks()) == (["n1"], {"cordon n1"})
    fault(fake, "n1", on=False)
    fake.run(15)

    assert fake.marks() == set()


def test_denied_drain_is_reported_and_tried_again(fake):
    policy = pool(fake)
    denial = fake.faults.fail(lambda request: (request.method, request.kind) == ("POST", NODE_DRAIN), 403)
    fault(fake, "n1")
    fake.run(10)
    assert "Cannot drain n1: injected 403" in fake.status(policy)["message"]

    denial.end()
    fake.run(40)

    assert drained(fake) == ["n1"]

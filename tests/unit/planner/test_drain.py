"""What the planner answers for each rule that depends on neighbours, on time or on waiting pods."""

import pytest

from reberth.model.pod import HostPort, PodClaim
from reberth.placement.quarantine import QUARANTINE_SECONDS
from reberth.planner.recheck import recheck
from reberth.planner.result import Infeasible, OutOfTime, Plan
from tests.unit.planner import small_worlds as small
from tests.unit.planner.small_worlds import HOST, ZONE, node, plan, pod, spread, targets, term


def only_blocker(answer):
    assert isinstance(answer, Infeasible), answer
    (blocker,) = answer.blockers
    return blocker


def test_replicas_with_hostname_anti_affinity_part_and_need_no_sequence():
    nodes = [node(f"s{i}") for i in range(3)] + [node(f"n{i}") for i in range(3)]
    answer = plan(nodes, [pod(f"web-{i}", f"s{i}", anti_affinity=term("web")) for i in range(3)])
    assert sorted(targets(answer).values()) == ["n0", "n1", "n2"]
    assert {move.sequence for move in answer.moves} == {None}


def test_a_pod_follows_the_one_that_it_has_affinity_to_and_others_go_freely():
    pods = [pod("app", "s", affinity=term("cache")), pod("cache", "s"), pod("other", "s")]
    answer = plan([node("s"), node("n1", 1), node("n2", 2)], pods)
    assert [(move.pod.name, move.target, move.sequence) for move in answer.moves] == [
        ("cache", "n2", 1),
        ("app", "n2", 1),
        ("other", "n1", None),
    ]


def test_affinity_that_a_staying_pod_meets_needs_no_sequence():
    pods = [pod(f"web-{i}", "s", affinity=term("web", ZONE)) for i in range(2)] + [pod("web-9", "n")]
    answer = plan([node("s", zone="x"), node("n", zone="x")], pods)
    assert [move.sequence for move in answer.moves] == [None, None]


def test_a_skipped_pod_still_repels_and_an_evicted_one_goes_first():
    nodes = [node("s", zone="x"), node("n", zone="x")]
    shy = pod("a", "s", anti_affinity=term("b", ZONE))
    assert only_blocker(plan(nodes, [shy, pod("b", "s", fate="skip")])).reason == "InterPodAffinity"
    answer = plan(nodes, [shy, pod("b", "s", fate="evict")])
    assert [(move.pod.name, move.sequence) for move in answer.moves] == [("b", 1), ("a", 1)]


def test_the_cordoned_source_is_a_spread_domain_unless_taints_are_honoured():
    nodes = [node("s", zone="x"), node("n", zone="y")]
    blocker = only_blocker(plan(nodes, [pod("web-0", "s", spread=spread("web")), pod("web-1", "n")]))
    assert (blocker.pod, blocker.reason) == ("web-0", "PodTopologySpread")
    assert "maxSkew is 1" in blocker.message
    assert "nodeTaintsPolicy: Honor" in blocker.message
    honouring = pod("web-0", "s", spread=spread("web", honor_taints=True))
    assert targets(plan(nodes, [honouring, pod("web-1", "n")])) == {"web-0": "n"}


@pytest.mark.parametrize("rule", [{"anti_affinity": term("web")}, {"host_ports": (HostPort(80),)}])
def test_more_replicas_than_nodes_is_proven_without_trying_every_node(rule):
    nodes = [node(f"s{i}") for i in range(40)] + [node(f"n{i}", 1 + i) for i in range(39)]
    blocker = only_blocker(plan(nodes, [pod(f"web-{i}", f"s{i}", **rule) for i in range(40)], looks=50))
    assert "once the other pods have theirs" in blocker.message


def test_more_replicas_than_zones_is_proven_among_a_thousand_nodes():
    nodes = [node(f"s{i}", zone=f"old{i}") for i in range(4)]
    nodes += [node(f"n{i}", 4 + i, zone=f"z{i % 3}") for i in range(1000)]
    pods = [pod(f"web-{i}", f"s{i}", anti_affinity=term("web", ZONE)) for i in range(4)]
    assert only_blocker(plan(nodes, pods, looks=100)).reason == "InterPodAffinity"


def test_a_thousand_spread_pods_need_no_backtracking_and_no_recursion():
    nodes = [node(f"s{i}") for i in range(125)] + [node(f"n{i}") for i in range(1000)]
    rule = spread("web", HOST, honor_taints=True)
    answer = plan(nodes, [pod(f"web-{i}", f"s{i // 8}", spread=rule) for i in range(1000)], looks=1010)
    assert len(set(targets(answer).values())) == 1000


def test_running_out_of_time_is_not_a_refusal():
    nodes = [node("s"), node("n1", 1), node("n2", 1), node("n3", 2)]
    pods = [pod("app", "s", affinity=term("cache")), pod("cache", "s")]
    assert plan(nodes, pods, looks=0) == OutOfTime()
    assert targets(plan(nodes, pods)) == {"app": "n3", "cache": "n3"}


@pytest.mark.parametrize("rule", [{}, {"anti_affinity": term("a")}])
def test_a_target_with_a_pod_slot_to_spare_is_preferred_and_a_last_slot_will_do(rule):
    nodes, pods = [node("s"), node("n1", 1, pods=1), node("n2", 4), node("n3", 8)], [pod("a", "s", **rule)]
    assert targets(plan(nodes, pods)) == {"a": "n2"}
    assert targets(plan(nodes[:2], pods)) == {"a": "n1"}
    other_hold = small.hold(pod("b", gpu=0), "n1")
    assert only_blocker(plan(nodes[:2], [*pods, other_hold])).reason == "NoPodSlot"


def test_a_node_in_quarantine_is_passed_over_for_a_while_unless_no_other_will_do():
    nodes = [node("s"), node("broken", 1), node("n", 8)]
    failed = pod(
        "x", "broken", phase="Failed", reason="UnexpectedAdmissionError", started="1970-01-01T00:00:00Z"
    )
    pods = [pod("a", "s"), failed]
    assert targets(plan(nodes, pods, now=1)) == {"a": "n"}
    assert targets(plan(nodes, pods, now=QUARANTINE_SECONDS)) == {"a": "broken"}
    (warning,) = plan(nodes[:2], pods, now=1).warnings
    assert "broken has just failed a GPU pod" in warning


def test_a_device_claim_whose_template_is_missing_is_a_blocker():
    claims = (PodClaim(template="gpu"),)
    blocker = only_blocker(plan([node("s"), node("n")], [pod("a", "s", resource_claims=claims)]))
    assert (blocker.pod, blocker.reason) == ("a", "NotModelled")


def test_a_target_on_which_the_move_lets_a_waiting_pod_preempt_is_ruled_out():
    nodes = [node("s", 2, "x"), node("n1", 2, "x"), node("n2", 4, "y")]
    urgent = pod("urgent", gpu=2, priority=9, anti_affinity=term("a", ZONE), node_selector={ZONE: "x"})
    assert targets(plan(nodes, [pod("a", "s"), urgent])) == {"a": "n2"}
    blocker = only_blocker(plan(nodes[:2], [pod("a", "s"), urgent]))
    assert (blocker.pod, blocker.reason) == ("a", "WouldBePreempted")
    assert "ml/urgent, at priority 9 against 0" in blocker.message


@pytest.mark.parametrize(
    ("waiting", "elsewhere", "threatens"),
    [
        ({}, [], True),
        ({"preempts": False}, [], False),
        ({"priority": 0}, [], False),
        ({"gates": ("queue",)}, [], False),
        ({"gpu": 3}, [], False),
        ({"node_selector": {ZONE: "none"}}, [], False),
        ({}, [pod("low", "n2", 2, priority=-1)], False),
    ],
)
def test_plan_and_recheck_agree_on_a_pod_that_waits_behind_a_hold(waiting, elsewhere, threatens):
    nodes = small.cordoned([node("s"), node("n1", 2), node("n2", 2 if elsewhere else 0)])
    old = pod("a", "s", 2)
    hold = small.hold(old, "n1")
    pods = [old, hold, pod("urgent", **{"gpu": 2, "priority": 9, **waiting}), *elsewhere]
    request = small.request_for(nodes, holds=frozenset({hold.uid}))
    (move,) = plan(nodes, [old, *elsewhere]).moves

    change = recheck(small.snapshot_of(nodes, pods), request, move.to_status(), hold)
    assert ("ml/urgent" in (change or "")) == threatens == (change is not None)
    assert isinstance(plan(nodes, pods, holds=request.holds), Infeasible if threatens else Plan)


def test_replacements_that_only_together_crowd_out_a_waiting_pod_are_parted():
    nodes = [node("s"), node("n1", 4), node("n2", 2)]
    old = [pod("a", "s", 1), pod("b", "s", 1), pod("c", "s", 2)]
    holds = [small.hold(one, "n1") for one in old]
    urgent = pod("urgent", gpu=3, priority=9)
    answer = plan(nodes, [*old, *holds, urgent], holds=frozenset(hold.uid for hold in holds))
    assert only_blocker(answer).reason == "WouldBePreempted"

    nodes.append(node("n3", 1))
    answer = plan(nodes, [*old, *holds, urgent], holds=frozenset(hold.uid for hold in holds))
    assert sorted(targets(answer).values()) == ["n1", "n2", "n3"]

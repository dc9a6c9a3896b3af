"""podSelector, targets, allowPartial and FewestNodes, case by case."""

import random

from msgspec.structs import replace

from reberth.model.resources import CPU
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import plan_drain
from reberth.planner.recheck import recheck
from tests.support import build
from tests.unit.planner import small_worlds as small
from tests.unit.planner.options import FEWEST, PARTIAL, PREFERRED, REQUIRED, plan, request_for, upgraded
from tests.unit.planner.small_worlds import node, pod
from tests.unit.planner.workloads import Workloads


def left(answer):
    return {blocker.pod: blocker.reason for blocker in answer.left}


def unplaced(answer):
    return [move.pod.name for move in answer.unplaced]


def plan_part(workloads, **spec):
    request = request_for([node("s")], PARTIAL | spec)
    return plan_drain(Snapshot(workloads.ledger, workloads.objects), request, lambda: False)


def test_a_pod_that_is_not_selected_stays_and_still_repels():
    nodes = [node("s", zone="x"), node("a", 1, zone="x"), node("b", zone="y")]
    pods = [pod("web", "s"), pod("db", "s", 7, anti_affinity=small.term("web", small.ZONE))]
    answer = plan(nodes, pods, {"podSelector": {"matchLabels": {"app": "web"}}})
    assert small.targets(answer) == {"web": "b"}


def test_required_targets_are_the_only_ones_and_a_refusal_says_so():
    nodes, pods = [node("s"), node("a", 2), node("b", 4)], [pod("web", "s", 2)]
    assert small.targets(plan([*nodes[:2], upgraded(nodes[2])], pods, REQUIRED)) == {"web": "b"}

    [blocker] = plan(nodes, pods, REQUIRED).blockers
    assert blocker.reason == "TargetsRequired"
    assert "widen targets.required" in blocker.message

    [blocker] = plan([*nodes, upgraded(node("c", ready=False))], pods, REQUIRED).blockers
    assert blocker.reason == "NodeNotReady"
    assert "no node that matches targets.required" in blocker.message


def test_a_target_that_no_longer_matches_fails_the_check_before_eviction():
    nodes, old = [node("s"), node("a")], pod("web", "s")
    [move] = plan([nodes[0], upgraded(nodes[1])], [old], REQUIRED).moves
    hold = small.hold(old, "a")
    snapshot = small.snapshot_of(small.cordoned(nodes), [old, hold])
    assert "targets.required" in recheck(snapshot, request_for(nodes, REQUIRED), move.to_status(), hold)


def test_one_pod_of_high_priority_outweighs_many_of_low():
    pods = [pod("big", "s", 4, priority=9), *(pod(f"small-{i}", "s") for i in range(4))]
    answer = plan([node("s"), node("a", 5)], pods, PARTIAL)
    assert small.targets(answer) == {"big": "a", "small-0": "a"}
    assert left(answer) == dict.fromkeys(["small-1", "small-2", "small-3"], "InsufficientGPU")
    assert unplaced(answer) == list(left(answer))
    assert answer.optimal


def test_with_no_other_node_a_partial_plan_is_empty():
    answer = plan([node("s")], [pod("web", "s")], PARTIAL | FEWEST)
    assert (answer.moves, left(answer), unplaced(answer)) == ([], {"web": "NoOtherNode"}, ["web"])


def test_pods_that_a_rule_blocks_stay_and_ask_for_no_node():
    workloads = Workloads(room=1)
    workloads.pod("bare")
    workloads.deployment("guarded")
    workloads.add(build.budget("guard", app="guarded", min_available=1))
    workloads.numbered(build.stateful_set("db", replicas=2), "as", unready=[0])
    workloads.deployment("web", "ss", gpu=1)
    answer = plan_part(workloads)
    assert small.targets(answer) == {"web-0": "a"}
    assert list(left(answer)) == ["bare", "db-1", "guarded-0", "web-1"]
    assert list(left(answer).values())[1:] == ["LowerPodNotReady", "DisruptionBudget", "InsufficientGPU"]
    assert unplaced(answer) == ["web-1"]


def test_a_job_gives_up_as_many_pods_as_it_can_spare():
    for room, moved, wanting in [(8, 3, 0), (2, 2, 1)]:
        workloads = Workloads(room)
        workloads.numbered(build.job("j", backoff_limit=3, gpu=1), "sssss")
        answer = plan_part(workloads)
        assert (len(answer.moves), len(answer.unplaced), answer.optimal) == (moved, wanting, True)
        assert list(left(answer).values()).count("JobWouldFail") == 2


def test_a_budget_gives_up_as_many_pods_for_good_as_it_can_spare():
    workloads = Workloads(room=0)
    workloads.deployment("web", "ssss", gpu=1)
    workloads.add(build.budget("guard", app="web", min_available=3))
    answer = plan_part(workloads, podRules=[{"action": "Evict"}])
    assert [move.action for move in answer.moves] == ["Evict"]
    assert list(left(answer).values()) == ["DisruptionBudget"] * 3
    assert answer.optimal


def test_with_no_time_the_best_plan_found_is_given_and_not_called_optimal():
    nodes = [node("s", 32), node("a", 6), node("b", 6)]
    pods = [pod(f"p{i}", "s", gpu) for i, gpu in enumerate([2, 3, 3, 2, 2, 5])]
    hurried = plan(nodes, pods, PARTIAL, looks=0)
    assert (len(hurried.moves), len(hurried.left), hurried.optimal) == (5, 1, False)

    nodes = [node("s"), node("a", 1), node("b", 1), node("c", 2)]
    hurried = plan(nodes, [pod("x", "s"), pod("y", "s")], FEWEST, looks=0)
    assert (small.targets(hurried), hurried.optimal) == ({"x": "a", "y": "b"}, False)


def test_the_fewest_nodes_are_the_fullest_that_will_do():
    nodes = [node("s"), node("a", 1), node("b", 1), node("c", 8), node("d", 3)]
    assert small.targets(plan(nodes, [pod("x", "s"), pod("y", "s")], FEWEST)) == {"x": "d", "y": "d"}


def test_too_many_pods_are_refused_even_in_part():
    pods = [pod(f"p-{i}", "s", 0) for i in range(1001)]
    assert [b.reason for b in plan([node("s"), node("a")], pods, PARTIAL).blockers] == ["TooManyPods"]


def test_the_fewest_nodes_are_proven_among_thousands_that_all_differ():
    rng = random.Random(0)
    nodes = [node(f"n{i}", rng.randint(1, 8)) for i in range(3000)]
    nodes = [replace(one, allocatable={**one.allocatable, CPU: rng.randint(1, 10**5)}) for one in nodes]
    pods = [pod(f"p{i}", "s", gpu) for i, gpu in enumerate([5, 5, 5, 4, 2, 2, 1])]
    pods = [replace(one, requests={**one.requests, CPU: rng.randint(1, 10**4)}) for one in pods]
    answer = plan([node("s", 64), *nodes], pods, FEWEST)
    assert len(set(small.targets(answer).values())) == 4  # the 24 GPUs would go into three, if pods split
    assert answer.optimal


def test_preference_comes_before_the_fewest_nodes():
    nodes = [node("s"), upgraded(node("a", 1)), node("b", 1), node("c", 1), node("d", 4)]
    answer = plan(nodes, [pod(f"p-{i}", "s") for i in range(3)], PREFERRED | FEWEST)
    assert sorted(small.targets(answer).values()) == ["a", "d", "d"]

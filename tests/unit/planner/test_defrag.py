"""Who may be moved for the sake of others, in which waves, and what is said when nothing helps."""

import random

import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.api.moves import Action
from reberth.api.pod_rules import PodRule
from reberth.model.node import Taint
from reberth.model.pod import HostPort, Owner
from reberth.placement.quarantine import QUARANTINE_SECONDS
from reberth.planner.make_room import candidates
from reberth.planner.recheck import recheck
from reberth.planner.request import PlanRequest
from reberth.planner.result import Infeasible, OutOfTime, Plan, PlannedMove
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small
from tests.unit.planner.shifting import defrag, drain, filled, movable, moves, replay
from tests.unit.planner.small_worlds import node, pod

BIG = pod("big", None, 4)
NAMESPACE = {"kind": "Namespace", "metadata": {"name": "ml", "labels": {names.MOVABLE_LABEL: "true"}}}


def fragmented():
    return filled(a=[4, 2, 1], b=[4, 2], c=[4, 2, 1])


def one_way(**fields):
    """Only moving `x` makes room for four GPUs."""
    return [node("a"), node("b")], [pod("p", "a", 4), movable("x", "a", 2, **fields), pod("q", "b", 6)]


def reasons(answer):
    assert isinstance(answer, Infeasible), answer
    return [blocker.reason for blocker in answer.blockers]


def test_two_moves_in_order_make_room_and_a_second_run_moves_nothing():
    nodes, pods = fragmented()
    plan = defrag(nodes, [*pods, BIG])
    assert (moves(plan), plan.cleared, plan.optimal) == ([("a-2", "c", 0), ("b-1", "a", 1)], ("b",), True)
    pods = replay(nodes, pods, plan)
    assert defrag(nodes, [*pods, BIG]) == Plan([], optimal=True, cleared=("b",))
    assert defrag(nodes, [*pods, replace(BIG, node="b")]) == Plan([], optimal=True)


def test_a_pod_that_fits_already_gets_its_best_fit_node():
    nodes, pods = filled(a=[1], b=[4], c=[3])
    assert defrag(nodes, [*pods, BIG], most=0).cleared == ("b",)


def test_pods_never_swap():
    nodes, pods = filled(a=[3], b=[2])
    pods += [pod("p", "a", 4), pod("q", "b", 5), pod("big", None, 2)]
    assert reasons(defrag(nodes, pods)) == ["NoPlacement"]


def test_the_plan_does_not_depend_on_the_order_of_the_input():
    nodes, pods = filled(**{f"n{i}": [2, 2, 1, 1, 1][: 3 + i % 3] for i in range(9)})
    plans = set()
    for seed in range(4):
        random.Random(seed).shuffle(nodes)
        random.Random(seed).shuffle(pods)
        plans.add(tuple(moves(defrag(nodes, [*pods, pod("big", None, 8)]))))
    assert [len(plan) for plan in plans] == [3]


def test_a_namespace_consents_for_its_pods_unless_they_refuse():
    nodes, (p, x, q) = one_way(consent="false")
    silent = pod("x", "a", 2)
    fixed = [replace(one, labels={names.MOVABLE_LABEL: "false"}) for one in (p, q)]
    assert moves(defrag(nodes, [*fixed, silent, BIG], objects=[NAMESPACE])) == [("x", "b", 0)]
    assert reasons(defrag(nodes, [*fixed, x, BIG], objects=[NAMESPACE])) == ["NothingMovable"]
    (blocker,) = defrag(nodes, [*fixed, silent, BIG]).blockers
    assert f"{names.MOVABLE_LABEL}=true" in blocker.message


@pytest.mark.parametrize(
    ("change", "request_fields"),
    [
        ({"priority": 1}, {}),
        ({"terminating": True}, {}),
        ({"owner": Owner("apps/v1", "DaemonSet", "agent", controller=True)}, {}),
        ({}, {"pinned": frozenset({"x"})}),
    ],
)
def test_some_pods_that_consent_are_never_extras(change, request_fields):
    nodes, (p, x, q) = one_way()
    assert reasons(defrag(nodes, [p, replace(x, **change), q, BIG], **request_fields)) == ["NothingMovable"]


def test_a_pod_that_triage_or_its_budget_keeps_is_named():
    nodes, (p, x, q) = one_way()
    answer = defrag(nodes, [p, replace(x, owner=None), q, BIG])
    assert [(b.pod, b.reason) for b in answer.blockers] == [(None, "NoPlacement"), ("x", "NoController")]
    budget = {
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "x", "namespace": "ml"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "x"}}},
    }
    assert reasons(defrag(nodes, [p, x, q, BIG], objects=[budget])) == ["NoPlacement", "DisruptionBudget"]


def test_a_job_gives_up_no_more_pods_than_it_may_lose():
    job = {"kind": "Job", "metadata": {"name": "j", "namespace": "ml"}, "spec": {"backoffLimit": 1}}
    nodes, pods = filled(a=[1, 1, 1], b=[])
    pods[:2] = [replace(one, owner=Owner("batch/v1", "Job", "j", controller=True)) for one in pods[:2]]
    plan = defrag(nodes, [*pods, pod("p", "a", 3), pod("q", "b", 6), BIG], objects=[job])
    assert moves(plan) == [("a-0", "b", 0), ("a-2", "b", 0)]


def test_only_the_pods_that_the_search_wants_are_triaged(monkeypatch):
    asked, decide_move = [], candidates.decide_move
    monkeypatch.setattr(
        candidates, "decide_move", lambda one, *rest: asked.append(one) or decide_move(one, *rest)
    )
    nodes, pods = filled(**{f"n{i}": [4, 2] for i in range(200)})
    assert len(defrag(nodes, [*pods, BIG]).moves) == len(asked) == 1


def test_a_pod_moves_out_of_the_way_of_a_port_although_there_is_room():
    port = {"host_ports": (HostPort(80),)}
    pods = [movable("x", "a", **port), pod("q", "b", 6), pod("big", None, 4, **port)]
    plan = defrag([node("a"), node("b")], pods)
    assert (moves(plan), plan.cleared) == ([("x", "b", 0)], ("a",))


def test_each_refusal_names_its_cause_and_the_way_out():
    nodes, pods = fragmented()
    tainted = [replace(one, taints=(Taint("team"),)) for one in nodes]
    refusals = {
        "PodNotFound": (defrag(nodes, pods), "kubectl get pods -n ml"),
        "PodTooLarge": (defrag(nodes, [*pods, pod("big", None, 9)]), "needs 9 GPUs; the largest node"),
        "TaintToleration": (defrag(tainted, [*pods, BIG]), "Add the toleration"),
        "NotEnoughFree": (
            defrag(nodes, [*pods, pod("big", None, 5)]),
            "5 GPUs, and all usable nodes together",
        ),
        "TooManyMoves": (defrag(nodes, [*pods, BIG], most=2, moves_made=1), "Raise maxMoves to 3."),
        "NotEnoughNodes": (defrag(nodes, pods, free=4), "Lower it"),
    }
    for reason, (answer, words) in refusals.items():
        assert reasons(answer) == [reason]
        assert words in answer.blockers[0].message
    assert reasons(defrag(nodes, pods, free=1)) == ["NotEnoughFree"]


def test_running_out_of_time_is_not_a_refusal():
    nodes, pods = filled(**{f"n{i:03}": [1] * 7 for i in range(600)})
    assert defrag(nodes, [*pods, pod("big", None, 8)], looks=0) == OutOfTime()
    assert len(defrag(nodes, [*pods, pod("big", None, 8)]).moves) == 7


def test_free_nodes_count_and_pods_with_no_gpu_stay():
    nodes, pods = filled(a=[], b=[2, 0], c=[3], d=[4])
    assert defrag(nodes, pods, free=1) == Plan([], optimal=True)
    plan = defrag(nodes, pods, free=2)
    assert (moves(plan), plan.cleared) == ([("b-0", "d", 0)], ("b",))


def test_a_free_node_is_given_up_if_that_frees_two():
    nodes, pods = [node("a"), node("b", 4), node("c", 4)], [movable("x", "b", 3), movable("y", "c", 3)]
    assert defrag(nodes, pods, free=2).cleared == ("b", "c")


def test_a_replacement_is_not_sent_where_a_stuck_pod_would_preempt_it():
    # Only `y` keeps the rival off b. Were it to leave, the rival would take the room of what landed there.
    nodes = [node("a"), node("b"), node("c", 1)]
    pods = [pod("p", "a", 4, priority=9), movable("x", "a", 3), pod("q", "b", 5, priority=9)]
    pods += [
        movable("y", "b", 1, priority=5),
        pod("big", None, 4, priority=5, node_selector={small.HOST: "a"}),
    ]
    assert moves(defrag(nodes, pods)) == [("y", "c", 0), ("x", "b", 1)]
    rival = pod("rival", None, 3, priority=3, node_selector={small.HOST: "b"})
    assert reasons(defrag(nodes, [*pods, rival])) == ["NoPlacement"]


def test_a_drain_moves_others_only_if_allowed_and_each_pod_in_its_earliest_wave():
    nodes, pods = fragmented()
    nodes += [node("s"), node("d", 0)]
    pods += [pod("s-0", "s", 4), pod("s-1", "s", 0), pod("s-2", "s", 1, fate="evict")]
    assert reasons(drain(nodes, pods, most=0)) == ["InsufficientGPU"]
    assert reasons(drain(nodes, pods, most=1)) == ["InsufficientGPU", "TooManyMoves"]
    assert reasons(drain(nodes, pods, most=2, moves_made=1)) == ["InsufficientGPU", "TooManyMoves"]
    for spec in ({}, {"allow_partial": True}):
        plan = drain(nodes, pods, most=2, spec=spec)
        waves = {move.pod.name: move.wave for move in plan.moves}
        assert (waves, plan.left) == ({"a-2": 0, "s-1": 0, "s-2": 0, "b-1": 1, "s-0": 2}, [])
        replay(nodes, pods, plan)
    assert [one.pod for one in drain(nodes, pods, most=1, spec={"allow_partial": True}).left] == ["s-0"]


def test_in_a_drain_no_extra_outranks_any_drained_pod():
    nodes, pods = one_way(priority=5)
    nodes, pods = [*nodes, node("s")], [*pods, pod("s-0", "s", 4, priority=5)]
    assert moves(drain(nodes, pods)) == [("x", "b", 0), ("s-0", "a", 1)]
    assert reasons(drain(nodes, [*pods, pod("s-1", "s", 0, priority=4)]))[-1] == "NothingMovable"


def test_a_drain_that_lacks_more_than_room_keeps_its_own_blocker():
    nodes, pods = filled(a=[1], b=[1])
    nodes += [node(f"s{i}") for i in range(3)]
    pods += [pod(f"web-{i}", f"s{i}", anti_affinity=small.term("web")) for i in range(3)]
    assert reasons(drain(nodes, pods)) == ["InterPodAffinity"]


def test_a_move_is_called_off_when_its_pod_no_longer_consents():
    nodes, (p, x, q) = one_way()
    move, hold = defrag(nodes, [p, x, q, BIG]).moves[0].to_status(), small.hold(x, "b")
    request = PlanRequest()
    assert recheck(small.snapshot_of(nodes, [p, x, q, hold]), request, move, hold) is None
    silent = [p, pod("x", "a", 2), q, hold]
    assert "no longer consents" in recheck(small.snapshot_of(nodes, silent), request, move, hold)
    assert recheck(shifting.snapshot_of(nodes, silent, [NAMESPACE]), request, move, hold) is None


def test_a_move_for_a_pod_of_lower_priority_is_called_off_when_always_becomes_true():
    nodes, (p, x, q) = one_way()
    move, hold = defrag(nodes, [p, x, q, BIG]).moves[0].to_status(), small.hold(x, "b")
    drained = [*nodes, node("s")], pod("job", "s", 8), PlanRequest(("s",))
    for among, wanting, request in ((nodes, BIG, PlanRequest(room_for=BIG.key)), drained):
        always, true = (
            recheck(small.snapshot_of(among, [p, high, q, hold, wanting]), request, move, hold)
            for high in (movable("x", "a", 2, label, priority=5) for label in ("always", "true"))
        )
        assert always is None
        assert "no longer consents" in true


def test_a_move_is_called_off_when_its_pod_asks_not_to_be_disrupted_whatever_a_rule_says():
    nodes, (p, x, q) = one_way()
    move, hold = defrag(nodes, [p, x, q, BIG]).moves[0].to_status(), small.hold(x, "b")
    request = PlanRequest(default_rules=(PodRule(action="Move"),))
    x = replace(x, annotations={"karpenter.sh/do-not-disrupt": "true"})
    assert "do-not-disrupt" in recheck(small.snapshot_of(nodes, [p, x, q, hold]), request, move, hold)


def test_the_waiting_pod_is_no_rival_to_the_moves_that_are_made_for_it():
    nodes = [node("a"), node("b")]
    x, waiting = movable("x", "a", 2), pod("big", None, 4, priority=5, node_selector={small.HOST: "b"})
    hold = small.hold(x, "b")
    snapshot = small.snapshot_of(nodes, [x, pod("q", "b", 4, priority=9), hold, waiting])
    move = PlannedMove(x, Action.MOVE, target="b").to_status()
    assert "would be preempted" in recheck(snapshot, PlanRequest(), move, hold)
    assert recheck(snapshot, PlanRequest(room_for="ml/big"), move, hold) is None


def test_no_pod_rule_overrides_the_do_not_disrupt_of_an_extra():
    nodes, pods = one_way(annotations={"karpenter.sh/do-not-disrupt": "true"})
    rules = {"default_rules": (PodRule(action="Move"),)}
    answer = defrag(nodes, [*pods, BIG], **rules)
    assert reasons(answer) == ["NoPlacement", "DoNotDisrupt"]
    assert "karpenter.sh/do-not-disrupt=true. " in answer.blockers[1].message
    assert reasons(drain([*nodes, node("s")], [*pods, pod("s-0", "s", 4)], **rules))[-1] == "DoNotDisrupt"


def test_a_plan_that_passes_over_a_node_in_quarantine_is_not_called_the_best():
    nodes, pods = fragmented()
    nodes.append(node("broken", 2))  # With it, one move would do.
    pods.append(pod("failed", "broken", phase="Failed", reason="UnexpectedAdmissionError"))
    for now, expected in (1, (2, False)), (QUARANTINE_SECONDS, (1, True)):
        for plan in (
            defrag(nodes, [*pods, BIG], now=now),
            drain([*nodes, node("s")], [*pods, pod("s-0", "s", 4)], now=now),
        ):
            assert (shifting.cost(plan)[0], plan.optimal) == expected

"""Plans for waiting gangs whose members differ, are partly bound, or are too many for the exact search."""

import random

import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.planner.result import Infeasible
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small
from tests.unit.planner.shifting import filled


def gang(*sizes, on=(), **fields):
    """The first is `big`. The last ones are bound to the nodes `on`."""
    nodes = [None] * (len(sizes) - len(on)) + list(on)
    pods = (
        small.pod(f"m{i}" if i else "big", node, size, app="gang", **fields)
        for i, (size, node) in enumerate(zip(sizes, nodes, strict=True))
    )
    return [replace(pod, labels={**pod.labels, names.GANG_LABEL: "train"}) for pod in pods]


def labelled(nodes, key, value_of):
    return [replace(node, labels={**node.labels, key: value_of(node.name)}) for node in nodes]


def test_members_of_different_sizes_share_the_nodes():
    nodes, pods = filled(a=[2], b=[2], c=[6])
    plan = shifting.defrag(nodes, [*pods, *gang(8, 4, 2)])
    assert (shifting.cost(plan), plan.optimal, len(plan.arrivals)) == ((1, 2), True, 3)


def test_the_rest_of_a_gang_joins_the_clique_of_those_that_are_bound():
    nodes, pods = filled(a1=[], a2=[], a3=[4], b1=[], b2=[4])
    nodes = labelled(nodes, names.CLIQUE_LABEL, lambda name: name[0])
    plan = shifting.defrag(nodes, [*pods, *gang(8, 8, 8, on=["a1", "a2"])])
    assert (shifting.moves(plan), plan.cleared) == ([("a3-0", "b2", 0)], ("a3",))


def test_a_full_pool_is_refused_without_a_search_though_another_has_room():
    nodes, pods = filled(**{f"a{i}": [1] * 7 for i in range(12)}, b1=[], b2=[])
    nodes, pool = labelled(nodes, "pool", lambda name: name[0]), {"pool": "a"}
    pods = [replace(pod, node_selector=pool) for pod in pods]
    answer = shifting.defrag(nodes, [*pods, *gang(8, 8, node_selector=pool)], most=64, looks=200)
    assert isinstance(answer, Infeasible)
    assert "Too little is free on its nodes" in answer.blockers[0].message


@pytest.mark.parametrize("one_zone", [False, True])
def test_room_for_64_nodes_is_planned_and_proven(one_zone):
    nodes, pods = filled(
        **{f"{zone}{i}": [2, 2] if zone == "p" else [2, 1, 1] for zone in "pq" for i in range(70)}
    )
    nodes = labelled(nodes, small.ZONE, lambda name: name[0] if int(name[1:]) > 6 else "other")
    nodes = [*nodes, *labelled([small.node("q70")], small.ZONE, lambda _: "q")]
    members = gang(*[8] * 64, affinity=small.term("gang", small.ZONE) if one_zone else ())
    plan = shifting.defrag(nodes, [*pods, *members], most=200)
    assert (len(plan.moves), plan.optimal, len(plan.cleared)) == (63 * (3 if one_zone else 2), True, 64)
    after = small.snapshot_of(nodes, shifting.replay(nodes, pods, plan))
    assert not any(after.ledger.pods_on(name) for name in plan.cleared)

    refused = shifting.defrag(nodes, [*pods, *members])
    assert f"It takes {len(plan.moves)} moves, and maxMoves allows 8" in refused.blockers[0].message


def test_a_large_gang_s_room_may_take_moves_that_make_room_for_moves():
    sizes = {f"a{i}": [4, 3] for i in range(20)} | {f"b{i}": [1] * 7 for i in range(200)}
    nodes, pods = filled(**sizes)
    nodes = labelled(nodes, "pool", lambda name: name[0])
    plan = shifting.defrag(nodes, [*pods, *gang(*[8] * 20, node_selector={"pool": "a"})], most=200)
    assert (len(plan.moves), plan.optimal, max(move.wave for move in plan.moves)) == (140, False, 1)
    after = small.snapshot_of(nodes, shifting.replay(nodes, pods, plan))
    assert not any(after.ledger.pods_on(name) for name in plan.cleared)


def test_a_later_wave_takes_no_more_moves_than_the_first_plan_has_left():
    """Here a new greedy pass after the first wave needs more."""
    rng = random.Random(25)
    count = rng.choice([3, 4, 6, 18, 20])
    sizes = {f"n{number}": [] for number in range(count * rng.choice([6, 8, 10]))}
    for own in sizes.values():
        used = 8 - rng.choice([0, 1, 1, 2, 2, 3])
        while left := used - sum(own):
            own.append(rng.choice([size for size in (1, 2, 3, 4, 4, 4) if size <= left]))
    (nodes, pods), members = filled(**sizes), gang(*[8] * count)
    plan = shifting.defrag(nodes, [*pods, *members], most=200)
    done = [move for move in plan.moves if not move.wave]
    later, pods = {move.pod.uid: move.target for move in plan.moves if move.wave}, shifting.after(pods, done)
    moved = frozenset(pod.uid for pod in pods if pod.uid.startswith("new:"))
    rest = shifting.defrag(nodes, [*pods, *members], most=len(later), pinned=moved, later_targets=later)
    assert (rest.blockers, 0 < len(rest.moves) <= len(later)) == ([], True)
    after = small.snapshot_of(nodes, shifting.replay(nodes, pods, rest))
    assert not any(after.ledger.pods_on(name) for name in rest.cleared)

"""Seeded clusters with every rule that depends on neighbours, against brute force."""

import random
from collections import Counter

import pytest

from reberth.model.pod import HostPort
from reberth.planner.recheck import recheck
from reberth.planner.result import Infeasible, Plan
from tests.support.sampling import seeds
from tests.unit.planner import small_worlds as small
from tests.unit.planner.small_worlds import HOST, ZONE


def random_cluster(seed):
    rng = random.Random(seed)
    apps, zones = "abc"[: rng.randint(1, 3)], ["x", "y", "z"][: rng.randint(1, 3)]
    sources = [small.node(f"s{i}", 16, rng.choice(zones)) for i in range(rng.randint(1, 2))]
    others = [
        small.node(f"n{i}", rng.choice([2, 3, 4, 4]), rng.choice([*zones * 4, None]), rng.choice([2, 9, 9]))
        for i in range(rng.randint(2, 4))
    ]
    rules = {}
    for app in apps:
        drawn = {
            "affinity": small.term(rng.choice(apps), rng.choice([HOST, ZONE])),
            "anti_affinity": small.term(rng.choice(apps), rng.choice([HOST, ZONE])),
            "spread": small.spread(
                rng.choice([app, *apps]), rng.choice([HOST, ZONE]), honor_taints=rng.random() < 0.6
            ),
            "host_ports": (HostPort(80),),
        }
        rules[app] = {name: rule for name, rule in drawn.items() if rng.random() < 0.3}
    pods = []
    for index in range(rng.randint(2, 4)):
        app, fate = rng.choice(apps), rng.choice(["move"] * 8 + ["evict", "skip"])
        ending = fate == "move" and rng.random() < 0.05
        source, gpu = rng.choice(sources).name, rng.choice([1, 1, 2, 3])
        pods.append(small.pod(f"{app}-{index}", source, gpu, fate=fate, terminating=ending, **rules[app]))
    for index in range(rng.randint(0, 2)):
        app = rng.choice(apps)
        pods.append(small.pod(f"{app}-r{index}", rng.choice(others).name, rng.randint(0, 1), **rules[app]))
    return sources + others, pods


@pytest.mark.parametrize("first", range(0, 1500, 500))
def test_a_plan_exists_exactly_when_some_order_and_targets_work(first):
    outcomes = Counter()
    for seed in seeds(500, first):
        nodes, pods = random_cluster(seed)
        answer = small.plan(nodes, pods)
        assert isinstance(answer, Plan if small.can_drain(nodes, pods) else Infeasible), seed
        if isinstance(answer, Infeasible):
            assert answer.blockers, seed
        else:
            assert small.plan(nodes[::-1], pods[::-1]) == answer, seed
        outcomes[type(answer)] += 1
    assert min(outcomes[Plan], outcomes[Infeasible]) > 100


def test_every_interleaving_that_a_plan_allows_binds_each_pod_and_passes_the_check_before_eviction():
    in_sequence = 0
    for seed in seeds(400):
        nodes, pods = random_cluster(seed)
        if not isinstance(answer := small.plan(nodes, pods), Plan):
            continue
        in_sequence += any(move.sequence for move in answer.moves)
        leaving = {move.pod.uid for move in answer.moves if move.action != "Skip"}
        staying = [pod for pod in pods if pod.uid not in leaving]
        request = small.request_for(nodes)
        for move in (move for move in answer.moves if move.target):
            hold = small.hold(move.pod, move.target)
            for others in small.states_at_bind(answer.moves, move):
                snapshot = small.snapshot_of(small.cordoned(nodes), staying + others)
                assert snapshot.misfit(small.successor(move.pod), move.target) is None, seed
                snapshot.put(move.pod)
                snapshot.put(hold)
                assert recheck(snapshot, request, move.to_status(), hold) is None, seed
    assert in_sequence > 15

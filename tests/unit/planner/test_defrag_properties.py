"""Plans with extra moves against brute force, on seeded clusters."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from reberth.model.pod import HostPort
from reberth.model.resources import CPU, GPU
from reberth.planner.result import Infeasible, Plan
from tests.support.sampling import seeds
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small

MOST = 3


def rule(rng):
    app = rng.choice("xy")
    return rng.choice(
        [
            {"anti_affinity": small.term(app)},
            {"anti_affinity": small.term(app, small.ZONE)},
            {"affinity": small.term(app, small.ZONE)},
            {"spread": small.spread(app)},
            {"host_ports": (HostPort(80),)},
            {"node_selector": {small.ZONE: rng.choice("pq")}},
        ]
    )


def some_pod(rng, name, on, gpu, rules):
    fields = rule(rng) if rng.random() < rules else {}
    consent = "true" if rng.random() < 0.9 else "false"
    pod = shifting.movable(name, on, gpu, consent, app=rng.choice("xyz"), **fields)
    return replace(pod, requests={**pod.requests, CPU: rng.randint(1, 4)})


def cluster(rng, rules):
    nodes, pods = [], []
    for name in "abcd"[: rng.randint(3, 4)]:
        size, own = rng.choice([6, 8, 8]), []
        left = size - rng.choice([0, 1, 1, 2, 2, 3, 4, size])
        while left and len(own) < 3:
            gpu = rng.randint(0 if own else 1, min(left, 5))
            own.append(some_pod(rng, f"{name}-{len(own)}", name, gpu, rules))
            left -= gpu
        node = small.node(name, size, rng.choice("pq"))
        cpus = sum(pod.requests[CPU] for pod in own) + rng.randint(1, 10)
        nodes.append(replace(node, allocatable={**node.allocatable, CPU: cpus}))
        pods += own
    return nodes, pods


def compare(answer, expected, seed, seen):
    if expected is None:
        assert isinstance(answer, Infeasible), (seed, answer)
        assert answer.blockers
    else:
        assert isinstance(answer, Plan), (seed, answer, expected)
        assert shifting.cost(answer) == expected, seed
        assert answer.optimal or not expected[0], seed
        seen["waves"] += any(move.wave for move in answer.moves)
    seen[expected and expected[0]] += 1
    return expected is not None


@pytest.mark.parametrize("rules", [0, 0.3])
def test_room_for_a_pod_takes_the_fewest_moves_and_gpus_and_the_rest_is_found_again(rules):
    seen = Counter()
    for seed in seeds(250):
        rng = random.Random(seed)
        nodes, pods = cluster(rng, rules)
        most_free = max(slot.free[GPU] for slot in small.snapshot_of(nodes, pods).ledger.slots.values())
        big = some_pod(rng, "big", None, min(most_free + rng.randint(0, 3), 8), rules)

        def has_room(state, nodes=nodes, big=big):
            snapshot = small.snapshot_of(nodes, state)
            return any(snapshot.misfit(big, node.name) is None for node in nodes)

        answer = shifting.defrag(nodes, [*pods, big], most=MOST)
        if not compare(answer, shifting.cheapest(nodes, pods, MOST, has_room), seed, seen):
            continue
        (cleared,) = answer.cleared
        assert small.snapshot_of(nodes, shifting.replay(nodes, pods, answer)).misfit(big, cleared) is None

        first = [move for move in answer.moves if not move.wave]
        pinned = frozenset(f"new:{move.pod.uid}" for move in first)
        state = [*shifting.after(pods, first), big]
        rest = shifting.defrag(nodes, state, most=len(answer.moves), moves_made=len(first), pinned=pinned)
        assert len(rest.moves) == len(answer.moves) - len(first), seed
    assert all(seen[outcome] for outcome in (None, 0, 1, 2, 3, "waves")), seen


@pytest.mark.parametrize("rules", [0, 0.3])
def test_freeing_nodes_takes_the_fewest_moves_and_gpus(rules):
    seen = Counter()
    for seed in seeds(120):
        rng = random.Random(seed)
        nodes, pods = cluster(rng, rules)

        def free(state, nodes=nodes):
            used = {pod.node for pod in state if GPU in pod.requests or pod.uid.startswith("new:")}
            return {node.name for node in nodes} - used

        count = len(free(pods)) + 1
        answer = shifting.defrag(nodes, pods, free=count, most=MOST)
        expected = shifting.cheapest(nodes, pods, MOST, lambda state, n=count: len(free(state)) >= n)
        if compare(answer, expected, seed, seen):
            in_the_end = free(shifting.replay(nodes, pods, answer))
            assert len(in_the_end) >= count
            assert set(answer.cleared) == in_the_end - free(pods)
    assert all(seen[outcome] for outcome in (None, 1, 2, 3)), seen


def test_a_drain_takes_the_fewest_extra_moves_and_gpus():
    seen = Counter()
    for seed in seeds(150):
        rng = random.Random(seed)
        nodes, pods = cluster(rng, 0)
        nodes.append(small.node("s"))
        pods += [some_pod(rng, f"s-{i}", "s", rng.randint(1, 5), 0) for i in range(rng.randint(1, 3))]
        answer = shifting.drain(nodes, pods, most=2)
        expected = shifting.cheapest(nodes, pods, 2, lambda state, n=nodes: small.can_drain(n, state))
        if compare(answer, expected, seed, seen):
            assert all(pod.node != "s" for pod in shifting.replay(nodes, pods, answer))
    assert all(seen[outcome] for outcome in (None, 0, 1, 2, "waves")), seen


def test_a_drain_with_rules_and_extra_moves_fits_in_every_state():
    shifted = 0
    for seed in seeds(200):
        rng = random.Random(seed)
        nodes, pods = cluster(rng, 0.3)
        nodes.append(small.node("s", zone="p"))
        pods += [some_pod(rng, f"s-{i}", "s", rng.randint(1, 5), 0.5) for i in range(2)]
        answer = shifting.drain(nodes, pods, most=2)
        if isinstance(answer, Plan):
            shifted += bool(shifting.cost(answer)[0])
            assert all(pod.node != "s" for pod in shifting.replay(nodes, pods, answer))
    assert shifted > 10

"""Room for a waiting gang against brute force, on seeded clusters."""

import itertools
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.model.resources import CPU
from reberth.planner.result import Infeasible, Plan
from reberth.planner.waiting_gang import search
from tests.support.sampling import seeds
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small
from tests.unit.planner.test_defrag_properties import MOST, cluster, compare, rule


def gang_of(rng, rules):
    shared = rng.choice(
        [{}, {"affinity": small.term("gang", small.ZONE)}, {"anti_affinity": small.term("gang")}]
    )
    size, members = rng.randint(2, 5), []
    for name in ("big", "second", "third")[: rng.choice([2, 2, 3])]:
        own = rule(rng) if rng.random() < rules and not shared else shared
        pod = small.pod(name, None, rng.choice([size, size, rng.randint(1, 5)]), app="gang", **own)
        labels = {**pod.labels, names.GANG_LABEL: "train"}
        members.append(replace(pod, labels=labels, requests={**pod.requests, CPU: rng.randint(1, 2)}))
    return members


def can_bind(snapshot, members, choices):
    """Tries every order of the members, and each on every node that `choices` gives it."""
    for pod, node in [(one, name) for one in members for name in choices(one)]:
        if snapshot.misfit(pod, node) is None:
            undo = snapshot.put(replace(pod, node=node))
            found = can_bind(snapshot, [other for other in members if other is not pod], choices)
            undo()
            if found:
                return True
    return not members


def case(seed, rules):
    """Returns the planner's answer and brute force's cost, once any plan has been replayed."""
    rng = random.Random(seed)
    (nodes, pods), members = cluster(rng, rules), gang_of(rng, rules)

    def has_room(state):
        return can_bind(small.snapshot_of(nodes, state), members, lambda _: [node.name for node in nodes])

    answer = shifting.defrag(nodes, [*pods, *members], most=MOST)
    if isinstance(answer, Plan):
        given = {pod.uid: [pod.node] for pod in answer.arrivals}
        after = small.snapshot_of(nodes, shifting.replay(nodes, pods, answer))
        assert can_bind(after, members, lambda pod: given[pod.uid]), seed
        assert set(answer.cleared) == set(itertools.chain(*given.values()))
    return answer, shifting.cheapest(nodes, pods, MOST, has_room)


@pytest.mark.parametrize("rules", [0, 0.3])
def test_room_for_a_gang_takes_the_fewest_moves_and_gpus(rules):
    seen = Counter()
    for seed in seeds(120):
        compare(*case(seed, rules), seed, seen)
    assert all(seen[outcome] for outcome in (None, 0, 1, 2, "waves")), seen


def test_a_large_gang_s_plan_is_valid_and_called_optimal_only_if_it_is(monkeypatch):
    monkeypatch.setattr(search, "_SMALL", 0)
    seen = Counter()
    for seed in seeds(80, first=200):
        answer, expected = case(seed, 0.15)
        assert isinstance(answer, Infeasible) == (expected is None), seed
        if expected and answer.optimal:
            assert shifting.cost(answer) == expected, seed
        if expected and expected[0]:
            seen[answer.optimal] += 1
    assert seen.keys() == {True, False}, seen

"""A rule that implements only `misfit`, and is only listed in FIT_RULES, is obeyed by every plan."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from reberth.placement.rules.all_rules import FIT_RULES
from reberth.placement.rules.base import InterPodRule, NodeRule
from reberth.placement.rules.misfit import Misfit
from reberth.planner.result import Infeasible, Plan
from tests.support.sampling import seeds
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small


class SameColour(NodeRule):
    """A red pod needs a red node."""

    def misfit(self, pod, node):
        if pod.labels["colour"] == "red" != node.labels["colour"]:
            return Misfit("SameColour", "needs a red node")
        return None


class RedAndBlueApart(InterPodRule):
    """Red and blue pods do not share a node."""

    def misfit(self, pod, node):
        for other in self.context.ledger.pods_on(node.name).values():
            if {pod.labels["colour"], other.labels.get("colour")} == {"red", "blue"}:
                return Misfit("RedAndBlueApart", "clashes with a neighbour")
        return None


class RedFollowsBlue(InterPodRule):
    """A red pod needs a blue one on a node of the same colour, so the order of the moves matters."""

    def applies_to(self, pod):
        return pod.labels["colour"] == "red"

    def misfit(self, pod, node):
        peers = [
            s for s in self.context.ledger.slots.values() if s.node.labels["colour"] == node.labels["colour"]
        ]
        if any(other.labels.get("colour") == "blue" for slot in peers for other in slot.pods.values()):
            return None
        return Misfit("RedFollowsBlue", "needs a blue pod nearby")


@pytest.fixture(params=[SameColour, RedAndBlueApart, RedFollowsBlue])
def rule(request, monkeypatch):
    monkeypatch.setattr("reberth.placement.snapshot.FIT_RULES", (*FIT_RULES, request.param))
    return request.param


def coloured(thing, colour):
    return replace(thing, labels={**thing.labels, "colour": colour})


def some_pod(dice, name, on, gpu):
    """The pods differ only in size and in a label that no built-in rule reads."""
    return coloured(shifting.movable(name, on, gpu, app="same"), dice.choice(["red", "blue", "grey"]))


def some_cluster(dice, names):
    nodes = [coloured(small.node(name, 4), dice.choice(["red", "blue"])) for name in names]
    sizes = {name: dice.choice([[], [1], [2], [1, 1], [2, 1]]) for name in names}
    return nodes, [some_pod(dice, f"{n}-{i}", n, gpu) for n in names for i, gpu in enumerate(sizes[n])]


@pytest.mark.parametrize("options", [None, {"objective": "FewestNodes"}])
def test_a_drain_has_a_plan_exactly_when_the_new_rule_allows_one(rule, options):
    refusals, plans = [], 0
    for seed in seeds(80):
        nodes, pods = some_cluster(random.Random(seed), ["s1", "s2", "a", "b", "c"])
        answer = small.plan(nodes, pods, options=options)
        assert isinstance(answer, Plan if small.can_drain(nodes, pods) else Infeasible), seed
        if isinstance(answer, Infeasible):
            refusals += [blocker.reason for blocker in answer.blockers]
            continue
        plans += 1
        staying = [pod for pod in pods if not pod.node.startswith("s")]
        for move in answer.moves:
            for others in small.states_at_bind(answer.moves, move):
                snapshot = small.snapshot_of(nodes, staying + others)
                assert snapshot.misfit(small.successor(move.pod), move.target) is None, seed
    assert plans > 20
    assert rule.__name__ in refusals


@pytest.mark.usefixtures("rule")
def test_a_defrag_takes_the_fewest_moves_that_the_new_rule_allows():
    moves = Counter()
    for seed in seeds(100):
        dice = random.Random(seed)
        nodes, pods = some_cluster(dice, "abc")
        big = some_pod(dice, "big", None, dice.choice([3, 4]))

        def has_room(state, nodes=nodes, big=big):
            snapshot = small.snapshot_of(nodes, state)
            return any(snapshot.misfit(big, node.name) is None for node in nodes)

        answer = shifting.defrag(nodes, [*pods, big], most=2)
        found = shifting.cost(answer) if isinstance(answer, Plan) else None
        assert found == shifting.cheapest(nodes, pods, 2, has_room), seed
        assert found is None or has_room(shifting.replay(nodes, pods, answer)), seed
        moves[found and found[0]] += 1
    assert all(moves[count] for count in (0, 1, 2)), moves

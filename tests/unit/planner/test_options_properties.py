"""allowPartial, preferred targets and FewestNodes on seeded clusters, against brute force."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from reberth.model.resources import CPU
from tests.support.sampling import seeds
from tests.unit.planner import small_worlds as small
from tests.unit.planner.options import FEWEST, PARTIAL, PREFERRED, plan, upgraded
from tests.unit.planner.test_order_properties import random_cluster

PRIORITIES = (10, 5, 0)


def plain_cluster(seed):
    """Two resources, and some pods that keep to one zone."""
    rng = random.Random(seed)
    nodes = [small.node(f"n{i}", rng.randint(1, 6), rng.choice("xy")) for i in range(rng.randint(2, 4))]
    nodes = [replace(one, allocatable={**one.allocatable, CPU: rng.randint(2, 8)}) for one in nodes]
    pods = []
    for index in range(rng.randint(2, 5)):
        zone = {small.ZONE: rng.choice("xy")} if rng.random() < 0.2 else {}
        one = small.pod(f"p{index}", "s", rng.choice([1, 1, 2, 3]), node_selector=zone)
        pods.append(replace(one, requests={**one.requests, CPU: rng.randint(1, 3)}))
    return [small.node("s", 32), *nodes], pods


def dressed(cluster, seed):
    rng = random.Random(-seed)
    nodes, pods = cluster(seed)
    nodes = [upgraded(one) if rng.random() < 0.4 else one for one in nodes]
    priorities = PRIORITIES[: rng.randint(1, 3)]
    return nodes, [replace(one, priority=rng.choice(priorities)) for one in pods if not one.terminating]


def reachable(nodes, pods):
    """Every outcome of moving some of the pods in some order, as pairs of a pod and its target."""
    snapshot = small.snapshot_of(small.cordoned(nodes), pods)
    names = [one.name for one in nodes if not one.name.startswith("s")]
    seen = set()

    def visit(state, left):
        if state in seen:
            return
        seen.add(state)
        for old in left:
            rest, bring_back = [one for one in left if one is not old], snapshot.remove(old.uid)
            if old.labels["fate"] == "evict":
                visit(state | {(old.name, None)}, rest)
            else:
                unseen = [name for name in names if state | {(old.name, name)} not in seen]
                for name in [name for name in unseen if not snapshot.misfit(small.successor(old), name)]:
                    undo = snapshot.put(small.successor(old, name))
                    visit(state | {(old.name, name)}, rest)
                    undo()
            bring_back()

    visit(frozenset(), to_move(pods))
    return seen


def to_move(pods):
    return [one for one in pods if one.node.startswith("s") and one.labels["fate"] != "skip"]


def merit(outcome, nodes, pods, options):
    priority = {one.name: one.priority for one in pods}
    moved = Counter(priority[name] for name, _ in outcome)
    targets = [target for _, target in outcome if target]
    preferred = {one.name for one in nodes if "upgraded" in one.labels and "targets" in options}
    return (
        [moved[level] for level in PRIORITIES],
        sum(target in preferred for target in targets),
        -len(set(targets)) if "objective" in options else 0,
    )


@pytest.mark.parametrize("cluster", [plain_cluster, random_cluster])
def test_each_mix_of_options_gives_the_best_plan_that_any_order_and_targets_give(cluster):
    mixes = [PARTIAL, FEWEST, PREFERRED, PARTIAL | FEWEST, PREFERRED | FEWEST, PARTIAL | PREFERRED | FEWEST]
    seen = Counter()
    for seed in seeds(150):
        nodes, pods = dressed(cluster, seed)
        outcomes, everyone = reachable(nodes, pods), {one.name for one in to_move(pods)}
        whole = any(len(outcome) == len(everyone) for outcome in outcomes)
        for options in mixes:
            answer, case = plan(nodes, pods, options), (seed, options)
            if not whole and "allowPartial" not in options:
                assert answer.blockers, case
                continue
            outcome = frozenset((s.pod.name, s.target) for s in answer.moves if s.action != "Skip")
            assert outcome in outcomes, case
            best = max(merit(other, nodes, pods, options) for other in outcomes)
            assert merit(outcome, nodes, pods, options) == best, case
            assert answer.optimal is (None if options is PREFERRED else True), case
            assert [one.pod for one in answer.left] == sorted(everyone - dict(outcome).keys()), case
            if (
                whole
                and merit(small.targets(plan(nodes, pods, {})).items(), nodes, pods, options)[1:] < best[1:]
            ):
                seen["bettered"] += 1
        assert plan(nodes[::-1], pods[::-1], mixes[-1]).moves == answer.moves, seed
        seen["whole" if whole else "partial"] += 1
    assert min(seen["whole"], seen["partial"], seen["bettered"]) > 20


@pytest.mark.parametrize("looks", [0, 10**9])
def test_every_interleaving_of_a_partial_plan_binds_each_pod_beside_those_that_stay(looks):
    for seed in seeds(150):
        nodes, pods = random_cluster(seed)
        answer = plan(nodes, pods, PARTIAL, looks=looks)
        leaving = {move.pod.uid for move in answer.moves if move.action != "Skip"}
        staying = [one for one in pods if one.uid not in leaving]
        for move in (move for move in answer.moves if move.target):
            for others in small.states_at_bind(answer.moves, move):
                snapshot = small.snapshot_of(small.cordoned(nodes), staying + others)
                assert snapshot.misfit(small.successor(move.pod), move.target) is None, seed

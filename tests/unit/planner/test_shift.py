"""The search for the fewest moves through the Python API, where room is the only rule."""

import itertools
import random
from collections import Counter

import pytest

from reberth import ClusterManager, InvalidInput, Node, NoRoom, Pod, SearchTimeout, drain
from tests.support.sampling import seeds

HELD = {"a": [4, 2, 1], "b": [4, 2], "c": [4, 2, 1], "old": [4]}


def fits(nodes, where, pod, name):
    node = next(node for node in nodes if node.name == name)
    there = [other for other, on in where.items() if on == name]
    return all(
        not getattr(pod, field) or sum(getattr(one, field) for one in [pod, *there]) <= getattr(node, field)
        for field in ("cpu", "gpu")
    )


def cheapest(nodes, most):
    """Tries every sequence of moves, and after each every placement of the drained pods."""
    *others, source = nodes
    names = [node.name for node in others]
    start = {pod: node.name for node in others for pod in node.pods}

    def drains(where, left):
        return not left or any(
            fits(nodes, where, left[0], name) and drains({**where, left[0]: name}, left[1:]) for name in names
        )

    level = {frozenset()}
    for count in range(most + 1):
        if costs := [
            sum(p.gpu for p, _ in made) for made in level if drains(start | dict(made), source.pods)
        ]:
            return count, min(costs)
        level = {
            made | {(pod, name)}
            for made in level
            for pod, name in itertools.product(start.keys() - dict(made).keys(), names)
            if count < most and name != start[pod] and fits(nodes, start | dict(made), pod, name)
        }
    return None


def tight_cluster(rng):
    numbers, nodes = itertools.count(), []
    for name in "abcd"[: rng.randint(2, 4)]:
        pods = [
            Pod(f"p{next(numbers)}", rng.randint(0, 2), 0, rng.randint(0, 5))
            for _ in range(rng.randint(1, 3))
        ]
        cpu, gpu = sum(p.cpu for p in pods) + rng.randint(0, 4), sum(p.gpu for p in pods) + rng.randint(-1, 3)
        nodes.append(Node(name, cpu, 0, max(gpu, 0), pods))
    pods = [
        Pod(f"p{next(numbers)}", rng.randint(0, 2), 0, rng.randint(2, 5)) for _ in range(rng.randint(1, 2))
    ]
    return [*nodes, Node("old", 9, 0, 16, pods)]


def test_extra_moves_are_the_fewest_and_each_has_room_in_the_order_given():
    seen = Counter()
    for seed in seeds(700):
        nodes = tight_cluster(random.Random(seed))
        moves, expected = drain(nodes, "old", max_extra_moves=3), cheapest(nodes, 3)
        seen[expected and expected[0]] += 1
        if expected is None:
            assert moves is None, seed
            continue
        where = {pod: node.name for node in nodes for pod in node.pods}
        extras = [pod for pod, on in where.items() if pod.name in moves and on != "old"]
        assert (len(extras), sum(pod.gpu for pod in extras)) == expected, seed
        for name, target in moves.items():
            (pod,) = (pod for pod in where if pod.name == name)
            assert target not in (where[pod], "old"), seed
            assert fits(nodes, where, pod, target), seed
            where[pod] = target
        assert "old" not in where.values()
    assert all(seen[outcome] for outcome in (None, 0, 1, 2, 3)), seen


def manager():
    cluster = ClusterManager()
    for name, sizes in HELD.items():
        cluster.add_node(name, 8)
        # Each node is kept full while the next is filled.
        for pod, gpu in [*((f"{name}{gpu}", gpu) for gpu in sizes), (f"filler-{name}", 8 - sum(sizes))]:
            cluster.add_pod(pod, gpu)
            assert cluster.schedule_pod(pod) == name
    for name in HELD:
        cluster.remove_pod(f"filler-{name}")
    return cluster


def test_removing_a_node_makes_the_extra_moves_or_changes_nothing():
    cluster = manager()
    before = cluster.list_nodes()
    with pytest.raises(NoRoom, match="raise max_extra_moves"):
        cluster.remove_node("old", max_extra_moves=1)
    assert cluster.list_nodes() == before
    assert list(cluster.remove_node("old", max_extra_moves=2).items()) == [
        ("a1", "c"),
        ("b2", "a"),
        ("old4", "b"),
    ]
    assert [(node.free_gpu, node.pods) for node in cluster.list_nodes()] == [
        (0, ("a2", "a4", "b2")),
        (0, ("b4", "old4")),
        (0, ("a1", "c1", "c2", "c4")),
    ]


@pytest.mark.parametrize("wrong", [-1, 65, 1.0, True, None])
def test_a_wrong_number_of_extra_moves_is_named(wrong):
    with pytest.raises(InvalidInput, match="max_extra_moves must be"):
        drain([Node("old", 0, 0, 8)], "old", max_extra_moves=wrong)
    with pytest.raises(InvalidInput, match="max_extra_moves must be"):
        manager().remove_node("old", max_extra_moves=wrong)


def test_a_large_drain_gets_its_extra_moves_or_says_that_time_ran_out():
    nodes = [Node(f"n{i}", 0, 0, 8, [Pod(f"n{i}-{j}", 0, 0, 1) for j in range(7)]) for i in range(600)]
    pods = [Pod(f"p{i}", 0, 0, 2 if i < 20 else 1) for i in range(520)]
    nodes.append(Node("old", 0, 0, 540, pods))
    assert len(drain(nodes, "old", max_extra_moves=64)) == 520 + 20
    with pytest.raises(SearchTimeout):
        drain(nodes, "old", max_extra_moves=64, time_limit=0)

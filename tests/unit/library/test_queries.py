import copy
import dataclasses
import pickle
from itertools import permutations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reberth import Node, Pod, SearchTimeout, drain, eligible_nodes
from tests.support.sampling import sample_size
from tests.unit.library.brute_force import holds, placement_exists
from tests.unit.library.seeded import seeded


def cluster(*, pods, free):
    """n1 runs the pods; n2, n3 and so on have so many GPUs free."""
    source = Node("n1", 0, 0, sum(pods), [Pod(f"p{i}", 0, 0, gpu) for i, gpu in enumerate(pods)])
    return [source, *(Node(f"n{i}", 0, 0, gpu) for i, gpu in enumerate(free, 2))]


def size(thing):
    return thing.cpu, thing.memory_gb, thing.gpu


def room(node):
    return tuple(have - sum(size(pod)[r] for pod in node.pods) for r, have in enumerate(size(node)))


def assert_all_fit(nodes, moves):
    source, *others = nodes
    assert sorted(moves) == sorted(pod.name for pod in source.pods)
    names = [node.name for node in others]
    targets = [names.index(moves[pod.name]) for pod in source.pods]
    assert holds([room(node) for node in others], [size(pod) for pod in source.pods], targets)


pod_sizes = st.tuples(*[st.integers(0, 4)] * 3)


@st.composite
def clusters(draw):
    """The first node is the one to drain. Any node may be over its capacity."""
    nodes = []
    for n in range(draw(st.integers(1, 4))):
        sizes = draw(st.lists(pod_sizes, max_size=2 if n else 5))
        pods = [Pod(f"p{n}-{i}", *each) for i, each in enumerate(sizes)]
        nodes.append(Node(f"n{n + 1}", *draw(st.tuples(*[st.integers(0, 12)] * 3)), pods))
    return nodes


@pytest.mark.parametrize(
    ("needs", "expected"), [((8, 64, 2), ["a", "b", "c", "d"]), ((4, 32, 3), ["c"]), ((1, 1, 9), [])]
)
def test_eligible_nodes_are_those_whose_free_room_holds_the_pod(needs, expected):
    nodes = [
        Node("d", 16, 64, 2),
        Node("a", 32, 256, 8, [Pod("x", 8, 64, 4), Pod("y", 4, 32, 2)]),
        Node(name="c", cpu=64, memory_gb=512, gpu=8, pods=()),
        Node("b", 8, 64, 2),
    ]
    assert eligible_nodes(nodes, Pod("new", *needs)) == expected


@seeded
@given(clusters(), pod_sizes)
@example([], (0, 0, 0))
def test_eligible_nodes_agree_with_brute_force(nodes, needs):
    expected = [node.name for node in nodes if placement_exists([room(node)], [needs])]
    assert eligible_nodes(reversed(nodes), Pod("new", *needs)) == expected


def test_drain_splits_a_node_into_threes_and_twos_or_proves_that_it_cannot():
    moves = drain(cluster(pods=[2, 3, 3, 2, 2], free=[6, 6]), "n1")
    assert list(moves.items()) == [("p1", "n2"), ("p2", "n2"), ("p0", "n3"), ("p3", "n3"), ("p4", "n3")]
    assert drain(cluster(pods=[2, 3, 3, 2, 2], free=[6, 5]), "n1") is None


@pytest.mark.parametrize(
    ("pods", "free", "fits"),
    [([3, 2, 2], [4, 3], True), ([3, 2, 2, 2], [5, 4], True), ([2, 2, 2], [3, 3], False)],
)
def test_a_tight_drain_has_the_right_answer_under_every_naming(pods, free, fits):
    for some_pods in set(permutations(pods)):
        for some_free in permutations(free):
            nodes = cluster(pods=some_pods, free=some_free)
            for order in permutations(nodes):
                if fits:
                    assert_all_fit(nodes, drain(order, "n1"))
                else:
                    assert drain(order, "n1") is None


@settings(seeded, max_examples=sample_size(300))
@given(clusters(), st.randoms(use_true_random=False))
@example(cluster(pods=[], free=[]), None).via("an empty node alone")
@example(cluster(pods=[0], free=[]), None).via("no other node")
@example(cluster(pods=[9], free=[8, 8]), None).via("a pod bigger than any node")
@example(cluster(pods=[3, 3, 2, 2, 2, 2], free=[7, 7]), None).via("an exact fit that greedy misses")
def test_drain_agrees_with_brute_force_in_any_order_and_changes_nothing(nodes, random):
    before = copy.deepcopy(nodes)
    moves = drain(nodes, "n1")
    if placement_exists([room(node) for node in nodes[1:]], [size(pod) for pod in nodes[0].pods]):
        assert_all_fit(nodes, moves)
    else:
        assert moves is None
    assert nodes == before

    def shuffled(items):
        return random.sample(items, len(items)) if random else reversed(items)

    again = drain([dataclasses.replace(node, pods=shuffled(node.pods)) for node in shuffled(nodes)], "n1")
    assert repr(again) == repr(moves)


@seeded
@given(st.lists(st.lists(pod_sizes, min_size=1, max_size=4), min_size=1, max_size=4))
def test_drain_fills_nodes_that_are_cut_to_the_size_of_the_pods(groups):
    pods = [Pod(f"p{n}-{i}", *each) for n, group in enumerate(groups) for i, each in enumerate(group)]
    targets = [Node(f"t{n}", *map(sum, zip(*group, strict=True))) for n, group in enumerate(groups)]
    nodes = [Node("n1", 64, 64, 64, pods), *targets]
    assert_all_fit(nodes, drain(nodes, "n1"))


def test_a_node_that_lost_a_gpu_under_its_pod_takes_no_gpu_pod_and_never_wins_best_fit():
    hurt, sound = Node("a", 8, 8, 3, [Pod("running", 1, 1, 4)]), Node("b", 8, 8, 8)
    gpu_pod, cpu_pod = Pod("gpu", 1, 1, 1), Pod("cpu", 1, 1, 0)
    assert eligible_nodes([hurt, sound], gpu_pod) == ["b"]
    assert eligible_nodes([hurt, sound], cpu_pod) == ["a", "b"]
    source = Node("s", 8, 8, 8, [gpu_pod, cpu_pod])
    assert drain([source, hurt, sound], "s") == {"gpu": "b", "cpu": "b"}
    assert drain([source, hurt], "s") is None
    assert drain([hurt, sound], "a") == {"running": "b"}


def test_running_out_of_time_raises_and_is_never_none():
    tight = cluster(pods=[3, 3, 2, 2, 2, 2], free=[7, 7])
    with pytest.raises(SearchTimeout, match=r"'n1'.* 6 pods .* raise time_limit"):
        drain(tight, "n1", time_limit=0)
    assert_all_fit(tight, drain(tight, "n1", time_limit=60.0))


def test_a_node_is_a_frozen_value_that_survives_copying():
    pods = [Pod("p", 1, 1, 1)]
    node = Node("n", 2, 2, 2, pods)
    pods.clear()
    with pytest.raises(dataclasses.FrozenInstanceError):
        node.gpu = 8
    assert list(dataclasses.asdict(node)) == ["name", "cpu", "memory_gb", "gpu", "pods"]
    for twin in (copy.deepcopy(node), pickle.loads(pickle.dumps(node)), dataclasses.replace(node)):
        assert {twin} == {node}
        assert eligible_nodes([twin], Pod("new", 0, 0, 2)) == []

import pytest

from reberth import ClusterManager, InvalidInput, Node, Pod, UnknownName, drain, eligible_nodes

POD = Pod("p", 1, 1, 1)
NODE = Node("n", 1, 1, 1, [POD])


@pytest.fixture
def manager():
    """Checks afterwards that the refused calls changed nothing."""
    manager = ClusterManager()
    manager.add_node("n", 4, cpu=8)
    manager.add_pod("p", 1)
    manager.schedule_pod("p")
    before = manager.list_nodes(), manager.list_pods()
    yield manager
    assert (manager.list_nodes(), manager.list_pods()) == before


@pytest.mark.parametrize("bad", [-1, True, 1.5, 2.0, float("nan"), "2"])
def test_a_size_that_is_not_a_whole_number_from_zero_up_is_refused_by_name(manager, bad):
    calls = [
        (Pod, {"cpu": 1, "memory_gb": 1, "gpu": 1}),
        (Node, {"cpu": 1, "memory_gb": 1, "gpu": 1}),
        (manager.add_node, {"total_gpu": 1, "cpu": 1, "memory_gb": 1}),
        (manager.add_pod, {"gpu_required": 1, "cpu": 1, "memory_gb": 1}),
    ]
    for call, sizes in calls:
        for field in sizes:
            with pytest.raises(ValueError, match=f"'x': {field} must") as caught:
                call("x", **{**sizes, field: bad})
            assert isinstance(caught.value, TypeError) == (bad != -1)


@pytest.mark.parametrize("bad", ["", " ", None, 7, ["n"]])
def test_a_name_must_be_text_that_is_not_empty(manager, bad):
    calls = [(Pod, 1, 1, 1), (Node, 1, 1, 1), (manager.add_node, 1), (manager.add_pod, 1)]
    for call, *sizes in [*calls, (manager.schedule_pod,), (manager.remove_node,), (ClusterManager,)]:
        with pytest.raises(InvalidInput, match="name must"):
            call(bad, *sizes)


def test_an_unknown_name_is_a_key_error_that_reads_as_a_sentence(manager):
    by_pod = [manager.schedule_pod, manager.remove_pod, manager.why_waiting]
    for call in [*by_pod, manager.remove_node, manager.get_node_utilization, lambda name: drain([], name)]:
        with pytest.raises(KeyError, match=r"^there is no (pod|node) 'ghost'") as caught:
            call("ghost")
        assert caught.type is UnknownName


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Node("n", 2, 2, 2, [POD, POD]), "two pods on node 'n' are named 'p'"),
        (lambda _: Node("n", 2, 2, 2, POD), "pods must be an iterable of Pod"),
        (lambda _: eligible_nodes([NODE, NODE], POD), "two nodes are named 'n'"),
        (lambda _: eligible_nodes({"n": NODE}, POD), "nodes must hold only Node objects"),
        (lambda _: eligible_nodes([NODE], "p"), "pod must be a Pod"),
        (lambda _: drain([NODE, Node("m", 2, 2, 2, [POD])], "n"), "two pods are named 'p'"),
        (lambda _: drain([NODE], "n", time_limit=-1), "0 or more seconds"),
        (lambda _: drain([NODE], "n", time_limit=float("nan")), "0 or more seconds"),
        (lambda _: ClusterManager("random"), "use one of best-fit, spread"),
        (lambda m: m.remove_node("n", time_limit="1s"), "a number of seconds"),
        (lambda m: m.add_node("n", 4), "already exists with total_gpu=4, cpu=8, memory_gb=None"),
        (lambda m: m.add_pod("p", 2), "already exists and asks for gpu=1"),
        (lambda m: m.add_pod("q", 1, cpu=2**63), "cpu must be at most"),
    ],
)
def test_input_that_cannot_be_right_is_refused_with_its_cause(manager, call, message):
    with pytest.raises(InvalidInput, match=message):
        call(manager)

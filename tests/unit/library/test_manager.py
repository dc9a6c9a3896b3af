import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest

from reberth import ClusterManager, NoRoom, SearchTimeout
from reberth.placement.scoring import strategies


def running(*, pods, free, strategy="best-fit"):
    """n1 is full of the pods; n2, n3 and so on have so many GPUs free."""
    manager = ClusterManager(strategy)
    manager.add_node("n1", sum(pods))
    for i, gpu in enumerate(pods):
        manager.add_pod(f"p{i}", gpu)
        manager.schedule_pod(f"p{i}")
    for i, gpu in enumerate(free, 2):
        manager.add_node(f"n{i}", gpu)
    return manager


def test_remove_node_finds_the_placement_that_greedy_misses_or_changes_nothing():
    manager = running(pods=[3, 3, 2, 2, 2, 2], free=[7])
    with pytest.raises(NoRoom, match=r"'n1' stays.* 'p2' \(gpu=2\).* requeue=True"):
        manager.remove_node("n1")
    manager.add_node("n3", 7)
    before = manager.list_nodes(), manager.list_pods()
    with pytest.raises(SearchTimeout):
        manager.remove_node("n1", time_limit=0)
    assert (manager.list_nodes(), manager.list_pods()) == before
    assert manager.remove_node("n1") == {pod.name: pod.node for pod in manager.list_pods()}
    assert [(node.name, node.free_gpu) for node in manager.list_nodes()] == [("n2", 0), ("n3", 0)]


@pytest.mark.parametrize(("strategy", "second"), [("best-fit", "n2"), ("spread", "n3")])
def test_remove_node_follows_the_strategy_where_there_is_a_choice(strategy, second):
    assert running(pods=[1, 1], free=[8, 8], strategy=strategy).remove_node("n1") == {
        "p0": "n2",
        "p1": second,
    }


@pytest.mark.parametrize(
    ("gpu", "cpu", "reason", "words"),
    [
        (5, 0, "too-big", "needs gpu=5; no node is that large"),
        (4, 1, "cluster-full", "together have gpu=3 free"),
        (3, 1, "fragmented", "3 GPUs are free, but at most 2 on one node"),
        (2, 2, "fragmented", "that much is free, but not on one node"),
    ],
)
def test_a_waiting_pod_is_told_why_with_the_numbers(gpu, cpu, reason, words):
    manager = running(pods=[4], free=[1])
    manager.add_node("few-cpus", 2, cpu=1)
    manager.add_pod("new", gpu, cpu=cpu)
    assert manager.schedule_pod("new") is None
    assert manager.why_waiting("new").reason == reason
    assert words in str(manager.why_waiting("new"))


def test_scheduling_by_gpus_alone_looks_at_one_node_of_ten_thousand(monkeypatch):
    manager = running(pods=[], free=[i % 9 for i in range(10_000)])
    looked_at, misfit = [], strategies.misfit
    monkeypatch.setattr(strategies, "misfit", lambda *a: looked_at.append(a[1].node.name) or misfit(*a))
    manager.add_pod("new", 5)
    assert [manager.schedule_pod("new")] == looked_at


def together(work, threads=8):
    """Runs `work(index)` in threads that start at once and are switched as often as Python can."""
    start, interval = Barrier(threads), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda index: (start.wait(), work(index))[1], range(threads)))
    finally:
        sys.setswitchinterval(interval)


def test_two_threads_never_get_the_same_last_gpu():
    manager = running(pods=[], free=[1] * 1000)

    def claim(thread):
        for i in range(200):
            manager.add_pod(f"{thread}-{i}", 1)
        return [manager.schedule_pod(f"{thread}-{i}") for i in range(200)]

    granted = [node for nodes in together(claim) for node in nodes if node]
    assert len(granted) == len(set(granted)) == 1000


def test_threads_that_add_and_schedule_the_same_pods_all_get_the_same_answers():
    manager = running(pods=[], free=[8] * 50, strategy="spread")

    def repeat(_):
        return [manager.add_pod(f"p{i}", 1) or manager.schedule_pod(f"p{i}") for i in range(300)]

    first, *others = together(repeat)
    assert others == [first] * 7
    assert sum(node.used_gpu for node in manager.list_nodes()) == 300


def test_no_thread_sees_a_node_half_removed():
    manager = running(pods=[3, 2, 2, 1], free=[])

    def churn(thread):
        for _ in range(100):
            manager.add_node(f"t{thread}", 8)
            with suppress(NoRoom):
                manager.remove_node(f"t{thread}")
            assert sum(node.used_gpu for node in manager.list_nodes()) == 8
            assert all(pod.node for pod in manager.list_pods())

    manager.add_node("t0", 8)
    manager.remove_node("n1")
    together(churn)

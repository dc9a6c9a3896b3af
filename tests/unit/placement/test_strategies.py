"""keep-whole, and the placing of pods with no GPU."""

import random
from itertools import groupby

import pytest

from reberth import ClusterManager
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU
from reberth.placement.rules.misfit import shortfall
from reberth.placement.scoring.keep_whole import recent_mix
from reberth.placement.scoring.strategies import BEST_FIT, KEEP_WHOLE, SPREAD, SparingGpus


def pod(gpu, cpu, on=None, name="new", kind=GPU):
    requests = {key: amount for key, amount in {kind: gpu, CPU: cpu}.items() if amount}
    return PodInfo(uid=name, name=name, requests=requests, node=on)


def ledger_of(*pods, kinds=(GPU,), **nodes):
    """Nodes are (GPUs, CPUs), and pods (GPUs, CPUs, node)."""
    ledger = Ledger(kinds)
    for name, (gpu, cpu) in nodes.items():
        ledger.put_node(NodeInfo(name=name, allocatable={kinds[-1]: gpu, CPU: cpu}))
    for number, shape in enumerate(pods):
        ledger.put_pod(pod(*shape, name=str(number), kind=kinds[-1]))
    return ledger


def test_a_small_pod_spares_the_only_kind_of_node_that_a_large_shape_fits():
    ledger = ledger_of((8, 120, "a"), (8, 60, "c"), a=(8, 128), b=(8, 128), c=(8, 96), d=(8, 96))
    assert (BEST_FIT.choose(ledger, pod(1, 12)), KEEP_WHOLE.choose(ledger, pod(1, 12))) == ("b", "d")


def test_a_node_that_no_large_pod_fits_is_filled_before_a_fuller_one_that_could_be_whole_again():
    ledger = ledger_of((1, 8, "big"), (4, 32, "big"), (8, 64, None), big=(8, 96), small=(4, 48))
    assert (BEST_FIT.choose(ledger, pod(1, 8)), KEEP_WHOLE.choose(ledger, pod(1, 8))) == ("big", "small")


def test_a_pod_does_not_take_the_cpu_that_another_gpu_needs():
    ledger = ledger_of((8, 64, "big"), big=(8, 96), lean=(2, 16), rich=(2, 64))
    assert (BEST_FIT.choose(ledger, pod(1, 15)), KEEP_WHOLE.choose(ledger, pod(1, 15))) == ("lean", "rich")


def test_the_mix_is_learned_again_when_pods_or_nodes_have_changed():
    ledger = ledger_of(*[(1, 4, None)] * 64, a=(8, 96))
    mix = recent_mix(ledger, GPU)
    assert recent_mix(ledger, GPU) is mix
    for number in range(64):
        ledger.put_pod(pod(1, 10, name=str(number)))
    assert [recent_mix(ledger, GPU).cpu_per_gpu for _ in range(4)][-1] == 10
    ledger.put_node(NodeInfo(name="b", allocatable={GPU: 16}))
    assert recent_mix(ledger, GPU).worth == {(16, 0, 0): 1}


@pytest.mark.parametrize("kinds", [(GPU,), (GPU, "amd.com/gpu")])
def test_a_pod_with_no_gpu_takes_a_node_without_gpus_and_then_the_one_that_strands_none(kinds):
    nodes = {"lean": (2, 24), "large": (8, 200), "rich": (2, 64), "plain": (0, 16)}
    ledger, strategy = ledger_of((8, 80, None), kinds=kinds, **nodes), SparingGpus(SPREAD)
    ranks = strategy.rank(ledger, pod(0, 16), ledger.slots.values())
    assert [name for _, name in sorted(zip(ranks, nodes, strict=True))] == ["plain", "rich", "large", "lean"]
    assert strategy.choose(ledger, pod(0, 16)) == "plain"
    assert strategy.choose(ledger, pod(1, 1, kind=kinds[-1])) == "large"


def test_with_gpus_alone_the_manager_fills_one_node_after_another_and_refuses_nothing_that_fits():
    manager = ClusterManager("keep-whole")
    for name, gpus in {"a": 4, "b": 4, "c": 2}.items():
        manager.add_node(name, gpus)
    for number in range(11):
        manager.add_pod(f"p{number}", 1)
    assert [manager.schedule_pod(f"p{number}") for number in range(11)] == [*"ccaaaabbbb", None]


@pytest.mark.parametrize("seed", range(20))
def test_index_gives_the_order_of_ranking_every_node_while_pods_and_nodes_come_and_go(seed):
    dice, ledger, compared = random.Random(seed), Ledger(), 0
    for _ in range(150):
        node, name = f"n{dice.randrange(12)}", f"p{dice.randrange(15)}"
        size = {GPU: dice.choice((0, 2, 8, 8)), CPU: dice.choice((32, 96))}
        match dice.randrange(8):
            case 0:
                ledger.remove_node(node)
            case 1:
                ledger.remove_pod(name)
            case 2 | 3 | 4:
                ledger.put_node(NodeInfo(name=node, allocatable=size))
            case _:
                ledger.put_pod(pod(dice.choice((0, 1, 2, 8)), dice.choice((0, 8, 40)), node, name))
        new = pod(dice.choice((1, 2, 8)), dice.choice((0, 8, 40)))
        fitting = [slot for slot in ledger.slots.values() if not shortfall(new.requests, slot.free)]
        ranked = sorted(
            zip(KEEP_WHOLE.rank(ledger, new, fitting), (s.node.name for s in fitting), strict=True)
        )
        expected = [[name for _, name in tied] for _, tied in groupby(ranked, lambda pair: pair[0])]
        assert [list(tier) for tier in KEEP_WHOLE.tiers(ledger, new)] == expected
        compared += len(expected) > 1
    assert compared

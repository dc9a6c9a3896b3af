"""Start-up and a 20-pod plan on 5,000 nodes of 8 GPUs, with DRA and, as the peer, with the device plugin.

The two clusters have the same pods on the same nodes, and their runs alternate.
"""

import gc
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from benchmarks import large_plans, scale
from benchmarks.support import fleet
from benchmarks.support.replay import Replay, replaying
from benchmarks.support.runs import RUNS, alternate, ratio, with_range
from reberth.kube.cache.dra import NEEDED
from reberth.kube.client.api import PAGE_SIZE, Page
from reberth.model.decode import node_from_wire, pod_from_wire
from reberth.model.dra.objects import dra_object_from_text
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.wire import WireNode, WirePod

NODES = 5_000
POPULATIONS = {"GPU pods only": 20_000, "with other pods": 150_000}


def run(data: Path) -> None:
    print(f"{NODES:,} nodes. Medians of {RUNS}, with the range.\n")
    print("| Pods | Work | Device plugin | DRA | Ratio |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scale.compile_servers(folder := Path(name), "extender")
        for title, pods in POPULATIONS.items():
            _compare(f"| {pods:,}, {title} |", pods, folder)


def _compare(row: str, pods: int, folder: Path) -> None:
    with replaying(NODES, pods, dra=False) as plugin, replaying(NODES, pods, dra=True) as dra:
        starts = alternate({each: partial(scale.start, "extender", each, folder) for each in (plugin, dra)})
        _print(f"{row} Start-up, s", 2, *([one.ready for one in each] for each in starts.values()))
        _print(f"{row} Peak MB", 0, *([one.peak for one in each] for each in starts.values()))
        plans = {each: partial(_cpu_ms, _planner(each, pods)) for each in (plugin, dra)}
    _print(f"{row} 20-pod plan, CPU ms", 1, *alternate(plans).values())


def _print(row: str, digits: int, plugin: Sequence[float], dra: Sequence[float]) -> None:
    cells = with_range(plugin, digits=digits), with_range(dra, digits=digits), ratio(dra, plugin)
    print(f"{row} | {' | '.join(cells)} |", flush=True)


def _cpu_ms(work: Callable[[], object]) -> float:
    gc.collect()
    began = time.thread_time()
    work()
    return 1000 * (time.thread_time() - began)


def _planner(replay: Replay, pods: int) -> Callable[[], object]:
    """Returns a function that plans the drain of the first nodes that have 20 GPU pods, and no others."""
    ledger = ledger_of(replay)
    owners = (each.owners(rules=False, dra=replay.dra) for each in fleet.workloads(NODES, pods))
    objects, sources = Objects(owner for pair in owners for owner in pair), list[str]()
    missing = 20
    for name in sorted(ledger.slots):
        others = [uid for uid, pod in ledger.pods_on(name).items() if not ledger.gpus(pod.requests)]
        if 0 < (count := len(ledger.pods_on(name)) - len(others)) <= missing:
            sources.append(name)
            missing -= count
            for uid in others:
                ledger.remove_pod(uid)
    assert not missing
    return lambda: large_plans.plan(ledger, objects, sources)


def ledger_of(replay: Replay) -> Ledger:
    def items(plural: str) -> Iterator[msgspec.Raw]:
        for start in range(0, replay.sizes.get(plural, 0), PAGE_SIZE):
            yield from msgspec.json.decode(replay.page(plural, start, PAGE_SIZE), type=Page).items or ()

    ledger = Ledger()
    for kind in NEEDED:
        for item in items(kind.plural):
            ledger.put_dra(dra_object_from_text(kind.kind, item))
    for item in items("nodes"):
        ledger.put_node(node_from_wire(msgspec.json.decode(item, type=WireNode)))
    for item in items("pods"):
        ledger.put_pod(pod_from_wire(msgspec.json.decode(item, type=WirePod)))
    return ledger

"""Start-up and a 20-pod plan on 5,000 nodes of 8 GPUs, with DRA and, as the peer, with the device plugin.

The two clusters have the same pods on the same nodes, and their runs alternate.
"""

import gc
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import msgspec

from benchmarks import large_plans, scale
from benchmarks.support import fleet
from benchmarks.support.replay import Replay, replaying
from reberth.kube.cache.dra import NEEDED
from reberth.kube.client.api import Page
from reberth.model.decode import node_from_wire, pod_from_wire
from reberth.model.dra.objects import dra_object_from_text
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.wire import WireNode, WirePod

NODES, RUNS = 5_000, 5
POPULATIONS = {"GPU pods only": 20_000, "with other pods": 150_000}


def run(data: Path) -> None:
    print(f"{NODES:,} nodes. Medians of {RUNS}, with the range.\n")
    print("| Pods | Work | Device plugin | DRA | Ratio |\n|---|---|--:|--:|--:|")
    for title, pods in POPULATIONS.items():
        with replaying(NODES, pods, dra=False) as plugin, replaying(NODES, pods, dra=True) as dra:
            with tempfile.TemporaryDirectory() as folder:
                starts = [
                    [scale.start("extender", replay, Path(folder)) for replay in (plugin, dra)]
                    for _ in range(RUNS)
                ]
            row = f"| {pods:,}, {title} |"
            _print(f"{row} Start-up, s", [[one.ready for one in pair] for pair in starts])
            _print(f"{row} Peak MB", [[one.peak for one in pair] for pair in starts])
            plans = [_planner(replay, pods) for replay in (plugin, dra)]
        _print(f"{row} 20-pod plan, CPU ms", [[_cpu_ms(plan) for plan in plans] for _ in range(RUNS)])


def _print(row: str, pairs: Sequence[Sequence[float]]) -> None:
    plugin, dra = zip(*pairs, strict=True)
    cells = (f"{median(each):.3g} ({min(each):.3g} to {max(each):.3g})" for each in (plugin, dra))
    print(f"{row} | {' | '.join(cells)} | {median(dra) / median(plugin):.2f} |", flush=True)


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
    def items(plural: str) -> Sequence[msgspec.Raw]:
        return msgspec.json.decode(replay.page(plural, 0, 10**6), type=Page).items or ()

    ledger = Ledger()
    for kind in NEEDED:
        for item in items(kind.plural):
            ledger.put_dra(dra_object_from_text(kind.kind, item))
    for item in items("nodes"):
        ledger.put_node(node_from_wire(msgspec.json.decode(item, type=WireNode)))
    for item in items("pods"):
        ledger.put_pod(pod_from_wire(msgspec.json.decode(item, type=WirePod)))
    return ledger

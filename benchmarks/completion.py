"""The study's workload through the real kube-scheduler: the stock one, and Reberth's with two objectives.

An hour takes half a second. Each job is a pod with its own GpuProfile, and all wait before the scheduler
starts. The time runs from the first bind. A pod is deleted when it has had its node for its duration on that
model, so all that the scheduler and the extender take counts against them.

Each round has its own seed. Its three schedulers run at the same time, each in a sandbox of its own: they
mostly wait, and a slow spell of the machine falls on all alike.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from statistics import fmean, median
from threading import Timer

from benchmarks.support.plane import concurrently
from benchmarks.support.runs import RUNS, ratio, with_range
from reberth.api import names
from reberth.sandbox import builders
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for
from reberth.simulation.mixed.comparison import compare
from reberth.simulation.mixed.workload import STUDY_POOLS, STUDY_SEEDS, Task, study

HOUR, SEEDS = 0.5, STUDY_SEEDS[:RUNS]

_STOCK = "first-free"
_POLICIES = (_STOCK, "arrival-order", "min-mean-completion")


def run(data: Path) -> None:
    print("| Seed | Scheduler | Makespan | Mean completion |\n|---|---|--:|--:|", flush=True)
    live: dict[str, list[tuple[float, float]]] = {policy: [] for policy in _POLICIES}
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(len(_POLICIES)))
        sandboxes = [stack.enter_context(Sandbox(extender=False, controller=False)) for _ in _POLICIES]
        for seed in SEEDS:
            list(pool.map(_prepare, sandboxes, repeat(study(seed))))
            played = pool.map(_play, sandboxes, repeat(study(seed)), _POLICIES)
            for policy, ends in zip(_POLICIES, played, strict=True):
                live[policy].append((max(ends), fmean(ends)))
                print(f"| {seed} | {_title(policy)} | {max(ends):.1f} | {fmean(ends):.1f} |", flush=True)

    simulated = compare(study, STUDY_POOLS, _POLICIES, SEEDS)
    print("\n| Scheduler | Makespan | To stock | Mean completion | To stock | The same, simulated |")
    print("|---|--:|--:|--:|--:|--:|")
    for policy, results in live.items():
        cells = [_title(policy)]
        for own, stock in zip(zip(*results, strict=True), zip(*live[_STOCK], strict=True), strict=True):
            cells += [with_range(own, digits=1), ratio(own, stock)]
        makespan, mean, _ = map(median, zip(*simulated[policy], strict=True))
        print("|", " | ".join(cells), f"| {makespan:.1f}, {mean:.1f} |")


def _title(policy: str) -> str:
    return "stock" if policy == _STOCK else policy


def _prepare(sandbox: Sandbox, tasks: list[Task]) -> None:
    nodes = [
        builders.node(f"{pool.model.lower()}-{number}", gpu=1, labels={names.MODEL_LABEL: pool.model})
        for pool in STUDY_POOLS
        for number in range(pool.nodes)
    ]
    profiles = [
        {
            "apiVersion": names.API_VERSION,
            "kind": "GpuProfile",
            "metadata": {"name": task.name},
            "spec": {"podSelector": {"matchLabels": {"app": task.name}}, "speeds": dict(task.speeds)},
        }
        for task in tasks
    ]
    for process in sandbox.default_scheduler, sandbox.reberth_scheduler, sandbox.extender:
        process.kill()
    concurrently(sandbox.client.apply, profiles if sandbox.client.list("Node") else nodes + profiles)


def _play(sandbox: Sandbox, tasks: list[Task], policy: str) -> list[float]:
    """When each job ends, in hours. It returns at the last bind, which settles that."""
    client, by_name = sandbox.client, {task.name: task for task in tasks}
    scheduler = sandbox.default_scheduler if policy == _STOCK else sandbox.reberth_scheduler
    runs: dict[str, tuple[float, float]] = {}
    timers: list[Timer] = []

    def note(_: str, pod: Json) -> None:
        name = pod["metadata"]["name"]
        if (node := pod["spec"].get("nodeName")) and name not in runs:
            seconds = HOUR * by_name[name].duration / by_name[name].speeds[node[0].upper()]
            timers.append(Timer(seconds, client.delete, ("Pod", name, "default"), {"grace": 0}))
            timers[-1].start()
            runs[name] = time.perf_counter(), seconds

    if policy != _STOCK:
        sandbox.extender.start("--strategy=completion-time", f"--objective={policy}")
    for task in tasks:
        stated = {names.DURATION_ANNOTATION: f"{HOUR * task.duration:.3f}s"}
        ours = None if policy == _STOCK else names.SCHEDULER_NAME
        client.create(builders.pod(task.name, gpu=1, scheduler=ours, annotations=stated))
    watcher = Watcher(client, "Pod", note)
    try:
        scheduler.start(wait=False)
        wait_for(lambda: len(runs) == len(tasks), "every bind", timeout=1000 * HOUR, describe=scheduler.tail)
    finally:
        watcher.stop()
        for timer in timers:
            timer.cancel()
            timer.join()
    client.request("DELETE", client.path("Pod", "default"), {"gracePeriodSeconds": 0})
    began = min(start for start, _ in runs.values())
    return [(start + seconds - began) / HOUR for start, seconds in runs.values()]

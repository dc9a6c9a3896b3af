"""The study's workload through the real kube-scheduler: the stock one, and Reberth's with two objectives.

An hour takes half a second. Each job is a pod with its own GpuProfile, and all wait before the scheduler
starts. The time runs from the first bind. A pod is deleted when it has had its node for its duration on that
model, so all that the scheduler and the extender take counts against them.
"""

import time
from pathlib import Path
from statistics import fmean
from threading import Timer

from benchmarks.support.plane import concurrently
from reberth.api import names
from reberth.sandbox import builders
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for
from reberth.simulation.mixed.comparison import compare, means
from reberth.simulation.mixed.workload import STUDY_POOLS, STUDY_SEEDS, Task, study

HOUR, SEEDS = 0.5, STUDY_SEEDS[:4]

_STOCK = "first-free"
_POLICIES = (_STOCK, "arrival-order", "min-mean-completion")


def run(data: Path) -> None:
    print("| Seed | Scheduler | Makespan | Mean completion |\n|---|---|--:|--:|", flush=True)
    live: dict[str, list[tuple[float, float]]] = {policy: [] for policy in _POLICIES}
    for seed in SEEDS:
        with Sandbox(extender=False, controller=False) as sandbox:
            _prepare(sandbox, study(seed))
            for policy, results in live.items():
                ends = _play(sandbox, study(seed), policy)
                results.append((max(ends), fmean(ends)))
                print(f"| {seed} | {_title(policy)} | {max(ends):.1f} | {fmean(ends):.1f} |", flush=True)

    simulated = means(compare(study, STUDY_POOLS, _POLICIES, SEEDS))
    stock = [fmean(column) for column in zip(*live[_STOCK], strict=True)]
    print("\n| Scheduler | Makespan | Mean completion | Simulated |\n|---|--:|--:|--:|")
    for policy, results in live.items():
        figures = (fmean(column) for column in zip(*results, strict=True))
        cells = " | ".join(
            f"{own:.1f} ({own / peer - 1:+.0%})" for own, peer in zip(figures, stock, strict=True)
        )
        ideal = simulated[policy]
        print(f"| {_title(policy)} | {cells} | {ideal.makespan:.1f}, {ideal.mean_completion:.1f} |")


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
    concurrently(sandbox.client.create, nodes + profiles)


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

    for process in sandbox.default_scheduler, sandbox.reberth_scheduler, sandbox.extender:
        process.kill()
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

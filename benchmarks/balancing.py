"""How long Jobs wait in a congested cluster beside an idle one, with and without a BalancePolicy.

Each cluster is a sandbox with two nodes of 8 GPUs. The same Jobs are all created in the first at once. A
Job waits from its creation until a watch shows its pod, or its clone's, Running. The peer is a user who knows
all the Jobs beforehand, and creates each in the cluster that has been given fewer GPUs so far.
"""

import os
import random
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.support.runs import RUNS, alternate, ratio, with_range
from reberth.api import names
from reberth.api.job_transfer import DECIDED, JOB_STAYS
from reberth.sandbox import builders, members
from reberth.sandbox.client import Json, Watcher
from reberth.sandbox.waiting import wait_for
from tests.support.sandbox import Sandbox

JOBS, RUN_SECONDS, NODES, SEED = 24, 4, 2, 1
PENDING_FOR = "1s"

_NAMESPACE = "default"
_SERIALS = count()


class _Run(NamedTuple):
    waits: list[float]
    elsewhere: int
    twice: int
    in_vain: int


def run(data: Path) -> None:
    sizes = random.Random(SEED).choices((1, 2, 4, 8), k=JOBS)
    print(f"{JOBS} Jobs of {RUN_SECONDS} s that ask for {sum(sizes)} GPUs; {8 * NODES} GPUs in each cluster.")
    with Sandbox(extender=False, controller=False) as busy, Sandbox(bare=True) as idle:
        for sandbox in busy, idle:
            for number in range(NODES):
                sandbox.client.create(builders.node(f"gpu-{number}"))
        members.allow_multi_cluster(busy)
        members.join(busy, idle, "idle", _NAMESPACE)
        busy.controller.start(members.FLAG)
        wait_for(
            lambda: busy.client.get("MemberCluster", "idle").get("status", {}).get("freeGpus"), "the member"
        )

        measure = partial(_measure, busy, idle, sizes)
        ways = alternate(
            {
                "No policy": partial(measure, [busy] * JOBS),
                "Split beforehand": partial(measure, _split(sizes, busy, idle)),
                f"BalancePolicy, `pendingFor: {PENDING_FOR}`": partial(_with_policy, busy, idle, sizes),
            }
        )
    _print_table(ways)
    print(f"\nLoad at the end {os.getloadavg()[0]:.1f}")


def _print_table(ways: dict[str, list[_Run]]) -> None:
    print(f"{RUNS} runs. Jobs that ran twice and transfers in vain are summed over all of them.\n")
    print("| | Total wait | Ratio | Mean | Longest | Ran in the idle cluster | Ran twice | In vain |")
    print(f"|---|{'--:|' * 7}")
    unbalanced = [sum(one.waits) for one in ways["No policy"]]
    for title, runs in ways.items():
        totals = [sum(one.waits) for one in runs]
        cells = (
            with_range(totals, "s"),
            ratio(totals, unbalanced),
            *(with_range((figure(one.waits) for one in runs), "s", 1) for figure in (mean, max)),
            with_range(one.elsewhere for one in runs),
            str(sum(one.twice for one in runs)),
            str(sum(one.in_vain for one in runs)),
        )
        print(f"| {title} | {' | '.join(cells)} |")


def _with_policy(busy: Sandbox, idle: Sandbox, sizes: Sequence[int]) -> _Run:
    head = {"apiVersion": names.API_VERSION, "kind": "BalancePolicy", "metadata": {"name": "overflow"}}
    busy.client.create({**head, "spec": {"pendingFor": PENDING_FOR}})
    measured = _measure(busy, idle, sizes, [busy] * JOBS)
    busy.client.delete("BalancePolicy", "overflow")
    return measured


def _split(sizes: Sequence[int], *sandboxes: Sandbox) -> list[Sandbox]:
    given, homes = dict.fromkeys(sandboxes, 0), []
    for gpus in sizes:
        homes.append(home := min(given, key=given.__getitem__))
        given[home] += gpus
    return homes


def _measure(busy: Sandbox, idle: Sandbox, sizes: Sequence[int], homes: Sequence[Sandbox]) -> _Run:
    created: dict[str, float] = {}
    starts: dict[str, tuple[str, Sandbox, float]] = {}  # by the pod's UID

    def watch(sandbox: Sandbox) -> Watcher:
        def note(_: str, pod: Json) -> None:
            if pod["status"].get("phase") == "Running":
                meta = pod["metadata"]
                starts.setdefault(meta["uid"], (meta["labels"]["app"], sandbox, time.perf_counter()))

        return Watcher(sandbox.client, "Pod", note)

    with ExitStack() as stack:
        watchers = [watch(busy), watch(idle)]
        for watcher in watchers:
            stack.callback(watcher.stop)
        for gpus, home in zip(sizes, homes, strict=True):
            created[name := f"job-{next(_SERIALS):04}"] = time.perf_counter()
            home.client.create(_job(name, gpus), _NAMESPACE)
        wait_for(lambda: len({job for job, _, _ in list(starts.values())}) == JOBS, "every Job", timeout=300)
        wait_for(lambda: all(map(_is_decided, busy.client.list("JobTransfer"))), "the transfers")
        transfers = (found for found in busy.client.list("JobTransfer") if found["spec"]["job"] in created)
        in_vain = sum(transfer["status"]["phase"] in JOB_STAYS for transfer in transfers)
        for sandbox in busy, idle:
            for name in created:
                sandbox.client.delete("Job", name, _NAMESPACE)
        wait_for(lambda: not any(watcher.objects for watcher in watchers), "the pods to go")

    waits = [
        min(at for job, _, at in starts.values() if job == name) - since for name, since in created.items()
    ]
    elsewhere = sum(where is idle for _, where, _ in starts.values())
    return _Run(waits, elsewhere, len(starts) - JOBS, in_vain)


def _is_decided(transfer: Json) -> bool:
    return transfer.get("status", {}).get("phase") in DECIDED


def _job(name: str, gpus: int) -> Json:
    template = builders.template(name, gpu=gpus, run_time=RUN_SECONDS, spec={"restartPolicy": "Never"})
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"template": template},
    }

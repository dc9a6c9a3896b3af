"""Planning a rollout, as the pool grows tenfold. The snapshot is included.

The peer is a drain loop, as `reberth roll --dry-run` estimates it: its restarts stand beside the plan's.
"""

import gc
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.large_plans import cluster
from benchmarks.support import fleet
from benchmarks.support.fleet_copies import fleet_copies
from reberth.api.nodedrain import NodeDrainOptions
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.placement.snapshot import Snapshot
from reberth.planner.request import request_to_empty
from reberth.planner.rollout.plan import plan_rollout
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan
from reberth.views.saved.cluster import read_saved
from tests.support.gangs.fleet import RULES

_OPTIONS = {"gangs": "Restart", "maxExtraMoves": 8, "podRules": RULES}
_LIMITS = (RolloutLimits(8, pausing=True), RolloutLimits(8), RolloutLimits(1))


def run(data: Path) -> None:
    print("Medians of three, in seconds of CPU time.\n")
    print("| Cluster | Nodes | Pods | maxUnavailable | whenNoRoom | Time | Steps | Restarts | Drain loop |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|")
    for title, (ledger, objects), limits in _cases(data):
        gc.collect()
        for each in limits:
            runs = [_timed(ledger, objects, each) for _ in range(3)]
            plan = runs[0][1]
            print(
                f"| {title} | {len(ledger.slots):,} | {plan.pods.total():,} | {each.most_at_once} "
                f"| {'Pause' if each.pausing else 'Wait'} | {median(seconds for seconds, _ in runs):.2f} "
                f"| {len(plan.steps):,} | {plan.restarts.total():,} | {plan.drain_loop.total():,} |",
                flush=True,
            )


def _cases(data: Path) -> Iterator[tuple[str, tuple[Ledger, Objects], tuple[RolloutLimits, ...]]]:
    for copies in 1, 25, 250:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(fleet_copies(data, copies), file)
            file.flush()
            saved = read_saved([file.name])
        yield "The fleet", (saved.ledger, saved.objects), _LIMITS
    for rules in False, True:
        for nodes in 100, 1000:
            title = "Deployments, with anti-affinity and spread" if rules else "Deployments"
            yield title, cluster(fleet.workloads(nodes, 5 * nodes), rules=rules, nodes=nodes), _LIMITS[1:2]


def _timed(ledger: Ledger, objects: Objects, limits: RolloutLimits) -> tuple[float, RolloutPlan]:
    request = request_to_empty(tuple(ledger.slots), NodeDrainOptions.model_validate(_OPTIONS))
    started = time.process_time()
    snapshot, request = Snapshot(ledger, objects), replace(request, assume_consent=True)
    plan = plan_rollout(snapshot, request, limits, lambda: False, compare=True)
    if plan.blockers:
        raise SystemExit(f"{len(plan.blockers)} nodes have no step: {next(iter(plan.blockers.values()))[0]}")
    return time.process_time() - started, plan

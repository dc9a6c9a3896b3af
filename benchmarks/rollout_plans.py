"""Planning a rollout, for a small pool and for 1,000 nodes. The snapshot is included.

The peer is a drain loop, as `reberth roll --dry-run` estimates it: its restarts stand beside the plan's.
"""

import gc
import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.large_plans import cluster
from benchmarks.support import fleet
from benchmarks.support.fleet_copies import fleet_copies
from benchmarks.support.runs import RUNS, alternate, cpu_seconds, with_range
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
_LIMITS = (RolloutLimits(8, pausing=True), RolloutLimits(8))


def run(data: Path) -> None:
    print(f"CPU time, {RUNS} runs.\n")
    print("| Cluster | Nodes | Pods | maxUnavailable | whenNoRoom | Time | Steps | Restarts | Drain loop |")
    print("|---|--:|--:|--:|---|--:|--:|--:|--:|")
    for title, (ledger, objects), limits in _cases(data):
        gc.collect()
        timed = alternate({each.pausing: partial(_timed, ledger, objects, each) for each in limits})
        for each, runs in zip(limits, timed.values(), strict=True):
            plan, taken = runs[0][1], with_range((seconds for seconds, _ in runs), "s", 2)
            print(
                f"| {title} | {len(ledger.slots):,} | {plan.pods.total():,} | {each.most_at_once} "
                f"| {'Pause' if each.pausing else 'Wait'} | {taken} "
                f"| {len(plan.steps):,} | {plan.restarts.total():,} | {plan.drain_loop.total():,} |",
                flush=True,
            )


def _cases(data: Path) -> Iterator[tuple[str, tuple[Ledger, Objects], tuple[RolloutLimits, ...]]]:
    for copies in 1, 25:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(fleet_copies(data, copies), file)
            file.flush()
            saved = read_saved([file.name])
        yield "The fleet", (saved.ledger, saved.objects), _LIMITS
    for rules in False, True:
        for nodes in 100, 1000:
            title = "Deployments, with anti-affinity and spread" if rules else "Deployments"
            yield title, cluster(fleet.workloads(nodes, 5 * nodes), rules=rules, nodes=nodes), _LIMITS[1:]


def _timed(ledger: Ledger, objects: Objects, limits: RolloutLimits) -> tuple[float, RolloutPlan]:
    request = request_to_empty(tuple(ledger.slots), NodeDrainOptions.model_validate(_OPTIONS))
    request, plans = replace(request, assume_consent=True), list[RolloutPlan]()
    seconds = cpu_seconds(
        lambda: plans.append(
            plan_rollout(Snapshot(ledger, objects), request, limits, lambda: False, compare=True)
        )
    )
    [plan] = plans
    if plan.blockers:
        raise SystemExit(f"{len(plan.blockers)} nodes have no step: {next(iter(plan.blockers.values()))[0]}")
    return seconds, plan

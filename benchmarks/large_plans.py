"""Whole plans in a cluster of 10,000 nodes and 100,000 pods, the snapshot included.

The peer is plain best-fit decreasing over the same nodes. It looks at room alone, and takes no snapshot.
"""

import gc
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks.support import fleet
from benchmarks.support.runs import RUNS, cpu_ms_in_turn
from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.resources import CPU, GPU, MEMORY
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import plan_drain
from reberth.planner.request import PlanRequest
from reberth.planner.result import Plan

NODES, PODS = 10_000, 100_000


def run(data: Path) -> None:
    workloads = fleet.workloads(NODES, PODS)
    print(f"{NODES:,} nodes, {PODS:,} pods, {len(workloads):,} Deployments. CPU time, {RUNS} runs.\n")
    print("| Rules on every pod | Work | Reberth | Best-fit decreasing, room alone |\n|---|---|--:|--:|")
    for rules in (False, True):
        ledger, objects = cluster(workloads, rules=rules)
        gc.collect()
        title = "anti-affinity, spread" if rules else "none"
        [alone] = cpu_ms_in_turn(partial(Snapshot, ledger, objects), digits=1)
        print(f"| {title} | the snapshot alone | {alone} | |")
        for work, sources in drains(ledger):
            own, peer = cpu_ms_in_turn(
                partial(plan, ledger, objects, sources), partial(_best_fit_decreasing, ledger, sources)
            )
            print(f"| {title} | {work} | {own} | {peer} |", flush=True)


def cluster(
    workloads: Sequence[fleet.Workload], *, rules: bool, nodes: int = NODES
) -> tuple[Ledger, Objects]:
    ledger, dice, pods = Ledger(), random.Random(2), []
    for index in range(nodes):
        ledger.put_node(node_from_json(fleet.node(index)))
    for workload in workloads:
        body = workload.template(rules=rules)
        body["metadata"] |= {"namespace": workload.namespace, "ownerReferences": [workload.reference()]}
        model = replace(pod_from_json(body), phase="Running", ready=True)
        pods += [
            replace(model, uid=fleet.new_uid(dice), name=f"{workload.name}-{i}", node=fleet.node_name(node))
            for i, node in enumerate(workload.nodes)
        ]
    for pod in pods:
        ledger.put_pod(pod)
    return ledger, Objects(owner for workload in workloads for owner in workload.owners(rules=rules))


def drains(ledger: Ledger) -> list[tuple[str, list[str]]]:
    """What each is called, and its nodes."""
    twenty = [name for name, slot in ledger.slots.items() if len(slot.pods) == 20]
    ten = [name for name, slot in ledger.slots.items() if len(slot.pods) == 10]
    return [("1 node, 20 pods", twenty[:1]), ("100 nodes, 1,000 pods", ten[:100])]


def plan(ledger: Ledger, objects: Objects, sources: list[str]) -> Plan:
    request = PlanRequest(tuple(sources))
    answer = plan_drain(Snapshot(ledger, objects), request, lambda: False)
    if not isinstance(answer, Plan) or not all(move.target for move in answer.moves):
        raise SystemExit(f"The drain of {len(sources)} nodes got no whole plan: {answer}")
    return answer


def _best_fit_decreasing(ledger: Ledger, sources: list[str]) -> None:
    leaving = set(sources)
    rooms = [(s.free[GPU], s.free[CPU], s.free[MEMORY]) for n, s in ledger.slots.items() if n not in leaving]
    wants = (pod.requests for name in sources for pod in ledger.pods_on(name).values())
    for gpus, cpu, memory in sorted(((r.get(GPU, 0), r[CPU], r[MEMORY]) for r in wants), reverse=True):
        best = min(room for room in rooms if room[0] >= gpus and room[1] >= cpu and room[2] >= memory)
        rooms[rooms.index(best)] = (best[0] - gpus, best[1] - cpu, best[2] - memory)

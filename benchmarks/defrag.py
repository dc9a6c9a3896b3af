"""Making room for one 8-GPU pod among 5,000 nodes, the snapshot included. Every pod consents.

The peer is the rule of thumb: empty the node that has the fewest pods, by best-fit decreasing into the room
that is free, or else the next node. It looks at room alone, and takes no snapshot.
"""

import gc
import random
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks.support import fleet
from benchmarks.support.runs import RUNS, cpu_ms_in_turn
from reberth.api import names
from reberth.api.defrag import DefragSpec, PodReference
from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU, MEMORY, Resources
from reberth.placement.snapshot import Snapshot
from reberth.planner.defrag import plan_defrag
from reberth.planner.request import defrag_request
from reberth.planner.result import Plan

NODES = 5_000
_NAMESPACE = "ml"
_REPLICAS = 12
CLUSTERS = [
    ("pods of 1 to 4 GPUs; up to 4 free on a node", (1, 1, 1, 2, 2, 4), (0, 0, 0, 1, 2, 4), False),
    ("pods of 1 to 4 GPUs; up to 1 free", (1, 1, 1, 2, 2, 4), (0, 0, 1), False),
    ("pods of 1 GPU; up to 1 free", (1,), (0, 0, 1), False),
    ("pods of 1 to 4 GPUs, with anti-affinity and spread", (1, 1, 1, 2, 2, 4), (0, 0, 0, 1, 2, 4), True),
]
"""What each is called, the sizes of its pods, the free GPUs of its nodes, and whether pods have rules."""


def run(data: Path) -> None:
    print(f"{NODES:,} nodes of 8 GPUs. CPU time, {RUNS} runs.\n")
    print("| Cluster | Pods | Reberth | Moves | Proven fewest | Rule of thumb | Its moves |")
    print("|---|--:|--:|--:|---|--:|--:|")
    for title, sizes, holes, rules in CLUSTERS:
        ledger, objects, waiting = fragmented(sizes, holes, rules=rules)
        gc.collect()
        plan, moves = _plan(ledger, objects, waiting), _rule_of_thumb(ledger)
        own, peer = cpu_ms_in_turn(partial(_plan, ledger, objects, waiting), partial(_rule_of_thumb, ledger))
        print(
            f"| {title} | {len(ledger.pods):,} | {own} | {len(plan.moves)} "
            f"| {'yes' if plan.optimal else 'no'} | {peer} | {moves or 'none found'} |",
            flush=True,
        )


def fragmented(sizes: Sequence[int], holes: Sequence[int], *, rules: bool) -> tuple[Ledger, Objects, PodInfo]:
    ledger, dice = Ledger(), random.Random(7)
    labels = {names.MOVABLE_LABEL: "true"}
    objects = Objects([{"kind": "Namespace", "metadata": {"name": _NAMESPACE, "labels": labels}}])

    def model(gpus: int, *, rules: bool) -> PodInfo:
        uids = fleet.new_uid(dice), fleet.new_uid(dice)
        size = gpus, gpus * dice.randint(4, 12), gpus * dice.choice((32, 64, 96))
        workload = fleet.Workload(f"app-{uids[0][:8]}", _NAMESPACE, "r1", size, _REPLICAS, *uids)
        for owner in workload.owners(rules=rules):
            objects.add(owner)
        body = workload.template(rules=rules)
        body["metadata"] |= {"namespace": _NAMESPACE, "ownerReferences": [workload.reference()]}
        return pod_from_json(body)

    places: dict[int, list[str]] = {size: [] for size in sizes}
    for index in range(NODES):
        node = node_from_json(fleet.node(index))
        ledger.put_node(replace(node, taints=(), labels={**node.labels, "nvidia.com/gpu.product": "H100"}))
        left = 8 - dice.choice(holes)
        while left:
            size = dice.choice([size for size in sizes if size <= left])
            places[size].append(node.name)
            left -= size
    for size, nodes in places.items():
        # Replicas are far apart in the list, so that no two share a node.
        deployments = len(nodes) // _REPLICAS + 1
        for first in range(deployments):
            pod = replace(model(size, rules=rules), phase="Running", ready=True)
            for name in nodes[first::deployments]:
                uid = fleet.new_uid(dice)
                ledger.put_pod(replace(pod, uid=uid, name=uid, node=name))
    waiting = replace(model(8, rules=False), uid="waiting", name="waiting")
    ledger.put_pod(waiting)
    return ledger, objects, waiting


def _plan(ledger: Ledger, objects: Objects, pod: PodInfo) -> Plan:
    goal = DefragSpec(make_room_for=PodReference(namespace=pod.namespace, name=pod.name))
    deadline = time.process_time() + 60
    request = defrag_request(goal)
    answer = plan_defrag(Snapshot(ledger, objects), request, lambda: time.process_time() > deadline)
    if not isinstance(answer, Plan) or not answer.moves:
        raise SystemExit(f"No moves were planned: {answer}")
    return answer


def _rule_of_thumb(ledger: Ledger) -> int | None:
    def row(amounts: Resources) -> tuple[int, int, int]:
        return amounts.get(GPU, 0), amounts[CPU], amounts[MEMORY]

    free = sorted((row(slot.free), name) for name, slot in ledger.slots.items() if slot.free[GPU])
    for slot in sorted(ledger.slots.values(), key=lambda slot: len(slot.pods)):
        wants = sorted((row(pod.requests) for pod in slot.pods.values()), reverse=True)
        if wants[0][0] > free[-1][0][0]:
            continue
        rooms = [room for room, name in free if name != slot.node.name]
        for gpus, cpu, memory in wants:
            best = min((r for r in rooms if r[0] >= gpus and r[1] >= cpu and r[2] >= memory), default=None)
            if best is None:
                break
            rooms[rooms.index(best)] = (best[0] - gpus, best[1] - cpu, best[2] - memory)
        else:
            return len(wants)
    return None

"""Making room for a gang of 64 pods of 8 GPUs among 5,000 nodes, none of them free. The snapshot is included.

The peer is the rule of thumb: empty the nodes that have the fewest pods, by best-fit decreasing into the room
that is free, and for a gang that needs one rack, in the first rack where that works. It looks at room alone.
"""

import gc
import time
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks.defrag import CLUSTERS, NODES, fragmented
from benchmarks.support.runs import RUNS, cpu_ms_in_turn
from reberth.api import names
from reberth.api.defrag import MOST_MOVES, DefragSpec, PodReference
from reberth.model.ledger import Ledger, NodeState
from reberth.model.objects import Objects
from reberth.model.pod import PodInfo, PodTerm
from reberth.model.resources import CPU, GPU, MEMORY, Resources
from reberth.model.selectors import Selector
from reberth.placement.snapshot import Snapshot
from reberth.planner.defrag import plan_defrag
from reberth.planner.request import defrag_request
from reberth.planner.result import Plan

_MEMBERS, _NODES_IN_A_RACK = 64, 125
_RACK = "example.com/rack"


def run(data: Path) -> None:
    print(f"{NODES:,} nodes of 8 GPUs, in racks of {_NODES_IN_A_RACK}. CPU time, {RUNS} runs.\n")
    print("| Cluster | Gang | Reberth | Moves | Proven fewest | Rule of thumb | Its moves |")
    print("|---|---|--:|--:|---|--:|--:|")
    for title, sizes, holes, rules in CLUSTERS:
        ledger, objects, model = fragmented(sizes, holes, rules=rules)
        ledger.remove_pod(model.uid)
        for position, slot in enumerate(list(ledger.slots.values())):
            labels = {**slot.node.labels, _RACK: str(position // _NODES_IN_A_RACK)}
            ledger.put_node(replace(slot.node, labels=labels))
        for one_rack in False, True:
            first = _add_gang(ledger, model, one_rack=one_rack)
            gc.collect()
            own, peer = (
                partial(_plan, ledger, objects, first),
                partial(_rule_of_thumb, ledger, one_rack=one_rack),
            )
            plan = own()
            own_time, peer_time = cpu_ms_in_turn(own, peer)
            print(
                f"| {title} | {'in one rack' if one_rack else 'anywhere'} | {own_time} "
                f"| {len(plan.moves)} | {'yes' if plan.optimal else 'no'} "
                f"| {peer_time} | {peer() or 'none found'} |",
                flush=True,
            )


def _add_gang(ledger: Ledger, model: PodInfo, *, one_rack: bool) -> PodInfo:
    labels = {names.GANG_LABEL: "train"}
    affinity = (PodTerm(_RACK, Selector.of(labels)),) if one_rack else ()
    for name in (f"train-{number}" for number in range(_MEMBERS)):
        ledger.put_pod(replace(model, uid=name, name=name, labels=labels, affinity=affinity))
    return ledger.pods["train-0"]


def _plan(ledger: Ledger, objects: Objects, member: PodInfo) -> Plan:
    wanted = PodReference(namespace=member.namespace, name=member.name)
    request, deadline = (
        defrag_request(DefragSpec(make_room_for=wanted, max_moves=MOST_MOVES)),
        time.process_time() + 60,
    )
    answer = plan_defrag(Snapshot(ledger, objects), request, lambda: time.process_time() > deadline)
    if not isinstance(answer, Plan) or len(answer.cleared) != _MEMBERS:
        raise SystemExit(f"No room was planned: {answer}")
    return answer


def _rule_of_thumb(ledger: Ledger, *, one_rack: bool) -> int | None:
    racks = defaultdict(list)
    for slot in ledger.slots.values():
        racks[one_rack and slot.node.labels[_RACK]].append(slot)
    free = sorted((_row(slot.free), name) for name, slot in ledger.slots.items() if slot.free[GPU])
    return next(filter(None, (_empty_some(slots, free) for slots in racks.values())), None)


def _empty_some(slots: Sequence[NodeState], free: list[tuple[tuple[int, ...], str]]) -> int | None:
    moves, left, filled = 0, _MEMBERS, set[str]()
    for slot in sorted(slots, key=lambda slot: len(slot.pods)):
        wants = sorted((_row(pod.requests) for pod in slot.pods.values()), reverse=True)
        if slot.node.name in filled or not free or wants[0][0] > free[-1][0][0]:
            continue
        rooms, used = [entry for entry in free if entry[1] != slot.node.name], []
        for want in wants:
            places = range(bisect_left(rooms, ((want[0],), "")), len(rooms))
            best = next((p for p in places if all(map(int.__ge__, rooms[p][0], want))), None)
            if best is None:
                break
            room, name = rooms.pop(best)
            insort(rooms, (tuple(map(int.__sub__, room, want)), name))
            used.append(name)
        else:
            free, moves, left = rooms, moves + len(wants), left - 1
            filled.update(used)
            if not left:
                return moves
    return None


def _row(amounts: Resources) -> tuple[int, ...]:
    return amounts.get(GPU, 0), amounts[CPU], amounts[MEMORY]

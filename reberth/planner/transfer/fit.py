"""Decides whether all of a Job's parallel pods would get a node in another cluster, and if not, why."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from reberth.api.member_cluster import NodeShape
from reberth.api.moves import Blocker
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.model.resources import describe, is_gpu
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.explain import explain
from reberth.planner.result import OutOfTime
from reberth.planner.transfer.placement import JobPlacement, PodPlacer
from reberth.planner.transfer.scale_up import node_of, nodes_left
from reberth.solver.result import Expired, Unsolved

_OUTSIDE_A_DRAIN = (
    (r"which \S+/\S+ has", "which another pod has"),  # the reader may have no right to that pod's name
    (r"no other node", "no node"),
    (r", or add a pod rule that says Evict or Skip", ""),
)


@dataclass(frozen=True)
class Fit:
    nodes: Sequence[NodeInfo]
    """The node of each pod."""
    new_nodes: int
    """How many nodes must be added, beyond those for the cluster's waiting pods and transfers in flight."""


def too_few_gpus(pod: PodInfo, count: int, ledger: Ledger, shapes: Sequence[NodeShape]) -> Blocker | None:
    """Returns a blocker if the free GPUs, with those of nodes that can be added, cannot take `count` pods."""
    for resource in filter(is_gpu, pod.requests):
        needed = pod.requests[resource]
        rooms = [(max(slot.free.get(resource, 0), 0), 1) for slot in ledger.slots.values()]
        rooms += [
            (node_of(s).allocatable.get(resource, 0), n) for s in shapes if (n := nodes_left(s, ledger))
        ]
        if (places := sum(free // needed * nodes for free, nodes in rooms)) < count:
            where = "one node, or on one that can be added," if shapes else "one node"
            most = max((free for free, _ in rooms), default=0)
            found = (
                f"its {count} pods need {describe(resource, needed)} each, and there is room for {places}"
                if places
                else f"a pod needs {describe(resource, needed)}, and the most free on {where} is {most}"
            )
            return Blocker(reason="InsufficientGPU", message=f"{found}. Add a node, or free some room.")
    return None


def still_to_come(expected: Sequence[PodInfo], created: Collection[PodInfo]) -> list[PodInfo]:
    """Returns a transfer's pods that have no node: the real ones that exist, and the rest as expected."""
    live = [pod for pod in created if pod.phase != "Failed" and not pod.terminating]
    return [pod for pod in live if not (pod.node or pod.nominated)] + list(expected[len(live) :])


def queue_of(ledger: Ledger) -> list[PodInfo]:
    """Returns the waiting pods that a scheduler is trying to place, in its order."""
    pods = (pod for pod in ledger.waiting.values() if not (pod.gates or pod.terminating or pod.nominated))
    return sorted(pods, key=lambda pod: (-pod.priority, pod.created, pod.key))


def fit(
    snapshot: Snapshot,
    pods: Sequence[PodInfo],
    expected: Sequence[PodInfo],
    shapes: Sequence[NodeShape],
    expired: Expired,
) -> Fit | Blocker | OutOfTime:
    """Returns a node for each of a Job's pods, or a blocker worded to follow "would not start there: ".

    `expected` are the pods of transfers in flight that have no node. It modifies the snapshot.
    """
    # 1. The cluster's own pods go first. One of lower priority gets the room that is there now, and no more.
    placer, theirs = PodPlacer(snapshot, shapes, expired), {pod.uid for pod in expected}
    queue = [pod for pod in queue_of(snapshot.ledger) if pod.uid not in theirs]
    snapshot.honour_nominations()
    left = placer.one_by_one(queue)
    placer.one_by_one_scaling_up([pod for pod in left if pod.priority >= pods[0].priority])

    # 2. Transfers in flight that no longer all fit take what they can. Others are part of the problem.
    before = placer.together(expected) if expected else JobPlacement({}, 0, {})
    if before is Unsolved.INFEASIBLE:
        placer.one_by_one_scaling_up(expected)
    if before is Unsolved.OUT_OF_TIME or expired():
        return OutOfTime()

    # 3. Search.
    unbound, offered = (expected, before.offered) if isinstance(before, JobPlacement) else ((), 0)
    found = placer.together([*unbound, *pods])
    if isinstance(found, JobPlacement):
        return Fit([found.nodes[pod.uid] for pod in pods], max(found.offered - offered, 0))
    if found is Unsolved.OUT_OF_TIME:
        return OutOfTime()

    # 4. Say why not, by the first pod that is left over.
    placer.one_by_one_scaling_up(unbound)
    placer.scale_up.add(placer.scale_up.most_for(pods, useless_too=True))
    over = placer.one_by_one(pods)
    if expired():
        return OutOfTime()
    why = _why_not(placer, over, len(pods))
    known, ahead = snapshot.ledger.pods, {"that wait there": queue, "of transfers in flight": expected}
    bound = {which: sum(bool(known.get(p.uid, p).node) for p in some) for which, some in ahead.items()}
    if counted := " and ".join(f"{number} {which}" for which, number in bound.items() if number):
        why.message += f" Pods that come first: {counted}."
    return why


def _why_not(placer: PodPlacer, over: Sequence[PodInfo], count: int) -> Blocker:
    if not placer.snapshot.ledger.slots:
        return Blocker(reason="NoNodes", message="the cluster has no node. Add one, or list its nodeShapes.")
    search = placer.search(over[:1])
    why = explain(search.relations, search.targets)[0] if over else None
    if why is None or why.pod is None:
        message = "its pods do not fit together with the others. Add a node, or free some room."
        return Blocker(reason="NoPlacement", message=message)
    message = why.message
    for pattern, plain in _OUTSIDE_A_DRAIN:
        message = re.sub(pattern, plain, message)
    placed = count - len(over)
    subject = f"there is room for {placed} of its {count} pods, and the next" if placed else "a pod"
    return Blocker(reason=why.reason, message=f"{subject} {message}")

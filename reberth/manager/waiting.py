"""Explains why a pod finds no node: it is too big, the cluster is full, or the room is fragmented."""

from collections.abc import Collection

from reberth.manager.records import Waiting
from reberth.manager.sizes import spelled
from reberth.model.ledger import NodeState
from reberth.model.pod import PodInfo
from reberth.model.resources import GPU
from reberth.placement.rules.all_rules import misfit
from reberth.placement.rules.fit import shortfall


def why_no_node(pod: PodInfo, slots: Collection[NodeState]) -> Waiting | None:
    """Returns why no node takes the pod, or None if one has room for it."""
    if any(misfit(pod, slot) is None for slot in slots):
        return None
    needs = f"pod {pod.name!r} needs {spelled(pod.requests)}"
    if not slots:
        return Waiting("too-big", f"{needs}; there is no node to take it. Add a node.")
    if all(shortfall(pod.requests, slot.node.allocatable) for slot in slots):
        return Waiting("too-big", f"{needs}; no node is that large, even when empty. Add a larger node.")

    pooled = {resource: sum(slot.free.get(resource, 0) for slot in slots) for resource in pod.requests}
    if short := shortfall(pod.requests, pooled):
        free = spelled({short.resource: short.free})
        return Waiting(
            "cluster-full", f"{needs}; all nodes together have {free} free. Add a node, or remove a pod."
        )
    lacking = {short.resource for slot in slots if (short := shortfall(pod.requests, slot.free))}
    if lacking == {GPU}:
        most = max(slot.free.get(GPU, 0) for slot in slots)
        scattered = f"{pooled[GPU]} GPUs are free, but at most {most} on one node"
    else:
        scattered = "that much is free, but not on one node"
    return Waiting("fragmented", f"{needs}; {scattered}. Move pods together, or add a node.")

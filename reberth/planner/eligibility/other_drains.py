"""Detects a workload that another drain is moving. It looks unhealthy, which is no reason to refuse."""

from collections.abc import Sequence

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.request import PlanRequest
from reberth.workloads.owners import workloads_of


def being_moved(pods: Sequence[PodInfo], ledger: Ledger, request: PlanRequest) -> bool:
    """True if another drain holds room for these pods' workloads, or waits for one of them to be Ready."""
    marked = (name for name, slot in ledger.slots.items() if names.DRAINING_LABEL in slot.node.labels)
    if set(marked) <= set(request.nodes):
        return False
    held = {
        pod.annotations.get(names.HOLD_FOR_ANNOTATION)
        for pod in ledger.pods_in(request.operator_namespace).values()
        if is_hold(pod, request.operator_namespace)
    }
    for pod in pods:
        if not pod.ready and any(toleration.key == names.FENCE for toleration in pod.tolerations):
            return True
        if pod.owner and any(workload.key in held for workload in workloads_of(pod)):
            return True
    return False

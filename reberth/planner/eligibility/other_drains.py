"""A workload that another drain is moving looks unhealthy for a while. That is no reason to refuse."""

from collections.abc import Sequence

from reberth.api import names, workload
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.sources import is_hold
from reberth.planner.request import PlanRequest


def being_moved(pods: Sequence[PodInfo], ledger: Ledger, request: PlanRequest) -> bool:
    """Whether another drain holds room for these pods' workloads, or waits for one of them to be Ready."""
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
        owner = pod.owner
        if owner and held.intersection(workload.keys_of(pod.namespace, owner.kind, owner.name, pod.labels)):
            return True
    return False

"""Which nodes a drain empties, and which of their pods have to go."""

from collections.abc import Iterable

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.nodedrain import NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.planner.request import PlanRequest, selector_of
from reberth.workloads.owners import belongs_to_node


def select_nodes(ledger: Ledger, spec: NodeDrainSpec) -> tuple[tuple[str, ...], list[Blocker]]:
    if spec.node_selector is not None:
        selector = selector_of(spec.node_selector)
        found = sorted(
            n for n, slot in ledger.slots.items() if selector and selector.matches(slot.node.labels)
        )
        message = "No node matches nodeSelector. Check it against `kubectl get nodes --show-labels`."
        return tuple(found), [] if found else [Blocker(reason=Reason.NODE_NOT_FOUND, message=message)]
    wanted = sorted(set(spec.node_names or ()))
    missing = [
        Blocker(
            reason=Reason.NODE_NOT_FOUND,
            message=f"There is no node {name}. Check it against `kubectl get nodes`.",
        )
        for name in wanted
        if name not in ledger.slots
    ]
    return tuple(wanted), missing


def over_the_cap(count: int, cap: int) -> list[Blocker]:
    """Returns a blocker if a drain of so many nodes exceeds `maxDrainingNodes`. A cap of 0 is none."""
    if not cap or count <= cap:
        return []
    message = (
        f"It selects {count} nodes, and this cluster drains at most {cap} at once. "
        "Split it into drains that queue, or raise the chart's drain.maxDrainingNodes."
    )
    return [Blocker(reason=Reason.TOO_MANY_NODES, message=message)]


def is_hold(pod: PodInfo, operator_namespace: str) -> bool:
    """True for a hold. Anyone can copy the label, so it counts only in the controller's own namespace."""
    return pod.namespace == operator_namespace and names.HOLD_LABEL in pod.labels


def pods_to_clear(ledger: Ledger, request: PlanRequest) -> list[PodInfo]:
    pods: Iterable[PodInfo] = (pod for node in request.nodes for pod in ledger.pods_on(node).values())
    return sorted(
        (
            pod
            for pod in pods
            if pod.uid not in request.handled
            and request.pod_selector.matches(pod.labels)
            and not belongs_to_node(pod)
            and not is_hold(pod, request.operator_namespace)
        ),
        key=lambda pod: pod.key,
    )

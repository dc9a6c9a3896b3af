"""Selects the nodes that a drain empties, and those of their pods that have to go."""

from reberth.api import names
from reberth.api.base import LabelSelector
from reberth.api.moves import Blocker
from reberth.api.nodedrain import NodeDrainSpec
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.object_names import is_name, not_a_node
from reberth.model.pod import PodInfo
from reberth.model.selectors import Selector
from reberth.planner.request import PlanRequest, selector_of
from reberth.workloads.owners import belongs_to_node

NO_NODE_MATCHES = "No node matches nodeSelector. Check it against `kubectl get nodes --show-labels`."


def select_nodes(ledger: Ledger, spec: NodeDrainSpec) -> tuple[tuple[str, ...], list[Blocker]]:
    """Returns the nodes that a NodeDrain selects, sorted, and a blocker for each that is not found."""
    if spec.node_selector:
        nodes = nodes_matching(ledger, spec.node_selector)
        messages = [] if nodes else [NO_NODE_MATCHES]
    else:
        nodes = sorted(set(spec.node_names or ()))
        missing = (name for name in nodes if name not in ledger.slots)
        messages = list(map(_no_such_node, missing))
    return tuple(nodes), [Blocker(reason=Reason.NODE_NOT_FOUND, message=message) for message in messages]


def nodes_matching(ledger: Ledger, labels: LabelSelector) -> list[str]:
    selector = selector_of(labels) or Selector()
    return sorted(name for name, slot in ledger.slots.items() if selector.matches(slot.node.labels))


def _no_such_node(name: str) -> str:
    if not is_name(name):
        return not_a_node(name)
    return f"There is no node {name}. Check it against `kubectl get nodes`."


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
    """Returns the pods that have to leave the request's nodes, sorted."""
    pods = (pod for node in request.nodes for pod in ledger.pods_on(node).values())
    selected = (p for p in pods if p.uid not in request.handled and request.selects(p))
    leaving = (p for p in selected if not (belongs_to_node(p) or is_hold(p, request.operator_namespace)))
    return sorted(leaving, key=lambda pod: pod.key)

"""NodeAffinity: the node must match the pod's nodeSelector and required node affinity."""

from collections.abc import Hashable, Sequence

from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.misfit import Misfit

_MISFIT = Misfit("NodeAffinity", "has a node selector or node affinity that does not match")


class NodeAffinity(NodeRule):
    def applies_to(self, pod: PodInfo) -> bool:
        return bool(pod.node_selector) or pod.node_affinity is not None

    @staticmethod
    def misfit(pod: PodInfo, node: NodeInfo) -> Misfit | None:
        return None if selects(pod, node) else _MISFIT

    def shape(self, pod: PodInfo) -> Hashable:
        return frozenset(pod.node_selector.items()), pod.node_affinity

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        for key, value in pod.node_selector.items():
            among = [index for index in among if nodes[index].labels.get(key) == value]
        return among if pod.node_affinity is None else [i for i in among if selects(pod, nodes[i])]


def selects(pod: PodInfo, node: NodeInfo) -> bool:
    """True if the node matches the pod's nodeSelector and required node affinity."""
    if not pod.node_selector.items() <= node.labels.items():
        return False
    return pod.node_affinity is None or any(t.matches(node.name, node.labels) for t in pod.node_affinity)

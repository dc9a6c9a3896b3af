"""NodeUnschedulable: a cordoned node takes only pods that tolerate the cordon."""

from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from reberth.model.node import UNSCHEDULABLE_TAINT, NodeInfo, Taint
from reberth.model.pod import PodInfo, Toleration
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.misfit import Misfit

_CORDON = Taint(UNSCHEDULABLE_TAINT)


class NodeUnschedulable(NodeRule):
    @staticmethod
    def misfit(pod: PodInfo, node: NodeInfo) -> Misfit | None:
        if node.unschedulable and not pod.tolerates(_CORDON):
            return Misfit("NodeUnschedulable", "does not tolerate a cordon")
        return None

    def shape(self, pod: PodInfo) -> Hashable:
        return pod.tolerations

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        return among


def past_cordon(pod: PodInfo) -> PodInfo:
    """Returns the pod as if it tolerated a cordon, to ask whether it will fit once that is lifted."""
    return replace(pod, tolerations=(*pod.tolerations, Toleration(UNSCHEDULABLE_TAINT, "Exists")))

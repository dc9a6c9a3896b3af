"""TaintToleration: a pod must tolerate each of the node's NoSchedule and NoExecute taints."""

from collections.abc import Hashable, Sequence

from reberth.model.node import NodeInfo, Taint
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.misfit import Misfit


class TaintToleration(NodeRule):
    @staticmethod
    def misfit(pod: PodInfo, node: NodeInfo) -> Misfit | None:
        for taint in node.taints:
            if _repels(taint, pod):
                return Misfit("TaintToleration", f"does not tolerate the taint {taint}")
        return None

    def shape(self, pod: PodInfo) -> Hashable:
        return pod.tolerations

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        closed = {taint for taint in self.context.ledger.taints if _repels(taint, pod)}
        return [index for index in among if closed.isdisjoint(nodes[index].taints)] if closed else among


def tolerates(pod: PodInfo, node: NodeInfo) -> bool:
    return not node.taints or not any(_repels(taint, pod) for taint in node.taints)


def _repels(taint: Taint, pod: PodInfo) -> bool:
    return taint.effect != "PreferNoSchedule" and not pod.tolerates(taint)

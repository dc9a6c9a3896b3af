"""GpuModel: a pod cannot run on a model of GPU to which its GpuProfile gives the speed 0."""

from collections.abc import Hashable, Sequence

from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.misfit import Misfit


class GpuProfileFit(NodeRule):
    known_to_scheduler = False

    def applies_to(self, pod: PodInfo) -> bool:
        return self.context.models.profile_of(pod) is not None

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        return self.context.models.misfit(pod, node)

    def shape(self, pod: PodInfo) -> Hashable:
        return self.context.models.ruled_out(pod)

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        ruled_out, model_of = self.context.models.ruled_out(pod), self.context.ledger.model_of
        return [index for index in among if model_of(nodes[index]) not in ruled_out] if ruled_out else among

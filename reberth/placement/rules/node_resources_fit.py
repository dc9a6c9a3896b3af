"""NodeResourcesFit: the node must have all that the pod requests free."""

from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import FitRule
from reberth.placement.rules.misfit import Misfit, shortfall


class NodeResourcesFit(FitRule):
    """Checks the pod's requests against free room. Not a NodeRule: solvers count room themselves."""

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        short = shortfall(pod.requests, self.context.ledger.slots[node.name].free)
        return Misfit("NodeResourcesFit", str(short)) if short else None

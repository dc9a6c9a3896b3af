"""NotModelled: where a GPU-sharing scheduler has given out parts of cards, the free GPUs are not known."""

from collections.abc import Hashable

from reberth.model.gpu_sharing import has_reservation_pod
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import NodeRule, RuleContext
from reberth.placement.rules.misfit import Misfit

_UNKNOWN = Misfit(
    "NotModelled", "needs GPUs, and pods on the node share them in a way that cannot be counted"
)


class SharedGpus(NodeRule):
    """Keeps GPU pods off such nodes. No plan places a pod with a share, so a node's verdict never changes."""

    known_to_scheduler = False

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._shared = nodes_with_uncounted_shares(context.ledger)

    def applies_to(self, pod: PodInfo) -> bool:
        return bool(self._shared) and not pod.gpu_share and self.context.ledger.wants_gpus(pod)

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        return _UNKNOWN if node.name in self._shared else None

    def shape(self, pod: PodInfo) -> Hashable:
        return self.applies_to(pod)


def nodes_with_uncounted_shares(ledger: Ledger) -> set[str]:
    """Returns the nodes on which pods use parts of GPUs that still count as free."""
    sharers = (ledger.pods[uid] for uid in ledger.gpu_sharers)
    return {pod.node for pod in sharers if pod.node and not has_reservation_pod(pod.gpu_share)}

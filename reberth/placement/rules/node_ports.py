"""NodePorts: two pods on one node cannot have the same host port."""

from collections.abc import Hashable, Sequence

from reberth.model.node import NodeInfo
from reberth.model.pod import HostPort, PodInfo
from reberth.placement.rules.base import InterPodRule
from reberth.placement.rules.misfit import Misfit


class NodePorts(InterPodRule):
    only_repels = True

    def applies_to(self, pod: PodInfo) -> bool:
        return bool(pod.host_ports)

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        for other in self.context.ledger.pods_on(node.name).values():
            if other.host_ports and (port := _clashing_port(pod, other)):
                message = f"needs host port {port.port}/{port.protocol}, which {other.key} has"
                return Misfit("NodePorts", message)
        return None

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        return bool(pod.host_ports and _clashing_port(pod, other))

    def traits(self, pod: PodInfo) -> Hashable:
        return pod.host_ports

    def node_traits(self, pods: Sequence[PodInfo], node: NodeInfo) -> Hashable:
        return None

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        return False


def _clashing_port(pod: PodInfo, other: PodInfo) -> HostPort | None:
    return next((port for port in pod.host_ports if any(map(port.clashes, other.host_ports))), None)

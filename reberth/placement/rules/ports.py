"""NodePorts: two pods on one node cannot have the same host port."""

from reberth.model.ledger import Slot
from reberth.model.pod import HostPort, PodInfo
from reberth.placement.rules.fit import Misfit


def clashing_port(pod: PodInfo, other: PodInfo) -> HostPort | None:
    return next((port for port in pod.host_ports if any(map(port.clashes, other.host_ports))), None)


def port_misfit(pod: PodInfo, slot: Slot) -> Misfit | None:
    for other in slot.pods.values() if pod.host_ports else ():
        if other.host_ports and (port := clashing_port(pod, other)):
            return Misfit("NodePorts", f"needs host port {port.port}/{port.protocol}, which {other.key} has")
    return None

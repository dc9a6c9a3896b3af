"""Every fit rule, in the order in which they are checked: kube-scheduler's, between Reberth's own."""

from reberth.model.ledger import NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import FitRule
from reberth.placement.rules.dra.alpha import ExtendedResourcesInAlpha
from reberth.placement.rules.dra.rules import DevicesExist, DevicesFree
from reberth.placement.rules.gpu_profile import GpuProfileFit
from reberth.placement.rules.inter_pod_affinity import PodAffinity, PodAntiAffinity
from reberth.placement.rules.misfit import Misfit, shortfall
from reberth.placement.rules.node_affinity import NodeAffinity
from reberth.placement.rules.node_declared_features import NodeDeclaredFeatures
from reberth.placement.rules.node_ports import NodePorts
from reberth.placement.rules.node_resources_fit import NodeResourcesFit
from reberth.placement.rules.node_unschedulable import NodeUnschedulable
from reberth.placement.rules.pod_topology_spread import PodTopologySpread
from reberth.placement.rules.shared_gpus import SharedGpus
from reberth.placement.rules.taint_toleration import TaintToleration
from reberth.placement.rules.volumes.binding import VolumeBinding
from reberth.placement.rules.volumes.driver import CsiDriverInstalled
from reberth.placement.rules.volumes.limits import NodeVolumeLimits
from reberth.placement.rules.volumes.restrictions import VolumeRestrictions
from reberth.placement.rules.volumes.sharing import SharedDisk
from reberth.placement.rules.volumes.zone import VolumeZone

FIT_RULES: tuple[type[FitRule], ...] = (
    GpuProfileFit,
    NodeUnschedulable,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    CsiDriverInstalled,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    PodAffinity,
    PodAntiAffinity,
    DevicesExist,
    ExtendedResourcesInAlpha,
    DevicesFree,
    NodeDeclaredFeatures,
    SharedGpus,
    SharedDisk,
)


def node_misfit(pod: PodInfo, node: NodeInfo) -> Misfit | None:
    """Returns why a cordon, taint or node affinity keeps the pod off the node, or None. Needs no snapshot."""
    untolerated = NodeUnschedulable.misfit(pod, node) or TaintToleration.misfit(pod, node)
    return untolerated or NodeAffinity.misfit(pod, node)


def misfit(pod: PodInfo, slot: NodeState) -> Misfit | None:
    """Returns why a cordon, taint, node affinity or lack of room keeps the pod off the node, or None."""
    if verdict := node_misfit(pod, slot.node):
        return verdict
    return Misfit("NodeResourcesFit", str(short)) if (short := shortfall(pod.requests, slot.free)) else None

"""Lists the taints, labels, annotations and conditions by which other tools say that a node may not last."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from reberth.api.names import MAINTENANCE_FOR_ANNOTATION, UNHEALTHY_LABEL
from reberth.model.node import UNSCHEDULABLE_TAINT, NodeInfo, Taint
from reberth.model.selectors import Labels

Place = Literal["taint", "label", "annotation", "condition"]


class NodeMark(NamedTuple):
    """One sign that a node is going away, or may."""

    place: Place
    key: str
    values: tuple[str, ...]
    """The values that count. If there are none, any does."""
    meaning: str
    """The rest of a sentence that starts with the node's name."""
    going: bool = False
    """True if the node is being removed, restarted or emptied. Otherwise it is only doubtful."""


_AUTOSCALER_TAINT = "ToBeDeletedByClusterAutoscaler"
_KARPENTER_TAINTS = ("karpenter.sh/disrupted", "karpenter.sh/disruption")
_DRAIN_TAINTS = frozenset({_AUTOSCALER_TAINT, *_KARPENTER_TAINTS})
_KARPENTER = "is being removed by Karpenter"
_CLOUD = "is about to be stopped by its cloud"
_MAINTENANCE = "is under maintenance"
_SCHEDULED = "has maintenance scheduled"
_PRESSURE = "is short of resources"
_FAULT = "reports a fault"
_AWS = "aws-node-termination-handler"
_TRUE, _FALSE = ("True",), ("False",)
_DRIVER_STATES = ("nvidia.com/gpu-driver-upgrade-state", "nvidia.com/ofed-driver-upgrade-state")
_MIG_STATE = "nvidia.com/mig.config.state"
_UPGRADING = (
    "cordon-required",
    "wait-for-jobs-required",
    "pod-deletion-required",
    "drain-required",
    "node-maintenance-required",
    "post-maintenance-required",
    "pod-restart-required",
    "validation-required",
    "uncordon-required",
    "upgrade-failed",
)
_REPAIRING = (
    "quarantined",
    "draining",
    "drain-succeeded",
    "drain-failed",
    "remediating",
    "remediation-failed",
)

_Row = tuple[Place, tuple[str, ...], tuple[str, ...], str]
"""A place, its keys, the values that count, and what they mean."""

_GOING: tuple[_Row, ...] = (
    ("taint", (_AUTOSCALER_TAINT,), (), "is being removed by cluster-autoscaler"),
    ("taint", _KARPENTER_TAINTS, (), _KARPENTER),
    ("label", ("node.kubernetes.io/exclude-from-external-load-balancers",), ("karpenter",), _KARPENTER),
    ("taint", ("cloud.google.com/impending-node-termination",), (), _CLOUD),
    ("taint", (f"{_AWS}/spot-itn", f"{_AWS}/asg-lifecycle-termination"), (), _CLOUD),
    ("taint", (f"{_AWS}/scheduled-maintenance",), (), _CLOUD),
    (
        "taint",
        ("node.kubernetes.io/out-of-service", "node.cloudprovider.kubernetes.io/shutdown"),
        (),
        "is off",
    ),
    ("condition", ("GracefulNodeShutdownInProgress",), _TRUE, "is shutting down"),
    ("label", _DRIVER_STATES, _UPGRADING, "is in the middle of a driver upgrade"),
    ("label", (_MIG_STATE,), ("rebooting",), "is being rebooted to change its MIG layout"),
    ("label", ("dgxc.nvidia.com/nvsentinel-state",), _REPAIRING, "is being repaired by NVSentinel"),
    ("label", ("cloud.google.com/active-node-maintenance",), ("ONGOING",), _MAINTENANCE),
    ("label", ("kubernetes.azure.com/upgrade-status",), ("Quarantined",), _MAINTENANCE),
    ("annotation", ("machineconfiguration.openshift.io/state",), ("Working",), _MAINTENANCE),
    ("condition", ("MaintenanceInProgress", "DrainInProgress", "Drained"), _TRUE, _MAINTENANCE),
    ("annotation", ("weave.works/kured-reboot-in-progress",), (), "is about to be rebooted by kured"),
    ("label", (UNHEALTHY_LABEL,), (), "is unhealthy, by a RepairPolicy"),
)
_DOUBTFUL: tuple[_Row, ...] = (
    ("taint", ("DeletionCandidateOfClusterAutoscaler",), (), "may be removed by cluster-autoscaler"),
    ("taint", ("node.cluster.x-k8s.io/outdated-revision",), (), "is due to be replaced by Cluster API"),
    ("taint", (f"{_AWS}/rebalance-recommendation",), (), "may be reclaimed by its cloud"),
    ("label", _DRIVER_STATES, ("upgrade-required",), "is due for a driver upgrade"),
    ("label", (_MIG_STATE,), ("pending",), "is having its MIG layout changed"),
    ("taint", ("weave.works/kured-node-reboot",), (), "is due to be rebooted by kured"),
    ("label", ("cloud.google.com/scheduled-maintenance-time",), (), _SCHEDULED),
    ("condition", ("MaintenancePlanned", "VMEventScheduled", "CSPMaintenance"), _TRUE, _SCHEDULED),
    ("condition", ("MemoryPressure", "DiskPressure", "PIDPressure"), _TRUE, _PRESSURE),
    ("taint", tuple(f"node.kubernetes.io/{k}-pressure" for k in ("memory", "disk", "pid")), (), _PRESSURE),
    ("condition", ("NetworkUnavailable", "KernelDeadlock", "ReadonlyFilesystem"), _TRUE, _FAULT),
    ("condition", ("KubeletUnhealthy", "ContainerRuntimeUnhealthy"), _TRUE, _FAULT),
    ("condition", ("GPUMissing", "XIDErrors", "SysLogsXIDError", "SysLogsGPUFallenOff"), _TRUE, _FAULT),
    ("condition", ("AcceleratedHardwareReady", "ContainerRuntimeReady", "KernelReady"), _FALSE, _FAULT),
    ("condition", ("NetworkingReady", "StorageReady"), _FALSE, _FAULT),
)

NODE_MARKS = tuple(
    NodeMark(place, key, values, meaning, going=rows is _GOING)
    for rows in (_GOING, _DOUBTFUL)
    for place, keys, values, meaning in rows
    for key in keys
)

_BY_KEY: dict[Place, dict[str, list[NodeMark]]] = {}
for _mark in NODE_MARKS:
    _BY_KEY.setdefault(_mark.place, {}).setdefault(_mark.key, []).append(_mark)

MARK_ANNOTATIONS = (*_BY_KEY["annotation"], MAINTENANCE_FOR_ANNOTATION)
"""The only annotations of a node that are kept when it is decoded."""


def marks_on(node: NodeInfo) -> Iterator[tuple[NodeMark, str]]:
    """Yields each mark that the node has, with its value there."""
    taints = {taint.key: taint.value for taint in node.taints} if node.taints else None
    places: tuple[tuple[Place, Labels | None], ...] = (
        ("taint", taints),
        ("label", node.labels),
        ("annotation", node.annotations),
        ("condition", node.conditions),
    )
    for place, present in places:
        if present and not (known := _BY_KEY[place]).keys().isdisjoint(present):
            for key, value in present.items():
                yield from ((m, value) for m in known.get(key, ()) if not m.values or value in m.values)


def is_marked(node: NodeInfo) -> bool:
    """True if the node is going away or doubtful."""
    return node.terminating or any(marks_on(node))


def is_faulty(node: NodeInfo) -> bool:
    """True if the node is not Ready, reports a fault, or is unhealthy by a RepairPolicy."""
    return not node.ready or node.unhealthy or any(mark.meaning == _FAULT for mark, _ in marks_on(node))


def closing_taints(node: NodeInfo) -> list[Taint]:
    """Returns the node's cordon as a taint, and any taint that an autoscaler sets before it evicts."""
    cordon = [Taint(UNSCHEDULABLE_TAINT)] if node.unschedulable else []
    return cordon + [taint for taint in node.taints if taint.key in _DRAIN_TAINTS]


def is_closed_for_drain(node: NodeInfo) -> bool:
    return bool(closing_taints(node))


def why_going(node: NodeInfo) -> str | None:
    """Returns the words, to follow its name, that say why the node is going away. None if it is not."""
    return "is being deleted" if node.terminating else _described(node, going=True)


def why_doubtful(node: NodeInfo) -> str | None:
    """Returns the words, to follow its name, that say why the node may not last. None if nothing says so."""
    return _described(node, going=False)


def _described(node: NodeInfo, *, going: bool) -> str | None:
    for mark, value in marks_on(node):
        if mark.going == going:
            return f"{mark.meaning} ({mark.place} {mark.key}{f'={value}' if mark.values else ''})"
    return None

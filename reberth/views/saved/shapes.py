"""Declares the fields that a plan relies on in each kind, since no API server has validated a saved file."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from reberth.api.kinds import RESOURCE_SLICE
from reberth.api.names import GROUP
from reberth.model.dra.objects import WIRE_TYPES
from reberth.model.pod import Owner
from reberth.model.resources import parse_quantity
from reberth.model.wire import NodeSelector, WireSelector
from reberth.workloads.adapters import ADAPTERS
from reberth.workloads.gangs.kinds.all_kinds import GANG_KINDS
from reberth.workloads.gangs.native import POD_GROUPS, WORKLOAD

_Amount = int | Annotated[str, Meta(pattern=r"^[0-9]{1,3}%$")] | None


class _ObjectMeta(Struct, rename="camel"):
    name: Annotated[str, Meta(pattern=r"^[!-~]+$")]
    namespace: str = ""
    uid: str = ""
    generation: int = 0
    labels: dict[str, str] | None = None
    owner_references: list[Owner] | None = None


class _Object(Struct):
    metadata: _ObjectMeta


class _WithSpec(_Object):
    spec: dict[str, Any]


class _Node(_Object):
    class Status(Struct):
        allocatable: dict[str, Any]

    status: Status


class _Pod(_Object):
    class Spec(Struct):
        containers: list[Any]

    spec: Spec


class _Workload(_Object):
    class Spec(Struct, rename="camel"):
        template: dict[str, Any]
        replicas: int | None = None
        backoff_limit: int | None = None

    spec: Spec


class _Budget(_Object):
    class Spec(Struct, rename="camel"):
        selector: WireSelector | None = None
        min_available: _Amount = None
        max_unavailable: _Amount = None

    spec: Spec


class _Quantities(Struct):
    def __post_init__(self) -> None:
        for field in self.__struct_fields__:
            for quantity in (getattr(self, field) or {}).values():
                parse_quantity(str(quantity))


class _Quota(_Object):
    class Amounts(_Quantities):
        hard: dict[str, Any] | None = None
        used: dict[str, Any] | None = None

    spec: Amounts | None = None
    status: Amounts | None = None


class _LimitRange(_Object):
    class Spec(Struct):
        class Item(_Quantities, rename="camel"):
            min: dict[str, Any] | None = None
            max: dict[str, Any] | None = None
            default: dict[str, Any] | None = None
            default_request: dict[str, Any] | None = None
            max_limit_request_ratio: dict[str, Any] | None = None

        limits: list[Item] | None = None

    spec: Spec | None = None


class _Volume(_Object):
    class Spec(Struct, rename="camel"):
        node_affinity: dict[str, NodeSelector] | None = None

    spec: Spec


class _StorageClass(_Object):
    provisioner: str


class _GpuProfile(_Object):
    class Spec(Struct, rename="camel"):
        pod_selector: WireSelector
        speeds: Annotated[dict[str, Any], Meta(min_length=1)]

        def __post_init__(self) -> None:
            for model, speed in self.speeds.items():
                if not re.fullmatch("[A-Za-z0-9][-A-Za-z0-9_.]{0,62}", model):
                    raise ValueError(f"{model[:70]!r} is not the name of a model, such as A100")
                # YAML's fractions are read as text.
                if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", str(speed)):
                    raise ValueError(f"the speed on {model} is {speed!r}, not a number of 0 or more")
            for term in self.pod_selector.match_expressions or ():
                if term.operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
                    raise ValueError(f"{term.operator!r} is not an operator of a label selector, such as In")

    spec: Spec


SHAPES: dict[tuple[str, str], type[_Object]] = {
    ("", "Node"): _Node,
    ("", "Pod"): _Pod,
    ("", "Namespace"): _Object,
    ("", "ResourceQuota"): _Quota,
    ("", "LimitRange"): _LimitRange,
    ("", "ServiceAccount"): _Object,
    ("scheduling.k8s.io", "PriorityClass"): _Object,
    ("node.k8s.io", "RuntimeClass"): _Object,
    ("", "Service"): _WithSpec,
    ("", "PersistentVolumeClaim"): _WithSpec,
    ("", "PersistentVolume"): _Volume,
    ("apps", "ControllerRevision"): _Object,
    **{(adapter.kind.group, adapter.kind.kind): _WithSpec for adapter in ADAPTERS},
    **{(adapter.kind.group, adapter.kind.kind): _WithSpec for adapter in GANG_KINDS},
    **{("apps", kind): _Workload for kind in ("Deployment", "ReplicaSet", "StatefulSet")},
    ("batch", "Job"): _Workload,
    **{(kind.group, kind.kind): _WithSpec for kind in (*POD_GROUPS, WORKLOAD)},
    ("policy", "PodDisruptionBudget"): _Budget,
    ("storage.k8s.io", "StorageClass"): _StorageClass,
    ("storage.k8s.io", "CSINode"): _Object,
    ("storage.k8s.io", "CSIDriver"): _Object,
    ("storage.k8s.io", "VolumeAttachment"): _WithSpec,
    ("kueue.x-k8s.io", "Workload"): _WithSpec,
    **{(RESOURCE_SLICE.group, kind): _Object for kind in WIRE_TYPES},
    (GROUP, "GpuProfile"): _GpuProfile,
    (GROUP, "NodeDrain"): _WithSpec,
}
"""What an object must look like, by its API group and kind."""
DESCRIBED_SHAPE = _WithSpec

CLUSTER_SCOPED = frozenset(
    {
        "Node",
        "Namespace",
        "PersistentVolume",
        "StorageClass",
        "CSINode",
        "CSIDriver",
        "VolumeAttachment",
        "NodeDrain",
        "PriorityClass",
        "RuntimeClass",
        "DeviceClass",
        "DeviceTaintRule",
        "ResourceSlice",
    }
)

SAVE_COMMAND = (
    "kubectl get -A -o json no,po,ns,deploy,rs,sts,controllerrevisions,jobs,cj,pdb,quota,svc,"
    "limits,sa,pc,runtimeclasses,pvc,pv,sc,csinodes,csidrivers,volumeattachments > cluster.json"
)
SAVE_PROFILES = "kubectl get -A -o json gpuprofiles >> cluster.json"
"""Saves the GpuProfiles. It is separate, since kubectl saves nothing if the cluster lacks a kind."""


def kind_name(group: str, kind: str) -> str:
    """Returns the kind, with its group if it is another operator's Job."""
    return f"{kind}.{group}" if kind == "Job" and group not in ("", "batch") else kind

"""The fields of Kubernetes' pod and node JSON that Reberth reads. msgspec skips the rest unparsed.

Parts that the pods of a workload have in common stay `Raw`, so that `decode` can turn each distinct
text into one shared value.
"""

from functools import lru_cache
from typing import Generic, TypeVar

from msgspec import Raw, Struct, field, structs

from reberth.model.node import Taint
from reberth.model.pod import InlineDisk, Owner
from reberth.model.selectors import NodeTerm, Requirement

T = TypeVar("T")
Quantities = dict[str, str | int | float]

NULL = Raw(b"null")
"""The value of a `Raw` field that the JSON lacks."""


class _Wire(Struct, rename="camel", gc=False, omit_defaults=True):
    pass


class WireMetadata(_Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: Raw = NULL
    annotations: dict[str, Raw] | None = None
    owner_references: list[Owner] | None = None


class WireResource(_Wire):
    metadata: WireMetadata = field(default_factory=WireMetadata)


@lru_cache(maxsize=1)  # a watch and the ledger both keep each object's number, and so share it
def version_number(resource_version: str) -> int:
    """Returns a resourceVersion as a number, or 0 if it is none."""
    return int(resource_version) if resource_version.isdecimal() else 0


class WireCondition(_Wire):
    type: str = ""
    status: str = ""
    reason: str = ""


class ContainerResources(_Wire):
    requests: Quantities | None = None
    limits: Quantities | None = None


class Port(_Wire):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = ""


class _RestartRule(_Wire):
    action: str = ""


class _Mount(_Wire):
    bind_mount_options: list[str] | None = None


class _SecurityContext(_Wire):
    ulimits: object = None


class Container(_Wire):
    name: str = ""
    resources: ContainerResources | None = None
    restart_policy: str = ""
    ports: list[Port] | None = None
    restart_policy_rules: list[_RestartRule] | None = None
    volume_mounts: list[_Mount] | None = None
    security_context: _SecurityContext | None = None


class ContainerStatus(_Wire):
    name: str = ""
    resources: Raw = NULL
    allocated_resources: Raw = NULL


class _Named(_Wire):
    name: str = ""


class _Present(_Wire):
    pass


class _Claim(_Wire):
    claim_name: str = ""


class _EmptyDir(_Wire):
    medium: str = ""


class _ClaimSpec(_Wire):
    storage_class_name: str | None = None
    volume_name: str = ""
    selector: _Present | None = None


class _ClaimTemplate(_Wire):
    spec: _ClaimSpec = field(default_factory=_ClaimSpec)


class _Ephemeral(_Wire):
    volume_claim_template: _ClaimTemplate = field(default_factory=_ClaimTemplate)


class _Disk(_Wire):
    id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    pd_name: str = ""


class Volume(_Wire):
    name: str = ""
    persistent_volume_claim: _Claim | None = None
    ephemeral: _Ephemeral | None = None
    empty_dir: _EmptyDir | None = None
    projected: Raw = NULL
    gce_persistent_disk: _Disk | None = None
    aws_elastic_block_store: _Disk | None = None
    azure_disk: _Disk | None = None
    cinder: _Disk | None = None
    vsphere_volume: _Disk | None = None
    portworx_volume: _Disk | None = None
    iscsi: _Disk | None = None
    rbd: _Disk | None = None

    def inline_disk(self) -> InlineDisk | None:
        for source in _DISK_SOURCES:
            if disk := getattr(self, source.name):
                return InlineDisk(self.name, source.encode_name, disk.id or disk.disk_uri or disk.pd_name)
        return None


_DISK_SOURCES = [source for source in structs.fields(Volume) if source.type == _Disk | None]


class _SchedulingGroup(_Wire):
    pod_group_name: str | None = None


class _WorkloadRef(_Wire):
    name: str = ""
    pod_group: str = ""
    pod_group_replica_key: str = ""


class GroupedSpec(_Wire):
    """The fields of a pod's spec that name its group: `workloadRef` in Kubernetes 1.35, the other since."""

    scheduling_group: _SchedulingGroup | None = None
    workload_ref: _WorkloadRef | None = None

    def group_name(self) -> str:
        if self.workload_ref:
            return "/".join(filter(None, structs.astuple(self.workload_ref)))
        return (self.scheduling_group.pod_group_name or "") if self.scheduling_group else ""


class ClaimEntry(_Wire):
    name: str = ""
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class PodSpec(GroupedSpec):
    node_name: str = ""
    scheduler_name: str = ""
    priority: int | None = None
    termination_grace_period_seconds: int | None = None
    preemption_policy: str | None = None
    restart_policy: str | None = None
    host_network: bool = False
    host_users: bool | None = None
    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    resources: ContainerResources | None = None
    overhead: Quantities | None = None
    tolerations: Raw = NULL
    node_selector: Raw = NULL
    affinity: Raw = NULL
    topology_spread_constraints: Raw = NULL
    volumes: list[Volume] | None = None
    scheduling_gates: list[_Named] | None = None
    resource_claims: list[ClaimEntry] | None = None


class PodStatus(_Wire):
    phase: str = "Pending"
    reason: str = ""
    start_time: str | None = None
    nominated_node_name: str = ""
    conditions: list[WireCondition] | None = None
    container_statuses: list[ContainerStatus] | None = None
    init_container_statuses: list[ContainerStatus] | None = None
    resources: ContainerResources | None = None
    allocated_resources: Quantities | None = None
    resource_claim_statuses: list[ClaimEntry] | None = None
    extended_resource_claim_status: _Present | None = None


class WirePod(WireResource):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)


class NodeSpec(_Wire):
    unschedulable: bool = False
    taints: tuple[Taint, ...] | None = None


class _SystemInfo(_Wire):
    kubelet_version: str = ""


class NodeStatus(_Wire):
    declared_features: tuple[str, ...] | None = None
    node_info: _SystemInfo | None = None
    allocatable: Quantities | None = None
    conditions: list[WireCondition] | None = None


class WireNode(WireResource):
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


class WireSelector(_Wire):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Requirement, ...] | None = None


class NodeSelector(_Wire):
    node_selector_terms: tuple[NodeTerm, ...] | None = None


class PodAffinityTerm(_Wire):
    topology_key: str = ""
    label_selector: WireSelector | None = None
    namespaces: list[str] | None = None
    namespace_selector: WireSelector | None = None
    match_label_keys: tuple[str, ...] | None = None
    mismatch_label_keys: tuple[str, ...] | None = None


class Required(_Wire, Generic[T]):
    required: T | None = field(default=None, name="requiredDuringSchedulingIgnoredDuringExecution")


class Affinity(_Wire):
    node_affinity: Required[NodeSelector] | None = None
    pod_affinity: Required[list[PodAffinityTerm]] | None = None
    pod_anti_affinity: Required[list[PodAffinityTerm]] | None = None


class SpreadConstraint(_Wire):
    topology_key: str = ""
    max_skew: int = 1
    when_unsatisfiable: str = ""
    label_selector: WireSelector | None = None
    match_label_keys: tuple[str, ...] | None = None
    min_domains: int | None = None
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None

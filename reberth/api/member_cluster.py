"""MemberCluster: a cluster that waiting Jobs can be sent to, or taken from."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from reberth.api.base import Conditioned, Model, Name, NamespaceName, Resource, Timestamp, rules
from reberth.api.kinds import MEMBER_CLUSTER, Kind

LOCAL = "local"
REACHABLE = "Reachable"
KUBECONFIG_KEY = "kubeconfig"

LabelValue = Annotated[str, Field(max_length=63)]
_Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]
Quantity = Annotated[
    int | str,
    Field(json_schema_extra={"pattern": r"^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|[MGTP]|[KMGTP]i)?$", "minimum": 0}),
]


class Reachability(StrEnum):
    """The reasons of the condition Reachable."""

    CONNECTED = "Connected"
    CONNECTING = "Connecting"
    UNREACHABLE = "Unreachable"
    FORBIDDEN = "Forbidden"
    SECRET_MISSING = "SecretMissing"
    INVALID_KUBECONFIG = "InvalidKubeconfig"
    UNSAFE_KUBECONFIG = "UnsafeKubeconfig"


class ShapeTaint(Model):
    key: Annotated[str, Field(min_length=1, max_length=317)]
    value: LabelValue | None = None
    effect: _Effect = "NoSchedule"


class NodeShape(Model):
    labels: dict[str, LabelValue] = Field(min_length=1, max_length=64)
    """Those of such a node, its model of GPU among them. A node that has them all counts towards maxNodes."""
    allocatable: dict[str, Quantity] = Field(min_length=1, max_length=32)
    """What it has for pods once its DaemonSets run, such as {cpu: 90, memory: 700Gi, nvidia.com/gpu: 8}."""
    taints: list[ShapeTaint] | None = Field(None, max_length=16)
    """Those that it keeps once it is Ready."""
    max_nodes: int = Field(ge=0, le=5000)
    """How many of them the autoscaler may have in all."""


class ContextToleration(Model):
    key: Annotated[str, Field(min_length=1, max_length=317)]
    operator: Literal["Equal", "Exists"] = "Equal"
    value: LabelValue | None = None
    effect: _Effect | None = None


class CloneOverrides(Model):
    namespace: NamespaceName | None = None
    """Where every clone goes. Unset: to the namespace of its original's name."""
    storage_class: Name | None = None
    """For the clone's generic ephemeral volumes."""
    node_selector: dict[str, LabelValue] | None = Field(None, max_length=64)
    """Laid over the pods' own. An empty value takes that key out."""
    tolerations: list[ContextToleration] | None = Field(None, max_length=16)
    """Added to the pods' own."""
    image_registry: (
        Annotated[str, Field(pattern=r"^[A-Za-z0-9][-A-Za-z0-9._:/]*$", max_length=253)] | None
    ) = None
    """Takes the place of each image's registry. It may end in a path, such as mirror.example.com/team."""
    scheduler_name: Name | None = None
    """For the pods. Unset: their own, or the default scheduler in place of reberth."""


class MemberClusterSpec(Model):
    kubeconfig_secret: str | None = Field(None, pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)
    """A Secret in Reberth's namespace, with the key kubeconfig. The member local has none."""
    namespaces: list[
        Annotated[str, Field(pattern=r"^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$", max_length=63)]
    ] = Field(default_factory=list, max_length=1024, json_schema_extra={"x-kubernetes-list-type": "set"})
    """The namespaces whose Jobs may be sent here, or, unless it is local, taken from here. * is all."""
    allow_tokens: bool = True
    """Whether any namespace may send its Jobs here with a token of its own. Its editors then see this
    member's name and address. It has no effect on local."""
    costs: dict[str, Annotated[float, Field(ge=0, le=1e9)]] | None = Field(None, max_length=64)
    """Of one GPU for an hour, by model, in one currency for all members."""
    node_shapes: list[NodeShape] | None = Field(None, max_length=32)
    """The nodes that its autoscaler adds for pods that wait."""
    context: CloneOverrides = Field(default_factory=CloneOverrides)
    """What is changed in a Job that is sent here."""

    def allows(self, namespace: str) -> bool:
        return namespace in self.namespaces or "*" in self.namespaces


class MemberClusterStatus(Conditioned):
    free_gpus: dict[str, int] | None = None
    """By model, on nodes that take pods. Nodes with no model's label count as unknown."""
    waiting_jobs: int | None = None
    """GPU Jobs of which no pod has a node."""
    waiting_since: Timestamp | None = None
    """When the one that has waited longest began to."""


class MemberCluster(Resource):
    """A cluster that waiting Jobs can be sent to, or taken from. Reberth's own is named local."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                f"(self.metadata.name == '{LOCAL}') != has(self.spec.kubeconfigSecret)",
                f"every member but {LOCAL} needs kubeconfigSecret, and {LOCAL} takes none",
            )
        )
    )

    kind: ClassVar[Kind] = MEMBER_CLUSTER
    printer_columns: ClassVar[tuple[dict[str, Any], ...]] = (
        {"name": "State", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Reachable")].reason'},
        {"name": "Free", "type": "string", "jsonPath": ".status.freeGpus"},
        {"name": "Waiting", "type": "integer", "jsonPath": ".status.waitingJobs"},
        {"name": "Longest", "type": "date", "jsonPath": ".status.waitingSince"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    )

    spec: MemberClusterSpec
    status: MemberClusterStatus = Field(default_factory=MemberClusterStatus)

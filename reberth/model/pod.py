"""A pod, reduced to what placing and moving it depend on."""

from msgspec import Struct
from msgspec.structs import replace

from reberth.api.workload_ref import WorkloadRef
from reberth.model.node import Taint
from reberth.model.resources import Resources
from reberth.model.selectors import Labels, NodeTerm, Selector

EXPECTED = "after:"
"""Prefixes a pod's UID to give the UID of its replacement, while that does not exist yet."""


class Toleration(Struct, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            return taint.value_is(self.operator, self.value)
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)


class Owner(Struct, frozen=True, rename="camel", gc=False):
    """An owner reference."""

    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def ref(self, namespace: str) -> WorkloadRef:
        return WorkloadRef(namespace, self.group, self.kind, self.name)


class PodTerm(Struct, frozen=True):
    """One required term of pod affinity or anti-affinity."""

    topology_key: str
    selector: Selector | None
    """None matches no pod."""
    namespaces: frozenset[str] = frozenset()
    """With `namespace_selector` None too, the term means its own pod's namespace."""
    namespace_selector: Selector | None = None


class Spread(Struct, frozen=True):
    """A topology spread constraint with `whenUnsatisfiable: DoNotSchedule`."""

    topology_key: str
    max_skew: int
    selector: Selector | None
    match_label_keys: tuple[str, ...] = ()
    min_domains: int = 1
    honor_affinity: bool = True
    honor_taints: bool = False


class HostPort(Struct, frozen=True):
    port: int
    protocol: str = "TCP"
    ip: str = "0.0.0.0"

    def clashes(self, other: "HostPort") -> bool:
        return (
            self.port == other.port
            and self.protocol == other.protocol
            and (self.ip == other.ip or "0.0.0.0" in (self.ip, other.ip))
        )


class Ephemeral(Struct, frozen=True):
    """A generic ephemeral volume. Each pod gets its own PersistentVolumeClaim, called `<pod>-<name>`."""

    name: str
    storage_class: str | None = None
    """None is the cluster's default."""
    picks_volume: bool = False
    """Whether its claim asks for an existing volume, by name or by labels."""


class InlineDisk(Struct, frozen=True):
    """A volume that attaches a disk without a PersistentVolumeClaim."""

    name: str
    source: str
    """The volume's field, such as `awsElasticBlockStore`."""
    id: str = ""


class Volumes(Struct, frozen=True):
    claims: tuple[str, ...] = ()
    """Names of PersistentVolumeClaims."""
    ephemeral: tuple[Ephemeral, ...] = ()
    inline_disks: tuple[InlineDisk, ...] = ()
    disk_empty_dirs: tuple[str, ...] = ()


class PodClaim(Struct, frozen=True, gc=False):
    """An entry of a pod's `spec.resourceClaims`."""

    claim: str = ""
    """The ResourceClaim's name. Empty while it has yet to be generated."""
    template: str = ""


class PodInfo(Struct, frozen=True, kw_only=True, gc=False):
    uid: str
    name: str
    requests: Resources
    """Only amounts above zero, with one of `pods` if it is from a cluster. A ledger adds DRA devices."""
    stated: Resources | None = None
    """Its requests without those devices, if any were added."""
    devices: tuple[Resources, ...] = ()
    """If several containers run with devices, such as GPUs: those of each. `requests` has the total."""
    has_init_devices: bool = False
    """True if an init container that is no sidecar asks for devices."""
    namespace: str = ""
    version: int = 0
    """The object's resourceVersion; 0 when it did not come from a cluster."""
    created: str = ""
    """RFC 3339 in UTC, so that it sorts as text."""
    labels: Labels = {}
    annotations: Labels = {}
    """Only those that Reberth reads."""
    owner: Owner | None = None
    """The pod's controller."""
    scheduler: str = ""
    priority: int = 0
    grace: int = 0
    """Seconds that it may take to end."""
    preempts: bool = True
    restart_policy: str = "Always"
    scheduling_group: str = ""
    """The name of its group under Kubernetes' own gang scheduling."""
    gpu_share: str = ""
    """How it asks a GPU-sharing scheduler for part of a GPU, if it does."""

    node: str | None = None
    nominated: str | None = None
    gates: tuple[str, ...] = ()
    phase: str = "Pending"
    reason: str = ""
    started: str = ""
    """When its kubelet took the pod on, or rejected it. Kept only if it failed, or states a duration."""
    ready: bool = False
    terminating: bool = False
    surging: bool = False
    """Its status says that Reberth has detached it, or is about to."""

    tolerations: tuple[Toleration, ...] = ()
    node_selector: Labels = {}
    node_affinity: tuple[NodeTerm, ...] | None = None
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    volumes: Volumes = Volumes()
    resource_claims: tuple[PodClaim, ...] = ()
    has_extended_claim: bool = False
    """True if its scheduler has made a ResourceClaim for one of its extended resources."""
    features: tuple[str, ...] = ()
    """Those that its node must declare."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def own_requests(self) -> Resources:
        """What its containers request."""
        return self.requests if self.stated is None else self.stated

    @property
    def finished(self) -> bool:
        """True if it has succeeded or failed, and so takes no room. A terminating pod still does."""
        return self.phase in ("Succeeded", "Failed")

    @property
    def has_claims(self) -> bool:
        """True if it uses a PersistentVolumeClaim, by name or through a generic ephemeral volume."""
        return bool(self.volumes.claims or self.volumes.ephemeral)

    def without_devices(self) -> "PodInfo":
        """Returns the pod as it was before its claims were generated, and before a ledger counted them."""
        if self.stated is None and not self.resource_claims:
            return self
        claims = tuple(
            PodClaim(template=one.template) if one.template else one for one in self.resource_claims
        )
        return replace(self, requests=self.own_requests, stated=None, resource_claims=claims)

    def without_room(self) -> "PodInfo":
        """Returns the pod with no requests, claims or ports. A ledger would fill bare `requests` in again."""
        return replace(self, requests={}, stated=None, resource_claims=(), host_ports=())

    def sized_like(self, other: "PodInfo") -> "PodInfo":
        """Returns the pod with the other's requests and claims."""
        return replace(
            self, requests=other.requests, stated=other.stated, resource_claims=other.resource_claims
        )

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

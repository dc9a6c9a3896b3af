"""The kinds of object that Reberth reads or writes, and where the API server keeps each."""

from dataclasses import dataclass
from urllib.parse import quote

from reberth.api import names


@dataclass(frozen=True, slots=True)
class Kind:
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(
        self, namespace: str | None = None, name: str | None = None, subresource: str | None = None
    ) -> str:
        """Returns the URL path of a collection, an object or its subresource."""
        if name is not None and self.namespaced and not namespace:
            raise ValueError(f"{self.kind} {name} needs a namespace")
        parts = ["/apis" if "/" in self.api_version else "/api", self.api_version]
        if self.namespaced and namespace:
            parts += ["namespaces", _segment(namespace)]
        parts.append(self.plural)
        if name is not None:
            parts.append(_segment(name))
        if subresource:
            parts.append(subresource)
        return "/".join(parts)


def _segment(name: str) -> str:
    # An empty name would turn a call on one object, a delete too, into a call on the whole collection.
    if name in ("", ".", "..") or "/" in name:
        raise ValueError(f"{name!r} is not the name of a Kubernetes object")
    return quote(name, safe=":")


POD = Kind("v1", "Pod", "pods")
NODE = Kind("v1", "Node", "nodes", namespaced=False)
NAMESPACE = Kind("v1", "Namespace", "namespaces", namespaced=False)
EVENT = Kind("v1", "Event", "events")
SECRET = Kind("v1", "Secret", "secrets")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SERVICE = Kind("v1", "Service", "services")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", namespaced=False)
RESOURCE_QUOTA = Kind("v1", "ResourceQuota", "resourcequotas")
LIMIT_RANGE = Kind("v1", "LimitRange", "limitranges")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False)
RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")
CONTROLLER_REVISION = Kind("apps/v1", "ControllerRevision", "controllerrevisions")
JOB = Kind("batch/v1", "Job", "jobs")
CRON_JOB = Kind("batch/v1", "CronJob", "cronjobs")
DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
STORAGE_CLASS = Kind("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
CSI_NODE = Kind("storage.k8s.io/v1", "CSINode", "csinodes", namespaced=False)
CSI_DRIVER = Kind("storage.k8s.io/v1", "CSIDriver", "csidrivers", namespaced=False)
VOLUME_ATTACHMENT = Kind("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", namespaced=False)
DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", "deviceclasses", namespaced=False)
RESOURCE_SLICE = Kind("resource.k8s.io/v1", "ResourceSlice", "resourceslices", namespaced=False)
RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim", "resourceclaims")
RESOURCE_CLAIM_TEMPLATE = Kind("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates")
DEVICE_TAINT_RULES = tuple(
    Kind(f"resource.k8s.io/{version}", "DeviceTaintRule", "devicetaintrules", namespaced=False)
    for version in ("v1", "v1beta2", "v1alpha3")
)
"""A cluster serves any of these versions, or none."""
WEBHOOK_CONFIGURATION = Kind(
    "admissionregistration.k8s.io/v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
    namespaced=False,
)
VALIDATING_WEBHOOK_CONFIGURATION = Kind(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)
NODE_DRAIN = Kind(names.API_VERSION, "NodeDrain", "nodedrains", namespaced=False)
DEFRAG = Kind(names.API_VERSION, "Defrag", "defrags", namespaced=False)
DEFRAG_POLICY = Kind(names.API_VERSION, "DefragPolicy", "defragpolicies", namespaced=False)
REPAIR_POLICY = Kind(names.API_VERSION, "RepairPolicy", "repairpolicies", namespaced=False)
NODE_ROLLOUT = Kind(names.API_VERSION, "NodeRollout", "noderollouts", namespaced=False)
GPU_PROFILE = Kind(names.API_VERSION, "GpuProfile", "gpuprofiles")
MEMBER_CLUSTER = Kind(names.API_VERSION, "MemberCluster", "memberclusters", namespaced=False)
BALANCE_POLICY = Kind(names.API_VERSION, "BalancePolicy", "balancepolicies", namespaced=False)
JOB_TRANSFER = Kind(names.API_VERSION, "JobTransfer", "jobtransfers")
TRANSFER_REVIEW = Kind(names.API_VERSION, "TransferReview", "transferreviews")

"""Objects from keywords. Pods and workloads take those of `reberth.sandbox.builders.template`."""

from reberth.api import names
from reberth.sandbox.builders import (
    budget,
    container,
    deployment,
    job,
    manifest,
    metadata,
    node,
    pod,
    priority_class,
    stateful_set,
    template,
)

__all__ = [
    "budget",
    "claim",
    "container",
    "daemon_set",
    "deployment",
    "job",
    "metadata",
    "node",
    "node_drain",
    "node_rollout",
    "pod",
    "priority_class",
    "stateful_set",
    "template",
    "volume",
]


def daemon_set(name, *, namespace=None, **keywords):
    body = deployment(name, namespace=namespace, **keywords)
    del body["spec"]["replicas"]
    return {**body, "kind": "DaemonSet"}


def volume(name, *, node=None, zone=None, driver="disk.example.com", access="ReadWriteOnce", fields=None):
    """A PersistentVolume: local to `node`, or else a CSI volume, in `zone` if one is given."""
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [access], "storageClassName": ""}
    spec |= {"local": {"path": "/data"}} if node else {"csi": {"driver": driver, "volumeHandle": name}}
    if node or zone:
        key = "kubernetes.io/hostname" if node else "topology.kubernetes.io/zone"
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [node or zone]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return manifest("v1", "PersistentVolume", name, None, {**spec, **(fields or {})})


def claim(name, *, volume=None, access="ReadWriteOnce", storage_class="", namespace=None):
    spec = {
        "accessModes": [access],
        "resources": {"requests": {"storage": "1Gi"}},
        "storageClassName": storage_class,
        "volumeName": volume,
    }
    return manifest("v1", "PersistentVolumeClaim", name, namespace, spec)


def node_drain(*nodes, name=None, **spec):
    """`spec` takes the resource's own field names: `node_drain("n1", dryRun=True)`."""
    if nodes:
        spec["nodeNames"] = list(nodes)
    return manifest(names.API_VERSION, "NodeDrain", name or "-".join(("drain", *nodes)), None, spec)


def node_rollout(name="roll", *, pool="a", **spec):
    """A rollout of the nodes labelled with this pool. `spec` takes the resource's own field names."""
    spec.setdefault("nodeSelector", {"matchLabels": {"pool": pool}})
    return manifest(names.API_VERSION, "NodeRollout", name, None, spec)

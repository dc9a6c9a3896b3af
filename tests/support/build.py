"""Objects from keywords. Pods and workloads take those of `tools.builders.template`."""

from reberth.api import names
from tools.builders import container, deployment, metadata, node, pod, template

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


def stateful_set(name, *, replicas=1, namespace=None, fields=None, **keywords):
    """`fields` go in the workload's own spec, here and below; `spec` goes in its pods'."""
    body = deployment(name, replicas=replicas, namespace=namespace, **keywords)
    return {**body, "kind": "StatefulSet", "spec": {**body["spec"], "serviceName": name, **(fields or {})}}


def daemon_set(name, *, namespace=None, **keywords):
    body = deployment(name, namespace=namespace, **keywords)
    del body["spec"]["replicas"]
    return {**body, "kind": "DaemonSet"}


def job(
    name, *, replicas=1, backoff_limit=6, ignore_disruption=False, namespace=None, fields=None, **keywords
):
    pods = template(name, **keywords)
    pods["spec"].setdefault("restartPolicy", "Never")
    spec = {"parallelism": replicas, "completions": replicas, "backoffLimit": backoff_limit, "template": pods}
    if ignore_disruption:
        rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
        spec["podFailurePolicy"] = {"rules": [rule]}
    return _object("batch/v1", "Job", name, namespace, {**spec, **(fields or {})})


def budget(name, *, app=None, min_available=None, max_unavailable=None, namespace=None, fields=None):
    """A PodDisruptionBudget over the pods of `app`, which defaults to its own name."""
    spec = {
        "selector": {"matchLabels": {"app": app or name}},
        "minAvailable": min_available,
        "maxUnavailable": max_unavailable,
    }
    return _object("policy/v1", "PodDisruptionBudget", name, namespace, {**spec, **(fields or {})})


def volume(name, *, node=None, zone=None, driver="disk.example.com", access="ReadWriteOnce", fields=None):
    """A PersistentVolume: local to `node`, or else a CSI volume, in `zone` if one is given."""
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": [access], "storageClassName": ""}
    spec |= {"local": {"path": "/data"}} if node else {"csi": {"driver": driver, "volumeHandle": name}}
    if node or zone:
        key = "kubernetes.io/hostname" if node else "topology.kubernetes.io/zone"
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [node or zone]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return _object("v1", "PersistentVolume", name, None, {**spec, **(fields or {})})


def claim(name, *, volume=None, access="ReadWriteOnce", storage_class="", namespace=None):
    spec = {
        "accessModes": [access],
        "resources": {"requests": {"storage": "1Gi"}},
        "storageClassName": storage_class,
        "volumeName": volume,
    }
    return _object("v1", "PersistentVolumeClaim", name, namespace, spec)


def priority_class(name, value, *, preempts=True):
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
        "preemptionPolicy": "PreemptLowerPriority" if preempts else "Never",
    }


def node_drain(*nodes, name=None, **spec):
    """`spec` takes the resource's own field names: `node_drain("n1", dryRun=True)`."""
    if nodes:
        spec["nodeNames"] = list(nodes)
    return _object(names.API_VERSION, "NodeDrain", name or "-".join(("drain", *nodes)), None, spec)


def node_rollout(name="roll", *, pool="a", **spec):
    """A rollout of the nodes labelled with this pool. `spec` takes the resource's own field names."""
    spec.setdefault("nodeSelector", {"matchLabels": {"pool": pool}})
    return _object(names.API_VERSION, "NodeRollout", name, None, spec)


def _object(api_version, kind, name, namespace, spec):
    spec = {key: value for key, value in spec.items() if value is not None}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata(name, namespace), "spec": spec}

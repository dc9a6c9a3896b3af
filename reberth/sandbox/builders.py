"""Builds the nodes and workloads of `reberth sandbox` and `reberth demo`."""

from reberth.api import names
from reberth.model.resources import GPU
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet import statuses

IMAGE = "example.invalid/stand-in"
"""The image of every stand-in pod. It is never pulled."""


def node(name: str, *, gpu: int) -> Json:
    """Returns the manifest of a Ready node with this many GPUs."""
    room = statuses.NODE_DEFAULTS | _quantities(gpu)
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "beta.kubernetes.io/os": "linux",  # else the node controller adds it at some later time
    }
    status = {"capacity": room, "allocatable": room, "conditions": [statuses.node_ready("True")]}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": status,
    }


def pod(name: str, *, gpu: int = 0, cpu: int = 0, scheduler: str | None = None) -> Json:
    """Returns a pod with no controller, labelled app=`name`."""
    spec = {**_pod_spec(gpu, cpu), "schedulerName": scheduler}
    metadata = {"name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def deployment(name: str, *, gpu: int = 0, cpu: int = 0) -> Json:
    """Returns a Deployment whose pods are labelled app=`name`."""
    template = {"metadata": {"labels": {"app": name}}, "spec": _pod_spec(gpu, cpu)}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def gang(name: str, *, size: int, gpu: int = 0, cpu: int = 0) -> Json:
    """Returns an Indexed Job that fails if it loses a pod. Its pods are one gang, labelled app=`name`."""
    labels = {"app": name, names.GANG_LABEL: name}
    template = {"metadata": {"labels": labels}, "spec": {**_pod_spec(gpu, cpu), "restartPolicy": "Never"}}
    spec = {"completionMode": "Indexed", "parallelism": size, "completions": size, "backoffLimit": 0}
    spec["template"] = template
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def _pod_spec(gpu: int, cpu: int) -> Json:
    resources = {"requests": _quantities(gpu, cpu), "limits": _quantities(gpu)}
    return {"containers": [{"name": "main", "image": IMAGE, "resources": resources}]}


def _quantities(gpu: int, cpu: int = 0) -> dict[str, str]:
    return {name: str(count) for name, count in {GPU: gpu, "cpu": cpu}.items() if count}

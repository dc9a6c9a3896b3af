"""Builds Kubernetes objects from a few keywords, for the sandbox, the demo, the tests and the benchmarks."""

from typing import Any

from reberth.api import names
from reberth.model.resources import GPU
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet import behaviour, statuses

IMAGE = "example.invalid/stand-in"
"""The image of every stand-in pod. It is never pulled."""


def node(
    name: str,
    *,
    gpu: int = 8,
    cpu: int | str = 64,
    memory: str = "512Gi",
    pods: int = 110,
    resources: Json | None = None,
    zone: str | None = None,
    labels: dict[str, str] | None = None,
    taints: list[Json] | None = None,
    unschedulable: bool = False,
    fault: str | None = None,
) -> Json:
    """Returns a Ready node. `resources` adds further resources, and `fault` is a NodeFault."""
    room = {**statuses.NODE_DEFAULTS, **_quantities(gpu, cpu, memory, resources), "pods": str(pods)}
    well_known = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "beta.kubernetes.io/os": "linux",  # else the node controller adds it at some later time
        **({"topology.kubernetes.io/zone": zone} if zone else {}),
    }
    annotations = {behaviour.FAULT_ANNOTATION: fault} if fault else {}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": well_known | (labels or {}), "annotations": annotations},
        "spec": {"taints": taints or [], "unschedulable": unschedulable},
        "status": {"capacity": room, "allocatable": dict(room), "conditions": [statuses.node_ready("True")]},
    }


def container(
    name: str = "main",
    *,
    gpu: int = 0,
    cpu: int | str = 0,
    memory: str | None = None,
    resources: Json | None = None,
    **fields: Any,
) -> Json:
    """Returns a container. `fields` are further fields of it, such as restartPolicy or ports."""
    wanted = _quantities(gpu, cpu, memory, resources)
    limits = {key: value for key, value in wanted.items() if key not in ("cpu", "memory")}
    return {
        "name": name,
        "image": IMAGE,
        "resources": {"requests": wanted, "limits": limits},
        **fields,
    }


def template(
    app: str,
    *,
    gpu: int = 0,
    cpu: int | str = 0,
    memory: str | None = None,
    resources: Json | None = None,
    scheduler: str | None = None,
    priority_class: str | None = None,
    node_selector: dict[str, str] | None = None,
    tolerations: list[Json] | None = None,
    labels: dict[str, str] | None = None,
    annotations: dict[str, str] | None = None,
    spec: Json | None = None,
    **settings: Any,
) -> Json:
    """Returns a pod template labelled app=`app`. `spec` overrides fields; `settings` are PodBehaviour's."""
    fields = {
        "containers": [container(gpu=gpu, cpu=cpu, memory=memory, resources=resources)],
        "schedulerName": scheduler,
        "priorityClassName": priority_class,
        "nodeSelector": node_selector,
        "tolerations": tolerations,
        **(spec or {}),
    }
    return {
        "metadata": {
            "labels": {"app": app, **(labels or {})},
            "annotations": {**behaviour_annotations(**settings), **(annotations or {})},
        },
        "spec": {key: value for key, value in fields.items() if value is not None},
    }


def pod(name: str, *, node: str | None = None, namespace: str | None = None, **keywords: Any) -> Json:
    """Returns a pod with no controller, already bound if `node` is given. `keywords` are `template`'s."""
    body = template(name, **keywords)
    if node:
        body["spec"]["nodeName"] = node
    body["metadata"].update(metadata(name, namespace))
    return {"apiVersion": "v1", "kind": "Pod", **body}


def deployment(name: str, *, replicas: int = 1, namespace: str | None = None, **keywords: Any) -> Json:
    """Returns a Deployment. `keywords` are passed to `template`."""
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, **keywords)}
    return manifest("apps/v1", "Deployment", name, namespace, {**spec, "replicas": replicas})


def stateful_set(
    name: str, *, replicas: int = 1, namespace: str | None = None, fields: Json | None = None, **keywords: Any
) -> Json:
    """Returns a StatefulSet. `fields` go in its own spec, here and below; `spec` goes in its pods'."""
    body = deployment(name, replicas=replicas, namespace=namespace, **keywords)
    return {**body, "kind": "StatefulSet", "spec": {**body["spec"], "serviceName": name, **(fields or {})}}


def job(
    name: str,
    *,
    replicas: int = 1,
    backoff_limit: int = 6,
    ignore_disruption: bool = False,
    namespace: str | None = None,
    fields: Json | None = None,
    **keywords: Any,
) -> Json:
    """Returns a Job. With `ignore_disruption`, an evicted pod counts as no failure."""
    pods = template(name, **keywords)
    pods["spec"].setdefault("restartPolicy", "Never")
    spec = {"parallelism": replicas, "completions": replicas, "backoffLimit": backoff_limit, "template": pods}
    if ignore_disruption:
        rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
        spec["podFailurePolicy"] = {"rules": [rule]}
    return manifest("batch/v1", "Job", name, namespace, {**spec, **(fields or {})})


def gang(name: str, *, size: int, **keywords: Any) -> Json:
    """Returns an Indexed Job that fails if it loses a pod. Its pods are one gang, labelled app=`name`."""
    fields, labels = {"completionMode": "Indexed"}, {names.GANG_LABEL: name}
    return job(name, replicas=size, backoff_limit=0, fields=fields, labels=labels, **keywords)


def budget(
    name: str,
    *,
    app: str | None = None,
    min_available: int | str | None = None,
    max_unavailable: int | str | None = None,
    namespace: str | None = None,
    fields: Json | None = None,
) -> Json:
    """Returns a PodDisruptionBudget over the pods of `app`, which defaults to its own name."""
    spec = {
        "selector": {"matchLabels": {"app": app or name}},
        "minAvailable": min_available,
        "maxUnavailable": max_unavailable,
    }
    return manifest("policy/v1", "PodDisruptionBudget", name, namespace, {**spec, **(fields or {})})


def priority_class(name: str, value: int, *, preempts: bool = True) -> Json:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
        "preemptionPolicy": "PreemptLowerPriority" if preempts else "Never",
    }


def namespace(name: str, labels: dict[str, str] | None = None) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}}


def role_binding(role: str, subject: Json) -> Json:
    """Returns a RoleBinding, named after the ClusterRole that it gives to the subject."""
    group = "rbac.authorization.k8s.io"
    return {
        "apiVersion": f"{group}/v1",
        "kind": "RoleBinding",
        "metadata": {"name": role},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
        "subjects": [subject],
    }


def manifest(api_version: str, kind: str, name: str, namespace: str | None, spec: Json) -> Json:
    """Returns an object of any kind, without the fields of `spec` that are None."""
    spec = {key: value for key, value in spec.items() if value is not None}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata(name, namespace), "spec": spec}


def behaviour_annotations(**settings: Any) -> dict[str, str]:
    """Returns the annotations that set these fields of PodBehaviour on a pod."""
    behaviour.PodBehaviour(**settings)  # refuses an unknown name
    return {behaviour.PREFIX + name.replace("_", "-"): str(value).lower() for name, value in settings.items()}


def metadata(name: str, namespace: str | None = None) -> Json:
    return {"name": name, "namespace": namespace} if namespace else {"name": name}


def _quantities(gpu: int, cpu: int | str, memory: str | None, others: Json | None) -> dict[str, str]:
    wanted = {GPU: gpu, "cpu": cpu, "memory": memory, **(others or {})}
    return {name: str(quantity) for name, quantity in wanted.items() if quantity}

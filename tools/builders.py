"""Builds Kubernetes objects from a few keywords, for the tests, the tools and the benchmarks."""

from typing import Any

from reberth.model.resources import GPU
from reberth.sandbox import builders
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet import behaviour, statuses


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
    body = builders.node(name, gpu=gpu)
    body["metadata"]["labels"] |= ({"topology.kubernetes.io/zone": zone} if zone else {}) | (labels or {})
    body["metadata"]["annotations"] = {behaviour.FAULT_ANNOTATION: fault} if fault else {}
    body["spec"] = {"taints": taints or [], "unschedulable": unschedulable}
    body["status"].update(capacity=room, allocatable=dict(room))
    return body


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
        "image": builders.IMAGE,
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
    **settings: float | bool,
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
    body = builders.deployment(name) | {"metadata": metadata(name, namespace)}
    body["spec"].update(replicas=replicas, template=template(name, **keywords))
    return body


def behaviour_annotations(**settings: float | bool) -> dict[str, str]:
    """Returns the annotations that set these fields of PodBehaviour on a pod."""
    behaviour.PodBehaviour(**settings)  # refuses an unknown name
    return {behaviour.PREFIX + name.replace("_", "-"): str(value).lower() for name, value in settings.items()}


def metadata(name: str, namespace: str | None = None) -> Json:
    return {"name": name, "namespace": namespace} if namespace else {"name": name}


def _quantities(gpu: int, cpu: int | str, memory: str | None, others: Json | None) -> dict[str, str]:
    wanted = {GPU: gpu, "cpu": cpu, "memory": memory, **(others or {})}
    return {name: str(quantity) for name, quantity in wanted.items() if quantity}

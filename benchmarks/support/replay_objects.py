"""Pods, nodes and DRA's objects as an API server lists them: with defaults, status and managed fields."""

import json

from benchmarks.support import fleet
from reberth.api.names import MODEL_LABEL
from reberth.model.objects import Json
from reberth.model.resources import GPU
from reberth.sandbox import dra as dra_objects

_POD_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_LONG_AGO = "2025-06-01T00:00:00Z"
_PRODUCTS = {"A100": dra_objects.A100, "H100": "NVIDIA H100 80GB HBM3"}
_IS_H100 = "device.attributes['gpu.nvidia.com'].productName.lowerAscii().matches('^.*h100.*$')"
_NODE_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def pod_text(workload: fleet.Workload, *, rules: bool, dra: bool = False) -> bytes:
    """A template for `%`, with a place for each field in which the workload's pods differ."""
    pod, now = workload.template(rules=rules, dra=dra), "%(time)b"
    prefix, token = f"{workload.name}-{workload.revision}-", "kube-api-access-%(suffix)b"
    container = pod["spec"]["containers"][0]
    container |= {
        "ports": [{"name": "http", "containerPort": 8000, "protocol": "TCP"}],
        "env": [{"name": "MODEL", "value": workload.name}],
        "volumeMounts": [{"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}],
        "imagePullPolicy": "IfNotPresent",
    }
    pod["spec"]["tolerations"] += [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    ]
    pod["spec"] |= {
        "volumes": [{"name": token, "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}],
        "nodeName": "%(node)b",
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "serviceAccountName": "default",
        "schedulerName": "default-scheduler",
        "priority": 0,
        "preemptionPolicy": "PreemptLowerPriority",
    }
    running = {
        "name": "main",
        "state": {"running": {"startedAt": now}},
        "ready": True,
        "restartCount": 0,
        "image": container["image"],
        "containerID": "containerd://%(container)b",
        "allocatedResources": container["resources"]["requests"],
        "resources": container["resources"],
    }
    pod["status"] = {
        "phase": "Running",
        "conditions": [{"type": c, "status": "True", "lastTransitionTime": now} for c in _POD_CONDITIONS],
        "podIP": "%(address)b",
        "startTime": now,
        "containerStatuses": [running],
        "qosClass": "Guaranteed",
    }
    if "resourceClaims" in pod["spec"]:
        pod["status"]["resourceClaimStatuses"] = [{"name": "gpu", "resourceClaimName": _claim_name(workload)}]
    pod["metadata"] |= {
        "name": prefix + "%(suffix)b",
        "generateName": prefix,
        "namespace": workload.namespace,
        "uid": "%(uid)b",
        "resourceVersion": "%(version)b",
        "creationTimestamp": now,
        "annotations": {"prometheus.io/scrape": "true"},
        "ownerReferences": [workload.reference()],
        "managedFields": [
            _managed("kube-controller-manager", {"spec": pod["spec"]}, now),
            _managed("kubelet", {"status": pod["status"]}, now),
        ],
    }
    return _compact(pod)


def node_text(index: int, *, dra: bool = False) -> bytes:
    node, now = fleet.node(index), _LONG_AGO
    status = node["status"]
    if dra:
        del status["allocatable"][GPU]
    status["conditions"] += [
        {"type": c, "status": "False", "lastHeartbeatTime": now} for c in _NODE_PRESSURES
    ]
    status["capacity"] = status["allocatable"]
    status["images"] = [{"names": [f"service-{i}@sha256:{i:064x}"], "sizeBytes": 2**30} for i in range(30)]
    node["metadata"] |= {"resourceVersion": str(index + 1), "managedFields": [_managed("kubelet", node, now)]}
    return _compact(node)


def class_texts() -> list[bytes]:
    return [_stored(body, number) for number, body in enumerate(dra_objects.device_classes())]


def slice_text(index: int) -> bytes:
    product = _PRODUCTS[fleet.node(index)["metadata"]["labels"][MODEL_LABEL]]
    [body] = dra_objects.resource_slices(fleet.node_name(index), 8, product=product)
    return _stored(body, index)


def template_text(workload: fleet.Workload, number: int) -> bytes:
    body = _claim_template(workload)
    body["metadata"]["namespace"] = workload.namespace
    return _stored(body, number)


def claim_text(workload: fleet.Workload) -> bytes:
    """A template for `%`, like that of the pod, with a place `gpuN` for each device too."""
    name, node = f"{workload.name}-{workload.revision}-%(suffix)b", "%(node)b"
    results = [
        {"request": "gpu", "driver": dra_objects.DRIVER, "pool": node, "device": f"%(gpu{number})b"}
        for number in range(workload.size[0])
    ]
    on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    status = {
        "allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [on_node]}},
        "reservedFor": [{"resource": "pods", "name": name, "uid": "%(uid)b"}],
    }
    spec = _claim_template(workload)["spec"]["spec"]
    metadata = {
        "name": _claim_name(workload),
        "generateName": f"{name}-gpu-",
        "namespace": workload.namespace,
        "uid": "claim-%(uid)b",
        "resourceVersion": "%(version)b",
        "creationTimestamp": "%(time)b",
        "annotations": {"resource.kubernetes.io/pod-claim-name": "gpu"},
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": "%(uid)b", "controller": True}
        ],
        "finalizers": ["resource.kubernetes.io/delete-protection"],
    }
    metadata["managedFields"] = [
        _managed("kube-controller-manager", {"metadata": metadata, "spec": spec}, "%(time)b"),
        _managed("kube-scheduler", {"status": status}, "%(time)b"),
    ]
    return _compact({"metadata": metadata, "spec": spec, "status": status})


def _claim_name(workload: fleet.Workload) -> str:
    return f"{workload.name}-{workload.revision}-%(suffix)b-gpu"


def _claim_template(workload: fleet.Workload) -> Json:
    gpus = workload.size[0]
    return dra_objects.claim_template(workload.name, gpus, selector=_IS_H100 if gpus >= 4 else None)


def _stored(body: Json, number: int) -> bytes:
    uid, managed = (
        f"{body['kind']}-{number}",
        _managed("driver", {"spec": dict.fromkeys(body["spec"])}, _LONG_AGO),
    )
    body["metadata"] |= {"uid": uid, "resourceVersion": str(number + 1), "managedFields": [managed]}
    return _compact(body)


def _managed(manager: str, part: Json, time: str) -> Json:
    return {"manager": manager, "operation": "Update", "time": time, "fieldsV1": _fields(part)}


def _fields(value: object) -> Json:
    if isinstance(value, list):
        return {f'k:{{"name":"{index}"}}': _fields(item) for index, item in enumerate(value[:2])}
    return {f"f:{key}": _fields(item) for key, item in value.items()} if isinstance(value, dict) else {}


def _compact(body: Json) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()

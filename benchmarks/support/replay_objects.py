"""Pods and nodes as an API server lists them: with defaults, status and managed fields."""

import json

from benchmarks.support import fleet
from reberth.model.objects import Json

_POD_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_NODE_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def pod_text(workload: fleet.Workload, *, rules: bool) -> bytes:
    """A template for `%`, with a place for each field in which the workload's pods differ."""
    pod, now = workload.template(rules=rules), "%(time)b"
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


def node_text(index: int) -> bytes:
    node, now = fleet.node(index), "2025-06-01T00:00:00Z"
    status = node["status"]
    status["conditions"] += [
        {"type": c, "status": "False", "lastHeartbeatTime": now} for c in _NODE_PRESSURES
    ]
    status["capacity"] = status["allocatable"]
    status["images"] = [{"names": [f"service-{i}@sha256:{i:064x}"], "sizeBytes": 2**30} for i in range(30)]
    node["metadata"] |= {"resourceVersion": str(index + 1), "managedFields": [_managed("kubelet", node, now)]}
    return _compact(node)


def _managed(manager: str, part: Json, time: str) -> Json:
    return {"manager": manager, "operation": "Update", "time": time, "fieldsV1": _fields(part)}


def _fields(value: object) -> Json:
    if isinstance(value, list):
        return {f'k:{{"name":"{index}"}}': _fields(item) for index, item in enumerate(value[:2])}
    return {f"f:{key}": _fields(item) for key, item in value.items()} if isinstance(value, dict) else {}


def _compact(body: Json) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()

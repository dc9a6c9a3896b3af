"""The statuses that a kubelet reports, as strategic merge patches, which keep others' conditions."""

from datetime import UTC, datetime

from reberth.sandbox.client import Json

NODE_DEFAULTS = {"cpu": "64", "memory": "512Gi", "ephemeral-storage": "1Ti", "pods": "110"}


def condition_status(item: Json, kind: str) -> str | None:
    conditions = item.get("status", {}).get("conditions", ())
    return next((str(found["status"]) for found in conditions if found["type"] == kind), None)


def node_ready(status: str) -> Json:
    reason = {"True": "KubeletReady", "False": "KubeletNotReady", "Unknown": "NodeStatusUnknown"}[status]
    return {**_condition("Ready", status), "reason": reason, "lastHeartbeatTime": _now()}


def rejected(reason: str, message: str) -> Json:
    return {"phase": "Failed", "reason": reason, "message": f"Pod was rejected: {message}"}


def creating(pod: Json) -> Json:
    return _status(pod, "Pending", {"waiting": {"reason": "ContainerCreating"}}, ready=False)


def running(pod: Json, address: str, *, ready: bool) -> Json:
    status = _status(pod, "Running", {"running": {"startedAt": _now()}}, ready=ready)
    return {**status, "podIP": address, "podIPs": [{"ip": address}]}


def exited(pod: Json, code: int) -> Json:
    ending = {"exitCode": code, "reason": "Error" if code else "Completed", "finishedAt": _now()}
    return _status(pod, "Failed" if code else "Succeeded", {"terminated": ending}, ready=False)


def _status(pod: Json, phase: str, state: Json, *, ready: bool) -> Json:
    gates = pod["spec"].get("readinessGates", ())
    gates_pass = all(condition_status(pod, gate["conditionType"]) == "True" for gate in gates)
    conditions = {"Initialized": True, "ContainersReady": ready, "Ready": ready and gates_pass}
    return {
        "phase": phase,
        "startTime": pod["status"].get("startTime") or _now(),
        "conditions": [
            _condition(kind, str(holds))
            for kind, holds in {**conditions, "PodScheduled": True}.items()
            if condition_status(pod, kind) != str(holds)
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "ready": ready,
                "started": phase == "Running",
                "restartCount": 0,
                "state": state,
            }
            for container in pod["spec"]["containers"]
        ],
    }


def _condition(kind: str, status: str) -> Json:
    return {"type": kind, "status": status, "lastTransitionTime": _now()}


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

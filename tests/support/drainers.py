"""Other tools that drain: the real `kubectl drain`, and stand-ins that call the API as their namesakes do.

Each stand-in keeps its tool's marks, request body, handling of answers and way of telling that a pod has
gone. Their pauses are shorter. Each is a function that returns once the node is empty, or raises.
"""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from reberth.model.resources import GPU
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.kubelet import admission
from reberth.sandbox.waiting import wait_for

DRIVER_STATE = "nvidia.com/gpu-driver-upgrade-state"
KARPENTER_TAINT = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
AUTOSCALER_TAINT = {"key": "ToBeDeletedByClusterAutoscaler", "value": "1", "effect": "NoSchedule"}


class KubectlDrain:
    """A `kubectl drain` that runs in the background, for a `with` block."""

    def __init__(self, kubectl, kubeconfig, folder, *arguments):
        command = [kubectl, f"--kubeconfig={kubeconfig}", "drain", "--ignore-daemonsets", *arguments]
        env = {**os.environ, "KUBECACHEDIR": str(folder / "kubectl-cache")}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen(command, env=env, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def succeeds(self, timeout=120):
        """Returns all that it has printed, once it has exited with 0."""
        output, _ = self.process.communicate(timeout=timeout)
        assert self.process.returncode == 0, output
        return output


def evict(client, pod, *, version="policy/v1", annotations=None, **delete_options):
    """Sends one eviction, and returns the HTTP status and the message."""
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    body = {"apiVersion": version, "kind": "Eviction", "metadata": metadata, "deleteOptions": delete_options}
    try:
        client.request("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", body)
    except RequestFailed as error:
        return error.status, str(error)
    return 201, ""


def cordon(client, node, closed=True):
    client.patch("Node", node, {"spec": {"unschedulable": closed or None}})


def descheduler(client, pod):
    notes = {"requested-by": "sigs.k8s.io/descheduler", "reason": "triggered by default/LowNodeUtilization"}
    return evict(client, pod, annotations=notes)


def karpenter(client, node):
    """Taints and does not cordon. Evicts by UID with a back-off, and lists the node's pods each round."""
    labels = {"node.kubernetes.io/exclude-from-external-load-balancers": "karpenter"}
    client.patch("Node", node, {"metadata": {"labels": labels}, "spec": {"taints": [KARPENTER_TAINT]}})
    pause, deadline = 0.1, time.monotonic() + 120
    while pods := _evictable(client, node):
        assert time.monotonic() < deadline, f"{node} still has {len(pods)} pods"
        for pod in (pod for pod in pods if "deletionTimestamp" not in pod["metadata"]):
            status, message = evict(client, pod, preconditions={"uid": pod["metadata"]["uid"]})
            assert status in (201, 404, 409, 429), message
        time.sleep(pause := min(2 * pause, 1))


def cluster_autoscaler(client, node, time_is_up=lambda: False):
    """Evicts by name with a `policy/v1beta1` body. After two minutes it reopens the node, and raises."""
    client.patch("Node", node, {"spec": {"taints": [AUTOSCALER_TAINT], "unschedulable": True}})
    deadline, pods = time.monotonic() + 120, _evictable(client, node)

    def evict_until_accepted(pod):
        while evict(client, pod, version="policy/v1beta1", gracePeriodSeconds=30)[0] not in (201, 404):
            if time.monotonic() > deadline or time_is_up():
                return False
            time.sleep(1)
        return True

    if not all(_at_once(evict_until_accepted, pods)):
        client.patch("Node", node, {"spec": {"taints": None, "unschedulable": None}})
        raise TimeoutError(f"the scale-down of {node} has failed")
    wait_for(lambda: all(_now(client, pod, "spec", "nodeName") != node for pod in pods), "the pods to go")


def gpu_operator(client, node):
    """Evicts the GPU pods by name with no pause, as kubectl's library does there. Returns how many tries."""
    client.patch("Node", node, {"metadata": {"labels": {DRIVER_STATE: "pod-deletion-required"}}})
    cordon(client, node)
    deadline = time.monotonic() + 120

    def evict_until_accepted(pod):
        tries = 1
        while (answer := evict(client, pod))[0] not in (201, 404):
            assert answer[0] == 429, answer
            assert time.monotonic() < deadline, answer
            tries += 1
        wait_for(lambda: _now(client, pod, "metadata", "uid") != pod["metadata"]["uid"], "the pod to go")
        return tries

    pods = [pod for pod in _evictable(client, node) if admission.requests(pod).get(GPU)]
    return sum(_at_once(evict_until_accepted, pods))


def _evictable(client, node):
    def is_daemon(pod):
        return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", ()))

    return [pod for pod in client.list("Pod", fields=f"spec.nodeName={node}") if not is_daemon(pod)]


def _now(client, pod, part, field):
    live = client.find("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])
    return live and live[part].get(field)


def _at_once(call, pods):
    with ThreadPoolExecutor(len(pods) or 1) as pool:
        return list(pool.map(call, pods))

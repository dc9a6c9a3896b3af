"""Stands in for a scheduler until the first pods of a scenario with DRA nodes have their nodes and devices.

A kubelet rejects a pod that is created on a DRA node and asks for nvidia.com/gpu, so the sandbox's placer
will not do. A taint keeps the real schedulers away meanwhile.
"""

from reberth.sandbox.dra import GPU_CLASS
from tests.support import dra

NOT_YET = {"key": "example.com/being-built", "effect": "NoSchedule"}
_FINALIZER = "resource.kubernetes.io/delete-protection"
_FOR_EXTENDED = {"resource.kubernetes.io/extended-resource-claim": "true"}
_FIRST_REQUEST = "container-0-request-0"


class FirstPods:
    def __init__(self, cluster, scenario):
        self._cluster, self._scenario = cluster, scenario
        self._workloads = {workload.name: workload for workload in scenario.workloads}
        self._indices = {name: iter(range(len(workload.on))) for name, workload in self._workloads.items()}
        self._bound, self._served = {}, set()

    def place(self, pods):
        """Binds those of the scenario's pods that are new, and allocates the claims that exist by now."""
        for pod in pods:
            meta = pod["metadata"]
            if meta["namespace"] != self._scenario.name or meta["uid"] in self._served:
                continue
            workload = self._workloads[meta["labels"]["app"]]
            if meta["uid"] not in self._bound:
                index = self._bound[meta["uid"]] = next(self._indices[workload.name])
                self._bind(pod, workload, workload.on[index])
            if self._allocate(pod, workload, self._bound[meta["uid"]]):
                self._served.add(meta["uid"])

    def open_nodes(self):
        for name in self._scenario.nodes:
            self._cluster.patch("Node", name, {"spec": {"taints": None}})

    def _bind(self, pod, workload, node):
        name, namespace, client = pod["metadata"]["name"], self._scenario.name, self._cluster.client
        if workload.model is None and node in self._scenario.devices:
            mapping = {"containerName": "main", "resourceName": "nvidia.com/gpu"}
            made = {"resourceClaimName": _extended_name(pod)}
            made["requestMappings"] = [mapping | {"requestName": _FIRST_REQUEST}]
            patch = {"status": {"extendedResourceClaimStatus": made}}
            client.patch("Pod", name, patch, namespace, subresource="status")
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}}
        path = client.path("Pod", namespace, name, "binding")
        client.request("POST", path, binding | {"target": {"name": node}})

    def _allocate(self, pod, workload, index):
        """Returns False while the pod's claim is still to be made from its template."""
        node, namespace = workload.on[index], self._scenario.name
        if node not in self._scenario.devices:
            return True
        if workload.model is None:
            name, request = self._create_extended_claim(pod, workload.gpu), _FIRST_REQUEST
        elif made := pod["status"].get("resourceClaimStatuses"):
            name, request = made[0]["resourceClaimName"], "gpu"
        else:
            return False
        devices = (f"gpu-{minor}" for minor in self._scenario.first_devices[workload.name, index])
        status = {"allocation": dra.allocation(node, *devices, request=request)}
        status["reservedFor"] = [dra.consumer(pod)]
        self._cluster.patch("ResourceClaim", name, {"metadata": {"finalizers": [_FINALIZER]}}, namespace)
        self._cluster.patch("ResourceClaim", name, {"status": status}, namespace, subresource="status")
        return True

    def _create_extended_claim(self, pod, count):
        request = dra.request(_FIRST_REQUEST, count, device_class=GPU_CLASS)
        claim = dra.claim(_extended_name(pod), request, namespace=self._scenario.name)
        owner = {"apiVersion": "v1", "kind": "Pod", "controller": True}
        owner |= {key: pod["metadata"][key] for key in ("name", "uid")}
        claim["metadata"] |= {"annotations": _FOR_EXTENDED, "ownerReferences": [owner]}
        return self._cluster.create(claim)["metadata"]["name"]


def _extended_name(pod):
    return f"{pod['metadata']['name']}-extended-resources-first"

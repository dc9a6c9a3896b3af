"""The oracle for clusters with DRA. It writes what the claim controller and earlier scheduling would have."""

from tests.differential.dra_clusters import NAMESPACE
from tests.differential.oracle import Oracle
from tests.support import dra

KINDS = ("DeviceClass", "DeviceTaintRule", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")


class DraOracle(Oracle):
    dra_gates = True

    def load(self, cluster, probes):
        """Puts this cluster in place of the last, with the templates and named claims of the probes."""
        for kind in "Pod", "Node", *KINDS:
            self.client.request("DELETE", self.client.path(kind, NAMESPACE), {"gracePeriodSeconds": 0})
        admin = {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}
        self.client.patch("Namespace", NAMESPACE, admin)
        objects = cluster.nodes + cluster.objects + [item for probe in probes for item in probe.objects]
        list(self._pool.map(self.client.create, objects))
        list(self._pool.map(self._create_resident, cluster.residents))
        list(self._pool.map(self._create_allocated, cluster.allocated))

    def _create(self, body):
        """Creates the pod and its templates' claims, and returns it with their names in its status."""
        pod = self.client.create(body)
        statuses = []
        for entry in pod["spec"].get("resourceClaims", ()):
            if "resourceClaimTemplateName" in entry:
                template = self.client.get(
                    "ResourceClaimTemplate", entry["resourceClaimTemplateName"], NAMESPACE
                )
                claim = dra.claim(f"{pod['metadata']['name']}-{entry['name']}") | {
                    "spec": template["spec"]["spec"]
                }
                claim["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": entry["name"]}
                statuses.append({"name": entry["name"], "resourceClaimName": self._create_owned(claim, pod)})
        return self._set_status(pod, resourceClaimStatuses=statuses) if statuses else pod

    def _create_allocated(self, held):
        pods = list(map(self._create_resident, held.pods))
        name = held.claim["metadata"]["name"]
        if pods and (made := pods[0]["status"].get("resourceClaimStatuses")):
            name = made[0]["resourceClaimName"]
        elif pods and "resourceClaims" not in pods[0]["spec"]:
            self._create_owned(held.claim, pods[0])
            mapping = {"containerName": "main", "resourceName": "nvidia.com/gpu", "requestName": "gpu"}
            extended = {"resourceClaimName": name, "requestMappings": [mapping]}
            self._set_status(pods[0], extendedResourceClaimStatus=extended)
        else:
            self.client.create(held.claim)
        status = {"allocation": held.allocation, "reservedFor": list(map(dra.consumer, pods))}
        self.client.patch("ResourceClaim", name, {"status": status}, NAMESPACE, subresource="status")

    def _create_owned(self, claim, pod):
        meta = pod["metadata"]
        owner = {
            "apiVersion": "v1",
            "kind": "Pod",
            "name": meta["name"],
            "uid": meta["uid"],
            "controller": True,
        }
        owned = claim | {"metadata": claim["metadata"] | {"ownerReferences": [owner]}}
        return self.client.create(owned, NAMESPACE)["metadata"]["name"]

    def _set_status(self, pod, **status):
        return self.client.patch(
            "Pod", pod["metadata"]["name"], {"status": status}, NAMESPACE, subresource="status"
        )

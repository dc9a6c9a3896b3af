"""Builds saved clusters with DRA, and asks the command line about them."""

import json

from reberth.sandbox import dra as nvidia
from tests.support import build, cli, dra

H100 = "NVIDIA H100 80GB HBM3"
NVIDIA = f"device.attributes['{nvidia.DRIVER}']"
IS_H100 = f"{NVIDIA}.productName.contains('H100')"


class Saved:
    """The objects of a cluster. Each pod is a ReplicaSet's, and claims through a template of its own name."""

    def __init__(self, *, extended_resource=False):
        self.objects = nvidia.device_classes(extended_resource)

    def node(self, name, gpus=0, *, devices=None, slices=None, plugin=0, **keywords):
        if devices is not None:
            slices = [nvidia.resource_slice(name, devices)]
        own = nvidia.resource_slices(name, gpus, **keywords) if gpus else slices or []
        self.objects += [build.node(name, gpu=plugin), *own]
        return own

    def pod(self, name, node=None, has=(), *requests, constraints=(), driver=nvidia.DRIVER, **keywords):
        """Adds a pod that has these devices of its node, and by default asks for as many GPUs."""
        requests = requests or [dra.request(count=len(has) or 1)]
        pod = self.plain(name, node, spec=dra.uses(name), **keywords)
        claim = dra.claim(f"{name}-gpu", *requests, constraints=constraints, namespace="ml")
        claim["metadata"]["ownerReferences"] = [
            {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": True}
        ]
        if has:
            allocation = dra.allocation(node, *has, driver=driver)
            claim["status"] = {"allocation": allocation, "reservedFor": [dra.consumer(pod)]}
        pod["status"]["resourceClaimStatuses"] = [{"name": name, "resourceClaimName": f"{name}-gpu"}]
        self.objects += [claim, dra.template(name, *requests, constraints=constraints, namespace="ml")]
        return claim

    def plain(self, name, node=None, **keywords):
        pod = build.pod(name, node=node, namespace="ml", **keywords)
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": f"rs-{name}"}
        pod["metadata"] |= {"uid": name, "ownerReferences": [owner | {"controller": True}]}
        ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.objects.append(pod := pod | {"status": ready if node else {"phase": "Pending"}})
        return pod

    def extended(self, name, node, has, **keywords):
        """Adds a pod that has these devices for its request of nvidia.com/gpu."""
        claim = self.pod(name, node, has, **keywords)
        pod = self.find("Pod", name)
        pod["spec"] = build.pod(name, node=node, gpu=len(has))["spec"]
        pod["status"]["extendedResourceClaimStatus"] = {"resourceClaimName": claim["metadata"]["name"]}
        del pod["status"]["resourceClaimStatuses"]

    def find(self, kind, name):
        return next(obj for obj in self.objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))

    def label(self, node, key, value):
        self.find("Node", node)["metadata"]["labels"][key] = value

    def without(self, *kinds):
        self.objects = [obj for obj in self.objects if obj["kind"] not in kinds]

    def run(self, *arguments):
        text = json.dumps({"kind": "List", "items": self.objects})
        return json.loads(cli.reberth(*arguments, "-f", "-", "-ojson", stdin=text).stdout)

    def targets(self, *arguments):
        status = self.run("plan", *arguments)
        assert not status.get("blockers"), status["blockers"]
        return {move["pod"]: move["targetNode"] for move in status["moves"]}

    def blockers(self, *arguments):
        return {
            found["pod"]: (found["reason"], found["message"])
            for found in self.run("plan", *arguments)["blockers"]
        }


def gpus(*minors):
    return [f"gpu-{minor}" for minor in minors]


def mig(profile, count=1):
    return dra.request(
        count=count, device_class=nvidia.MIG_CLASS, selector=f"{NVIDIA}.profile == '{profile}'"
    )

"""DRA objects from keywords, on top of those in `reberth.sandbox.dra`, and a sandbox with DRA's gates.

    cluster.dra_node("n1", gpus=4)                  # skips the test on Kubernetes 1.33
    cluster.create(claim_template("two", 2))
    cluster.deployment("train", spec=dra.uses("two"), wait=True)

Only a scheduler allocates claims, so a pod that is put on a node with `on=` never starts.
"""

from contextlib import ExitStack
from functools import cache

import pytest

from reberth.sandbox import dra
from reberth.sandbox.binaries import find
from reberth.sandbox.control_plane import FIRST_WITH_DRA
from tests.support import build
from tests.support.sandbox import Sandbox
from tests.support.shared import SharedSandbox

NIC_DRIVER = NIC_CLASS = "nic.example.com"


def skip_unless_served(binaries):
    if binaries.version < FIRST_WITH_DRA:
        pytest.skip(f"This version of Kubernetes has no {dra.API_VERSION}.")


@pytest.fixture(name="shared_sandbox")
def with_dra_gates(pytestconfig):
    """Gives `cluster` a sandbox with DRA's gates on, in each module or conftest.py that imports this.

    All such tests of one process share one, which starts when the first of them asks.
    """
    return _gated_sandbox(pytestconfig)


@cache
def _gated_sandbox(config):
    skip_unless_served(find())
    stack = ExitStack()
    config.add_cleanup(stack.close)
    sandbox = Sandbox(extender=False, controller=False, strict=True, dra_gates=True)
    shared = SharedSandbox(stack.enter_context(sandbox))
    stack.callback(shared.controller_proxy.close)
    return shared


def request(
    name="gpu", count=1, *, device_class=dra.GPU_CLASS, selector=None, tolerations=None, admin_access=False
):
    """Returns a request for `count` devices, or for "All". `selector` is one CEL expression, or a list."""
    exactly = {"deviceClassName": device_class}
    exactly |= (
        {"allocationMode": "All"} if count == "All" else {"allocationMode": "ExactCount", "count": count}
    )
    if selector:
        expressions = [selector] if isinstance(selector, str) else selector
        exactly["selectors"] = [{"cel": {"expression": expression}} for expression in expressions]
    if tolerations:
        exactly["tolerations"] = tolerations
    if admin_access:
        exactly["adminAccess"] = True
    return {"name": name, "exactly": exactly}


def first_available(name, *choices):
    """Returns a request for the first of `choices` that can be met. Each is what `request` returns."""
    return {"name": name, "firstAvailable": [{"name": each["name"], **each["exactly"]} for each in choices]}


def match(attribute, *requests):
    """Returns a constraint that the devices of these requests, or of all, agree in an attribute."""
    return {"matchAttribute": attribute} | ({"requests": list(requests)} if requests else {})


def claim(name, *requests, constraints=(), namespace=None):
    """Returns a ResourceClaim, for one GPU unless there are `requests`."""
    devices = {"requests": list(requests) or [request()]}
    if constraints:
        devices["constraints"] = list(constraints)
    return _object("ResourceClaim", name, namespace, {"devices": devices})


def template(name, *requests, constraints=(), namespace=None):
    """Returns a ResourceClaimTemplate of what `claim` would return."""
    spec = claim(name, *requests, constraints=constraints)["spec"]
    return _object("ResourceClaimTemplate", name, namespace, {"spec": spec})


def allocation(node, *devices, request="gpu", driver=dra.DRIVER, admin_access=False):
    """Returns a claim's `status.allocation` of these devices, by name."""
    result = {"request": request, "driver": driver, "pool": node}
    if admin_access:
        result["adminAccess"] = True
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    results = [result | {"device": device} for device in devices]
    return {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}


def consumer(pod):
    """Returns the stored pod's entry in a claim's `status.reservedFor`."""
    return {"resource": "pods", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}


def uses(*templates, claims=(), **keywords):
    """Returns the `spec` of a pod that uses these templates and claims. `keywords` are its container's."""
    entries = [{"name": name, "resourceClaimTemplateName": name} for name in templates]
    entries += [{"name": name, "resourceClaimName": name} for name in claims]
    container = build.container(**keywords)
    container["resources"]["claims"] = [{"name": entry["name"]} for entry in entries]
    return {"resourceClaims": entries, "containers": [container]}


def nic_class():
    return dra.device_class(NIC_CLASS, f"device.driver == '{NIC_DRIVER}'")


def nic(number, *, root=None, speed=200):
    """Returns a device of a second driver. Its PCIe root is that of the GPUs 2 * root and 2 * root + 1."""
    attributes = {"speed": {"int": speed}, "rdma": {"bool": speed >= 200}}
    attributes[dra.PCIE_ROOT] = {"string": dra.pcie_root(number if root is None else root)}
    return {"name": f"nic-{number}", "attributes": attributes}


def taint(key="example.com/unhealthy", effect="NoSchedule", value=None):
    return {"key": key, "effect": effect} | ({"value": value} if value else {})


def taint_rule(name, taint, **selector):
    """Returns a DeviceTaintRule. `selector` takes its own field names: `pool="n1", device="gpu-0"`."""
    rule = _object("DeviceTaintRule", name, None, {"deviceSelector": selector, "taint": taint})
    return rule | {"apiVersion": "resource.k8s.io/v1alpha3"}


def _object(kind, name, namespace, spec):
    metadata = build.metadata(name, namespace)
    return {"apiVersion": dra.API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}

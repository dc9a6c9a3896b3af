"""Stand-ins for the ResourceClaim controller and for a scheduler's allocation, of counted devices only."""

from reberth.api.kinds import DEVICE_CLASS, POD, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE, RESOURCE_SLICE
from reberth.cel.devices import compile_selector, device_value
from reberth.model.objects import controller_of, dig
from tests.support import dra
from tests.support.fake.server import has_ended


def sync_claims(server):
    """Generates each pod's claims, and deletes those whose pod has ended."""
    pods = {pod["metadata"]["uid"]: pod for pod in server.list(POD) if not has_ended(pod)}
    for claim in server.list(RESOURCE_CLAIM):
        if (owner := controller_of(claim)) and owner.uid not in pods:
            server.delete(RESOURCE_CLAIM, claim["metadata"]["name"], claim["metadata"]["namespace"])
    for uid, pod in pods.items():
        meta = pod["metadata"]
        if "resourceClaimStatuses" in pod["status"] or not (templates := _templates(server, pod)):
            continue
        owner, statuses = {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": uid}, []
        for name, template in templates.items():
            body = dra.claim(f"{meta['name']}-{name}-{uid}") | {"spec": template["spec"]["spec"]}
            body["metadata"]["ownerReferences"] = [owner | {"controller": True}]
            server.create(body, meta["namespace"])
            statuses.append({"name": name, "resourceClaimName": body["metadata"]["name"]})
        status = {"status": {"resourceClaimStatuses": statuses}}
        server.patch(POD, meta["name"], status, meta["namespace"], subresource="status")


def first_devices(server, node, pod):
    """Returns, by claim, the first free devices of the node that suit the pod, or None if it has too few."""
    if not _templates(server, pod):
        return {}
    results = (
        dig(claim, "status", "allocation", "devices", "results") for claim in server.list(RESOURCE_CLAIM)
    )
    taken = {one["device"] for found in filter(None, results) for one in found if one["pool"] == node}
    slices, chosen = server.list(RESOURCE_SLICE, fields=f"spec.nodeName={node}"), {}
    devices = [(found["spec"]["driver"], one) for found in slices for one in found["spec"]["devices"]]
    for status in pod["status"].get("resourceClaimStatuses", ()):
        claim = server.get(RESOURCE_CLAIM, status["resourceClaimName"], pod["metadata"]["namespace"])
        [request] = (found["exactly"] for found in claim["spec"]["devices"]["requests"])
        free = [
            one["name"]
            for driver, one in devices
            if one["name"] not in taken and _suits(server, request, driver, one)
        ]
        if len(free) < (count := request.get("count", 1)):
            return None
        chosen[status["resourceClaimName"]] = free[:count]
        taken.update(free[:count])
    return chosen or None


def allocate(server, node, pod):
    for name, devices in first_devices(server, node, pod).items():
        status = {"allocation": dra.allocation(node, *devices), "reservedFor": [dra.consumer(pod)]}
        server.patch(
            RESOURCE_CLAIM, name, {"status": status}, pod["metadata"]["namespace"], subresource="status"
        )


def _templates(server, pod):
    """Returns those of the pod's templates that exist. With none, it is placed as if it had no claims."""
    named = {
        one["name"]: one.get("resourceClaimTemplateName") for one in pod["spec"].get("resourceClaims", ())
    }
    found = {
        key: server.find(RESOURCE_CLAIM_TEMPLATE, name, pod["metadata"]["namespace"])
        for key, name in named.items()
    }
    return {key: template for key, template in found.items() if template}


def _suits(server, request, driver, device):
    of_class = server.get(DEVICE_CLASS, request["deviceClassName"])["spec"]["selectors"]
    value = device_value(driver, device["attributes"], device["capacity"])
    selectors = (
        compile_selector(one["cel"]["expression"]) for one in (*of_class, *request.get("selectors", ()))
    )
    return not device.get("taints") and all(selector.evaluate(value)[0] for selector in selectors)

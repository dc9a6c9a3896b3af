"""The checks with which a kubelet and its DRA driver let a pod with resource claims start.

They share no code with Reberth's ledger and fit rules, on purpose: tests check those against these.
"""

from reberth.sandbox.client import Client, Json

Devices = dict[tuple[str, str, str], str]
"""The UID of the claim that has each device, by the device's driver, pool and name."""


def reserved_devices(client: Client, pod: Json) -> Devices | None:
    """Returns the devices of the pod's claims, or None until every claim is allocated and reserved for it.

    A device that a claim has only with admin access, or only a share of, is left out: others may use it too.
    """
    names, metadata = _claim_names(pod), pod["metadata"]
    if names is None:
        return None
    devices: Devices = {}
    for name in names:
        claim = client.find("ResourceClaim", name, metadata["namespace"]) or {}
        status = claim.get("status", {})
        users = {consumer["uid"] for consumer in status.get("reservedFor", ())}
        if "allocation" not in status or metadata["uid"] not in users:
            return None
        for result in status["allocation"].get("devices", {}).get("results", ()):
            if not result.get("adminAccess") and "shareID" not in result:
                devices[result["driver"], result["pool"], result["device"]] = claim["metadata"]["uid"]
    return devices


def clash(ours: Devices, theirs: Devices) -> bool:
    """Tells whether two pods have one device through different claims."""
    return any(theirs.get(device, claim) != claim for device, claim in ours.items())


def _claim_names(pod: Json) -> list[str] | None:
    """Returns the names of the pod's claims, or None while one is still to be made from its template."""
    status = pod["status"]
    made = {each["name"]: each.get("resourceClaimName") for each in status.get("resourceClaimStatuses", ())}
    names = [status.get("extendedResourceClaimStatus", {}).get("resourceClaimName")]
    for entry in pod["spec"].get("resourceClaims", ()):
        if "resourceClaimName" not in entry and entry["name"] not in made:
            return None
        names.append(entry.get("resourceClaimName") or made[entry["name"]])
    return [name for name in names if name]

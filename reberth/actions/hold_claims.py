"""Creates, allocates and deletes the ResourceClaims by which a hold keeps DRA devices.

Reberth writes the allocation itself, as a scheduler could give one hold the only device that suits another.
The hold owns each claim but does not use it, so no driver has to prepare the devices, or let go of them.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress

from reberth.api import names
from reberth.api.kinds import POD, RESOURCE_CLAIM
from reberth.kube.client.api import Api
from reberth.kube.client.errors import ApiError, Conflict, NotFound
from reberth.kube.client.events import reference
from reberth.model.dra.objects import Pool
from reberth.model.objects import Json
from reberth.model.pod import PodInfo

log = logging.getLogger(__name__)

_REQUEST = "held"


def claim_names(hold: PodInfo) -> list[str]:
    """Returns the names of the claims that the hold has, or is about to get."""
    count = hold.annotations.get(names.HOLD_CLAIMS_ANNOTATION, "")
    return [
        f"{hold.name}-{hold.uid[:8]}-{number}" for number in range(int(count) if count.isdecimal() else 0)
    ]


def counting(device_class: str, count: int) -> Json:
    """Returns the spec of a hold's claim for this many devices."""
    exactly = {"deviceClassName": device_class, "count": count}
    return {"devices": {"requests": [{"name": _REQUEST, "exactly": exactly}]}}


async def create_claim(api: Api, hold: PodInfo, name: str, spec: Json, *, dry_run: bool = False) -> None:
    """Creates a claim that is deleted with the hold, unless it exists."""
    owner = {**reference(POD, hold.name, hold.uid), "controller": True}
    metadata = {"name": name, "namespace": hold.namespace, "labels": hold.labels, "ownerReferences": [owner]}
    with suppress(Conflict):
        await api.create(RESOURCE_CLAIM, {"metadata": metadata, "spec": spec}, dry_run=dry_run)


async def allocate(
    api: Api, hold: PodInfo, name: str, devices: Sequence[tuple[Pool, str]], *, dry_run: bool = False
) -> None:
    """Allocates devices of the hold's node to its claim. The API server does not check that they are free."""
    results = [
        {"request": _REQUEST, "driver": driver, "pool": pool, "device": device}
        for (driver, pool), device in devices
    ]
    on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [hold.node]}]}
    allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [on_node]}}
    patch = {"status": {"allocation": allocation}}
    await api.patch(RESOURCE_CLAIM, name, patch, hold.namespace, subresource="status", dry_run=dry_run)


async def delete_hold(api: Api, hold: PodInfo) -> None:
    """Frees the hold's devices, and deletes its claims and then the hold, with no grace period.

    A pending hold's copies of its pod's claims have other names. A scheduler allocates those, so they are
    left to the ResourceClaim controller and the garbage collector.
    """
    for name in claim_names(hold):
        try:
            # kube-scheduler retries waiting pods when an allocation is cleared, not when its claim goes.
            patch = {"status": {"allocation": None}}
            await api.patch(RESOURCE_CLAIM, name, patch, hold.namespace, subresource="status")
            await api.delete(RESOURCE_CLAIM, name, hold.namespace)
        except NotFound:
            continue
        except ApiError as error:
            if error.temporary:
                raise
            log.warning("Leaving the ResourceClaim %s to the garbage collector: %s", name, error)
    await api.delete(POD, hold.name, hold.namespace, uid=hold.uid, grace=0)

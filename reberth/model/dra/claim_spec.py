"""What a ResourceClaim asks for. Claims that ask for the same share one value."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from reberth.model.pod import Toleration

MOST_DEVICES = 32
"""The most that one claim can be allocated."""


class _Cel(Struct, frozen=True):
    expression: str


class CelSelector(Struct, frozen=True):
    cel: _Cel


class DeviceRequest(Struct, frozen=True, cache_hash=True):
    """A request for devices of one class: an `exactly`, or one entry of a `firstAvailable`."""

    device_class: str
    count: int | None = 1
    """None asks for all that match."""
    selectors: tuple[str, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    constraints: tuple[int, ...] = ()
    """The positions of those of the claim's constraints that apply to it."""


class Constraint(Struct, frozen=True):
    attribute: str
    distinct: bool = False
    """If false, the devices must all have the same value."""


class ClaimSpec(Struct, frozen=True, cache_hash=True):
    requests: tuple[tuple[DeviceRequest, ...], ...] = ()
    """For each request its alternatives, best first."""
    constraints: tuple[Constraint, ...] = ()
    unmodelled: str = ""
    """What it asks for that Reberth cannot count, as the object of `asks for`."""


# A field that this release does not know could change which devices are allocated.
class _Strict(Struct, rename="camel", forbid_unknown_fields=True):
    pass


class _Alternative(_Strict):
    device_class_name: str
    name: str = ""
    allocation_mode: str = "ExactCount"
    count: Annotated[int, Meta(ge=0)] = 1
    selectors: tuple[CelSelector, ...] | None = None
    tolerations: tuple[Toleration, ...] | None = None
    admin_access: bool | None = None
    capacity: dict[str, Any] | None = None


class _Request(_Strict):
    name: str
    exactly: _Alternative | None = None
    first_available: list[_Alternative] | None = None


class _Constraint(_Strict):
    requests: list[str] | None = None
    match_attribute: str = ""
    distinct_attribute: str = ""


class _Devices(_Strict):
    requests: list[_Request] | None = None
    constraints: list[_Constraint] | None = None
    config: list[Any] | None = None


class _Spec(_Strict):
    devices: _Devices | None = None


@lru_cache(maxsize=4096)
def claim_spec(text: bytes) -> ClaimSpec:
    """Decodes the `spec` of a claim. One that cannot be read says so, and blocks only its own pods."""
    try:
        devices = msgspec.json.decode(text, type=_Spec).devices or _Devices()
    except msgspec.ValidationError as error:
        return ClaimSpec(unmodelled=f"something that this release cannot read ({str(error)[:200]})")
    constraints, requests = devices.constraints or [], []
    for request in devices.requests or ():
        given = [request.exactly] if request.exactly else request.first_available or []
        if why := _unmodelled(request, given):
            return ClaimSpec(unmodelled=why)
        requests.append(tuple(_alternative(request.name, one, constraints) for one in given))
    kept = (
        Constraint(one.match_attribute or one.distinct_attribute, not one.match_attribute)
        for one in constraints
    )
    return ClaimSpec(tuple(requests), tuple(kept))


@lru_cache(maxsize=1024)
def of_class(device_class: str, count: int) -> ClaimSpec:
    """Returns the claim that kube-scheduler makes for an extended resource which this class serves."""
    return ClaimSpec(((DeviceRequest(device_class, count),),))


def _unmodelled(request: _Request, alternatives: list[_Alternative]) -> str | None:
    for one in alternatives:
        if one.admin_access:
            return "admin access"
        if one.capacity and any(one.capacity.values()):
            return "a share of a device (consumable capacity)"
        if one.allocation_mode not in ("", "ExactCount", "All"):
            return f"the allocationMode {one.allocation_mode[:63]}"
    return None if alternatives else f"{request.name[:63]} with neither exactly nor firstAvailable"


def _alternative(request: str, one: _Alternative, constraints: list[_Constraint]) -> DeviceRequest:
    names = {request, f"{request}/{one.name}"}
    return DeviceRequest(
        one.device_class_name,
        None if one.allocation_mode == "All" else one.count or 1,
        tuple(selector.cel.expression for selector in one.selectors or ()),
        one.tolerations or (),
        tuple(at for at, each in enumerate(constraints) if not each.requests or names & {*each.requests}),
    )

"""Decodes the five kinds of `resource.k8s.io` into what counting and allocating devices depend on."""

from collections.abc import Mapping
from sys import intern
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from reberth.api import kinds
from reberth.model.dra.claim_spec import CelSelector, ClaimSpec, claim_spec
from reberth.model.dra.slice_content import SliceContent, slice_content
from reberth.model.node import Taint
from reberth.model.pod import Owner

Pool = tuple[str, str]
"""A driver's name, and that of one of its pools."""

_NULL = Raw(b"null")
_DEALLOCATED_WHEN_UNUSED = "resource.kubernetes.io/delete-protection"


class DeviceClass(Struct, frozen=True):
    uid: str
    name: str
    selectors: tuple[str, ...] = ()
    extended_resource: str = ""
    created: str = ""


class TaintRule(Struct, frozen=True):
    """A DeviceTaintRule. A part of its selector that is empty matches every device."""

    uid: str
    taint: Taint | None
    """None if it has no selector, and so taints nothing."""
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class: str = ""
    selectors: tuple[str, ...] = ()


class Slice(Struct, frozen=True, gc=False):
    uid: str
    name: str
    pool: Pool
    generation: int
    slices_in_pool: int
    node: str
    """Empty if several nodes can reach its devices."""
    content: SliceContent
    uuids: tuple[bytes, ...]


class Claim(Struct, frozen=True, gc=False):
    uid: str
    namespace: str
    name: str
    spec: ClaimSpec
    allocated: bool = False
    devices: tuple[tuple[Pool, str], ...] = ()
    """Those that it keeps from other claims, which admin access does not."""
    user: str | None = None
    """The UID of the one pod that it is for, and whose end frees its devices."""
    consumers: int = 0
    generated: bool = False
    """True if a pod owns it."""
    lasting: bool = False
    """True if its allocation outlives its pods, as one that no scheduler made."""
    has_share: bool = False
    """True if it has only a share of a device."""
    terminating: bool = False

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"


class Template(Struct, frozen=True):
    uid: str
    namespace: str
    name: str
    spec: ClaimSpec


DraObject = DeviceClass | TaintRule | Slice | Claim | Template


class _Wire(Struct, rename="camel", gc=False):
    pass


class _Metadata(_Wire):
    name: str
    namespace: str = ""
    uid: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    owner_references: list[Owner] | None = None
    finalizers: list[str] | None = None


class _ClassSpec(_Wire):
    selectors: list[CelSelector] | None = None
    extended_resource_name: str | None = None


class WireClass(_Wire):
    metadata: _Metadata
    spec: _ClassSpec = field(default_factory=_ClassSpec)

    def decoded(self) -> DeviceClass:
        meta, spec = self.metadata, self.spec
        selectors, resource = _expressions(spec.selectors), spec.extended_resource_name or ""
        return DeviceClass(meta.uid, meta.name, selectors, resource, meta.creation_timestamp or "")


class _DeviceSelector(_Wire):
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class_name: str = ""
    selectors: list[CelSelector] | None = None


class _RuleSpec(_Wire):
    taint: Taint
    device_selector: _DeviceSelector | None = None


class WireRule(_Wire):
    metadata: _Metadata
    spec: _RuleSpec

    def decoded(self) -> TaintRule:
        if (chosen := self.spec.device_selector) is None:
            return TaintRule(self.metadata.uid, None)
        where = chosen.driver, chosen.pool, chosen.device, chosen.device_class_name
        return TaintRule(self.metadata.uid, self.spec.taint, *where, _expressions(chosen.selectors))


class _Pool(_Wire):
    name: str
    resource_slice_count: int
    generation: int = 0


class _SliceSpec(_Wire):
    driver: str
    pool: _Pool
    node_name: str | None = None
    devices: Raw = _NULL
    shared_counters: Raw = _NULL


class WireSlice(_Wire):
    metadata: _Metadata
    spec: _SliceSpec

    def decoded(self) -> Slice:
        meta, spec, pool = self.metadata, self.spec, self.spec.pool
        content, uuids = slice_content(bytes(spec.devices), bytes(spec.shared_counters))
        key, node = (intern(spec.driver), intern(pool.name)), intern(spec.node_name or "")
        return Slice(
            meta.uid, meta.name, key, pool.generation, pool.resource_slice_count, node, content, uuids
        )


class _Result(_Wire):
    driver: str
    pool: str
    device: str
    admin_access: bool | None = None
    share_id: str | None = field(default=None, name="shareID")


class _Results(_Wire):
    results: list[_Result] | None = None


class _Allocation(_Wire):
    devices: _Results = field(default_factory=_Results)


class _Consumer(_Wire):
    uid: str = ""
    resource: str = "pods"


class _ClaimStatus(_Wire):
    allocation: _Allocation | None = None
    reserved_for: list[_Consumer] | None = None


class WireClaim(_Wire):
    metadata: _Metadata
    spec: Raw
    status: _ClaimStatus | None = None

    def decoded(self) -> Claim:
        meta, status = self.metadata, self.status or _ClaimStatus()
        results = (status.allocation and status.allocation.devices.results) or ()
        consumers, owner, has_share, devices = status.reserved_for or (), None, False, []
        for reference in meta.owner_references or ():
            if reference.controller and reference.kind == "Pod":
                owner = reference.uid
        for one in results:
            has_share |= one.share_id is not None
            if not one.admin_access:
                devices.append(((intern(one.driver), intern(one.pool)), intern(one.device)))
        user = consumers[0].uid if len(consumers) == 1 and consumers[0].resource == "pods" else None
        allocated = status.allocation is not None
        return Claim(
            meta.uid,
            intern(meta.namespace),
            meta.name,
            claim_spec(bytes(self.spec)),
            allocated,
            tuple(devices),
            user if consumers else owner,
            len(consumers),
            owner is not None,
            allocated and owner is None and _DEALLOCATED_WHEN_UNUSED not in (meta.finalizers or ()),
            has_share,
            meta.deletion_timestamp is not None,
        )


class _TemplateSpec(_Wire):
    spec: Raw


class WireTemplate(_Wire):
    metadata: _Metadata
    spec: _TemplateSpec

    def decoded(self) -> Template:
        meta = self.metadata
        return Template(meta.uid, meta.namespace, meta.name, claim_spec(bytes(self.spec.spec)))


WireObject = WireClass | WireRule | WireSlice | WireClaim | WireTemplate

WIRE_TYPES: Mapping[str, type[WireObject]] = {
    kinds.DEVICE_CLASS.kind: WireClass,
    kinds.DEVICE_TAINT_RULES[0].kind: WireRule,
    kinds.RESOURCE_CLAIM_TEMPLATE.kind: WireTemplate,
    kinds.RESOURCE_CLAIM.kind: WireClaim,
    kinds.RESOURCE_SLICE.kind: WireSlice,
}
"""By kind."""


def dra_object_from_text(kind: str, text: bytes | Raw) -> DraObject:
    """Decodes an object of one of the five kinds. Raises ValueError, naming the field, if it is malformed."""
    wire: WireObject = msgspec.json.decode(text, type=WIRE_TYPES[kind])
    meta = wire.metadata
    meta.uid = meta.uid or f"{kind}/{meta.namespace}/{meta.name}"
    return wire.decoded()


def dra_object_from_json(obj: Mapping[str, Any]) -> DraObject:
    return dra_object_from_text(obj["kind"], msgspec.json.encode(obj))


def _expressions(selectors: list[CelSelector] | None) -> tuple[str, ...]:
    return tuple(selector.cel.expression for selector in selectors or ())

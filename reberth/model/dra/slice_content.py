"""Decodes the devices and counters of a ResourceSlice, once for all slices that differ only in UUIDs.

That is nearly all that tells the slices of like nodes apart. So a large cluster costs little time and memory.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from reberth.model.node import Taint
from reberth.model.resources import parse_quantity

UUID = "uuidAt"
"""In place of `string` in an attribute such as `parentUUID`: its position among the slice's UUIDs."""
_UUID_VALUE = re.compile(rb'(uuid|UUID)":\{"string":"([^"\\]*)"')

Values = dict[str, dict[str, Any]]


class _Wire(Struct, rename="camel"):
    pass


class _Counter(_Wire):
    value: str | int | float

    def __post_init__(self) -> None:
        parse_quantity(self.value)


class _CounterSet(_Wire):
    name: str
    counters: dict[str, _Counter] = {}


class _Consumption(_Wire):
    counter_set: str
    counters: dict[str, _Counter] = {}


class SliceDevice(_Wire):
    name: str
    attributes: Values | None = None
    capacity: Values | None = None
    taints: tuple[Taint, ...] | None = None
    consumes_counters: list[_Consumption] | None = None
    allow_multiple_allocations: bool | None = None
    binding_conditions: list[str] | None = None
    node_allocatable_resource_mappings: dict[str, Any] | None = None

    def consumed(self) -> dict[tuple[str, str], int]:
        """Returns what the device takes of each counter, by the set's name and the counter's."""
        return {
            (each.counter_set, name): parse_quantity(counter.value)
            for each in self.consumes_counters or ()
            for name, counter in each.counters.items()
        }

    @property
    def unmodelled(self) -> str:
        """What it is about the device that Reberth cannot count or hold, as the rest of `devices that`."""
        if self.allow_multiple_allocations:
            return "are shared by capacity"
        if self.binding_conditions:
            return "have binding conditions"
        return "take CPU or memory of the node" if self.node_allocatable_resource_mappings else ""


@dataclass(frozen=True, eq=False)
class SliceContent:
    devices: list[SliceDevice]
    counters: dict[tuple[str, str], int]
    """In thousandths, by the set's name and the counter's."""
    verdicts: dict[tuple[str, str, str], bool] = field(default_factory=dict)
    """Those of selectors that read no UUID, by selector, driver and device."""


def slice_content(devices: bytes, counters: bytes) -> tuple[SliceContent, tuple[bytes, ...]]:
    """Returns the slice's content, which like slices share, and its own UUIDs in order."""
    parts = _UUID_VALUE.split(devices)
    uuids = tuple(parts[2::3])
    del parts[2::3]
    return _decode(tuple(parts), counters), uuids


@lru_cache(maxsize=1024)
def _decode(parts: tuple[bytes, ...], counters: bytes) -> SliceContent:
    marked = (
        b'%s":{"%s":%d' % (part, UUID.encode(), at // 2) if at % 2 else part for at, part in enumerate(parts)
    )
    devices = msgspec.json.decode(b"".join(marked), type=list[SliceDevice] | None)
    sets = msgspec.json.decode(counters, type=list[_CounterSet] | None) or ()
    amounts = {(one.name, name): parse_quantity(c.value) for one in sets for name, c in one.counters.items()}
    return SliceContent(devices or [], amounts)

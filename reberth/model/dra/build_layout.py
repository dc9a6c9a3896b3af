"""Builds a layout from a node's slices: devices, counters, taints, and the resource that each counts as."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from reberth.model.dra.layout import Device, Layout
from reberth.model.dra.objects import DeviceClass
from reberth.model.dra.selectors import Matcher, SelectorError
from reberth.model.dra.slice_content import SliceContent
from reberth.model.node import Taint


class PoolContent(NamedTuple):
    """All of a pool that bears on a layout. Its name does not."""

    driver: str
    slices: tuple[tuple[SliceContent, int], ...]
    """Each with the number of its UUIDs."""
    is_complete: bool


def build_layout(
    pools: Sequence[PoolContent],
    uuids: Sequence[int],
    taints: Iterable[tuple[int, Taint]],
    serving: Mapping[str, DeviceClass],
) -> Layout:
    """Returns the layout of these pools, with further taints on the devices at some positions.

    `serving` has the class behind each extended resource.
    """
    devices: list[Device] = []
    counters: list[tuple[str, int]] = []
    first_uuid, is_complete = 0, True
    for position, pool in enumerate(pools):
        found = _devices_of(pool, position, first_uuid, counters) if pool.is_complete else None
        is_complete &= found is not None
        devices += found or ()
        first_uuid += sum(count for _, count in pool.slices)
    layout, matcher = Layout(devices, counters, [b"%d" % number for number in uuids], is_complete), Matcher()
    for at, taint in taints:
        devices[at].add_taints([taint])
    for resource, device_class in sorted(serving.items()):
        with suppress(SelectorError):  # as for a UUID; the pods that ask for the resource are told
            if matching := matcher.matching(device_class.selectors, layout):
                layout.served[resource] = matching
    for at, device in enumerate(devices):
        name = next((name for name, own in layout.served.items() if own >> at & 1), None) or _resource(device)
        layout.named[name] = layout.named.get(name, 0) | 1 << at
    return layout


def _devices_of(
    pool: PoolContent, position: int, first_uuid: int, counters: list[tuple[str, int]]
) -> list[Device] | None:
    """Returns the pool's devices and adds its counters, or None if it repeats a name or lacks a counter."""
    places: list[dict[tuple[str, str], int]] = []
    for content, _ in pool.slices:
        places.append({key: len(counters) + at for at, key in enumerate(content.counters)})
        counters += ((name, amount) for (_, name), amount in content.counters.items())
    # Kubernetes 1.34 has a device's counters in its own slice, and later versions in another of the pool.
    in_pool, devices = {key: at for found in places for key, at in found.items()}, []
    for (content, uuids), in_slice in zip(pool.slices, places, strict=True):
        known = in_pool | in_slice
        for listed in content.devices:
            if not (consumed := listed.consumed()).keys() <= known.keys():
                return None
            uses = tuple((known[key], amount) for key, amount in consumed.items())
            devices.append(Device(pool.driver, position, listed, first_uuid, uses, content.verdicts))
            devices[-1].add_taints(listed.taints or ())
        first_uuid += uuids
    return devices if len({device.listed.name for device in devices}) == len(devices) else None


def _resource(device: Device) -> str:
    """Returns the name to count a device under: for a whole GPU, that of its vendor's device plugin."""
    kind = (device.listed.attributes or {}).get("type", {}).get("string")
    if not device.driver.startswith("gpu."):
        return f"{device.driver}/device"
    vendor = device.driver.removeprefix("gpu.")
    return f"{vendor}/{kind}-device" if kind in ("mig", "vfio") else f"{vendor}/gpu"

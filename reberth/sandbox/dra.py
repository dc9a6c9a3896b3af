"""Builds the objects of Dynamic Resource Allocation, shaped like those of NVIDIA's driver."""

import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reberth.model.resources import GPU
from reberth.sandbox.client import Json

API_VERSION = "resource.k8s.io/v1"
DRIVER = "gpu.nvidia.com"
GPU_CLASS = "gpu.nvidia.com"
MIG_CLASS = "mig.nvidia.com"
PCIE_ROOT = "resource.kubernetes.io/pcieRoot"
DEVICES_PER_SLICE = 128

A100 = "NVIDIA A100-SXM4-40GB"
H100 = "NVIDIA H100 80GB HBM3"
L4 = "NVIDIA L4"


class _Product(NamedTuple):
    memory: str
    architecture: str
    compute_capability: str


class MigProfile(NamedTuple):
    number: int
    starts: tuple[int, ...]
    """The memory slices at which an instance may begin."""
    width: int
    """How many memory slices it takes."""
    memory: str
    multiprocessors: int
    copy_engines: int
    decoders: int


_PRODUCTS = {
    A100: _Product("40Gi", "Ampere", "8.0.0"),
    H100: _Product("81559Mi", "Hopper", "9.0.0"),
    L4: _Product("23034Mi", "Ada Lovelace", "8.9.0"),
}
MIG_PROFILES = {
    "1g.5gb": MigProfile(19, (0, 1, 2, 3, 4, 5, 6), 1, "4864Mi", 14, 1, 0),
    "2g.10gb": MigProfile(14, (0, 2, 4), 2, "9856Mi", 28, 2, 1),
    "3g.20gb": MigProfile(9, (0, 4), 4, "19968Mi", 42, 3, 2),
    "4g.20gb": MigProfile(5, (0,), 4, "19968Mi", 56, 4, 2),
    "7g.40gb": MigProfile(0, (0,), 8, "40192Mi", 98, 7, 5),
}
"""The profiles of an A100 with 40 GB."""
_WHOLE = MIG_PROFILES["7g.40gb"]


def device_classes(extended_resource: bool = False) -> list[Json]:
    """Returns the classes of whole GPUs and of MIG devices. The first can also serve `nvidia.com/gpu`."""
    whole, parts = (
        device_class(name, f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == '{kind}'")
        for name, kind in ((GPU_CLASS, "gpu"), (MIG_CLASS, "mig"))
    )
    if extended_resource:
        whole["spec"]["extendedResourceName"] = GPU
    return [whole, parts]


def device_class(name: str, selector: str) -> Json:
    return _object("DeviceClass", name, {"selectors": [{"cel": {"expression": selector}}]})


def gpu(
    node: str,
    minor: int,
    *,
    product: str = A100,
    memory: str | None = None,
    driver_version: str = "580.82.7",
    taints: Sequence[Json] = (),
) -> Json:
    """Returns one whole GPU. Each two share a PCIe root. An unknown product has an A100's other facts."""
    facts = _PRODUCTS.get(product, _PRODUCTS[A100])
    attributes = {
        "type": {"string": "gpu"},
        "uuid": {"string": gpu_uuid(node, minor)},
        "productName": {"string": product},
        "brand": {"string": "Nvidia"},
        "architecture": {"string": facts.architecture},
        "addressingMode": {"string": "HMM"},
        "cudaComputeCapability": {"version": facts.compute_capability},
        "driverVersion": {"version": driver_version},
        "cudaDriverVersion": {"version": "13.0.0"},
        "resource.kubernetes.io/pciBusID": {"string": f"0000:{16 * (minor // 2) + minor % 2 + 1:02x}:00.0"},
        PCIE_ROOT: {"string": pcie_root(minor // 2)},
    }
    capacity = _values({"memory": memory or facts.memory})
    device: Json = {"name": f"gpu-{minor}", "attributes": attributes, "capacity": capacity}
    return device | ({"taints": list(taints)} if taints else {})


def gpu_uuid(node: str, minor: int) -> str:
    return f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{minor}.{node}')}"


def pcie_root(number: int) -> str:
    return f"pci0000:{16 * number:02x}"


def mig(node: str, minor: int, profile: str, start: int) -> Json:
    """Returns one static MIG device of an A100, which begins at the memory slice `start`."""
    shape = MIG_PROFILES[profile]
    if start not in shape.starts:
        raise ValueError(f"A {profile} device cannot start at {start}. Use one of {shape.starts}.")
    name = f"gpu-{minor}-mig-{profile.replace('.', '')}-{shape.number}-{start}"
    attributes = gpu(node, minor)["attributes"] | {
        "type": {"string": "mig"},
        "uuid": {"string": f"MIG-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{name}.{node}')}"},
        "profile": {"string": profile},
        "parentUUID": {"string": gpu_uuid(node, minor)},
    }
    whole = int(shape is _WHOLE)
    capacity = {
        "memory": shape.memory,
        "multiprocessors": shape.multiprocessors,
        "copyEngines": shape.copy_engines,
        "decoders": shape.decoders,
        "encoders": 0,
        "jpegEngines": whole,
        "ofaEngines": whole,
    }
    return {"name": name, "attributes": attributes, "capacity": _values(capacity)}


def static_mig(node: str, minor: int, profiles: Sequence[str]) -> list[Json]:
    """Returns the devices of an A100 that is cut into these profiles, each at the first free place."""
    devices: list[Json] = []
    free = 0
    for profile in sorted(profiles, key=lambda name: -MIG_PROFILES[name].multiprocessors):
        start = next((start for start in MIG_PROFILES[profile].starts if start >= free), None)
        if start is None:
            raise ValueError(f"One A100 has no room for all of {', '.join(profiles)}.")
        devices.append(mig(node, minor, profile, start))
        free = start + MIG_PROFILES[profile].width
    return devices


def dynamic_mig(node: str, minor: int) -> tuple[Json, list[Json]]:
    """Returns an A100's counter set, and the devices that draw on it: the whole GPU, and every placement."""
    name = f"gpu-{minor}-counter-set"
    everything = _counters(_WHOLE, 0) | _values({"memory": _PRODUCTS[A100].memory})
    devices = [gpu(node, minor) | {"consumesCounters": [{"counterSet": name, "counters": everything}]}]
    for profile, shape in MIG_PROFILES.items():
        for start in shape.starts:
            device = mig(node, minor, profile, start)
            del device["attributes"]["uuid"]
            device["consumesCounters"] = [{"counterSet": name, "counters": _counters(shape, start)}]
            devices.append(device)
    return {"name": name, "counters": everything}, devices


def resource_slice(
    node: str,
    devices: Sequence[Json],
    *,
    driver: str = DRIVER,
    counter_sets: Sequence[Json] = (),
    generation: int = 1,
    index: int = 0,
    slice_count: int = 1,
) -> Json:
    """Returns slice number `index` of the `slice_count` in the pool that is named after the node."""
    pool = {"name": node, "generation": generation, "resourceSliceCount": slice_count}
    spec: Json = {"driver": driver, "nodeName": node, "pool": pool, "devices": list(devices)}
    if counter_sets:
        spec["sharedCounters"] = list(counter_sets)
    return _object("ResourceSlice", f"{node}-{driver}-{generation}-{index}", spec)


def resource_slices(node: str, gpus: int, *, product: str = A100) -> list[Json]:
    """Returns the pool of a node with this many like GPUs."""
    devices = [gpu(node, minor, product=product) for minor in range(gpus)]
    parts = [devices[first : first + DEVICES_PER_SLICE] for first in range(0, gpus or 1, DEVICES_PER_SLICE)]
    return [
        resource_slice(node, part, index=index, slice_count=len(parts)) for index, part in enumerate(parts)
    ]


def dynamic_mig_slices(node: str, gpus: int) -> list[Json]:
    """Returns the pool of a node whose A100s are cut on demand.

    Each GPU has a slice of its own: Kubernetes 1.34 wants counters beside their devices, and 32 at most.
    """
    return [
        resource_slice(node, devices, counter_sets=[counter_set], index=minor, slice_count=gpus)
        for minor in range(gpus)
        for counter_set, devices in [dynamic_mig(node, minor)]
    ]


def claim_template(
    name: str, count: int = 1, *, selector: str | None = None, device_class: str = GPU_CLASS
) -> Json:
    """Returns a template with one request, named gpu, for `count` devices. `selector` is CEL."""
    exactly: Json = {"deviceClassName": device_class, "allocationMode": "ExactCount", "count": count}
    if selector:
        exactly["selectors"] = [{"cel": {"expression": selector}}]
    requests = [{"name": "gpu", "exactly": exactly}]
    return _object("ResourceClaimTemplate", name, {"spec": {"devices": {"requests": requests}}})


def _counters(shape: MigProfile, start: int) -> Json:
    whole = int(shape is _WHOLE)
    engines = {
        "memory": shape.memory,
        "multiprocessors": shape.multiprocessors,
        "copy-engines": shape.copy_engines,
        "decoders": shape.decoders,
        "encoders": 0,
        "jpeg-engines": whole,
        "ofa-engines": whole,
    }
    return _values(engines | {f"memory-slice-{index}": 1 for index in range(start, start + shape.width)})


def _values(quantities: Mapping[str, object]) -> Json:
    return {name: {"value": str(quantity)} for name, quantity in quantities.items()}


def _object(kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}

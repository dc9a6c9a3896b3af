"""Amounts of resources as integers: millicores for CPU, whole units (bytes, devices) for the rest."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from math import ceil

Resources = Mapping[str, int]

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
GPU = "nvidia.com/gpu"
STORAGE = "ephemeral-storage"

_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]))?")
_BINARY = {f"{letter}i": 1024 ** (power + 1) for power, letter in enumerate("KMGTPE")}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


@lru_cache(maxsize=4096)
def parse_quantity(quantity: str | int | float) -> int:
    """Returns a Kubernetes quantity in thousandths, rounded up as the API server stores it."""
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if match is None:
        raise ValueError(f"{quantity!r} is not a Kubernetes quantity, such as 2, 500m or 16Gi")
    number, exponent, suffix = match.groups()
    if suffix in _BINARY:
        return ceil(Fraction(number) * int(_BINARY[suffix]) * 1000)
    scale: Fraction = Fraction(10) ** (3 + int(exponent or _DECIMAL.get(suffix, 0)))
    return ceil(Fraction(number) * scale)


def from_thousandths(resource: str, thousandths: int) -> int:
    """Converts thousandths to millicores for CPU, else to whole units, rounded up. Sum before calling it."""
    return thousandths if resource == CPU else -(-thousandths // 1000)


def is_bytes(resource: str) -> bool:
    return resource in (MEMORY, STORAGE) or resource.startswith("hugepages-")


def is_gpu(resource: str) -> bool:
    """True if the name is one that a GPU device plugin advertises: whole, shared or a MIG slice."""
    vendor, _, device = resource.partition("/")
    return bool(device) and ("gpu" in device or device.startswith("mig-") or vendor.startswith("gpu."))


def describe(resource: str, amount: int) -> str:
    """Returns the amount and its unit, for messages: `2 GPUs`, `1.5 CPUs`, `16Gi of memory`."""
    if is_bytes(resource):
        return f"{figure(resource, amount)} of {resource}"
    unit = {GPU: "GPU", CPU: "CPU", PODS: "pod slot"}.get(resource)
    number = figure(resource, amount)
    if unit is None:
        return f"{number} {resource}"
    return f"{number} {unit}" if number == "1" else f"{number} {unit}s"


def figure(resource: str, amount: int) -> str:
    """Returns the amount without the resource's name, for messages: `1.5`, `16Gi`."""
    if resource == CPU:
        return f"{amount / 1000:.3f}".rstrip("0").rstrip(".")
    if is_bytes(resource):
        for suffix, size in reversed(_BINARY.items()):
            if abs(amount) >= size:
                return f"{amount / size:.2f}".rstrip("0").rstrip(".") + suffix
    return str(amount)


def to_quantity(resource: str, amount: int) -> str:
    """Returns the exact amount as a Kubernetes quantity."""
    return f"{amount}m" if resource == CPU else str(amount)

"""Converts between the Python API's three sizes and the ledger's resources, in the caller's own units."""

from typing import Final

from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU, MEMORY, Resources

FIELDS: Final = {GPU: "gpu", CPU: "cpu", MEMORY: "memory_gb"}
"""The API's word for each resource, in the order in which best fit compares them."""


def resources(*, gpu: int, cpu: int, memory_gb: int) -> Resources:
    return {name: amount for name, amount in zip(FIELDS, (gpu, cpu, memory_gb), strict=True) if amount}


def row(amounts: Resources) -> tuple[int, ...]:
    return tuple([amounts.get(resource, 0) for resource in FIELDS])


def largest_first(pod: PodInfo) -> tuple[list[int], str]:
    """Returns a sort key: the largest pod first, and then by name, so that input order does not matter."""
    return [-amount for amount in row(pod.requests)], pod.name


def spelled(amounts: Resources) -> str:
    """Returns the amounts as messages write them: `gpu=2, cpu=8`."""
    return ", ".join(f"{FIELDS[resource]}={amount}" for resource, amount in amounts.items()) or "nothing"

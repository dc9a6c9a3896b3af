"""Totals what a pod requests of a node, as kube-scheduler does."""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from reberth.model.resources import CPU, MEMORY, PODS, Resources, from_thousandths, parse_quantity
from reberth.model.wire import (
    Container,
    ContainerResources,
    ContainerStatus,
    PodSpec,
    PodStatus,
    Quantities,
    WirePod,
)

_Amounts = dict[str, int]

_decode_resources = msgspec.json.Decoder(ContainerResources | None).decode
_decode_quantities = msgspec.json.Decoder(Quantities | None).decode


def devices_by_container(spec: PodSpec) -> tuple[Resources, ...]:
    """Returns the devices of each container and sidecar that has any, or nothing unless several have."""
    sidecars = [found for found in spec.init_containers or () if found.restart_policy == "Always"]
    running = [*(spec.containers or ()), *sidecars]
    if len(running) < 2:
        return ()
    asked = (_declared(container.resources).items() for container in running)
    devices = [{k: from_thousandths(k, v) for k, v in amounts if "/" in k and v > 0} for amounts in asked]
    return tuple(filter(None, devices)) if sum(map(bool, devices)) > 1 else ()


def has_init_devices(spec: PodSpec) -> bool:
    first = (found for found in spec.init_containers or () if found.restart_policy != "Always")
    return any("/" in name and n for found in first for name, n in _declared(found.resources).items())


def _is_infeasible(status: PodStatus) -> bool:
    for condition in status.conditions or ():
        if condition.type == "PodResizePending" and condition.reason == "Infeasible":
            return True
    return False


def pod_requests(pod: WirePod) -> Resources:
    """Returns the pod's total requests. Pods that ask for the same share the result: never change it."""
    spec, status, infeasible = pod.spec, pod.status, _is_infeasible(pod.status)
    statuses = {s.name: s for s in (status.container_statuses or []) + (status.init_container_statuses or [])}
    total: _Amounts = {}
    for container in spec.containers or ():
        _add(total, _running(container, statuses.get(container.name), infeasible))

    # An init container runs beside the sidecars listed before it; the sidecars then stay.
    sidecars: _Amounts = {}
    peak: _Amounts = {}
    for container in spec.init_containers or ():
        if container.restart_policy == "Always":
            requests = _running(container, statuses.get(container.name), infeasible)
            _add(sidecars, requests)
            _add(total, requests)
        else:
            requests = _declared(container.resources)
            _add(requests, sidecars)
            _raise_to(peak, requests)
    _raise_to(total, peak)

    if spec.resources is not None:
        whole = _amounts(spec.resources.requests)
        # A pod-level limit is the request only where no container asks for that resource.
        whole = {k: v for k, v in _amounts(spec.resources.limits).items() if k not in total} | whole
        if whole and status.resources is not None:  # as for a container, in an in-place resize
            actual = _amounts(status.resources.requests)
            _raise_to(actual, _amounts(status.allocated_resources))
            whole = {k: v for k, v in (total | whole).items() if not (infeasible and k in actual)}
            _raise_to(whole, actual)
        total |= {k: v for k, v in whole.items() if k in (CPU, MEMORY) or k.startswith("hugepages-")}
    _add(total, _amounts(spec.overhead))
    return _shared(tuple(total.items()))


@lru_cache(maxsize=4096)
def _shared(amounts: Iterable[tuple[str, int]]) -> Resources:
    return {name: from_thousandths(name, amount) for name, amount in amounts if amount > 0} | {PODS: 1}


def _running(container: Container, status: ContainerStatus | None, infeasible: bool) -> _Amounts:
    """Returns a container's requests. In an in-place resize, the largest of desired, allocated and actual."""
    if status is None or (actual := _decode_resources(status.resources)) is None:
        return _declared(container.resources)
    requests = {} if infeasible else _declared(container.resources)
    _raise_to(requests, _amounts(actual.requests))
    _raise_to(requests, _amounts(_decode_quantities(status.allocated_resources)))
    return requests


def _declared(resources: ContainerResources | None) -> _Amounts:
    """Returns a container's requests, with its limits for missing ones, as templates are not defaulted."""
    if resources is None:
        return {}
    return _amounts((resources.limits or {}) | (resources.requests or {}))


def _amounts(quantities: Quantities | None) -> _Amounts:
    return {name: parse_quantity(quantity) for name, quantity in quantities.items()} if quantities else {}


def _add(total: _Amounts, more: _Amounts) -> None:
    for name, amount in more.items():
        total[name] = total.get(name, 0) + amount


def _raise_to(total: _Amounts, floor: _Amounts) -> None:
    for name, amount in floor.items():
        if amount > total.get(name, 0):
            total[name] = amount

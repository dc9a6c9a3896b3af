"""Counts DRA devices as resources: in a node's `allocatable`, and in the `requests` of pods with claims.

So all that packs by room packs devices too. A pod that has its devices is charged for exactly those. Another
is charged the least that it could get, and the fit rule DynamicResources decides the rest.
"""

from collections import Counter
from functools import lru_cache, reduce
from operator import and_

from msgspec.structs import replace

from reberth.model.dra.claim_spec import ClaimSpec, of_class
from reberth.model.dra.claims import ClaimIndex
from reberth.model.dra.inventory import Inventory
from reberth.model.dra.objects import Claim
from reberth.model.node import NodeInfo
from reberth.model.pod import EXPECTED, PodInfo
from reberth.model.resources import Resources

CLASS_RESOURCE = "deviceclass.resource.kubernetes.io/"
"""With a class's name after it, an extended resource that every DeviceClass serves."""

_Amounts = tuple[tuple[str, int], ...]


class Dra:
    """The part of a ledger that knows devices and claims."""

    def __init__(self) -> None:
        self.inventory, self.claims = Inventory(), ClaimIndex()
        self.in_use = False
        """False until an object has been put, so that other clusters pay nothing."""
        self.unread: str | None = None
        """Why the objects are not known, if they are not, as a clause that ends with the way out."""
        self.unallocated: set[str] = set()
        """The UIDs of the pods on nodes with devices that have yet to get theirs, as in a plan."""
        self.miscounted: set[str] = set()
        """The nodes on which a device plugin advertises another number of a resource than DRA has."""

    def copy(self) -> "Dra":
        other = Dra()
        other.in_use, other.unread = self.in_use, self.unread
        if self.in_use:
            other.inventory, other.claims = self.inventory.copy(), self.claims.copy()
            other.unallocated, other.miscounted = self.unallocated.copy(), self.miscounted.copy()
        return other

    def may_use(self, pod: PodInfo) -> bool:
        """False for a pod that has nothing to do with devices."""
        if pod.resource_claims or pod.stated is not None or pod.uid in self.claims.by_user:
            return True
        return any("/" in resource for resource in pod.requests)

    def counted_node(self, node: NodeInfo) -> NodeInfo:
        """Returns the node with its devices. GPUs that a device plugin advertises too are counted once."""
        devices = self.inventory.nodes.get(node.name)
        if node.devices is not devices:
            advertised = node.allocatable if node.advertised is None else node.advertised
            dynamic = (
                {k: n for k, n in devices.allocatable.items() if not advertised.get(k)} if devices else {}
            )
            whole, own = {**advertised, **dynamic}, advertised if devices else None
            node = replace(node, allocatable=whole, advertised=own, devices=devices)
        if devices and any(node.allocatable[name] != n for name, n in devices.allocatable.items()):
            self.miscounted.add(node.name)
        else:
            self.miscounted.discard(node.name)
        return node

    def counted_pod(self, pod: PodInfo, node: NodeInfo | None = None, own: int = 0) -> tuple[PodInfo, bool]:
        """Returns the pod with its devices among its requests, and whether some are yet to be allocated.

        `own` are the devices that it has of its `node`.
        """
        stated = pod.own_requests
        if own and node and node.devices and self._has_all(pod):
            return _with_requests(pod, _beside(stated, node, node.devices.layout.count(own))), False
        claims = self.pending(pod, None, own)
        is_pending = bool(claims or (node and not own and self._for_extended_resources(pod, node)))
        if not (claims or own or pod.stated is not None):
            return pod, is_pending
        counts = node.devices.layout.count(own) if node and node.devices else {}
        requests = Counter(_beside(stated, node, counts))
        for alternatives in (alternatives for spec in claims for alternatives in spec.requests):
            requests += reduce(and_, (Counter(self.inventory.least_for(one)) for one in alternatives))
        return _with_requests(pod, _shared(tuple(requests.items()))), is_pending

    def pending(self, pod: PodInfo, node: NodeInfo | None, own: int = 0) -> list[ClaimSpec]:
        """Returns the pod's claims that are not allocated; with a node, those for extended resources too."""
        specs = []
        for entry in pod.resource_claims:
            claim = self.claims.named(pod.namespace, entry)
            if not (claim and self.is_allocated_for(claim, pod)):
                specs.append(self.claims.spec_of(pod.namespace, entry))
        if not own:  # A scheduler allocates all of a pod's claims before it binds the pod.
            by_class = ((k, n) for k, n in pod.own_requests.items() if n and k.startswith(CLASS_RESOURCE))
            specs += [of_class(name.removeprefix(CLASS_RESOURCE), amount) for name, amount in by_class]
            specs += self._for_extended_resources(pod, node) if node else ()
        return [spec for spec in specs if spec]

    def _for_extended_resources(self, pod: PodInfo, node: NodeInfo) -> list[ClaimSpec]:
        serving, asked = self.inventory.serving, pod.own_requests
        return [
            of_class(serving[name].name, asked[name])
            for name in serving
            if asked.get(name) and node.is_dynamic(name)
        ]

    def is_allocated_for(self, claim: Claim, pod: PodInfo) -> bool:
        """True if the pod has, or will get, the devices that the claim has now. A replacement gets others."""
        if not claim.allocated or pod.uid.startswith(EXPECTED):
            return False
        if claim.user != pod.uid and self.claims.is_released(claim):
            return False
        # A plan may put a pod on another node under its old UID.
        nodes = self.inventory.nodes_of(claim.devices[0][0]) if pod.node and claim.devices else ()
        return not nodes or pod.node in nodes

    def _has_all(self, pod: PodInfo) -> bool:
        claims = self.claims.by_user[pod.uid]
        return len(claims) >= len(pod.resource_claims) and all(claim.allocated for claim in claims)


def _beside(stated: Resources, node: NodeInfo | None, counts: Resources) -> Resources:
    """Returns what a pod states, with its allocated devices. Those may be for an extended resource."""
    by_plugin = tuple([name for name in counts if name in stated and node and not node.is_dynamic(name)])
    return _merged(tuple(stated.items()), tuple(counts.items()), by_plugin)


@lru_cache(maxsize=4096)
def _merged(stated: _Amounts, counts: _Amounts, by_plugin: tuple[str, ...]) -> Resources:
    total = {name: amount for name, amount in stated if not name.startswith(CLASS_RESOURCE)}
    for name, amount in counts:
        total[name] = total[name] + amount if name in by_plugin else max(total.get(name, 0), amount)
    return total


@lru_cache(maxsize=4096)
def _shared(amounts: _Amounts) -> Resources:
    return dict(amounts)


def _with_requests(pod: PodInfo, requests: Resources) -> PodInfo:
    if requests is pod.requests or requests == pod.requests:
        return pod
    return replace(pod, requests=requests, stated=pod.own_requests)

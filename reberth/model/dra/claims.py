"""Indexes the ResourceClaims and their templates: by name, by the pod that each is for, and by pool."""

from collections.abc import Collection, Hashable, Iterator
from copy import copy
from typing import TypeVar

from reberth.model.dra.claim_spec import ClaimSpec
from reberth.model.dra.layout import NodeDevices
from reberth.model.dra.objects import Claim, Pool, Template
from reberth.model.pod import PodClaim

K = TypeVar("K", bound=Hashable)


class ClaimIndex:
    """Write to it only through the ledger."""

    def __init__(self) -> None:
        self.by_uid: dict[str, Claim | Template] = {}
        self.by_name: dict[tuple[str, str], Claim] = {}
        self.by_user: dict[str, tuple[Claim, ...]] = {}
        self.templates: dict[tuple[str, str], Template] = {}
        self.released: set[str] = set()
        """The UIDs of pods that have ended. Their devices count as free, since the claims are about to go."""
        self._by_pool: dict[Pool, tuple[Claim, ...]] = {}

    def copy(self) -> "ClaimIndex":
        other = copy(self)
        vars(other).update({name: part.copy() for name, part in vars(self).items()})
        return other

    def replace(self, uid: str, new: Claim | Template | None) -> Claim | Template | None:
        """Adds, updates or removes an object, and returns what it replaced."""
        old = self.by_uid.pop(uid, None)
        if old:
            self._remove(old)
        if new:
            self._add(new)
        if isinstance(old, Claim) and old.user and old.user not in self.by_user:
            self.released.discard(old.user)
        return old

    def named(self, namespace: str, entry: PodClaim) -> Claim | None:
        return self.by_name.get((namespace, entry.claim)) if entry.claim else None

    def spec_of(self, namespace: str, entry: PodClaim) -> ClaimSpec | None:
        """Returns what a pod's claim asks for, going by its template while it does not exist."""
        found = self.named(namespace, entry) or self.templates.get((namespace, entry.template))
        return found.spec if found else None

    def on(self, node: NodeDevices) -> Iterator[Claim]:
        """Yields the claims that have devices of the node, some of them once for each pool."""
        return (claim for pool in node.pools for claim in self._by_pool.get(pool, ()))

    def taken_on(self, node: NodeDevices) -> int:
        """Returns the node's devices that are allocated, but for those of pods that have ended."""
        return node.among(
            one for claim in self.on(node) if not self.is_released(claim) for one in claim.devices
        )

    def allocated_on(self, node: NodeDevices) -> int:
        """Returns the node's devices that are allocated right now."""
        return node.among(device for claim in self.on(node) for device in claim.devices)

    def has_other_claim(self, user: str, devices: Collection[tuple[Pool, str]]) -> bool:
        """True if one of the devices is allocated to a claim that is not this pod's."""
        claims = (claim for pool in {pool for pool, _ in devices} for claim in self._by_pool.get(pool, ()))
        return any(claim.user != user and not set(devices).isdisjoint(claim.devices) for claim in claims)

    def is_released(self, claim: Claim) -> bool:
        return claim.user in self.released and not (claim.lasting or claim.has_share)

    def devices_of(self, user: str, node: NodeDevices) -> int:
        """Returns the node's devices that the end of this pod would free."""
        own = 0
        for claim in self.by_user.get(user, ()):
            if not (claim.lasting or claim.has_share):
                own |= node.among(claim.devices)
        return own

    def _add(self, new: Claim | Template) -> None:
        self.by_uid[new.uid] = new
        if isinstance(new, Template):
            self.templates[new.namespace, new.name] = new
            return
        self.by_name[new.namespace, new.name] = new
        if new.user:
            self.by_user[new.user] = (*self.by_user.get(new.user, ()), new)
        for pool in {pool for pool, _ in new.devices}:
            self._by_pool[pool] = (*self._by_pool.get(pool, ()), new)

    def _remove(self, old: Claim | Template) -> None:
        names = self.templates if isinstance(old, Template) else self.by_name
        if names.get((old.namespace, old.name)) is old:  # else a newer object has taken the name
            del names[old.namespace, old.name]
        if isinstance(old, Claim):
            if old.user:
                _drop(self.by_user, old.user, old)
            for pool in {pool for pool, _ in old.devices}:
                _drop(self._by_pool, pool, old)


def _drop(index: dict[K, tuple[Claim, ...]], key: K, claim: Claim) -> None:
    if rest := tuple(other for other in index.pop(key) if other is not claim):
        index[key] = rest

"""A gang as a value: its members, its owners, and how it is stopped."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from reberth.api.gangs import GangOwner, Stop
from reberth.api.workload_ref import WorkloadRef
from reberth.model.pod import PodInfo
from reberth.workloads.base import Objection


class Colocated(NamedTuple):
    """Members that their owner or scheduler keeps on nodes with one value of a label."""

    key: str
    uids: frozenset[str]


@dataclass(frozen=True, eq=False)
class Gang:
    """Pods that run together. One index gives the same object for all members, so compare by `key`."""

    namespace: str
    name: str
    """Kind/name, unique in the namespace, and the same after a restart."""
    members: tuple[PodInfo, ...]
    """Its pods that have not ended and are not terminating, with a node or not, sorted by name."""
    size: int
    """How many pods it has when it is whole, as far as that can be read. No less than `members`."""
    owners: tuple[GangOwner, ...]
    stops: Mapping[str, Stop]
    """How each member is stopped, by its UID."""
    objection: Objection | None = None
    """Why it cannot be restarted without harm, if it cannot. The message suits any member."""
    topology_keys: tuple[str, ...] = ()
    """Node labels that its owner keeps equal for its members. Their own pod affinity is not among these."""
    all_or_none: bool = False
    """True if its scheduler binds no member until it can bind them all."""
    colocated: tuple[Colocated, ...] = ()
    """The sets behind `topology_keys`, and those of only some members, as of each Job of a JobSet."""
    excused: frozenset[str] = frozenset()
    """The UIDs of members whose eviction fails their Job, which its JobSet then restarts at no cost."""
    warnings: tuple[str, ...] = ()
    """What a restart costs its owners, in whole sentences."""
    workloads: Mapping[str, WorkloadRef] = field(default_factory=dict)
    """By UID, for a member whose controller gets a new name in a restart: the owner that keeps its own."""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def title(self) -> str:
        return title_of(self.namespace, self.name)

    @property
    def running(self) -> list[PodInfo]:
        """The members that have a node."""
        return [pod for pod in self.members if pod.node]


def title_of(namespace: str, gang_name: str) -> str:
    kind, _, name = gang_name.partition("/")
    return f"{kind} {namespace}/{name}"

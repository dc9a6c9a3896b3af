"""A node's devices. Nodes with the same hardware share a layout, and so all that is worked out about it.

A set of a node's devices is an integer, whose bit n stands for device n of the layout.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from reberth.model.dra.objects import Pool
from reberth.model.dra.slice_content import UUID, SliceDevice, Values
from reberth.model.node import Taint
from reberth.model.resources import Resources

_BARRING = ("NoSchedule", "NoExecute")
_REMEMBERED = 4096


def members(devices: int) -> Iterator[int]:
    """Yields the positions of the devices in a set, lowest first."""
    while devices:
        lowest = devices & -devices
        yield lowest.bit_length() - 1
        devices ^= lowest


def set_of(positions: Iterable[int]) -> int:
    return sum(1 << position for position in positions)


@dataclass(slots=True)
class Device:
    driver: str
    pool: int
    """The position of its pool among the node's."""
    listed: SliceDevice
    first_uuid: int
    """Where the UUIDs of its slice start among the node's."""
    consumes: tuple[tuple[int, int], ...]
    """The position of each of the layout's counters that it draws on, with the amount."""
    verdicts: dict[tuple[str, str, str], bool]
    """Its slice's, which nodes share even if another driver's slices give each a layout of its own."""
    taints: tuple[Taint, ...] = ()

    def add_taints(self, taints: Iterable[Taint]) -> None:
        """Adds those of the taints that keep claims off a device."""
        self.taints += tuple(taint for taint in taints if taint.effect in _BARRING)

    def attributes(self, uuids: Sequence[bytes]) -> Values:
        """Returns its attributes, with the UUIDs of one node put in."""
        return {
            name: {"string": uuids[self.first_uuid + value[UUID]].decode()} if UUID in value else value
            for name, value in (self.listed.attributes or {}).items()
        }


@dataclass(eq=False)
class Layout:
    devices: Sequence[Device]
    counters: Sequence[tuple[str, int]]
    """The name and the amount of each shared counter."""
    uuids: Sequence[bytes]
    """Stand-ins for the UUIDs of any node that has this layout. They are equal where its own are."""
    is_complete: bool = True
    """False if a pool was left out, since it is being rewritten or is invalid."""
    named: dict[str, int] = field(default_factory=dict)
    """The devices by the resource that each counts as."""
    served: dict[str, int] = field(default_factory=dict)
    """The devices that DeviceClasses offer as extended resources, by resource. These sets may overlap."""
    matches: dict[Hashable, int] = field(default_factory=dict)
    """The remembered verdicts of selectors."""

    def __post_init__(self) -> None:
        self.everything = (1 << len(self.devices)) - 1
        self.position = {(device.pool, device.listed.name): at for at, device in enumerate(self.devices)}
        self.partitions = set_of(at for at, device in enumerate(self.devices) if device.consumes)
        """The devices that share counters, so that taking one can rule out others."""
        self.uuid_names = frozenset(
            name.rpartition("/")[2]
            for device in self.devices
            for name, value in (device.listed.attributes or {}).items()
            if UUID in value
        )
        self._counts: dict[int, Resources] = {}
        self._usable: dict[int, Resources] = {}

    @cached_property
    def is_plain(self) -> bool:
        """True if every device that is not allocated can be."""
        return not (self.partitions or any(device.taints for device in self.devices))

    def usable(self, taken: int) -> Resources:
        """Returns, by resource, at most how many untainted devices can be allocated beside these."""
        if taken not in self._usable:
            if len(self._usable) > _REMEMBERED:
                self._usable.clear()
            self._usable[taken] = self.capacity(taken, untainted=True)
        return self._usable[taken]

    def count(self, devices: int) -> Resources:
        """Returns how much of each resource these devices are. Never change the result."""
        if (counts := self._counts.get(devices)) is None:
            if len(self._counts) > _REMEMBERED:
                self._counts.clear()
            sizes = ((name, (own & devices).bit_count()) for name, own in self.by_resource().items())
            counts = self._counts[devices] = {name: size for name, size in sizes if size}
        return counts

    def capacity(self, taken: int = 0, *, untainted: bool = False) -> dict[str, int]:
        """Returns, by resource, at most how many more devices can be allocated at once."""
        left = self.counters_left(taken)
        usable = set_of(
            at
            for at, device in enumerate(self.devices)
            if not (untainted and device.taints) and all(n <= left[counter] for counter, n in device.consumes)
        )
        return {name: self._most(own & usable & ~taken, left) for name, own in self.by_resource().items()}

    def counters_left(self, taken: int) -> list[int]:
        left = [amount for _, amount in self.counters]
        for at in members(taken & self.partitions):
            for counter, amount in self.devices[at].consumes:
                left[counter] -= amount
        return left

    def by_resource(self) -> dict[str, int]:
        """Returns the devices that count as each resource. One that two classes serve is in both sets."""
        return self.named | {name: own | self.named.get(name, 0) for name, own in self.served.items()}

    def _most(self, devices: int, left: Sequence[int]) -> int:
        """Returns an upper bound on how many of the devices fit the counters together."""
        users: defaultdict[int, list[int]] = defaultdict(list)
        for at in members(devices & self.partitions):
            for counter, amount in filter(lambda use: use[1], self.devices[at].consumes):
                users[counter].append(amount)
        # Each device is counted under those of its counters that most devices use, such as a GPU's memory.
        groups = Counter(
            tuple(sorted(c for c, _ in uses if len(users[c]) == widest))
            for uses in (self.devices[at].consumes for at in members(devices & self.partitions))
            for widest in [max(len(users[counter]) for counter, _ in uses)]
        )
        return (devices & ~self.partitions).bit_count() + sum(
            min([size, *(left[c] // min(users[c]) for c in counters if users[c])])
            for counters, size in groups.items()
        )


@dataclass(eq=False, slots=True)
class NodeDevices:
    """One node's devices. It is replaced whenever they change."""

    layout: Layout
    allocatable: Resources
    pools: Mapping[Pool, int]
    """The position of each."""
    uuids: Sequence[bytes]
    matches: dict[Hashable, int] | None = None
    """The remembered verdicts of selectors that read a UUID."""

    def among(self, devices: Iterable[tuple[Pool, str]]) -> int:
        """Returns those of the named devices that the node has."""
        found, position, pools = 0, self.layout.position, self.pools
        for pool, name in devices:
            if (at := position.get((pools.get(pool, -1), name))) is not None:
                found |= 1 << at
        return found

    def names_of(self, devices: int) -> list[tuple[Pool, str]]:
        pools, chosen = list(self.pools), (self.layout.devices[at] for at in members(devices))
        return [(pools[device.pool], device.listed.name) for device in chosen]

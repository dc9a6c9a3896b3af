"""The devices that each node has, going by the ResourceSlices, DeviceClasses and DeviceTaintRules."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from copy import copy
from itertools import chain

from reberth.model.dra.build_layout import PoolContent, build_layout
from reberth.model.dra.claim_spec import DeviceRequest
from reberth.model.dra.class_resources import Matched, matched, resource_of
from reberth.model.dra.layout import Layout, NodeDevices
from reberth.model.dra.objects import DeviceClass, Pool, Slice, TaintRule
from reberth.model.dra.taint_rules import taints_by_rules
from reberth.model.node import Taint
from reberth.model.resources import Resources

Described = DeviceClass | TaintRule | Slice
_LayoutKey = tuple[tuple[PoolContent, ...], tuple[int, ...], tuple[tuple[int, Taint], ...]]
_ANY_NODE = ""


class Inventory:
    """Every node's devices. Write to it only through the ledger."""

    def __init__(self) -> None:
        self.classes: dict[str, DeviceClass] = {}
        self.serving: dict[str, DeviceClass] = {}
        """By extended resource, the class whose devices serve it."""
        self.nodes: dict[str, NodeDevices] = {}
        self.layouts = Counter[Layout]()
        """How many nodes have each."""
        self.remote: NodeDevices | None = None
        """The devices that are not tied to one node."""
        self.version = 0
        """Rises whenever the classes change, or an answer that `least_for` has given."""
        self._objects: dict[str, Described] = {}
        self._rules: dict[str, TaintRule] = {}
        self._slices: dict[Pool, tuple[Slice, ...]] = {}
        self._pools: dict[str, frozenset[Pool]] = {}  # by node
        self._built: dict[_LayoutKey, tuple[Layout, Resources]] = {}
        self._tallies: dict[str, Counter[Matched]] = {}  # these two by class
        self._resources: dict[str, tuple[str, int] | None] = {}

    def __contains__(self, uid: str) -> bool:
        return uid in self._objects

    def slices_on(self, node: str) -> list[str]:
        """Returns the UIDs of the node's slices."""
        return [one.uid for one in self.slices_of(node)]

    def slices_of(self, node: str) -> list[Slice]:
        return [one for pool in self._pools.get(node, ()) for one in self._slices[pool] if one.node == node]

    def copy(self) -> "Inventory":
        other = copy(self)
        vars(other).update({name: part.copy() for name, part in vars(self).items() if isinstance(part, dict)})
        return other

    def replace(self, uid: str, new: Described | None) -> Collection[str]:
        """Adds, updates or removes an object. Returns the nodes whose devices have changed."""
        old = self._objects.pop(uid, None)
        if new:
            self._objects[uid] = new
        if old == new:
            return ()
        changed = [found for found in (old, new) if found]
        if isinstance(changed[0], Slice):
            nodes = self._replace_slice(old if isinstance(old, Slice) else None, new)
        elif isinstance(changed[0], TaintRule):
            self._rules = {uid: one for uid, one in self._objects.items() if isinstance(one, TaintRule)}
            nodes = set(self._pools)
        else:
            self._index_classes()
            nodes = set(self._pools)
        return [node for node in nodes if self._rebuild(node) and node != _ANY_NODE]

    def nodes_of(self, pool: Pool) -> set[str]:
        return {one.node for one in self._slices.get(pool, ()) if one.node}

    def least_for(self, request: DeviceRequest) -> Resources:
        """Returns the room that the request takes at the least, on any node. It reads only the class."""
        if (name := request.device_class) in self.classes and name not in self._resources:
            each = (matched(self.classes[name], layout) for layout in self.layouts)
            self._set_tally(name, sum(each, Counter()))
        if (found := self._resources.get(name)) is None:
            return {}
        return {found[0]: request.count or (1 if request.selectors else found[1])}

    def _set_tally(self, name: str, tally: Counter[Matched]) -> None:
        self._tallies[name], self._resources[name] = tally, resource_of(tally)

    def _index_classes(self) -> None:
        classes = [one for one in self._objects.values() if isinstance(one, DeviceClass)]
        # Of classes that serve one resource, the newest wins, and then the first by name.
        classes.sort(key=lambda one: one.name, reverse=True)
        classes.sort(key=lambda one: one.created)
        self.classes = {one.name: one for one in classes}
        self.serving = {one.extended_resource: one for one in classes if one.extended_resource}
        self._built, self._tallies, self._resources = {}, {}, {}
        self.version += 1

    def _replace_slice(self, old: Slice | None, new: Described | None) -> set[str]:
        nodes = set()
        if old:
            nodes.add(old.node)
            self._slices[old.pool] = tuple(one for one in self._slices[old.pool] if one.uid != old.uid)
        if isinstance(new, Slice):
            self._slices[new.pool] = (*self._slices.get(new.pool, ()), new)
            self._pools[new.node] = self._pools.get(new.node, frozenset()) | {new.pool}
        for pool in {one.pool for one in (old, new) if isinstance(one, Slice)}:
            nodes.update(one.node for one in self._slices[pool])
            if not self._slices[pool]:
                del self._slices[pool]
        return nodes

    def _rebuild(self, node: str) -> bool:
        """Works out the node's devices again. Returns True if they have changed."""
        pools = [pool for pool in sorted(self._pools.pop(node, ())) if self._has_slice(pool, node)]
        if pools:
            self._pools[node] = frozenset(pools)
        new = self._devices(node, pools) if pools else None
        if node == _ANY_NODE:
            self.remote = new
            return False
        old = self.nodes.get(node)
        if old and new and (old.layout, old.pools, old.uuids) == (new.layout, new.pools, new.uuids):
            return False
        if new:
            self.nodes[node] = new
            self._count(new.layout, +1)
        else:
            self.nodes.pop(node, None)
        if old:
            self._count(old.layout, -1)
        return bool(old or new)

    def _has_slice(self, pool: Pool, node: str) -> bool:
        return any(one.node == node for one in self._slices.get(pool, ()))

    def _devices(self, node: str, pools: Sequence[Pool]) -> NodeDevices:
        contents, uuids = [], list[bytes]()
        for pool in pools:
            current = _newest(self._slices[pool])
            own = [one for one in current if one.node == node]
            slices = tuple((one.content, len(one.uuids)) for one in own)
            is_complete = len(current) == current[0].slices_in_pool
            contents.append(PoolContent(pool[0], slices, is_complete))
            uuids += chain.from_iterable(one.uuids for one in own)
        numbers: dict[bytes, int] = {}
        key = tuple(contents), tuple([numbers.setdefault(uuid, len(numbers)) for uuid in uuids])
        positions = {pool: at for at, pool in enumerate(pools)}
        devices = NodeDevices(*self._layout((*key, ())), positions, uuids)
        if taints := self._rules and tuple(taints_by_rules(devices, self._rules.values(), self.classes)):
            return NodeDevices(*self._layout((*key, taints)), positions, uuids)
        return devices

    def _layout(self, key: _LayoutKey) -> tuple[Layout, Resources]:
        if key not in self._built:
            if len(self._built) > 2 * len(self.layouts) + 64:
                self._built = {k: built for k, built in self._built.items() if built[0] in self.layouts}
            layout = build_layout(*key, self.serving)
            self._built[key] = layout, layout.capacity()
        return self._built[key]

    def _count(self, layout: Layout, change: int) -> None:
        before = self.layouts[layout]
        self.layouts[layout] += change
        if not self.layouts[layout]:
            del self.layouts[layout]
        if before and before + change:
            return
        for name, tally in self._tallies.items():  # a tally is replaced, never changed: copies share it
            resource, own = self._resources[name], matched(self.classes[name], layout)
            self._set_tally(name, tally + own if change > 0 else tally - own)
            self.version += self._resources[name] != resource


def _newest(slices: Iterable[Slice]) -> list[Slice]:
    """Returns the slices of the pool's latest generation, by name."""
    generation = max(one.generation for one in slices)
    return sorted((one for one in slices if one.generation == generation), key=lambda one: one.name)

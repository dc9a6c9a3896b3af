"""The two fit rules for DRA: whether a node has such devices at all, and whether enough of them are free.

Most claims just count like devices. The ledger's numbers settle those, and the second rule leaves them to the
solvers. It searches only for the others, which it makes depend on their neighbours as anti-affinity would.
"""

from collections.abc import Hashable, Sequence

from reberth.model.dra.layout import Layout
from reberth.model.dra.selectors import reads_uuid
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import InterPodRule, NodeRule, RuleContext
from reberth.placement.rules.dra.demands import NOTHING
from reberth.placement.rules.misfit import Misfit

RULE = "DynamicResources"
_NO_DEVICES = Misfit(RULE, "has a DRA resource claim, and the node has no ResourceSlice")
_ELSEWHERE = Misfit(RULE, "has a DRA resource claim that is allocated on another node")
_UNKNOWN = Misfit(RULE, "has a DRA resource claim that does not exist")


_Groups = dict[tuple[Layout | None, tuple[str, ...]], list[int]]
"""Nodes' indexes by their layout, and by those of its resources that a device plugin advertises too."""


class DevicesExist(NodeRule):
    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._groups: tuple[Sequence[NodeInfo], _Groups] = (), {}

    def applies_to(self, pod: PodInfo) -> bool:
        return self.context.demands.of(pod) is not NOTHING

    def shape(self, pod: PodInfo) -> Hashable:
        return self.context.demands.of(pod)

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        demand, allocator = self.context.demands.of(pod), self.context.demands.allocator
        if not demand.is_known:
            return _UNKNOWN
        if (devices := node.devices) is None:
            return _ELSEWHERE if demand.pools else _NO_DEVICES if demand.claims else None
        if not demand.pools <= devices.pools.keys():
            return _ELSEWHERE
        for resource, _ in demand.extended:
            if node.is_dynamic(resource) and resource not in devices.layout.served:
                return Misfit(RULE, f"asks for {resource}, {self._why_not_served(resource, devices.layout)}")
        for spec in allocator.pending([pod], node):
            if objection := allocator.translated(spec, devices).objection:
                return Misfit(RULE, objection)
        return None

    def _why_not_served(self, resource: str, layout: Layout) -> str:
        serving = self.context.ledger.dra.inventory.serving.get(resource)
        if serving and reads_uuid(serving.selectors, layout):
            return f"whose DeviceClass {serving.name} selects by UUID, which is not modelled"
        return "which no DeviceClass serves from the node's DRA devices"

    def admitting(self, pod: PodInfo, nodes: Sequence[NodeInfo], among: Sequence[int]) -> Sequence[int]:
        demand, differs = self.context.demands.of(pod), self.context.demands.allocator.differs_by_node
        refused: set[int] = set()
        for (layout, _), alike in self._grouped(nodes).items():
            if layout and (demand.pools or any(differs(spec, layout) for spec in demand.claims)):
                refused.update(index for index in alike if self.misfit(pod, nodes[index]))
            elif self.misfit(pod, nodes[alike[0]]):
                refused.update(alike)
        return [index for index in among if index not in refused] if refused else among

    def _grouped(self, nodes: Sequence[NodeInfo]) -> _Groups:
        if self._groups[0] is not nodes:
            groups: _Groups = {}
            for index, node in enumerate(nodes):
                own, advertised = node.devices, node.advertised or {}
                key = (own.layout, tuple(filter(advertised.get, own.allocatable))) if own else (None, ())
                groups.setdefault(key, []).append(index)
            self._groups = nodes, groups
        return self._groups[1]


class DevicesFree(InterPodRule):
    only_repels = True

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._demands, self._allocator = context.demands, context.demands.allocator
        for uid in context.ledger.dra.unallocated:
            self._demands.note(context.ledger.pods[uid])

    def applies_to(self, pod: PodInfo) -> bool:
        return self._demands.of(pod) is not NOTHING

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        if (devices := node.devices) is None or not self.depends_on_neighbours(pod):
            return None
        slot, allocator = self.context.ledger.slots[node.name], self._allocator
        if not (own := allocator.pending([pod], node)):
            return None
        specs = [*allocator.pending_on(slot, but=pod.uid), *own]
        is_exact = node.name not in self.context.ledger.dra.miscounted and len(devices.layout.served) < 2
        if is_exact and all(allocator.is_count(spec, devices) for spec in specs):
            return None
        found = allocator.find(specs, devices, slot.taken)
        return Misfit(RULE, found) if isinstance(found, str) else None

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        demands = self._demands
        if (demand := demands.of(pod)) is NOTHING:
            return False
        return demands.needs_search or not demands.is_count(demand)

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        demand = self._demands.of(pod)
        return demand is not NOTHING and not self._demands.is_count(demand) and self.applies_to(other)

    def traits(self, pod: PodInfo) -> Hashable:
        demand = self._demands.of(pod)
        # Where a running pod has its devices would make each unlike all others, and is not read here.
        return demand.claims, demand.extended, bool(demand.pools)

    def node_traits(self, pods: Sequence[PodInfo], node: NodeInfo) -> Hashable:
        if (devices := node.devices) is None or not any(map(self.depends_on_neighbours, pods)):
            return None
        slot, allocator = self.context.ledger.slots[node.name], self._allocator
        specs = allocator.pending(pods, node)
        if any(allocator.differs_by_node(spec, devices.layout) for spec in specs):
            return node.name
        return devices.layout, slot.taken, tuple(specs), tuple(allocator.pending_on(slot))

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        return False

    def pod_changed(self, pod: PodInfo, change: int) -> None:
        if change > 0 and pod.uid in self.context.ledger.dra.unallocated:
            self._demands.note(pod)

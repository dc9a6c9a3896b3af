"""Answers, for one snapshot, which devices of a node pods could be allocated."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from reberth.model.dra.claim_spec import MOST_DEVICES, ClaimSpec
from reberth.model.dra.layout import Layout, NodeDevices
from reberth.model.dra.selectors import Matcher, SelectorError
from reberth.model.ledger import Ledger, NodeState
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.dra.search import GaveUp, find_devices, may_deprive
from reberth.placement.rules.dra.wanted import Translated, differs_by_node, refused, translate

_NOT_FREE = "finds too few free DRA devices on the node that suit its claims"


class Allocator:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._dra, self._matcher = ledger, ledger.dra, Matcher()
        self._translated: dict[tuple[ClaimSpec, Layout | NodeDevices], Translated] = {}
        self._by_node: dict[tuple[ClaimSpec, Layout], bool] = {}
        self._found: dict[Hashable, list[int] | str] = {}

    def translated(self, spec: ClaimSpec, node: NodeDevices) -> Translated:
        """Returns the claim in terms of the node's devices. One that cannot be judged has an objection."""
        if found := self._translated.get((spec, node.layout)) or self._translated.get((spec, node)):
            return found
        try:
            return self._translate(spec, node)
        except SelectorError as error:
            return refused(f"has a DRA device selector that {error}")

    def everywhere(self, spec: ClaimSpec) -> Iterator[tuple[NodeDevices, Translated]]:
        """Yields the claim for one of each set of nodes that it cannot tell apart. Raises SelectorError."""
        for alike in self._by_layout:
            for node in alike if self.differs_by_node(spec, alike[0].layout) else alike[:1]:
                yield node, self._translate(spec, node)

    def differs_by_node(self, spec: ClaimSpec, layout: Layout) -> bool:
        if (spec, layout) not in self._by_node:
            classes = self._dra.inventory.classes
            self._by_node[spec, layout] = not self.unknown_class(spec) and differs_by_node(
                spec, layout, classes
            )
        return self._by_node[spec, layout]

    def unknown_class(self, spec: ClaimSpec) -> str | None:
        named = (request.device_class for alternatives in spec.requests for request in alternatives)
        return next((name for name in named if name not in self._dra.inventory.classes), None)

    def is_count(self, spec: ClaimSpec, node: NodeDevices) -> bool:
        """True if the ledger's numbers alone decide whether the claim fits a node with these devices."""
        found = self.translated(spec, node)
        if not found.is_count or sum(o.amount for (o,) in found.wanted.requests) > MOST_DEVICES:
            return False
        least_for = self._dra.inventory.least_for
        pairs = zip(spec.requests, found.wanted.requests, strict=True)
        return all(
            any(node.layout.named.get(resource) == option.eligible for resource in least_for(request))
            for (request,), (option,) in pairs
        )

    def find(
        self, specs: Sequence[ClaimSpec], node: NodeDevices, taken: int, barred: int = 0
    ) -> list[int] | str:
        """Returns a set of the node's devices for each claim, none of them `taken`, or why there is none."""
        translated = [self.translated(spec, node) for spec in specs]
        if objection := next((one.objection for one in translated if one.objection), None):
            return objection
        wanted = tuple(one.wanted for one in translated)
        if (key := (wanted, taken, barred)) not in self._found:
            try:
                found = find_devices(wanted, node.layout, taken, barred)
                self._found[key] = _NOT_FREE if found is None else found
            except (GaveUp, RecursionError):
                self._found[key] = "needs DRA devices, and a bounded search found no set of them on the node"
        return self._found[key]

    def could_have(self, pod: PodInfo, hold: PodInfo) -> bool:
        """True if the devices that the hold keeps would serve the pod, or it needs none on that node."""
        slot = self._ledger.slots.get(hold.node or "")
        if slot is None or not (specs := self.pending([pod], slot.node)):
            return True
        if (devices := slot.node.devices) is None:
            return False
        own = self._dra.claims.devices_of(hold.uid, devices)
        found = self.find(specs, devices, slot.taken & ~own, barred=devices.layout.everything & ~own)
        return not isinstance(found, str)

    def may_deprive(self, first: PodInfo, later: PodInfo, node: NodeInfo) -> bool:
        """True if the devices that one pod happens to get can decide whether a later one finds any."""
        if (devices := node.devices) is None:
            return False
        ones, others = (
            [self.translated(spec, devices).wanted for spec in self.pending([pod], node)]
            for pod in (first, later)
        )
        return any(may_deprive(one, other, devices.layout) for one in ones for other in others)

    def pending(self, pods: Iterable[PodInfo], node: NodeInfo) -> list[ClaimSpec]:
        """Returns the claims of these pods that the node would have to serve."""
        return [spec for pod in pods for spec in self._dra.pending(pod, node)]

    def pending_on(self, slot: NodeState, but: str = "") -> list[ClaimSpec]:
        """Returns the claims of the node's pods that have yet to be allocated, as those of planned ones."""
        waiting, claims = self._dra.unallocated, self._dra.claims
        if not waiting or (devices := slot.node.devices) is None:
            return []
        pods = [pod for uid, pod in slot.pods.items() if uid in waiting and uid != but]
        specs = (s for p in pods for s in self._dra.pending(p, slot.node, claims.devices_of(p.uid, devices)))
        return [spec for spec in specs if not self.translated(spec, devices).objection]  # those get none

    @cached_property
    def _by_layout(self) -> list[list[NodeDevices]]:
        found: dict[Layout, list[NodeDevices]] = {layout: [] for layout in self._dra.inventory.layouts}
        for node in self._dra.inventory.nodes.values():
            found[node.layout].append(node)
        return list(found.values())

    def _translate(self, spec: ClaimSpec, node: NodeDevices) -> Translated:
        key = spec, node if self.differs_by_node(spec, node.layout) else node.layout
        if key not in self._translated:
            if missing := self.unknown_class(spec):
                self._translated[key] = refused(f"needs the DRA DeviceClass {missing}, which does not exist")
            elif spec.unmodelled:
                self._translated[key] = refused(f"asks DRA for {spec.unmodelled}")
            else:
                self._translated[key] = translate(spec, node, self._dra.inventory.classes, self._matcher)
        return self._translated[key]

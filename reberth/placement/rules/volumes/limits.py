"""NodeVolumeLimits: a CSI driver attaches only so many volumes to a node."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

from reberth.model.in_tree import PLUGINS
from reberth.model.ledger import NodeState
from reberth.model.node import NodeInfo
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import InterPodRule, RuleContext
from reberth.placement.rules.misfit import Misfit
from reberth.placement.rules.volumes.restrictions import share_a_claim

_Disk = tuple[str, str]


class NodeVolumeLimits(InterPodRule):
    only_repels = True

    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._used: dict[str, tuple[NodeState, set[_Disk]]] = {}  # by node; valid until its state is replaced

    def applies_to(self, pod: PodInfo) -> bool:
        return pod.has_claims

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        limits = self._limits.get(node.name, {})
        wanted = {c.disk for c in self.context.claims.of(pod) if c.disk and c.disk[0] in limits}
        if not wanted:
            return None
        used = self._used_on(self.context.ledger.slots[node.name])
        # An attachment that has outlived its pod takes a place, even from a pod that wants that very volume.
        taken = Counter(driver for driver, _ in used | self._attachments.get(node.name, set()))
        for driver, more in sorted(Counter(driver for driver, _ in wanted - used).items()):
            if taken[driver] + more > limits[driver]:
                has = f"the node has {taken[driver]} of at most {limits[driver]}"
                return Misfit("NodeVolumeLimits", f"needs {more} more of {driver}'s volumes attached; {has}")
        return None

    def depends_on_neighbours(self, pod: PodInfo) -> bool:
        return pod.has_claims and bool(self._limited_drivers(pod))

    def refers_to(self, pod: PodInfo, other: PodInfo) -> bool:
        drivers = pod.has_claims and self._limited_drivers(pod)
        return bool(drivers and (other.volumes.inline_disks or drivers & self._limited_drivers(other)))

    def traits(self, pod: PodInfo) -> Hashable:
        return pod.volumes

    def order_matters(self, moves: Sequence[Sequence[PodInfo]]) -> bool:
        return share_a_claim(moves)

    def _limited_drivers(self, pod: PodInfo) -> set[str]:
        """Returns those of the pod's CSI drivers that have a limit on any node."""
        return {claim.disk[0] for claim in self.context.claims.of(pod) if claim.disk} & self._limited

    def _used_on(self, slot: NodeState) -> set[_Disk]:
        known = self._used.get(slot.node.name)
        if known and known[0] is slot:
            return known[1]
        used: set[_Disk] = set()
        for pod in slot.pods.values():
            if pod.has_claims:
                used.update(claim.disk for claim in self.context.claims.of(pod) if claim.disk)
            for disk in pod.volumes.inline_disks:
                if disk.source in PLUGINS:
                    used.add((PLUGINS[disk.source].driver, disk.id))
        self._used[slot.node.name] = (slot, used)
        return used

    @cached_property
    def _limits(self) -> dict[str, dict[str, int]]:
        return {
            name: {
                driver["name"]: count
                for driver in node["spec"].get("drivers") or ()
                if (count := (driver.get("allocatable") or {}).get("count")) is not None
            }
            for name, node in self.context.objects.all("CSINode").items()
        }

    @cached_property
    def _limited(self) -> set[str]:
        return {driver for limits in self._limits.values() for driver in limits}

    @cached_property
    def _attachments(self) -> dict[str, set[_Disk]]:
        by_node: dict[str, set[_Disk]] = {}
        objects = self.context.objects
        for attachment in objects.all("VolumeAttachment").values():
            spec = attachment["spec"]
            volume = objects.get("PersistentVolume", spec["source"].get("persistentVolumeName", ""))
            if handle := dig(volume, "spec", "csi", "volumeHandle"):
                by_node.setdefault(spec["nodeName"], set()).add((spec["attacher"], handle))
        return by_node

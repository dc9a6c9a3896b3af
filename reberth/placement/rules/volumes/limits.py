"""NodeVolumeLimits: a CSI driver attaches only so many volumes to a node."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from reberth.model.in_tree import PLUGINS
from reberth.model.ledger import Slot
from reberth.model.objects import Objects, dig
from reberth.placement.rules.fit import Misfit
from reberth.placement.rules.volumes.claims import Claim, Claims

_Disk = tuple[str, str]


class AttachLimits:
    def __init__(self, objects: Objects, claims: Claims) -> None:
        self._objects = objects
        self._claims = claims
        self._used: dict[str, tuple[Slot, set[_Disk]]] = {}  # by node; good for as long as that slot stands

    def limited_drivers(self, claims: Sequence[Claim]) -> set[str]:
        """The drivers of these claims that have a limit on any node."""
        return {claim.disk[0] for claim in claims if claim.disk and claim.disk[0] in self._limited}

    def misfit(self, claims: Sequence[Claim], slot: Slot) -> Misfit | None:
        limits = self._limits.get(slot.node.name, {})
        wanted = {claim.disk for claim in claims if claim.disk and claim.disk[0] in limits}
        if not wanted:
            return None
        used = self._used_on(slot)
        # An attachment that has outlived its pod takes a place, even from a pod that wants that very volume.
        taken = Counter(driver for driver, _ in used | self._attachments.get(slot.node.name, set()))
        for driver, more in sorted(Counter(driver for driver, _ in wanted - used).items()):
            if taken[driver] + more > limits[driver]:
                return Misfit(
                    "NodeVolumeLimits",
                    f"needs {more} more of {driver}'s volumes attached; "
                    f"the node has {taken[driver]} of at most {limits[driver]}",
                )
        return None

    def _used_on(self, slot: Slot) -> set[_Disk]:
        known = self._used.get(slot.node.name)
        if known and known[0] is slot:
            return known[1]
        used: set[_Disk] = set()
        for pod in slot.pods.values():
            volumes = pod.volumes
            if volumes.claims or volumes.ephemeral:
                used.update(claim.disk for claim in self._claims.of(pod) if claim.disk)
            for disk in volumes.inline_disks:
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
            for name, node in self._objects.all("CSINode").items()
        }

    @cached_property
    def _limited(self) -> set[str]:
        return {driver for limits in self._limits.values() for driver in limits}

    @cached_property
    def _attachments(self) -> dict[str, set[_Disk]]:
        by_node: dict[str, set[_Disk]] = {}
        for attachment in self._objects.all("VolumeAttachment").values():
            spec = attachment["spec"]
            volume = self._objects.get("PersistentVolume", spec["source"].get("persistentVolumeName", ""))
            if handle := dig(volume, "spec", "csi", "volumeHandle"):
                by_node.setdefault(spec["nodeName"], set()).add((spec["attacher"], handle))
        return by_node

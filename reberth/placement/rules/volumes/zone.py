"""VolumeZone: the node must be in the zone and region with which the pod's PersistentVolumes are labelled."""

from collections.abc import Hashable

from reberth.model.in_tree import BETA_REGION, BETA_ZONE, REGION, ZONE, ZONE_LABELS
from reberth.model.node import NodeInfo
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.misfit import Misfit

_SUCCESSORS = {BETA_ZONE: ZONE, BETA_REGION: REGION}


class VolumeZone(NodeRule):
    def applies_to(self, pod: PodInfo) -> bool:
        return bool(self.shape(pod))

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        for claim in self.context.claims.of(pod):
            for key, values in claim.reach.zones:
                if node.labels.get(key, node.labels.get(_SUCCESSORS.get(key, key))) in values:
                    continue
                # A node with no such label at all is taken to be in a cluster of one zone.
                if any(label in node.labels for label in ZONE_LABELS):
                    where = " and ".join(sorted(values))
                    return Misfit("VolumeZone", f"uses {claim.label}, whose volume is in {where}")
        return None

    def shape(self, pod: PodInfo) -> Hashable:
        return pod.has_claims and frozenset(z for c in self.context.claims.of(pod) for z in c.reach.zones)

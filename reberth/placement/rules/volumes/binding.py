"""VolumeBinding: each PersistentVolumeClaim of the pod must be usable, and its volume reach the node."""

from collections.abc import Hashable

from reberth.model.node import NodeInfo
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.placement.rules.base import NodeRule
from reberth.placement.rules.misfit import Misfit
from reberth.placement.rules.volumes.claims import Reach

_MIGRATED = "storage.alpha.kubernetes.io/migrated-plugins"


class VolumeBinding(NodeRule):
    def applies_to(self, pod: PodInfo) -> bool:
        return pod.has_claims

    def misfit(self, pod: PodInfo, node: NodeInfo) -> Misfit | None:
        for claim in self.context.claims.of(pod):
            if claim.unusable:
                return Misfit("VolumeBinding", f"uses {claim.label}, which {claim.unusable}")
            if not _reaches(claim.reach, node, self.context.objects):
                return Misfit("VolumeBinding", f"uses {claim.label}, whose volume cannot be had on the node")
        return None

    def shape(self, pod: PodInfo) -> Hashable:
        return pod.has_claims and frozenset((c.reach, c.unusable) for c in self.context.claims.of(pod))


def _reaches(reach: Reach, node: NodeInfo, objects: Objects) -> bool:
    if reach.only_node not in ("", node.name):
        return False
    terms = reach.affinity
    if reach.plugin:
        migrated = dig(objects.get("CSINode", node.name), "metadata", "annotations", _MIGRATED, default="")
        terms = reach.migrated if reach.plugin in migrated.split(",") else terms
    # kube-scheduler sets a volume's terms against the node's labels alone, so any `matchFields` holds.
    return terms is None or any(
        (term.match_expressions or term.match_fields)
        and all(requirement.matches(node.labels) for requirement in term.match_expressions)
        for term in terms
    )

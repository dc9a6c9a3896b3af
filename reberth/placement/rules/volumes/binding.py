"""VolumeBinding and VolumeZone: whether a pod's volumes can be had on a node."""

from collections.abc import Sequence

from reberth.model.in_tree import BETA_REGION, BETA_ZONE, REGION, ZONE
from reberth.model.node import NodeInfo
from reberth.model.objects import Objects, dig
from reberth.placement.rules.fit import Misfit
from reberth.placement.rules.volumes.claims import Claim, Reach

_SUCCESSORS = {BETA_ZONE: ZONE, BETA_REGION: REGION}
_MIGRATED = "storage.alpha.kubernetes.io/migrated-plugins"


def reach_misfit(claims: Sequence[Claim], node: NodeInfo, objects: Objects) -> Misfit | None:
    for claim in claims:
        if claim.unusable:
            return Misfit("VolumeBinding", f"uses {claim.label}, which {claim.unusable}")
        if not _reaches(claim.reach, node, objects):
            return Misfit("VolumeBinding", f"uses {claim.label}, whose volume cannot be had on the node")
    for claim in claims:
        for key, values in claim.reach.zones:
            if node.labels.get(key, node.labels.get(_SUCCESSORS.get(key, key))) in values:
                continue
            # A node with no such label at all is taken to be in a cluster of one zone.
            if any(label in node.labels for label in (ZONE, REGION, BETA_ZONE, BETA_REGION)):
                where = " and ".join(sorted(values))
                return Misfit("VolumeZone", f"uses {claim.label}, whose volume is in {where}")
    return None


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

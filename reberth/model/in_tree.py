"""The in-tree volume plugins that kube-scheduler treats as their CSI drivers."""

from typing import NamedTuple

from msgspec.structs import replace

from reberth.model.selectors import Labels, NodeTerm, Requirement

ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION = "failure-domain.beta.kubernetes.io/region"
ZONE_LABELS = (BETA_ZONE, BETA_REGION, ZONE, REGION)


class Plugin(NamedTuple):
    name: str
    driver: str
    id_field: str
    zone_label: str = ""
    """The driver's own label for zones, if volumes are translated to it."""


PLUGINS = {
    "awsElasticBlockStore": Plugin(
        "kubernetes.io/aws-ebs", "ebs.csi.aws.com", "volumeID", "topology.ebs.csi.aws.com/zone"
    ),
    "gcePersistentDisk": Plugin(
        "kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "pdName", "topology.gke.io/zone"
    ),
    "cinder": Plugin(
        "kubernetes.io/cinder",
        "cinder.csi.openstack.org",
        "volumeID",
        "topology.cinder.csi.openstack.org/zone",
    ),
    "azureDisk": Plugin("kubernetes.io/azure-disk", "disk.csi.azure.com", "diskURI"),
    "portworxVolume": Plugin("kubernetes.io/portworx-volume", "pxd.portworx.com", "volumeID"),
}
"""By the field that names the plugin in a volume."""


def driver_of(provisioner: str) -> str:
    return next((plugin.driver for plugin in PLUGINS.values() if plugin.name == provisioner), provisioner)


def migrated_affinity(
    plugin: Plugin, terms: tuple[NodeTerm, ...] | None, labels: Labels
) -> tuple[NodeTerm, ...] | None:
    """Returns an in-tree volume's node affinity after CSI migration, with the driver's own zone label."""
    if not plugin.zone_label:
        return terms
    keys = {requirement.key for term in terms or () for requirement in term.match_expressions}
    zone = next((key for known in (keys, labels) for key in (ZONE, BETA_ZONE) if key in known), ZONE)
    renamed = {zone: plugin.zone_label} | ({BETA_REGION: REGION} if zone == BETA_ZONE else {})
    added: tuple[Requirement, ...] = ()
    if zone not in keys and zone in labels:
        added = (Requirement(plugin.zone_label, "In", tuple(labels[zone].split("__"))),)
        terms = terms or (NodeTerm(),)

    def migrated(term: NodeTerm) -> NodeTerm:
        kept = (replace(each, key=renamed.get(each.key, each.key)) for each in term.match_expressions)
        return replace(term, match_expressions=(*kept, *added))

    return None if terms is None else tuple(map(migrated, terms))

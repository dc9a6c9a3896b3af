"""Clusters and checks that the DRA tests share. Only a scheduler allocates claims, so sources come first."""

from reberth.api import names
from reberth.sandbox.dra import DRIVER, claim_template
from tests.integration.drain.scenes import SIZES
from tests.support import dra

H100 = "NVIDIA H100 80GB HBM3"
IS_A100 = f"device.attributes['{DRIVER}'].productName.lowerAscii().matches('^.*a100.*$')"
IS_H100 = f"device.capacity['{DRIVER}'].memory.isGreaterThan(quantity('64Gi'))"


def claiming(cluster, app, count=1, *, selector=None, wait=True, **keywords):
    """Adds a Deployment whose pods claim GPUs through a template of the same name."""
    cluster.create(claim_template(app, count, selector=selector))
    return cluster.deployment(app, spec=dra.uses(app), wait=wait, **keywords)


def tight_cluster(cluster, pool="x"):
    """The source runs pods of 2, 3, 3, 2 and 2 A100s. One split fits two nodes of six, and no H100 will do.

    Returns the names of the source and of the two targets.
    """
    source, *targets = (f"{pool}-{number}" for number in (1, 2, 3))
    labels = {"pool": pool}
    cluster.dra_node(source, 16, labels=labels)
    for app, count in SIZES.items():  # one by one, or kube-scheduler 1.34.3 may give out a device twice
        claiming(cluster, f"{pool}-{app}", count, selector=IS_A100, node_selector=labels)
    for target in targets:
        cluster.dra_node(target, 6, labels=labels | {"target": pool})
    cluster.dra_node(f"{pool}-roomy", 16, product=H100, labels=labels)
    return source, targets


def devices_of(cluster, app):
    """Returns the devices that are reserved for the app's pods, as `node/device`."""
    uids = {pod["metadata"]["uid"] for pod in cluster.pods(app)}
    return sorted(
        f"{result['pool']}/{result['device']}"
        for claim in cluster.list("ResourceClaim")
        if any(pod["uid"] in uids for pod in claim["status"].get("reservedFor", ()))
        for result in claim["status"]["allocation"]["devices"]["results"]
    )


def hold_claims(cluster):
    return cluster.list("ResourceClaim", names.DEFAULT_NAMESPACE)


def assert_clean(cluster):
    assert hold_claims(cluster) == []
    cluster.observer.assert_no_harm()


def assert_landed_as_planned(status):
    assert status["phase"] == "Succeeded", status
    assert [move["landedOn"] for move in status["moves"]] == [move["targetNode"] for move in status["moves"]]
    assert status["warnings"] == []

"""What a World says of a pod that does not fit, or that it cannot judge."""

import pytest
from msgspec.structs import replace

from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.in_tree import ZONE
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.placement.rules.misfit import Misfit
from reberth.placement.snapshot import Snapshot
from tests.differential.clusters import BOUND, DISK
from tests.support import build

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
WEB = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "web"}}}


def pod(name="web", on=None, app="web", **spec):
    body = build.pod(name, node=on, namespace="ml", labels={"app": app}, spec=spec)
    return replace(pod_from_json(body), uid=f"{name}@{on}")


def snapshot(*pods, objects=()):
    ledger = Ledger()
    for name, zone in ("n1", "a"), ("n2", "b"):
        ledger.put_node(node_from_json(build.node(name, zone=zone)))
    for each in pods:
        ledger.put_pod(each)
    return Snapshot(ledger, Objects(objects))


def bound(name, access="ReadWriteOnce", **keywords):
    claim = build.claim(name, volume=name, namespace="ml", access=access)
    claim["metadata"]["annotations"] = BOUND
    return [claim, build.volume(name, access=access, **keywords)]


def mounting(name):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}}]


def scratch(**spec):
    return [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}]


def storage_class(**fields):
    defaults = {"provisioner": DISK, "volumeBindingMode": "WaitForFirstConsumer"}
    return {"kind": "StorageClass", "metadata": {"name": "fast"}, **defaults, **fields}


def test_a_refusal_names_the_object_and_the_numbers():
    port = [build.container(ports=[{"containerPort": 80, "hostPort": 80}])]
    limit = {"drivers": [{"name": DISK, "allocatable": {"count": 1}}]}
    objects = [*bound("solo", "ReadWriteOncePod"), *bound("data")]
    objects.append({"kind": "CSINode", "metadata": {"name": "n1"}, "spec": limit})
    here = snapshot(pod("old", "n1", containers=port, volumes=mounting("solo")), objects=objects)
    spread = [WEB | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
    said = {
        "needs host port 80/TCP, which ml/old has": pod(containers=port),
        "uses the ReadWriteOncePod claim solo, which ml/old has": pod(volumes=mounting("solo")),
        "uses the claim absent, which does not exist": pod(volumes=mounting("absent")),
        f"needs 1 more of {DISK}'s volumes attached; the node has 1 of at most 1": pod(
            volumes=mounting("data")
        ),
        f"would skew its spread by 2 in {ZONE}=a; maxSkew is 1": pod(topologySpreadConstraints=spread),
        f"has anti-affinity to a pod in {ZONE}=a": pod(affinity={"podAntiAffinity": {REQUIRED: [WEB]}}),
    }
    assert [here.misfit(each, "n1").message for each in said.values()] == list(said)


def test_a_replacement_is_not_tied_to_the_ephemeral_volume_of_the_pod_whose_name_it_takes():
    old = pod(on="n1", volumes=scratch(storageClassName="fast"))
    claim, volume = bound("web-scratch", zone="a")
    claim["metadata"]["ownerReferences"] = [{"uid": old.uid, "controller": True}]
    here = snapshot(old, objects=[claim, volume, storage_class()])

    assert here.misfit(replace(old, node=None), "n2").rule == "VolumeBinding"
    assert here.misfit(replace(old, node=None, uid="new"), "n2") is None


def test_a_pod_depends_on_a_neighbour_that_shuns_it_even_once_that_one_is_taken_away():
    shunning = pod("db", "n1", app="db", affinity={"podAntiAffinity": {REQUIRED: [WEB]}})
    here = snapshot(shunning)
    here.remove(shunning.uid)

    assert here.depends_on_neighbours(pod())
    assert not here.depends_on_neighbours(pod(app="other"))


@pytest.mark.parametrize(
    ("spec", "objects", "words"),
    [
        ({"resourceClaims": [{"name": "gpu"}]}, [], "has a DRA resource claim"),
        ({"volumes": [{"name": "lun", "iscsi": {}}]}, [], "the iscsi disk lun without a claim"),
        ({"volumes": scratch()}, [storage_class()], "must be matched to an existing volume"),
        (
            {"volumes": scratch(storageClassName="fast", selector={})},
            [storage_class()],
            "must be matched to an existing volume",
        ),
        (
            {"volumes": scratch(storageClassName="fast")},
            [storage_class(provisioner="kubernetes.io/no-provisioner")],
            "must be matched to an existing volume",
        ),
        (
            {"volumes": scratch(storageClassName="fast")},
            [storage_class(volumeBindingMode="Immediate")],
            "the class fast binds at once",
        ),
        (
            {"volumes": scratch(storageClassName="fast")},
            [
                storage_class(),
                {"kind": "CSIDriver", "metadata": {"name": DISK}, "spec": {"storageCapacity": 1}},
            ],
            f"the storage that {DISK} has left",
        ),
    ],
)
def test_what_would_be_a_guess_is_unmodelled(spec, objects, words):
    assert words in snapshot(objects=objects).unmodelled(pod(**spec)).message


def test_a_disk_for_one_node_is_unmodelled_only_while_pods_share_it():
    first, second = (pod(name, "n1", volumes=mounting("data")) for name in ("first", "second"))
    replacement = pod(volumes=mounting("data"))

    assert snapshot(first, objects=bound("data")).unmodelled(replacement) is None
    assert snapshot(first, second, objects=bound("data", "ReadWriteMany")).unmodelled(replacement) is None
    assert snapshot(first, second, objects=bound("data")).unmodelled(replacement) == Misfit(
        "VolumeRestrictions",
        "uses the ReadWriteOnce claim data, which ties 2 pods to one node (first, second)",
    )

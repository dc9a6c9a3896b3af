"""What the page is sent of the nodes."""

import asyncio

from reberth.api import names
from reberth.model.decode import pod_from_json
from reberth.ui.cluster.saved import FileCluster
from reberth.ui.overview import Overview
from reberth.views.source import Source
from tests.support import build
from tests.support.ui import save


def cluster_of(folder, *objects):
    return FileCluster(Source(files=[str(save(folder, *objects))]))


async def first_changes(overview):
    while "loading" in (changes := await overview.changes(0)):
        pass
    return changes


def test_only_the_nodes_that_changed_are_sent_until_one_is_removed(tmp_path):
    cluster = cluster_of(tmp_path, *(build.node(name) for name in "abc"))
    overview, ledger = Overview(cluster, None, assume_consent=False), cluster.ledger()

    async def sent():
        revision = (await first_changes(overview))["revision"]
        for change in (
            lambda: ledger.put_pod(pod_from_json(build.pod("no-gpu", node="a", cpu=1))),
            lambda: ledger.put_pod(pod_from_json(build.pod("gpu", node="b", gpu=1))),
            lambda: ledger.remove_node("c"),
        ):
            change()
            changes = await overview.changes(revision)
            revision = changes["revision"]
            yield changes["whole"], [node["name"] for node in changes["nodes"]]

    async def collect():
        return [each async for each in sent()]

    assert asyncio.run(collect()) == [(False, []), (False, ["b"]), (True, ["a", "b"])]


def test_a_tile_has_its_pool_and_tells_holds_from_pods_that_claim_to_be(tmp_path):
    node = build.node("a", labels={"cloud.google.com/gke-nodepool": "big", "rack": "r1"})
    node["status"]["conditions"].append({"type": "XIDErrors", "status": "True"})
    hold = {"node": "a", "labels": {names.HOLD_LABEL: "1"}}
    pods = (
        build.pod("hold", gpu=2, namespace=names.DEFAULT_NAMESPACE, **hold),
        build.pod("not", gpu=1, **hold),
    )
    cluster = cluster_of(tmp_path, node, *pods)
    [usual], [by_rack] = (
        asyncio.run(first_changes(Overview(cluster, label, assume_consent=False)))["nodes"]
        for label in (None, "rack")
    )
    assert (usual["pool"], by_rack["pool"]) == ("cloud.google.com/gke-nodepool=big", "rack=r1")
    assert [(part["state"], part["gpus"]) for part in usual["parts"]] == [
        ("used", 1),
        ("held", 2),
        ("free", 5),
    ]
    assert (usual["states"], usual["notes"]) == (["sick"], ["reports a fault (condition XIDErrors=True)"])

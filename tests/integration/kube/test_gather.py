"""`gather` against the real control plane, with the controller's own rights."""

import asyncio

import pytest

from reberth.api import names
from reberth.kube import gather as gathering
from reberth.kube import named
from reberth.kube.client.api import connect
from reberth.model.decode import pod_from_json
from tests.differential.clusters import DISK
from tests.support import build


@pytest.fixture
def gather(cluster, tmp_path):
    """Returns the objects for the pods of some apps."""
    path = cluster.client.path("ServiceAccount", names.DEFAULT_NAMESPACE, names.CONTROLLER_ACCOUNT, "token")
    token = cluster.client.request("POST", path, {"spec": {}})["status"]["token"]
    kubeconfig = cluster.sandbox.credentials.write_kubeconfig(tmp_path / "config", cluster.sandbox.url, token)

    async def run(apps):
        pods = [pod_from_json(pod) for app in apps for pod in cluster.pods(app)]
        async with connect(kubeconfig) as api:
            return await gathering.gather(api, pods)

    return lambda *apps: asyncio.run(run(apps))


@pytest.mark.parametrize("one_by_one", [16, 0], ids=["gets", "lists"])
def test_it_fetches_the_owners_revisions_and_budgets_of_the_pods(cluster, gather, monkeypatch, one_by_one):
    for module in gathering, named:
        monkeypatch.setattr(module, "ONE_BY_ONE", one_by_one)
    here = cluster.namespace
    cluster.node("n1")
    for name in "web", "other":
        cluster.deployment(name, on="n1")
    cluster.stateful_set("db", on="n1")
    cluster.budget("web", min_available=1)
    data = cluster.volume("data")
    # A rollout that cannot finish, to a template that mounts what no running pod does.
    newer = {"volumes": [data], "schedulingGates": [{"name": "example.com/wait"}]}
    cluster.patch("Deployment", "web", {"spec": {"template": {"spec": newer}}})
    cluster.wait_for(lambda: len(cluster.list("ReplicaSet", labels="app=web")) == 2)

    objects = gather("web", "db")

    assert [name.split("-")[0] for name in objects.all("ReplicaSet", here)] == ["web", "web"]
    assert [name.split("-")[0] for name in objects.all("ControllerRevision", here)] == ["db"]
    for kind, name in (
        ("Deployment", "web"),
        ("StatefulSet", "db"),
        ("PodDisruptionBudget", "web"),
        ("PersistentVolumeClaim", "data"),
    ):
        assert list(objects.all(kind, here)) == [name]
    assert list(objects.all("Namespace")) == [here]


def test_it_fetches_the_claims_of_other_pods_only_where_attachments_are_limited(cluster, gather):
    def claims(app):
        return sorted(gather(app).all("PersistentVolumeClaim", cluster.namespace))

    cluster.node("n1")
    cluster.pod("plain", on="n1")
    cluster.pod("stateful", on="n1", spec={"volumes": [cluster.volume("mine")]})
    cluster.volume("theirs")
    impossible = {"name": "odd", "persistentVolumeClaim": {"claimName": "a/b"}}
    cluster.create(build.pod("odd", spec={"volumes": [impossible]}))
    assert claims("stateful") == ["mine"]

    drivers = [{"name": DISK, "nodeID": "n1", "allocatable": {"count": 4}}]
    cluster.create(
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "CSINode",
            "metadata": {"name": "n1"},
            "spec": {"drivers": drivers},
        }
    )
    assert claims("stateful") == ["mine", "theirs"]
    assert claims("plain") == claims("odd") == []

"""Whoever may evict a pod gains nothing else, and whoever may not gains nothing."""

import base64
import json
import ssl
from contextlib import closing

import urllib3

from reberth.api import names
from reberth.sandbox.client import Client
from tests.integration.drain.scenes import cordoned
from tests.integration.evictions import scenes
from tests.support import drainers


def evictor(cluster):
    """Returns the client of a user who may evict the pods of the test's namespace, and do nothing else."""
    cluster.kubectl("create", "role", "evictor", "--verb=create", "--resource=pods/eviction")
    account = f"--serviceaccount={cluster.namespace}:default"
    cluster.kubectl("create", "rolebinding", "evictor", "--role=evictor", account)
    token = cluster.kubectl("create", "token", "default").stdout.strip()
    return closing(Client(cluster.sandbox.url, token, cluster.sandbox.credentials.authority))


def test_tenant_has_only_their_own_pod_moved_and_cordons_nothing(cluster, intercept):
    cluster.nodes(n1=8, n2=8)
    cluster.deployment("mine", gpu=2, on="n1")
    other = cluster.add_namespace(f"{cluster.namespace}-other")
    cluster.deployment("theirs", gpu=2, on="n1", namespace=other)
    (mine,), (theirs,) = cluster.pods("mine"), cluster.pods("theirs", other)
    intercept()
    cluster.patch("Node", "n1", {"spec": {"taints": [drainers.KARPENTER_TAINT]}})

    with evictor(cluster) as tenant:
        cluster.wait_for(lambda: drainers.evict(tenant, mine)[0] == 429)
        assert drainers.evict(tenant, theirs)[0] == 403

    cluster.wait_drain(name := scenes.the_drain(cluster), "Succeeded")
    (asked,) = cluster.get("NodeDrain", name)["spec"]["pods"]
    assert asked["requestedBy"] == [f"system:serviceaccount:{cluster.namespace}:default"]
    assert (cluster.where("mine"), cluster.where("theirs", other)) == (["n2"], ["n1"])
    assert not cordoned(cluster, "n1")


def test_review_counts_only_at_the_path_that_the_api_server_was_given(cluster, intercept):
    cluster.nodes(n1=8, n2=8)
    cluster.stateful_set("db", gpu=2, on="n1")
    intercept()
    drainers.cordon(cluster.client, "n1")
    (entry,) = cluster.get("ValidatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)["webhooks"]
    url, authority = entry["clientConfig"]["url"], base64.b64decode(entry["clientConfig"]["caBundle"])
    request = {"uid": "1", "kind": {"kind": "Eviction"}, "namespace": cluster.namespace, "name": "db-0"}
    review = json.dumps({"request": {**request, "userInfo": {"username": "admin"}, "object": {}}})

    with urllib3.PoolManager(ssl_context=ssl.create_default_context(cadata=authority.decode())) as http:
        base = url.rpartition("/")[0]
        urls = (base, f"{base}/{'0' * 32}", base.rpartition("/")[0], url)
        allowed = [http.request("POST", one, body=review).json()["response"]["allowed"] for one in urls]

    assert allowed == [True, True, True, False]

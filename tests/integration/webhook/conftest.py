import asyncio
import socket

import pytest

from reberth.api import names
from reberth.kube.cache.cluster import ClusterCache
from reberth.kube.client.api import connect
from reberth.manifests import install_objects
from reberth_controller.webhook.server import serve_webhook
from tests.support import build
from tests.support.background import Background
from tests.support.shared import WEBHOOK

OPERATOR = names.DEFAULT_NAMESPACE


class Replica:
    """The webhook alone, in this process, with the controller's own rights."""

    def __init__(self, kubeconfig, with_url):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"https://127.0.0.1:{self.port}/gate" if with_url else None
        self.ready = asyncio.Event()
        self.process = Background(self._run(kubeconfig))

    async def _run(self, kubeconfig):
        async with connect(kubeconfig) as api, asyncio.TaskGroup() as tasks:
            cache = ClusterCache(api)
            tasks.create_task(cache.run())
            port = 0 if self.url else self.port
            await serve_webhook(
                api, cache, namespace=OPERATOR, host="127.0.0.1", port=port, url=self.url, ready=self.ready
            )


class Webhooks:
    def __init__(self, cluster, folder):
        self._cluster, self._folder = cluster, folder
        self.replicas = []

    def start(self, *, with_url=True, via=None, wait=True):
        client, box = self._cluster.client, self._cluster.sandbox
        path = client.path("ServiceAccount", OPERATOR, names.CONTROLLER_ACCOUNT, "token")
        token = client.request("POST", path, {"spec": {}})["status"]["token"]
        kubeconfig = self._folder / f"{len(self.replicas)}.kubeconfig"
        box.credentials.write_kubeconfig(kubeconfig, via or box.url, token)
        self.replicas.append(replica := Replica(kubeconfig, with_url))
        if wait:
            self._cluster.wait_for(replica.ready.is_set, "the webhook to be ready")
        return replica

    def hold(self, name, workload, namespace=OPERATOR, **keywords):
        """Returns its UID. It is too big for any node, so it stays as it is."""
        marks = {"labels": {names.HOLD_LABEL: "drain"}, "annotations": {names.HOLD_FOR_ANNOTATION: workload}}
        return self._cluster.pod(name, namespace=namespace, gpu=99, **marks | keywords)["metadata"]["uid"]

    def admitted(self, pod):
        """The spec that the pod would be created with."""
        namespace = pod["metadata"].get("namespace", self._cluster.namespace)
        path = self._cluster.client.path("Pod", namespace) + "?dryRun=All"
        return self._cluster.client.request("POST", path, pod)["spec"]

    def gates(self, pod):
        return [gate["name"] for gate in self.admitted(pod).get("schedulingGates", ())]

    def knows(self, uid):
        return self.gates(build.pod("probe", namespace=OPERATOR, labels={names.PROBE_LABEL: uid})) == [
            names.GATE
        ]


@pytest.fixture
def webhooks(cluster, tmp_path):
    cluster.sandbox.controller.kill()
    cluster.delete("Secret", names.WEBHOOK_SECRET, OPERATOR)
    cluster.delete(*WEBHOOK)  # it may point at that controller
    cluster.create(next(item for item in install_objects() if item["kind"] == WEBHOOK[0]))
    webhooks = Webhooks(cluster, tmp_path)
    yield webhooks
    for replica in webhooks.replicas:
        replica.process.stop()

"""Asks the real kube-scheduler on which nodes each of many pods fits, and binds none of them.

An extender is shown exactly the nodes that passed the scheduler's own rules. This one writes them down and
refuses them all, so no probe can affect another. No controller or kubelet runs, so the cluster stands still,
and each cluster gets a new scheduler, which lists everything before it starts: there is nothing to race.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from reberth.sandbox import programs
from reberth.sandbox.binaries import find
from reberth.sandbox.control_plane import ControlPlane
from reberth.sandbox.kubelet.statuses import condition_status
from reberth.sandbox.processes import LOOPBACK, Workspace
from reberth.sandbox.waiting import wait_for
from tests.differential.clusters import NAMESPACES

RULES = (
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
)


def without(rule):
    """The name of the scheduler profile that has every rule but this."""
    return f"without-{rule.lower()}"


class Answer(NamedTuple):
    fitting: set
    message: str
    """What the scheduler said of the other nodes."""
    is_error: bool


class Oracle:
    dra_gates = False

    def __init__(self, plane, scheduler, passed, pool):
        self.kubeconfig = plane.kubeconfig
        self.client = plane.client
        self._scheduler = scheduler
        self._passed = passed
        self._pool = pool

    def load(self, cluster):
        """Puts this cluster in place of the last. Old claims and volumes stay, unused."""
        paths = [self.client.path("Pod", namespace) for namespace in NAMESPACES]
        paths += map(self.client.path, ("Node", "CSINode", "StorageClass", "VolumeAttachment"))
        for path in paths:
            self.client.request("DELETE", path, {"gracePeriodSeconds": 0})
        list(self._pool.map(self.client.create, cluster.nodes + cluster.storage))
        list(self._pool.map(self._create_resident, cluster.residents))

    def create(self, pods):
        return list(self._pool.map(self._create, pods))

    def fitting_nodes(self):
        """Returns the scheduler's `Answer` for every waiting pod, by name."""

        def tried():
            self._scheduler.check()
            pods = self.client.list("Pod", fields="spec.nodeName=")
            return all(condition_status(pod, "PodScheduled") == "False" for pod in pods) and pods

        self._scheduler.start(wait=False)
        try:
            pods = wait_for(tried, "the scheduler to try every probe", timeout=180)
        finally:
            self._scheduler.kill()
        return {
            pod["metadata"]["name"]: Answer(
                self._passed.get(pod["metadata"]["uid"], set()),
                pod["status"]["conditions"][0]["message"],
                pod["status"]["conditions"][0]["reason"] == "SchedulerError",
            )
            for pod in pods
        }

    def _create(self, body):
        """With the claims that the ephemeral volume controller would make."""
        pod = self.client.create(body)
        meta = pod["metadata"]
        owner = {"apiVersion": "v1", "kind": "Pod", "name": meta["name"], "uid": meta["uid"]}
        for volume in pod["spec"].get("volumes", ()):
            if "ephemeral" in volume:
                claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
                claim["spec"] = volume["ephemeral"]["volumeClaimTemplate"]["spec"]
                claim["metadata"] = {
                    "name": f"{meta['name']}-{volume['name']}",
                    "ownerReferences": [owner | {"controller": True}],
                }
                self.client.create(claim, meta["namespace"])
        return pod

    def _create_resident(self, resident):
        body, state = resident
        pod = self._create(body)
        meta = pod["metadata"]
        if state == "Terminating":
            self.client.delete("Pod", meta["name"], meta["namespace"], grace=3600)
        elif state == "Succeeded":
            ended = {"status": {"phase": state}}
            self.client.patch("Pod", meta["name"], ended, meta["namespace"], subresource="status")
        return pod


@contextmanager
def start_oracle(kind=Oracle):
    with ExitStack() as cleanup:
        workspace, binaries = Workspace(), find()
        cleanup.callback(workspace.close)
        plane = ControlPlane(workspace, binaries, dra_gates=kind.dra_gates)
        cleanup.callback(plane.client.close)
        plane.etcd.start()
        plane.apiserver.start()
        for name, labels in NAMESPACES.items():
            namespace = {"name": name, "labels": labels}
            plane.client.create({"apiVersion": "v1", "kind": "Namespace", "metadata": namespace})
            account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
            plane.client.create(account, name)

        extender = cleanup.enter_context(ThreadingHTTPServer((LOOPBACK, 0), _Recorder))
        extender.passed = {}
        threading.Thread(target=extender.serve_forever, daemon=True).start()
        cleanup.callback(extender.shutdown)
        url = f"http://{LOOPBACK}:{extender.server_port}"
        scheduler = programs.default_scheduler(workspace, plane, binaries.scheduler, _settings(url))
        yield kind(plane, scheduler, extender.passed, cleanup.enter_context(ThreadPoolExecutor(4)))


def _settings(url):
    def profile(name, *rules):
        plugins = {"multiPoint": {"disabled": [{"name": plugin} for plugin in ("DefaultPreemption", *rules)]}}
        # For a pod that fits nowhere, the scheduler would clear a claim's allocation.
        plugins["postFilter"] = {"disabled": [{"name": "*"}]}
        return {"schedulerName": name, "plugins": plugins}

    return {
        "profiles": [profile("default-scheduler"), *(profile(without(rule), rule) for rule in RULES)],
        "extenders": [
            {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True, "httpTimeout": "120s"}
        ],
    }


class _Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.passed[call["Pod"]["metadata"]["uid"]] = set(call["NodeNames"])
        refused = dict.fromkeys(call["NodeNames"], "fit")
        with suppress(ConnectionError):  # The scheduler may be killed while it tries a pod again.
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"NodeNames": [], "FailedAndUnresolvableNodes": refused}).encode())

    def log_message(self, *_):
        pass

"""One test's share of a real cluster: a namespace, and the GPUs of three nodes."""

import secrets

from e2e.release import RESTRICTED
from reberth.api import names
from reberth.model.resources import GPU
from reberth.sandbox.kubelet import admission
from reberth.sandbox.kubelet.statuses import condition_status
from tests.support import build
from tests.support.cluster import Cluster
from tests.support.observer import Observer

GPUS = 8
PREFIX = "e2e.reberth.dev"
PAUSE = f"{PREFIX}/pause"
"""A scheduling gate of the suite's own. Reberth waits for it, which stops a drain in the middle."""
MINE = {f"{PREFIX}/test": "yes"}


def gpu_nodes(client):
    """The names of the nodes that are Ready, open, untainted and have all of `GPUS` or more GPUs free."""
    busy = {
        pod["spec"].get("nodeName")
        for pod in client.list("Pod")
        if admission.requests(pod).get(GPU) and not admission.has_ended(pod)
    }
    return [
        node["metadata"]["name"]
        for node in client.list("Node")
        if condition_status(node, "Ready") == "True"
        and not (node["spec"].get("unschedulable") or node["spec"].get("taints"))
        and int(node["status"]["allocatable"].get(GPU, 0)) >= GPUS
        and node["metadata"]["name"] not in busy
    ]


def gates(pod):
    return [gate["name"] for gate in pod["spec"].get("schedulingGates", ())]


class RealCluster(Cluster):
    """Looks and waits as the sandbox's does. Its pods are real, and restricted."""

    def __init__(self, client, node_names, pause_image):
        self.client, self.node_names, self._image = client, node_names, pause_image
        self.namespace = f"e2e-{secrets.token_hex(3)}"
        self.add_namespace(self.namespace, RESTRICTED)
        self.observer = Observer(client)
        self._drains, self._labels = [], set()

    def close(self):
        self.observer.stop()
        for kind in "RepairPolicy", "NodeRollout":
            if self.find(kind, self.namespace):
                self.delete(kind, self.namespace)
        self._drains += [drain["metadata"]["name"] for drain in self.list("NodeDrain")]
        for name in self._drains:
            self.delete("NodeDrain", name)
        self.wait_for(lambda: not any(self.find("NodeDrain", name) for name in self._drains))
        for node in self.node_names:
            labels = dict.fromkeys(self._labels)
            self.patch("Node", node, {"metadata": {"labels": labels}, "spec": {"unschedulable": None}})
        self.delete("Namespace", self.namespace)
        self.wait_for(lambda: not self.list("Pod"), "the test's pods to go", timeout=180)

    def describe(self):
        pods = self.client.list("Pod", fields="status.phase!=Running")
        lines = [f"{pod['metadata']['name']} {pod['status'].get('containerStatuses')}" for pod in pods]
        return "\n".join([super().describe() if self._drains else "", *lines])

    def _own_kinds(self):
        return ("NodeDrain",)

    def keywords(self, gpu, **spec):
        """For the builders: an idle pod that meets the restricted level."""
        security = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        container = build.container(gpu=gpu, image=self._image, securityContext=security)
        user = {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}}
        return {"labels": MINE, "spec": {"containers": [container], "securityContext": user, **spec}}

    def leave_free(self, free):
        """Fills each node with one pod, down to that many free GPUs."""
        for index, (node, count) in enumerate(free.items()):
            if rest := int(self.get("Node", node)["status"]["allocatable"][GPU]) - count:
                self.pod(f"ballast-{index}", on=node, **{**self.keywords(rest), "labels": {}})

    def start(self, app, gpu, *, on=None, replicas=1, paused=False, **spec):
        """A Deployment, kept to the suite's nodes. With `on`, its first pod is Ready there on return.

        With `paused`, each later pod waits for `resume`.
        """
        label = f"{PREFIX}/{app}"
        self._labels.add(label)
        self._label(label, [on] if on else self.node_names)
        spec.update(nodeSelector={label: "yes"}, schedulingGates=[{"name": PAUSE}] if paused else None)
        self.create(build.deployment(app, replicas=replicas, **self.keywords(gpu, **spec)))
        if on:
            self.wait_for(lambda: self.pods(app))
            self.resume(app)
            self.wait_ready(app)
            self._label(label, self.node_names)

    def start_gang(self, app, gpu, *, on, checkpoint):
        """An Indexed Job that fails if it loses a pod, with a member Ready on each node of `on`.

        Each takes `checkpoint` seconds to stop.
        """
        label = f"{PREFIX}/{app}"
        self._labels.add(label)
        self._label(label, on)
        term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "kubernetes.io/hostname"}
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        keywords = self.keywords(gpu, nodeSelector={label: "yes"}, affinity=apart)
        keywords["spec"]["containers"][0]["lifecycle"] = {"preStop": {"sleep": {"seconds": checkpoint}}}
        keywords["labels"] = {**MINE, names.GANG_LABEL: app}
        fields = {"completionMode": "Indexed"}
        self.create(build.job(app, replicas=len(on), backoff_limit=0, fields=fields, **keywords))
        self.wait_ready(app, len(on))
        self._label(label, self.node_names)

    def resume(self, app=None):
        for pod in self.pods(app):
            if PAUSE in gates(pod):
                lift = {"spec": {"schedulingGates": [{"name": PAUSE, "$patch": "delete"}]}}
                self.patch("Pod", pod["metadata"]["name"], lift, style="strategic")

    def set_label(self, node, key, value="yes"):
        """Sets or removes a label under `PREFIX`. None is left after the test."""
        self._labels.add(f"{PREFIX}/{key}")
        self.patch("Node", node, {"metadata": {"labels": {f"{PREFIX}/{key}": value}}})

    def gated(self):
        return [pod for pod in self.pods() if names.GATE in gates(pod)]

    def drain(self, *nodes, **spec):
        self._drains.append(super().drain(*nodes, name=self.namespace, **spec))
        return self._drains[-1]

    def _label(self, label, nodes):
        for node in nodes:
            self.patch("Node", node, {"metadata": {"labels": {label: "yes"}}})

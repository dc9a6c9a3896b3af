"""One sandbox for many tests: puts its objects and processes back as they were, without a reboot."""

import contextlib
from collections import defaultdict

from reberth.api import names
from reberth.manifests import install_objects, multi_cluster_objects
from reberth.sandbox import members
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from reberth.sandbox.waiting import TimedOut, wait_for
from tests.support.proxy import FaultProxy

WEBHOOK = ("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION)
_LOCAL = ("MemberCluster", None, "local")

# Owners go before what they would create again. Namespaces close first, so that nothing new enters them.
_FIRST = ("Namespace", "CronJob", "Deployment", "StatefulSet", "DaemonSet", "Job", "ReplicaSet", "Pod")
_SERVERS_OWN = {"APIService", "Event", "FlowSchema", "IPAddress", "PriorityLevelConfiguration", "ServiceCIDR"}
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


class SharedSandbox:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._client = client = sandbox.client
        self._placer = sandbox.placer
        resources = {
            kind: resource
            for kind, resource in client.discover().items()
            if {"list", "delete"} <= set(resource.verbs) and kind not in _SERVERS_OWN
        }
        self._custom = [kind for kind, found in resources.items() if found.api_version == names.API_VERSION]
        self._kinds = [*_FIRST, *(kind for kind in resources if kind not in _FIRST)]
        self._kept = {_key(kind, item) for kind in self._kinds for item in self._list(kind)}
        self._kept |= {
            ("Lease", names.DEFAULT_NAMESPACE, names.CONTROLLER_LEASE),
            ("Secret", names.DEFAULT_NAMESPACE, names.WEBHOOK_SECRET),
        }
        self._lasting_flags = ()
        self.controller_proxy = None
        if sandbox.bare:
            return
        self._chart = {_key(item["kind"], item["metadata"]): item for item in install_objects()}
        self._installed = self._versions(self._survey(self._kinds))
        self._webhooks = client.get(*WEBHOOK)["webhooks"]
        self._controller_pid = None
        self.controller_proxy = FaultProxy(sandbox)

    @contextlib.contextmanager
    def multi_cluster(self):
        """Meanwhile the controller has those rights, and may stay up with that flag."""
        added = {_LOCAL, *(_key(item["kind"], item["metadata"]) for item in multi_cluster_objects())}
        members.allow_multi_cluster(self.sandbox)
        self._kept |= added
        self._lasting_flags = (members.FLAG,)
        try:
            yield
        finally:
            self._kept -= added
            self._lasting_flags = ()
            self.reset(None)

    def start(self, server, *flags, via=None):
        if not server.running:
            server.start(*flags, via=via)
            if server is self.sandbox.controller:
                self._controller_pid = server.pid
                self._webhooks = self._client.get(*WEBHOOK)["webhooks"]
        return server

    def reset(self, last_namespace):
        """The Events of `last_namespace` stay: they are many, and its name never comes again."""
        self._placer.waiting.clear()
        self.sandbox.kubelet.defaults = PodBehaviour()
        self._restore_processes()
        self._let_controller_finish()
        found = self._survey(self._kinds)
        if not self.sandbox.bare:
            self._restore_chart(found)
        if not self.sandbox.controller.running:
            self._client.delete("Lease", names.CONTROLLER_LEASE, names.DEFAULT_NAMESPACE)

        def swept():
            nonlocal found
            dirty = [
                kind for kind, items in found.items() if kind != "Namespace" and self._extra(kind, items)
            ]
            for kind, items in found.items():
                self._remove(kind, items)
            found = self._survey(kind for kind in self._kinds if kind in (*dirty, "Pod"))
            left = [_key(kind, item) for kind, items in found.items() for item in self._extra(kind, items)]
            assert not left, left
            return True

        namespaces = self._extra("Namespace", found["Namespace"])
        wait_for(swept, "the last test's objects to go", timeout=180)
        for namespace in namespaces:  # The namespace controller would wait five seconds first.
            body = {"metadata": {"name": namespace["name"]}, "spec": {"finalizers": []}}
            self._try("PUT", self._client.path("Namespace", None, namespace["name"], "finalize"), body)
        reused = [found["name"] for found in namespaces if found["name"] != last_namespace]
        for namespace in "default", names.DEFAULT_NAMESPACE, *reused:
            self._try("DELETE", self._client.path("Event", namespace), _AT_ONCE)

    def _restore_processes(self):
        box = self.sandbox
        if any(replica.exit_code is not None or replica.running for replica in box.controllers[1:]):
            box.controller.kill()  # It may have lost the Lease and the webhook to another.
        for replica in box.controllers[1:]:
            replica.kill()
        del box.controllers[1:]
        if self.controller_proxy and self.controller_proxy.reset():
            box.controller.kill()
        for process in box.processes:
            via = getattr(process, "via", None)
            flags = self._lasting_flags if process is box.controller else ()
            if (
                process.flags != flags
                or process.paused
                or (via and (box.bare or via != self.controller_proxy.url))
            ):
                process.kill()
            if not process.running and process not in (box.extender, box.controller):
                process.start()

    def _let_controller_finish(self):
        """A drain that is still running would go on to act on the next test's nodes of the same names."""
        if self._lasting_flags:  # The controller creates it again, as it was at first.
            self._client.delete(_LOCAL[0], _LOCAL[2])

        def left(kind):
            return self._extra(kind, self._list(kind))

        busy = list(filter(left, self._custom))
        if busy and self.sandbox.controller.running:
            for kind in busy:
                for namespace in {item.get("namespace") for item in self._list(kind)}:
                    self._try("DELETE", self._client.path(kind, namespace), _AT_ONCE)
            try:
                wait_for(lambda: not any(map(left, busy)), "the controller to let go", timeout=3)
            except TimedOut:
                self.sandbox.controller.kill()

    def _restore_chart(self, found):
        controller, now = self.sandbox.controller, self._versions(found)
        changed = [key for key, version in self._installed.items() if now.get(key) != version]
        webhooks = (self._client.find(*WEBHOOK) or {}).get("webhooks")
        if webhooks != self._webhooks or controller.pid != self._controller_pid:
            controller.kill()
            changed.append((WEBHOOK[0], None, WEBHOOK[1]))
        for kind, namespace, name in changed:
            if kind == WEBHOOK[0]:  # Applying would keep the fields that others have set.
                self._client.delete(kind, name)
            self._client.apply(self._chart[kind, namespace, name])
        if changed:
            self._installed = self._versions(self._survey({key[0] for key in self._installed}))
            self._webhooks, self._controller_pid = self._client.get(*WEBHOOK)["webhooks"], controller.pid

    def _versions(self, found):
        return {
            _key(kind, item): item["resourceVersion"]
            for kind, items in found.items()
            for item in items
            if _key(kind, item) in self._chart and kind != WEBHOOK[0]
        }

    def _remove(self, kind, items):
        by_namespace = defaultdict(list)
        for item in items:
            by_namespace[item.get("namespace")].append(item)
        for namespace, group in by_namespace.items():
            extra = self._extra(kind, group)
            paths = [self._client.path(kind, namespace, item["name"]) for item in extra]
            whole = len(extra) == len(group) > 1 and kind != "Service"
            for path in [self._client.path(kind, namespace)] if whole else paths:
                self._try("DELETE", path, _AT_ONCE)
            for item, path in zip(extra, paths, strict=True):
                if item.get("finalizers"):
                    patch = {"metadata": {"finalizers": None}}
                    self._try("PATCH", path, patch, {"Content-Type": "application/merge-patch+json"})

    def _extra(self, kind, items):
        def is_kept(item):
            namespace = item.get("namespace")
            return (
                _key(kind, item) in self._kept
                or (kind in ("Lease", "ConfigMap") and namespace == "kube-system")
                or (
                    (kind, item["name"]) == ("ServiceAccount", "default")
                    and ("Namespace", None, namespace) in self._kept
                )
                or (kind in ("Endpoints", "EndpointSlice", "Service") and item["name"] == "kubernetes")
            )

        return [item for item in items if not is_kept(item)]

    def _survey(self, kinds):
        return {kind: self._list(kind) for kind in kinds}

    def _list(self, kind):
        answer = self._client.request("GET", self._client.path(kind), headers=_METADATA_ONLY)
        return [item["metadata"] for item in answer["items"] or ()]

    def _try(self, *request):
        """An object that stays is found by the next survey."""
        with contextlib.suppress(RequestFailed):
            self._client.request(*request)


class UsedOnce(SharedSandbox):
    def reset(self, last_namespace):
        """A new control plane comes sooner than this one could be emptied."""


def _key(kind, metadata):
    return kind, metadata.get("namespace"), metadata["name"]

"""Runs the stand-in operators on a sandbox's control plane, from a thread.

    with LiveOperators(sandbox) as operators:
        operators.place(gangs.job_set("train", size=2, gpu=8), ["n1", "n2"], "default")

It leaves CRDs and a webhook behind, so give it a sandbox of its own.
"""

import copy
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace

import jsonpatch

from reberth.api.kinds import POD
from reberth.sandbox.client import Watcher, revision
from reberth.sandbox.errors import RequestFailed
from reberth.sandbox.waiting import wait_for
from reberth.sandbox.webhook import Denied
from tests.support.gangs.base import Refused, name_of, namespace_of, uid_of
from tests.support.gangs.operators import BUILT_IN_KINDS, CUSTOM_KINDS, Operators

_KINDS = {(kind.api_version, kind.kind): kind for kind in (*BUILT_IN_KINDS, *CUSTOM_KINDS)}
_PAUSE_SECONDS, _RETRY_SECONDS = 0.05, 0.3


class LiveOperators:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self.api = _CachedApi(sandbox.client)
        self._operators = Operators(self.api)
        self.failures, self.starts = self._operators.failures, self._operators.starts
        self._changed, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="operators", daemon=True)
        self._cleanup = ExitStack()

    def __enter__(self):
        box, client = self._sandbox, self._sandbox.client
        for kind in CUSTOM_KINDS:
            client.create(definition(kind))
        wait_for(lambda: all(map(self._is_served, CUSTOM_KINDS)), "the operators' kinds to be served")
        box.controller_manager.restart()  # else its garbage collector learns of them only within 30 s
        for kind in _KINDS.values():
            # The client knows kinds by name, which Volcano's Job shares with the built-in one.
            by_path = SimpleNamespace(path=lambda _, kind=kind: kind.path(), headers=client.headers)
            by_path.request, by_path.connect = client.request, client.connect
            self._cleanup.callback(Watcher(by_path, kind.kind, partial(self._notice, kind)).stop)
        self._cleanup.callback(box.add_webhook("operators.example.com", self._review).stop)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._changed.set()
        self._thread.join()
        self._cleanup.close()

    def place(self, bodies, nodes, namespace):
        """Creates what a builder has returned, and returns the last object. Its first pods go to `nodes`."""
        bodies = bodies if isinstance(bodies, list) else [bodies]
        self._sandbox.placer.expect(namespace, name_of(bodies[-1]), nodes)
        bodies = [{**body, "metadata": {**body["metadata"], "namespace": namespace}} for body in bodies]
        return [self.api.create(body) for body in bodies][-1]

    def _is_served(self, kind):
        try:
            return self._sandbox.client.request("GET", kind.path())
        except RequestFailed:
            return False

    def _notice(self, kind, change, obj):
        obj = {**obj, "apiVersion": kind.api_version, "kind": kind.kind}
        self.api.store(obj, gone=change == "DELETED")
        self._operators.record(kind, obj)
        self._changed.set()

    def _run(self):
        done, took = True, 0
        while not self._stopped.wait(max(_PAUSE_SECONDS, 4 * took)):  # the kubelet shares this process
            self._changed.wait(None if done else _RETRY_SECONDS)
            self._changed.clear()
            began = time.thread_time()
            done = self._stopped.is_set() or self._operators.sync()
            took = time.thread_time() - began

    def _review(self, request):
        request["object"]["metadata"]["namespace"] = request["namespace"]
        pod = copy.deepcopy(request["object"])
        try:
            self._operators.admit(pod)
        except Refused as error:
            raise Denied(str(error)) from None
        return jsonpatch.make_patch(request["object"], pod).patch


class _CachedApi:
    """Reads from what the watches and the replies to its own writes have shown."""

    def __init__(self, client):
        self._client = client
        self._objects = {kind: {} for kind in _KINDS.values()}  # then by UID
        self._gone = set()
        self._lock = threading.Lock()

    def store(self, obj, *, gone=False):
        objects, uid = self._objects[_kind_of(obj)], uid_of(obj)
        with self._lock:
            if gone:
                self._gone.add(uid)
                objects.pop(uid, None)
            elif uid not in self._gone and revision(obj) >= revision(objects.get(uid, obj)):
                objects[uid] = obj
        return obj

    def list(self, kind, namespace=None):
        with self._lock:
            return [obj for obj in self._objects[kind].values() if namespace in (None, namespace_of(obj))]

    def find(self, kind, name, namespace=None):
        return next((obj for obj in self.list(kind, namespace) if name_of(obj) == name), None)

    def create(self, body):
        with _refusals():
            return self.store(self._client.request("POST", _kind_of(body).path(namespace_of(body)), body))

    def patch(self, obj, patch):
        path = _path(obj, "status" if "status" in patch else None)
        merge = {"Content-Type": "application/merge-patch+json"}
        with _refusals():
            self.store(self._client.request("PATCH", path, patch, merge))

    def delete(self, obj, propagation="Background"):
        options = {"propagationPolicy": propagation, "preconditions": {"uid": uid_of(obj)}}
        with _refusals():
            reply = self._client.request("DELETE", _path(obj), options)
        if reply["kind"] == "Status":
            self.store(obj, gone=True)
        else:
            self.store(reply)

    def bind(self, pod, node):
        binding = {"metadata": {"name": name_of(pod), "uid": uid_of(pod)}, "target": {"name": node}}
        with _refusals():
            self._client.request("POST", _path(pod, "binding"), binding)
            self.store(self._client.get(POD.kind, name_of(pod), namespace_of(pod)))


def definition(kind):
    """Returns a CRD that accepts any object."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": kind.api_version.partition("/")[2], "served": True, "storage": True, "schema": schema}
    spec = {"group": kind.group, "scope": "Namespaced", "names": {"kind": kind.kind, "plural": kind.plural}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {**spec, "versions": [{**version, "subresources": {"status": {}}}]},
    }


def _kind_of(obj):
    return _KINDS[obj["apiVersion"], obj["kind"]]


def _path(obj, subresource=None):
    return _kind_of(obj).path(namespace_of(obj), name_of(obj), subresource)


@contextmanager
def _refusals():
    try:
        yield
    except RequestFailed as error:
        raise Refused(str(error)) from None

"""Runs the stand-in operators on a sandbox's control plane, from a thread."""

import copy
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from reberth.api.kinds import Kind
from reberth.sandbox.client import Json, Objects, Watcher
from reberth.sandbox.errors import RequestFailed, SandboxError
from reberth.sandbox.operators.all_operators import BUILT_IN_KINDS, OPERATORS, Operators, custom_kinds
from reberth.sandbox.operators.base import Operator, Refused, name_of, namespace_of, uid_of
from reberth.sandbox.operators.cached_api import CachedApi
from reberth.sandbox.sandbox import Sandbox
from reberth.sandbox.waiting import wait_for
from reberth.sandbox.webhook import Denied

log = logging.getLogger(__name__)

_PAUSE_SECONDS, _RETRY_SECONDS = 0.05, 0.3


class LiveOperators:
    """Runs the operators for a `with` block. It leaves CRDs and a webhook behind, so give it its own sandbox.

    An object that an operator cannot reconcile is logged once, and the others go on.
    """

    def __init__(self, sandbox: Sandbox, operators: Sequence[type[Operator]] = OPERATORS) -> None:
        self._sandbox = sandbox
        self._custom_kinds = custom_kinds(operators)
        self.api = CachedApi(sandbox.client, (*BUILT_IN_KINDS, *self._custom_kinds))
        self._operators = Operators(self.api, operators)
        self.failures, self.starts = self._operators.failures, self._operators.starts
        self._changed, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="operators", daemon=True)
        self._logged: set[str] = set()
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        box = self._sandbox
        for kind in self._custom_kinds:
            box.client.create(_definition(kind))
        wait_for(lambda: all(map(self._is_served, self._custom_kinds)), "the operators' kinds to be served")
        box.restart_controller_manager()  # else its garbage collector learns of them only within 30 s
        with ExitStack() as cleanup:
            for kind in *BUILT_IN_KINDS, *self._custom_kinds:
                # By path, since Volcano's Job shares its name with the built-in one.
                watcher = Watcher(box.client, kind.kind, partial(self._notice, kind), path=kind.path())
                cleanup.callback(watcher.stop)
            cleanup.callback(box.add_webhook("operators.example.com", self._review).stop)
            self._thread.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._stopped.set()
        self._changed.set()
        self._thread.join()
        self._cleanup.close()
        if not failure:
            self.check()

    def check(self) -> None:
        """Raises SandboxError if the operators' thread has died."""
        if self._error:
            raise SandboxError(f"The stand-in operators have stopped: {self._error!r}") from self._error

    def place(self, bodies: Json | Objects, nodes: Sequence[str], namespace: str) -> Json:
        """Creates what a builder has returned, and returns the last object. Its first pods go to `nodes`."""
        bodies = bodies if isinstance(bodies, list) else [bodies]
        self._sandbox.placer.expect(namespace, name_of(bodies[-1]), nodes)
        bodies = [{**body, "metadata": {**body["metadata"], "namespace": namespace}} for body in bodies]
        return [self.api.create(body) for body in bodies][-1]

    def _is_served(self, kind: Kind) -> bool:
        try:
            self._sandbox.client.request("GET", kind.path())
        except RequestFailed:
            return False
        return True

    def _notice(self, kind: Kind, change: str, obj: Json) -> None:
        obj = {**obj, "apiVersion": kind.api_version, "kind": kind.kind}
        self.api.store(obj, gone=change == "DELETED")
        self._operators.record(kind, obj)
        self._changed.set()

    def _run(self) -> None:
        done, took = True, 0.0
        try:
            while not self._stopped.wait(max(_PAUSE_SECONDS, 4 * took)):  # the kubelet shares this process
                self._changed.wait(None if done else _RETRY_SECONDS)
                self._changed.clear()
                began = time.thread_time()
                done = self._stopped.is_set() or self._operators.sync(self._log_once)
                took = time.thread_time() - began
        except Exception as error:
            log.exception("The stand-in operators have stopped")
            self._error = error

    def _log_once(self, operator: Operator, obj: Json, error: Exception) -> None:
        if uid_of(obj) not in self._logged:
            self._logged.add(uid_of(obj))
            subject = f"{obj['kind']} {namespace_of(obj)}/{name_of(obj)}"
            log.error("The stand-in %s cannot reconcile %s: %r", type(operator).__name__, subject, error)

    def _review(self, request: Json) -> Objects:
        before = request["object"]
        before["metadata"]["namespace"] = request["namespace"]
        pod = copy.deepcopy(before)
        try:
            self._operators.admit(pod)
        except Refused as error:
            raise Denied(str(error)) from None
        return [
            {"op": "replace", "path": f"/{key}", "value": pod[key]} for key in pod if pod[key] != before[key]
        ]


def _definition(kind: Kind) -> Json:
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

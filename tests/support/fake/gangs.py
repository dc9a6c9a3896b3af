"""Runs the stand-in operators on the fake cluster, and a garbage collector."""

from contextlib import contextmanager

from reberth.api.kinds import POD
from reberth.kube.client.errors import ApiError
from reberth.sandbox.operators.all_operators import Operators
from reberth.sandbox.operators.base import BUILT, Refused, annotations_of, name_of, namespace_of, uid_of
from tests.support.fake.server import FOREGROUND, api_error, is_terminating
from tests.support.fake.stand_ins import StandIn
from tests.support.gangs.custom import ALL_OPERATORS


class FakeOperators(StandIn):
    """They and the garbage collector start with the first built gang: other tests write owners by hand."""

    def __init__(self, server, loop):
        super().__init__(server, loop)
        self._operators = operators = Operators(_Api(server), ALL_OPERATORS)
        self.failures, self.starts = operators.failures, operators.starts
        self._retry = self.garbage_collector = None

    def _notice(self, change, kind, obj):
        if not self.garbage_collector and BUILT.items() <= annotations_of(obj).items():
            self.garbage_collector = GarbageCollector(self._server, self._loop)
            self._server.admit_first = self._admit
        if self.garbage_collector:
            self._operators.record(kind, obj)
            super()._notice(change, kind, obj)

    def sync(self):
        if self._retry:
            self._retry.cancel()
        if not self._operators.sync():
            self._retry = self._loop.call_later(1, self._wake)

    def _admit(self, pod):
        try:
            self._operators.admit(pod)
        except Refused as error:
            raise api_error(403, f"admission webhook denied the request: {error}") from None


class GarbageCollector(StandIn):
    """Deletes what a deleted object owned. One that is deleted in the foreground stays until that is gone."""

    def __init__(self, server, loop):
        super().__init__(server, loop)
        self._owners = {}  # those that are gone, or wait for their dependents, by UID

    def sync(self):
        server = self._server
        objects = [obj for kind in server.kinds for obj in server.list(kind)] if self._owners else ()
        for uid, owner in list(self._owners.items()):
            owned = [
                o for o in objects if uid in (r["uid"] for r in o["metadata"].get("ownerReferences", ()))
            ]
            waits = FOREGROUND in owner["metadata"].get("finalizers", ())
            for obj in owned:
                if not is_terminating(obj):
                    _Api(server).delete(obj, "Foreground" if waits else "Background")
            if not owned:
                del self._owners[uid]
            if waits and not owned:
                others = [name for name in owner["metadata"]["finalizers"] if name != FOREGROUND]
                self._patch(owner, {"metadata": {"finalizers": others or None}})

    def _notice(self, change, kind, obj):
        if change == "DELETED" or FOREGROUND in obj["metadata"].get("finalizers", ()):
            self._owners[uid_of(obj)] = obj
        if self._owners:
            self._wake()


class _Api:
    def __init__(self, server):
        self._server = server
        self.list, self.find = server.list, server.find

    def create(self, body):
        with _refusals():
            return self._server.create(body)

    def patch(self, obj, patch):
        kind, subresource = self._server.kind_of(obj), "status" if "status" in patch else None
        with _refusals():
            self._server.patch(kind, name_of(obj), patch, namespace_of(obj), subresource=subresource)

    def delete(self, obj, propagation="Background"):
        with _refusals():
            kind = self._server.kind_of(obj)
            self._server.delete(kind, name_of(obj), namespace_of(obj), propagation=propagation)

    def bind(self, pod, node):
        if token := self._server.guard_against(node, name_of(pod), namespace_of(pod)):
            raise Refused(f"denied by the guard {token}")
        self._server.patch(POD, name_of(pod), {"spec": {"nodeName": node}}, namespace_of(pod))


@contextmanager
def _refusals():
    try:
        yield
    except ApiError as error:
        raise Refused(error.message) from None

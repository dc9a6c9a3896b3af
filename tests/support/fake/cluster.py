"""What a test drives: it adds objects, lets virtual time pass, and reads objects and requests.

Nothing happens between calls of `run` and `run_until`, so a test can stop at any state and step in.
"""

import random

import pytest

from reberth.api import names
from reberth.api.kinds import EVENT, NODE, POD
from reberth.api.moves import FINAL_PHASES
from reberth.model.objects import dig
from reberth.sandbox.operators.base import with_spec
from tests.support.fake.controller import Controller, Webhook
from tests.support.fake.faults import Faults, is_eviction
from tests.support.fake.gangs import FakeOperators
from tests.support.fake.loop import VirtualLoop
from tests.support.fake.server import ApiServer, has_ended, is_terminating
from tests.support.fake.stand_ins import Kubelets, Owners, ResourceClaims, Scheduler


class FakeCluster:
    """A context manager. The controller starts with the first of Reberth's resources that is added."""

    def __init__(self):
        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(random, "uniform", random.Random(0).uniform)
        self.loop = VirtualLoop()
        self.server = ApiServer(self.loop.now)
        self.faults = Faults(self.server)
        self.requests = []
        """All that the controller has sent, but for watches."""
        self.webhook = Webhook(self.server)
        self.owners = Owners(self.server, self.loop)
        self.operators = FakeOperators(self.server, self.loop)
        self.scheduler = Scheduler(self.server, self.loop)
        self.claims = ResourceClaims(self.server, self.loop)
        self.kubelets = Kubelets(self.server, self.loop)
        self.controller = Controller(self.server, self.loop, self.faults, self.requests, self._patch)
        self.server.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.controller.running:
            self.controller.kill()
        self.loop.shut_down()
        self._patch.undo()

    def add(self, *bodies):
        """Creates the objects, and returns the last."""
        created = [self.server.create(body) for body in bodies]
        if not self.controller.running and any(body["apiVersion"] == names.API_VERSION for body in bodies):
            self.controller.start()
        return created[-1]

    def place(self, workload, node):
        """Creates a workload or a pod, and lets its pods start on that node.

        With a list of nodes, its first pods go to those, one each, in the order in which they are created.
        """
        if not isinstance(node, str):
            return self._place_each(workload if isinstance(workload, list) else [workload], list(node))
        self.scheduler.only_node = node
        created = self.add(workload)
        self.run(1)
        self.scheduler.only_node = None
        return created

    def live(self, obj):
        """Returns the object as it is now, or None."""
        return self.server.find(*self._address(obj), obj["metadata"].get("namespace"))

    def patch(self, obj, patch):
        """Patches the object, or its status if the patch has that key."""
        namespace, subresource = obj["metadata"].get("namespace"), "status" if "status" in patch else None
        return self.server.patch(*self._address(obj), patch, namespace, subresource=subresource)

    def delete(self, obj, *, grace=None):
        self.server.delete(*self._address(obj), obj["metadata"].get("namespace"), grace=grace)

    def run(self, seconds, until=lambda: False):
        self.loop.run(seconds, lambda: self.controller.crash or until())
        if crash := self.controller.crash:
            raise AssertionError(f"The controller has ended: {crash!r}") from crash

    def run_until(self, predicate, within=60):
        """Returns the predicate's value as soon as it is true. Fails if it is not after so many seconds."""
        self.run(within, predicate)
        found = predicate()
        assert found, f"It did not happen within {within} s.\n{self._describe()}"
        return found

    def finish(self, resource, within=60):
        """Runs until the resource has a final phase, and returns its status."""
        self.run_until(lambda: self.status(resource).get("phase") in FINAL_PHASES, within)
        return self.status(resource)

    def run_to_write(self, nth, resource):
        """Runs until the controller's `nth` write, and returns it. None if the resource ends first."""

        def writes():
            return [r for r in self.requests if r.is_write and r.carried_out and r.kind != EVENT]

        self.run_until(lambda: len(writes()) >= nth or self.status(resource).get("finishedAt"))
        return None if self.status(resource).get("finishedAt") else writes()[-1]

    def reach(self, resource, state, within=60):
        """Runs until the stored status has a move in that state, and returns the move."""
        return self.run_until(lambda: [m for m in self.moves(resource) if m["state"] == state], within)[0]

    def status(self, resource):
        """Returns the stored status; for a resource that is gone, the last that it had."""
        uid, history = resource["metadata"]["uid"], (obj for *_, obj in reversed(self.server.changes))
        last = self.live(resource) or next(obj for obj in history if obj["metadata"]["uid"] == uid)
        return last.get("status", {})

    def moves(self, resource):
        return self.status(resource).get("moves", [])

    def pods(self, app):
        """Returns the app's pods that have not ended and are not terminating, oldest first."""
        pods = self.server.list(POD, labels=f"app={app}")
        return [pod for pod in pods if not has_ended(pod) and not is_terminating(pod)]

    def nodes_of(self, app):
        return sorted(pod["spec"].get("nodeName", "") for pod in self.pods(app))

    def holds(self):
        return self.server.list(POD, labels=names.HOLD_LABEL)

    def evicted(self):
        """Returns the name of the pod of each eviction that was carried out."""
        return [request.name for request in self.requests if is_eviction(request) and request.carried_out]

    def marks(self):
        """Returns what a drain may leave in the cluster, as a set of words such as `fence n2`."""
        found = {f"hold {hold['spec'].get('nodeName')}" for hold in self.holds()}
        for pod in self.server.list(POD):
            if {"name": names.GATE} in pod["spec"].get("schedulingGates", ()):
                found.add(f"gate {pod['metadata']['labels']['app']}")
        for node in self.server.list(NODE):
            has = {
                "fence": any(taint["key"] == names.FENCE for taint in node["spec"].get("taints", ())),
                "cordon": node["spec"].get("unschedulable"),
                "label": names.DRAINING_LABEL in node["metadata"]["labels"],
                "steering": any(t["key"] == names.ROLLOUT_TAINT for t in node["spec"].get("taints", ())),
                "maintenance": names.MAINTENANCE_LABEL in node["metadata"]["labels"],
            }
            found |= {f"{mark} {node['metadata']['name']}" for mark in has if has[mark]}
        return found

    def _place_each(self, bodies, nodes):
        admit = self.server.admit_pod
        self.server.admit_pod = lambda pod: (
            with_spec(pod, nodeName=nodes.pop(0), schedulingGates=[]) if nodes else admit(pod)
        )
        created = self.add(*bodies)
        self.run(1)
        self.server.admit_pod = admit
        return created

    def _address(self, obj):
        return self.server.kind_of(obj), obj["metadata"]["name"]

    def _describe(self):
        own = (kind for kind in self.server.kinds if kind.api_version == names.API_VERSION)
        lines = [f"{o['metadata']['name']}: {o.get('status')}" for k in own for o in self.server.list(k)[:5]]
        for pod in self.server.list(POD)[:20]:
            lines.append(f"{pod['metadata']['name']}: {dig(pod, 'spec', 'nodeName')}, {pod['status']}")
        return "\n".join([*lines, f"marks: {sorted(self.marks())}"])

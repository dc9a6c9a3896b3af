"""Judges a cluster from its API alone. It shares no arithmetic with the code under test."""

from collections import Counter, defaultdict
from typing import NamedTuple

from reberth.api import names
from reberth.sandbox.client import Watcher, revision
from reberth.sandbox.kubelet import admission
from reberth.sandbox.waiting import wait_for


class Change(NamedTuple):
    revision: int
    kind: str
    type: str
    """ADDED, MODIFIED or DELETED."""
    object: dict

    @property
    def name(self):
        return self.object["metadata"]["name"]

    @property
    def uid(self):
        return self.object["metadata"]["uid"]

    @property
    def app(self):
        return self.object["metadata"].get("labels", {}).get("app")

    @property
    def node(self):
        return self.object["spec"].get("nodeName")

    def __repr__(self):
        return f"<{self.revision} {self.type} {self.kind} {self.name}>"


def is_hold(pod):
    return names.HOLD_LABEL in pod["metadata"].get("labels", {})


class Observer:
    """Every query first catches up with the API server. Lists of changes are in resourceVersion order."""

    def __init__(self, client, kinds=("Pod", "Node")):
        self._client = client
        self._changes = []
        self._watchers = {}
        for kind in kinds:
            self.follow(kind)

    def follow(self, kind):
        """Keeps the history of one more kind from now on."""

        def record(change, item):
            self._changes.append(Change(revision(item), kind, change, item))

        if kind not in self._watchers:
            self._watchers[kind] = Watcher(self._client, kind, record)

    def stop(self):
        for watcher in self._watchers.values():
            watcher.stop()

    @property
    def complete(self):
        """False once a watch had to list again, as after an API server restart: states may be missing."""
        return all(watcher.lists == 1 for watcher in self._watchers.values())

    def latest(self, kind):
        """Each object as last seen, with no call to the API server: cheap, but it may lag."""
        return list(self._watchers[kind].objects.copy().values())

    def history(self, kind=None):
        for followed in [kind] if kind else self._watchers:
            self._catch_up(followed)
        changes = (change for change in self._changes[:] if kind in (None, change.kind))
        return sorted(changes, key=lambda change: change.revision)

    def first(self, kind, test):
        """For each object, the first change after which `test(object)` held."""
        found = {}
        for change in self.history(kind):
            if change.uid not in found and test(change.object):
                found[change.uid] = change
        return list(found.values())

    def evicted(self):
        return self._disrupted("EvictionByEvictionAPI")

    def preempted(self):
        return self._disrupted("PreemptionByScheduler")

    def rejected(self):
        """The pods that a kubelet refused."""
        return self.first("Pod", lambda pod: pod["status"].get("message", "").startswith("Pod was rejected"))

    def bound(self):
        return self.first("Pod", lambda pod: pod["spec"].get("nodeName"))

    def holds(self):
        """Each hold, as it turned Running."""
        return self.first("Pod", lambda pod: is_hold(pod) and pod["status"].get("phase") == "Running")

    def overcommits(self):
        """A line for each pod that was bound to a node with no room for it at that moment."""
        found, nodes, taken = [], {}, defaultdict(dict)
        for change in self.history():
            if change.kind == "Node":
                nodes[change.name] = change.object
            elif change.kind == "Pod" and change.node:
                pods = taken[change.node]
                if change.type == "DELETED" or admission.has_ended(change.object):
                    pods.pop(change.uid, None)
                    continue
                needs = admission.requests(change.object)
                if change.uid not in pods and change.node in nodes:
                    used = sum(pods.values(), Counter())
                    if lack := admission.lack_of_room(needs, used, nodes[change.node]):
                        found.append(f"{change.name} on {change.node} at {change.revision}: {lack.message}")
                pods[change.uid] = needs
        return found

    def leftovers(self):
        """A line for each hold, gate, fence and draining label that exists now."""
        found = []
        for pod in self._client.list("Pod"):
            if is_hold(pod):
                found.append(f"hold {pod['metadata']['name']}")
            if {"name": names.GATE} in pod["spec"].get("schedulingGates", ()):
                found.append(f"gate on {pod['metadata']['name']}")
        for node in self._client.list("Node"):
            if any(taint["key"] == names.FENCE for taint in node["spec"].get("taints", ())):
                found.append(f"fence on {node['metadata']['name']}")
            if names.DRAINING_LABEL in node["metadata"].get("labels", {}):
                found.append(f"draining label on {node['metadata']['name']}")
        return found

    def assert_no_harm(self):
        """No node was ever over capacity, no pod was preempted or rejected, and nothing is left now."""
        assert self.overcommits() == []
        assert self.preempted() == []
        assert self.rejected() == []
        assert self.leftovers() == []

    def _disrupted(self, reason):
        return self.first(
            "Pod",
            lambda pod: any(found.get("reason") == reason for found in pod["status"].get("conditions", ())),
        )

    def _catch_up(self, kind):
        answer = self._client.request("GET", self._client.path(kind))
        listed = {item["metadata"]["uid"]: revision(item) for item in answer["items"]}

        def caught_up():
            seen = {uid: revision(item) for uid, item in self._watchers[kind].objects.copy().items()}
            latest = {change.uid: change.revision for change in self._changes[:]}
            return all(latest.get(uid, 0) >= at for uid, at in listed.items()) and all(
                uid in listed or at > revision(answer) for uid, at in seen.items()
            )

        wait_for(caught_up, f"the observer to catch up on every {kind}")

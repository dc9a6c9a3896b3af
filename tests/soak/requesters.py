"""Starts a drain that nobody types: through a RepairPolicy, or through another tool's evictions."""

import json
import time
from functools import partial

from reberth.api import names
from reberth.sandbox import evictions
from reberth.sandbox.errors import RequestFailed
from tests.soak.cues import RESERVED, START, Cue
from tests.soak.history import BY_TOOL, Pod, is_cordoned_by_tool, is_over
from tests.soak.options import EVICTIONS
from tests.support.drainers import evict

_SIGNAL = "soak.example.com/gpu-fault"
_MAX_DELAY, _WEBHOOK_TIMEOUT, _RETRY = 90, 2, 0.5
INTERCEPTING = (
    evictions.FLAG,
    f"--eviction-delay-seconds={_MAX_DELAY}",
    f"--eviction-drain={json.dumps({'podReadyTimeout': '60s'})}",
)


def requester_for(cluster, scenario, spec):
    return (Tool if scenario.asked_by == EVICTIONS else Repair)(cluster, scenario, spec)


def cordon_as_tool(cluster, node, *, closed):
    """Sets or lifts the cordon, with a mark by which the judge knows whose it is."""
    mark = {"annotations": {BY_TOOL: str(closed)}}
    cluster.patch("Node", node, {"metadata": mark, "spec": {"unschedulable": closed}})


class Repair:
    """A node shows a fault, which may flap, until its drain is over."""

    was_unanswered = False

    def __init__(self, cluster, scenario, spec):
        self._cluster, self._scenario, [self._node] = cluster, scenario, spec["nodeNames"]
        self._options = {field: value for field, value in spec.items() if field != "nodeNames"}

    def cues(self):
        spec = {
            "nodeSelector": {"matchLabels": {"pool": self._scenario.name}},
            "triggers": [{"label": {"key": _SIGNAL}, "for": "1s"}],
            "drain": self._options,
        }
        head = {"apiVersion": names.API_VERSION, "kind": "RepairPolicy"}
        policy = head | {"metadata": {"name": f"{self._scenario.name}-policy"}, "spec": spec}
        yield Cue(START, 0, partial(self._cluster.create, policy))
        yield Cue(START, 0, partial(self._signal, "true"))
        if self._scenario.dice("flap").random() < 0.5:
            yield Cue(RESERVED, 0, partial(self._signal, None))
            yield Cue(RESERVED, 0.5, partial(self._signal, "true"))

    def finish(self, drains, were_created):
        """Returns True once the drain is over, and the fault has been cleared."""
        if is_through := bool(were_created) and all(map(is_over, drains)):
            self._signal(None)
        return is_through

    def _signal(self, value):
        self._cluster.patch("Node", self._node, {"metadata": {"labels": {_SIGNAL: value}}})


class Tool:
    """Cordons a node, and evicts its pods by name for as long as Reberth's webhook says to retry."""

    def __init__(self, cluster, _, spec):
        self._cluster, [self._node] = cluster, spec["nodeNames"]
        self._pods, self._began, self._due = None, 0, 0
        self.was_unanswered = False
        """Whether an eviction passed for lack of time: the webhook's own, or the delay that is allowed."""

    def cues(self):
        yield Cue(START, 0, self._evict, repeats=True)

    def finish(self, drains, _):
        return self._pods == [] and all(map(is_over, drains))

    def _evict(self):
        if self._pods is None:
            cordon_as_tool(self._cluster, self._node, closed=True)
            there = self._cluster.client.list("Pod", fields=f"spec.nodeName={self._node}")
            self._pods = [item for item in there if Pod.read(item).live and not Pod.read(item).hold_of]
            self._began = time.monotonic()
        if time.monotonic() < self._due:
            return
        if self._pods and not is_cordoned_by_tool(self._cluster.get("Node", self._node)):
            self._pods = []
        for pod in self._pods[:]:
            sent = time.monotonic()
            status, message = evict(self._cluster.client, pod)
            if not status or status >= 500:
                raise RequestFailed(message, status)
            if "evictions.reberth.dev" not in message or status != 429:  # a budget's refusal ends it too
                now = time.monotonic()
                self.was_unanswered |= now - sent >= _WEBHOOK_TIMEOUT or now - self._began >= _MAX_DELAY - 1
                self._pods.remove(pod)
        self._due = time.monotonic() + _RETRY

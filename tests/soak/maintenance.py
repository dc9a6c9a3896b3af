"""Stands in for a rollout's user: their tool services each node, and they retry, resume and tidy up."""

import time
from collections import deque
from functools import partial

from reberth.api import names
from reberth.sandbox.client import revision
from reberth.sandbox.errors import RequestFailed
from tests.soak.devices import publish
from tests.soak.history import condition, maintenance_of, phase_of
from tests.support import build

DONE, FAILS, SILENT = "done", "failed", "no answer"
LOSES_GPUS, REBOOTS = "done with GPUs missing", "done while not Ready"
REPLACES, RENAMES = "replaced under its name", "replaced under another name"
ANSWERS = {DONE: 10, FAILS: 2, SILENT: 1, LOSES_GPUS: 2, REBOOTS: 1, REPLACES: 1, RENAMES: 1}
"""What the tool does when a node is first labelled `ready`, and how often. A second time, it succeeds."""

_MOST_RETRIES = 6


class User:
    """Call `act` again and again. It never blocks, and repeats a request that got no answer."""

    def __init__(self, cluster, scenario):
        self._cluster, self._scenario, self._dice = cluster, scenario, scenario.dice("user")
        [self._name] = scenario.rollouts
        self._first_answers, self.answers = dict(scenario.answers), []
        self._chores = {}  # by the name of a node or the rollout: a queue of seconds to wait, and calls
        self._due, self._written = {}, {}
        self._rollout, self._is_gone, self._has_tidied = None, False, False

    @property
    def is_through(self):
        if self._is_gone:
            return self._has_tidied
        return bool(self._rollout) and (
            phase_of(self._rollout) in ("Succeeded", "Refused")
            or (self._awaits_retry() and self._rollout["spec"]["retries"] >= _MOST_RETRIES)
        )

    def act(self):
        found = self._latest("NodeRollout")
        self._is_gone = bool(self._rollout) and not found
        self._rollout = next(iter(found), self._rollout)
        for node in filter(self._is_news, self._latest("Node")):
            if maintenance_of(node) == "ready" and not self._is_gone:
                self._chores[node["metadata"]["name"]] = deque(self._service(node))
        for rollout in filter(self._is_news, found):
            if self._awaits_retry():
                self._edit_later(retries=rollout["spec"]["retries"] + 1)
            elif phase_of(rollout) == "Paused" and rollout["spec"]["paused"]:
                self._edit_later(paused=False)
        for name in list(self._chores):
            self._work_on(name)
        if self._is_gone and not self._chores:
            self._reopen()

    def _latest(self, kind):
        mark = f"{self._scenario.name}-"
        return [item for item in self._cluster.observer.latest(kind) if mark in item["metadata"]["name"]]

    def _is_news(self, item):
        """False while it is worked on, and until the observer has seen the last write to it."""
        name = item["metadata"]["name"]
        return name not in self._chores and revision(item) >= self._written.get(name, 0)

    def _awaits_retry(self):
        spec, status = self._rollout["spec"], self._rollout.get("status", {})
        return status.get("phase") == "Failed" and status.get("retries", 0) == spec["retries"]

    def _work_on(self, name):
        """A call that returns False is repeated."""
        chores = self._chores[name]
        while chores:
            if callable(chores[0]):
                if chores[0]() is False:
                    return
            elif time.monotonic() < self._due.setdefault(name, time.monotonic() + chores[0]):
                return
            self._due.pop(name, None)
            chores.popleft()
        del self._chores[name]

    def _edit_later(self, **spec):
        """The delay gives a rollout that should be standing still the time to show that it is not."""
        edit = partial(self._patch, "NodeRollout", self._name, {"spec": spec})
        self._chores[self._name] = deque([self._dice.uniform(1, 4), edit])

    def _service(self, node):
        name, dice, sandbox = node["metadata"]["name"], self._dice, self._cluster.sandbox
        self.answers.append(answer := self._first_answers.pop(name, DONE))
        gpus, done = self._scenario.nodes[name]["gpu"], partial(self._label, name, "done")
        yield dice.uniform(0.2, 2)
        if answer == FAILS:
            yield partial(self._label, name, "failed")
        elif answer == SILENT:
            retries = self._rollout["spec"]["retries"]
            yield from (lambda: self._is_gone or self._rollout["spec"]["retries"] > retries, 1, done)
        elif answer == LOSES_GPUS:
            yield from (partial(self._set_gpus, name, dice.choice([0, gpus - 1])), done)
            yield from (dice.uniform(1, 3), partial(self._set_gpus, name, gpus))
        elif answer == REBOOTS:
            yield from (partial(sandbox.set_fault, name, "not-ready"), partial(self._is, name, "False"), done)
            yield from (dice.uniform(1, 3), partial(sandbox.set_fault, name, None))
            yield partial(self._is, name, "True")
        elif answer in (REPLACES, RENAMES):
            # Nothing can keep pods off a node as it joins, so it has all of its GPUs then, or none.
            new, late = name if answer == REPLACES else f"{name}-new", dice.random() < 0.6
            labels = {key: node["metadata"]["labels"][key] for key in ("pool", "role")}
            if name in self._scenario.devices:  # a driver publishes devices only once its node has joined
                late = True
                yield partial(self._set_gpus, name, 0)
            yield from (partial(self._cluster.delete, "Node", name), dice.uniform(0, 1))
            yield partial(self._join, build.node(new, gpu=0 if late else gpus, cpu=32, labels=labels))
            yield from (dice.uniform(1, 3), partial(self._set_gpus, new, gpus)) * late
        else:
            yield done

    def _reopen(self):
        """After a cancel: uncordons the nodes whose maintenance had begun, which are all fit by now."""
        for node in self._cluster.client.list("Node", labels=f"pool={self._scenario.name}"):
            name = node["metadata"]["name"]
            was_replaced = self._scenario.answers.get(name.removesuffix("-new")) in (REPLACES, RENAMES)
            if names.MAINTENANCE_FOR_ANNOTATION in node["metadata"].get("annotations", {}) or was_replaced:
                self._patch("Node", name, {"spec": {"unschedulable": None}})
        self._has_tidied = True

    def _is(self, name, ready):
        return any(
            n["metadata"]["name"] == name and condition(n, "Ready") == ready for n in self._latest("Node")
        )

    def _label(self, name, value):
        self._patch("Node", name, {"metadata": {"labels": {names.MAINTENANCE_LABEL: value}}})

    def _set_gpus(self, name, count):
        if models := self._scenario.devices.get(first := name.removesuffix("-new")):
            missing = self._scenario.nodes[first]["gpu"] - count
            publish(self._cluster, name, models[: len(models) - missing] if count else [])
            return
        gpus = {"nvidia.com/gpu": str(count)}
        self._patch("Node", name, {"status": {"capacity": gpus, "allocatable": gpus}}, subresource="status")

    def _join(self, node):
        name = node["metadata"]["name"]
        self._written[name] = revision(self._cluster.find("Node", name) or self._cluster.create(node))

    def _patch(self, kind, name, patch, **options):
        try:
            self._written[name] = revision(self._cluster.patch(kind, name, patch, **options))
        except RequestFailed as error:
            if (kind, error.status) != ("NodeRollout", 404):  # else it was cancelled
                raise

"""Pools on the fake cluster, and a stand-in for the user's tool that checks each node that it is given."""

from reberth.api import names
from reberth.api.kinds import NODE, POD
from reberth.model.objects import dig
from tests.support import build
from tests.support.fake.server import has_ended
from tests.support.gangs import build as gangs

RESTART = {"gangs": "Restart"}
NODES = ["n1", "n2", "n3"]


def pool(fake, count, **keywords):
    fake.add(*(build.node(f"n{n}", labels={"pool": "a"}, **keywords) for n in range(1, count + 1)))


def servers(fake):
    """Three nodes, none of them free: `web` has 4 GPUs on n1 and on n2, and `api` 6 on n3."""
    pool(fake, 3)
    fake.place(build.deployment("web", replicas=2, gpu=4), ["n1", "n2"])
    fake.place(build.deployment("api", gpu=6), "n3")


def full_gang(fake, builder=gangs.pytorch_job, **keywords):
    """Three nodes that one gang fills. Returns its owner."""
    pool(fake, 3)
    owner = fake.place(builder("train", **{"size": 3, "gpu": 8, "stop_delay": 1, **keywords}), NODES)
    fake.run(2)
    return owner


def pausing(fake, **spec):
    return fake.add(
        build.node_rollout(**{"drain": RESTART, "whenNoRoom": "Pause", "maxUnavailable": 3, **spec})
    )


def label(fake, node, value):
    fake.server.patch(NODE, node, {"metadata": {"labels": {names.MAINTENANCE_LABEL: value}}})


def labelled(fake, value="ready"):
    return [
        node["metadata"]["name"]
        for node in fake.server.list(NODE, labels=f"{names.MAINTENANCE_LABEL}={value}")
    ]


def cordoned(fake):
    return sorted(
        node["metadata"]["name"] for node in fake.server.list(NODE) if node["spec"].get("unschedulable")
    )


def states(fake, rollout):
    return {entry["name"]: entry["state"] for entry in fake.status(rollout).get("nodes", ())}


def reach_phase(fake, rollout, phase, within=120):
    fake.run_until(lambda: fake.status(rollout).get("phase") == phase, within)
    return fake.status(rollout)


def starts(fake, app):
    """Returns how many of the app's pods have ever had a node."""
    pods = (pod for _, kind, pod in fake.server.changes if kind == POD and pod["spec"].get("nodeName"))
    return len({pod["metadata"]["uid"] for pod in pods if dig(pod, "metadata", "labels", "app") == app})


class Tool:
    """Answers each `ready` after a while. `answers` has a label, a function or None for particular nodes."""

    def __init__(self, fake, seconds=2, **answers):
        self._fake, self._seconds, self.answers = fake, seconds, answers
        self.serviced, self.problems, self.most_cordoned = [], [], 0
        self._busy = set()
        fake.server.subscribers.append(self._notice)

    def _notice(self, change, kind, obj):
        self.most_cordoned = max(self.most_cordoned, len(cordoned(self._fake)) if kind == NODE else 0)
        name = obj["metadata"]["name"]
        if (
            kind == POD
            and obj["spec"].get("nodeName") in self._busy
            and change != "DELETED"
            and _uses_gpus(obj)
        ):
            self.problems.append(f"{name} is on {obj['spec']['nodeName']} during its maintenance")
        if kind != NODE or change == "DELETED":
            return
        if name in self._busy and not obj["spec"].get("unschedulable"):
            self.problems.append(f"{name} is open during its maintenance")
        if dig(obj, "metadata", "labels", names.MAINTENANCE_LABEL) == "ready" and name not in self._busy:
            self._begin(name, obj)

    def _begin(self, name, node):
        pods = self._fake.server.list(POD, fields=f"spec.nodeName={name}")
        self.problems += [f"{pod['metadata']['name']} is on {name}" for pod in pods if _uses_gpus(pod)]
        self.problems += [
            f"{name} is fenced" for t in node["spec"].get("taints", ()) if t["key"] == names.FENCE
        ]
        self.serviced.append(name)
        self._busy.add(name)
        if self.answers.get(name, "done") is not None:
            self._fake.loop.call_later(self._seconds, self._answer, name)

    def _answer(self, name):
        self._busy.remove(name)
        answer = self.answers.get(name, "done")
        if name in labelled(self._fake):
            answer(name) if callable(answer) else label(self._fake, name, answer)


def _uses_gpus(pod):
    return not has_ended(pod) and "nvidia.com/gpu" in dig(
        pod["spec"]["containers"][0], "resources", "requests", default={}
    )

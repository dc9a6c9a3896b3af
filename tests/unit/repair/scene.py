"""A small pool with a RepairPolicy on the fake cluster, and the faults that its nodes can show."""

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.kinds import NODE, NODE_DRAIN
from tests.support import build
from tests.support.fake.scenes import custom_resource

LABEL = {"label": {"key": "fault"}}
CONDITION = {"condition": {"type": "GpuFault", "status": "True"}}


def pool(fake, size=5, **spec):
    """Puts `web` on n1 of so many nodes, and returns a policy for them."""
    fake.add(*(build.node(f"n{number}") for number in range(1, size + 1)))
    fake.place(build.deployment("web", gpu=2), "n1")
    policy = fake.add(custom_resource("RepairPolicy", "gpus", **{"triggers": [LABEL], **spec}))
    fake.run(1)
    return policy


def fault(fake, *nodes, on=True):
    for node in nodes:
        fake.server.patch(NODE, node, {"metadata": {"labels": {"fault": "x" if on else None}}})


def condition(fake, node, status="True", age=0, kind="GpuFault"):
    new = {"type": kind, "status": status, "lastTransitionTime": timestamp(fake.loop.now() - age)}
    others = [one for one in fake.server.get(NODE, node)["status"]["conditions"] if one["type"] != kind]
    fake.server.patch(NODE, node, {"status": {"conditions": [*others, new]}}, subresource="status")


def set_cordon(fake, node, closed):
    fake.server.patch(NODE, node, {"spec": {"unschedulable": closed or None}})


def drained(fake):
    created = (obj for change, kind, obj in fake.server.changes if (change, kind) == ("ADDED", NODE_DRAIN))
    return [drain["spec"]["nodeNames"][0] for drain in created]


def labelled(fake):
    return [node["metadata"]["name"] for node in fake.server.list(NODE, labels=names.UNHEALTHY_LABEL)]


def state(fake, policy):
    return fake.status(policy)["conditions"][0]["reason"]

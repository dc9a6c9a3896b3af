"""Small clusters that several test files start from."""

from reberth.api import names
from reberth.cleanup.leftovers import find_leftovers
from reberth.kube.client.api import Api
from reberth.kube.client.parallel import each
from reberth.kube.clock import Clock
from tests.support import build
from tests.support.fake.transport import FakeTransport

KINDS = ("NodeDrain", "Defrag")


def two_nodes(fake, workload=None, **keywords):
    """Puts the workload, by default one pod of `web`, on n1. Only n2, which is half full, has room for it."""
    fake.add(build.node("n1"), build.node("n2"))
    fake.place(build.pod("resident", gpu=4), "n2")
    web = build.deployment("web", **{"gpu": 2, "labels": {names.MOVABLE_LABEL: "true"}, **keywords})
    return fake.place(workload or web, "n1")


def empty_n1(fake, kind="NodeDrain", *, timeout="5s", **spec):
    """Creates a NodeDrain or a Defrag that empties n1 of `two_nodes`."""
    if kind == "NodeDrain":
        return fake.add(build.node_drain("n1", podReadyTimeout=timeout, **spec))
    return fake.add(custom_resource("Defrag", "defrag", freeNodes=1, timeout=timeout, **spec))


def custom_resource(kind, name, **spec):
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def cpu_pool(fake):
    """Adds c1 and c2, and on c1 a pod of `api` that can use no others. Returns a drain of c1, to be added."""
    pool = {"pool": "cpu"}
    fake.add(build.node("c1", gpu=0, labels=pool), build.node("c2", gpu=0, labels=pool))
    fake.place(build.deployment("api", cpu=1, node_selector=pool), "c1")
    return build.node_drain("c1")


def clean_up(fake, described=()):
    """Removes Reberth's leftovers as an uninstall does, with no controller."""

    async def run():
        api = Api(FakeTransport(fake.server, fake.faults, []), clock=Clock(fake.loop.now, fake.loop.time))
        fake.webhook.answers = False
        for _ in range(2):
            for stage in await find_leftovers(api, names.DEFAULT_NAMESPACE, described):
                await each(stage, lambda leftover: leftover.remove())

    task = fake.loop.create_task(run())
    fake.run_until(task.done, within=120)
    task.result()

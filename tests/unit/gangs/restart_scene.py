"""A gang of three on whole nodes of the fake cluster, one spare node, and rivals that wait for any."""

from reberth.api import names
from reberth.api.kinds import POD
from reberth.model.objects import dig
from tests.support import build
from tests.support.gangs import build as gangs

BEFORE, AFTER = ["n1", "n2", "n3"], ["n1", "n3", "n4"]
KINDS = {
    "PyTorchJob": lambda **more: gangs.pytorch_job("train", size=3, gpu=8, **more),
    "JobSet": lambda **more: gangs.job_set("train", size=1, jobs=3, gpu=8, **more),
    "LeaderWorkerSet": lambda **more: gangs.leader_worker_set("train", size=3, gpu=8, **more),
    "RayJob": lambda **more: gangs.ray_job("train", size=3, gpu=8, **more),
    "Volcano": lambda **more: gangs.volcano_job("train", size=3, gpu=8, **more),
    "labelled": lambda **more: gangs.labelled("train", size=3, gpu=8, **more),
}


def running_gang(fake, kind="PyTorchJob", **keywords):
    fake.add(*(build.node(f"n{n}") for n in range(1, 5)))
    owner = fake.place(KINDS[kind](**{"stop_delay": 1, **keywords}), BEFORE)
    fake.run_until(lambda: fake.nodes_of("train") == BEFORE)
    fake.run(1)
    return owner


def drain_n2(fake, **spec):
    """Drains n2. Rivals arrive as soon as the spare node is taken, some of which tolerate every taint."""
    arrived = []

    def add_rivals():
        for n, tolerations in enumerate(([], [{"operator": "Exists"}])):
            elsewhere = {"pool": "any"}
            fake.server.create(
                build.pod(f"rival{n}", gpu=8, tolerations=tolerations, node_selector=elsewhere)
            )

    def notice(_, kind, obj):
        if kind == POD and names.HOLD_LABEL in obj["metadata"].get("labels", {}) and not arrived:
            arrived.append(fake.loop.call_later(0, add_rivals))

    for node in AFTER:
        fake.patch(build.node(node), {"metadata": {"labels": {"pool": "any"}}})
    fake.server.subscribers.append(notice)
    return fake.add(build.node_drain("n2", **{"gangs": "Restart", "cordon": "WhenPlanned", **spec}))


def is_suspended(fake, owner):
    live = fake.live(owner)
    marked = names.SUSPENDED_BY_LABEL in live["metadata"].get("labels", {})
    return marked or bool(dig(live, "spec", "suspend") or dig(live, "spec", "runPolicy", "suspend"))


def starts(fake):
    return set(fake.operators.starts("train").values())


def assert_whole(fake, owner, context=None):
    """The gang runs with all members, each started as often as the others, and nothing was counted."""
    fake.run(10)
    assert (fake.nodes_of("train"), starts(fake)) in [(BEFORE, {1}), (AFTER, {2})], context
    assert (is_suspended(fake, owner), fake.operators.failures(owner)) == (False, 0), context
    assert fake.marks() <= {"cordon n2"}, context

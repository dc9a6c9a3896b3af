"""A cluster whose free GPUs are spread over its nodes, and a Defrag for a gang that waits there."""

from reberth.api import names
from tests.support import build
from tests.support.fake.scenes import custom_resource

RACK = "example.com/rack"
CONSENT = {names.MOVABLE_LABEL: "true"}


def fragmented(fake, racks="aaaa"):
    """Adds n1, n2 and so on, one for each letter, which is its rack. Each runs 4 GPUs that consent."""
    for number, rack in enumerate(racks, 1):
        fake.add(build.node(f"n{number}", labels={RACK: rack}))
        fake.place(build.deployment(f"web{number}", gpu=4, labels=CONSENT), f"n{number}")


def waits(fake, gang):
    created = fake.add(*(gang if isinstance(gang, list) else [gang]))
    fake.run(2)
    return created


def defrag_for(fake, kind, name="train", *, called="room", **spec):
    wanted = {"namespace": "default", "name": name} | ({"kind": kind} if kind else {})
    return fake.add(custom_resource("Defrag", called, makeRoomFor=wanted, **spec))

"""Blockers of pods that share a ReadWriteOnce disk, and cannot move to one node at once."""

from tests.support import build
from tests.unit.ways_out.scene import (
    Case,
    add_node,
    delete,
    disk,
    mounts,
    patch,
    place,
    rule,
    scale,
    setting,
    web,
)

DATA = mounts("data")
READER = build.pod("reader", spec=DATA)
ONLY_WEB = delete("Pod", "reader")


def shared(cause, given, leave_one):
    return Case(
        "NotModelled", "a shared disk", [disk("data"), *given], {f"{cause}. Leave one pod": leave_one}
    )


CASES = [
    shared(
        "would not move with it",
        [web(spec=DATA), place(READER), rule("Skip", selector={"matchLabels": {"app": "reader"}})],
        ONLY_WEB,
    ),
    shared(
        "cannot join the others on n3",
        [web(spec=DATA), add_node(), place(READER, "n3"), patch("Node", "n3", spec={"unschedulable": True})],
        ONLY_WEB,
    ),
    shared(
        "may send their replacements to different nodes",
        [web(replicas=2, spec={**DATA, "schedulerName": "other-scheduler"})],
        scale("Deployment", 1),
    ),
    shared(
        "are not gated, and may go to different nodes",
        [setting(namespace="default"), web(replicas=2, spec=DATA)],
        scale("Deployment", 1),
    ),
    shared(
        "have to move one at a time",
        [web(build.stateful_set, replicas=2, spec=DATA)],
        scale("StatefulSet", 1),
    ),
]

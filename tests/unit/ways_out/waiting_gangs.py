"""Blockers of a Defrag for a whole gang, or for an owner."""

from reberth.api import names
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.gangs.waiting_scene import CHECK_PENDING, CONSENT, NO_DOMAIN, RACK, workload
from tests.unit.ways_out.scene import Case, add, add_node, defrag, delete, label, patch, place, wait, web

MOVABLE = web(labels=CONSENT)
POOL = {"pool": "train"}


def for_job_set(name="train", **spec):
    return defrag(makeRoomFor={"kind": "JobSet", "namespace": "default", "name": name}, **spec)


def waiting(name="train", size=2, **keywords):
    together = size > 1 and "exclusive" not in keywords
    return [
        add(gangs.job_set(name, size=size, gpu=8, all_or_none=together, **keywords)),
        wait(2),
        for_job_set(name),
    ]


def volcano(mode):
    job = gangs.volcano_job(mode, gpu=8, fields={"networkTopology": {"mode": mode}})
    return [add(job), wait(2), defrag(makeRoomFor={"kind": "Job", "namespace": "default", "name": mode})]


def queued(*message, **keywords):
    """Kueue holds the JobSet back. The fake API server takes a status only as a patch."""

    def step(scene):
        body = workload(*message, **keywords)
        scene.fake.patch(scene.fake.add(body), {"status": body["status"]})

    return [MOVABLE, add_node(), step, for_job_set()]


def leader_alone(scene):
    fake = scene.fake
    fake.add(gangs.job_set("train", gpu=8, exclusive=RACK))
    fake.run_until(lambda: fake.pods("train"))
    fake.owners.pause()
    fake.run(2)


ADMIT = [delete("Workload", "jobset-train-1a2b"), *waiting()]
RACKS = [label("n1", {RACK: "a"}), label("n2", {RACK: "b"}), add_node(labels={RACK: "c"})]
IN_POOL = [label("n1", POOL), label("n2", POOL), add_node()]
OUTRANKED = [
    web(labels={names.MOVABLE_LABEL: "always"}, spec={"priority": 1000}),
    place(build.pod("other", gpu=1, spec={"priority": 1000}), "n2"),
    add(build.pod("rival", gpu=8, spec={"priority": 500})),
]

CASES = [
    Case(
        "PodNotFound",
        "no such owner",
        [MOVABLE, add_node(), *waiting(), for_job_set("trian")],
        {"kubectl get pods": for_job_set()},
    ),
    Case(
        "PodNotFound",
        "a suspended owner",
        [MOVABLE, add_node(), *waiting(fields={"suspend": True})],
        {"resume it": [patch("JobSet", "train", spec={"suspend": False}), wait(2)]},
    ),
    Case(
        "NotEnoughNodes",
        "a gang of 3 on 2",
        [MOVABLE, *waiting(size=3)],
        {"Add nodes": [add_node("n3"), add_node("n4")], "ask for less": waiting("small", size=1)},
    ),
    Case(
        "NotEnoughNodes",
        "its leader's rack is too small",
        [MOVABLE, *RACKS, *waiting(exclusive=RACK)],
        {
            "Add nodes that suit it": add_node("n4", labels={RACK: "c"}),
            "ask for less": waiting("small", size=1),
        },
    ),
    Case(
        "NotEnoughNodes",
        "no rack is large enough",
        [MOVABLE, *RACKS[:2], *waiting(exclusive=RACK)],
        {"Add nodes with the same label": [add_node(name, labels={RACK: "a"}) for name in ("n3", "n4")]},
    ),
    Case(
        "NotModelled",
        "a waiting gang under Volcano's network topology",
        [MOVABLE, add_node(), *volcano("hard")],
        {"networkTopology.mode: soft": volcano("soft")},
    ),
    Case(
        "NotEnoughFree",
        "for a whole gang",
        [MOVABLE, *waiting()],
        {"Add a node": add_node()},
    ),
    Case(
        "NothingMovable",
        "for a whole gang",
        [web(), add_node(), *waiting()],
        {
            names.MOVABLE_LABEL: patch("Namespace", "default", metadata={"labels": CONSENT}),
            "add a node": add_node("n4"),
        },
    ),
    Case(
        "TooManyMoves",
        "for a whole gang",
        [MOVABLE, add_node(), *waiting(), for_job_set(maxMoves=0)],
        {"Raise maxMoves to 1": for_job_set(maxMoves=1)},
    ),
    Case(
        "WouldBePreempted",
        "the gang, by a pod that the moved server had kept out",
        [*OUTRANKED, *waiting(size=1)],
        {
            "Make room for that pod first": [
                defrag(makeRoomFor={"namespace": "default", "name": "rival"}),
            ],
            "a priority of 500": waiting("urgent", size=1, spec={"priority": 500}),
        },
    ),
    Case(
        "NoPlacement",
        "its pool is too full",
        [
            *IN_POOL,
            web(labels=CONSENT, node_selector=POOL),
            place(build.pod("other", gpu=1), "n3"),
            *waiting(node_selector=POOL),
        ],
        {"add a node": add_node("n4", labels=POOL)},
    ),
    Case(
        "NotScheduled",
        "no quota in Kueue",
        queued(),
        {"Raise the quota": ADMIT, "wait until it is admitted": ADMIT},
    ),
    Case(
        "NotScheduled",
        "a Ready leader whose followers are not created",
        [
            MOVABLE,
            add_node(),
            *(label(name, {RACK: "a"}) for name in ("n1", "n2", "n3")),
            leader_alone,
            for_job_set(),
        ],
        {"try again once they wait": [lambda scene: scene.fake.owners.resume(), wait(2)]},
    ),
    Case("NotScheduled", "deactivated in Kueue", queued(active=False), {"set spec.active to true": ADMIT}),
    Case("NotScheduled", "an admission check", queued(**CHECK_PENDING), {"checks have passed": ADMIT}),
    Case(
        "NotScheduled",
        "no domain in Kueue",
        [*queued(NO_DOMAIN), label("n1", {RACK: "a"}), label("n3", {RACK: "a"})],
        {
            "Use freeNodes, with a nodeSelector": defrag(
                freeNodes=2, nodeSelector={"matchLabels": {RACK: "a"}}
            )
        },
    ),
]

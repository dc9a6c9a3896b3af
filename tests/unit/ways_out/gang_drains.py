"""Blockers of a drain that meets a gang."""

from reberth.api import names
from reberth.planner.eligibility import review
from reberth.planner.eligibility.gangs import verdict
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.gangs.drain_scene import placed
from tests.unit.ways_out.pods import DEVICE_CLAIM, RECREATE, SCRATCH
from tests.unit.ways_out.scene import (
    ZONE,
    Case,
    add,
    add_node,
    after,
    apply,
    delete,
    option,
    other_operators,
    patch,
    patch_pods,
    place,
    remove_pods_on,
    rule,
    set_ready,
    web,
)

RESTART = option(gangs="Restart")
WAIT = [option(gangs="Wait"), after(2, remove_pods_on("n1"))]
MEMBER = {names.GANG_LABEL: "web"}
KEEP = names.DO_NOT_MOVE_ANNOTATION
IN_ONE_ZONE = placed("web", together=[ZONE])


def training(on=("n1", "n2"), gpu=2, **keywords):
    """Runs the PyTorchJob `web`, with a pod on each of these nodes."""
    return place(gangs.pytorch_job("web", size=len(on), gpu=gpu, **keywords), list(on))


def with_peer(peer):
    """Runs a gang of the Deployment `web` on n1, and this workload on n2."""
    return [web(labels=MEMBER), place(peer, "n2")]


def at_most(pods):
    return lambda scene: [
        scene.monkeypatch.setattr(module, "MOST_PODS", pods) for module in (review, verdict)
    ]


def drain_first(node):
    return lambda scene: scene.fake.finish(scene.fake.add(build.node_drain(node, gangs="Restart")))


EVICTED = [*with_peer(build.deployment("peer", labels=MEMBER)), RESTART]
TIGHT_BUDGET = add(build.budget("web", min_available=1))
RELAX = patch("PodDisruptionBudget", "web", spec={"minAvailable": 0})
OTHER_ZONE = [add_node("b1", zone="b"), add_node("b2", zone="b")]

CASES = [
    Case(
        "PodGroup",
        "a training job",
        [training()],
        {
            "gangs: Restart": RESTART,
            "says Move": rule("Move"),
            "gangs: Wait": WAIT,
            "says Wait": rule("Wait"),
        },
    ),
    Case(
        "PodGroup",
        "with data in an emptyDir",
        [training(spec=SCRATCH)],
        {"and deleteEmptyDirData": [RESTART, option(deleteEmptyDirData=True)]},
    ),
    Case("PodGroup", "under a budget", [training(), TIGHT_BUDGET], {"Relax that budget": [RELAX, RESTART]}),
    Case(
        "PodGroup",
        "with a device claim",
        [training(spec=DEVICE_CLAIM)],
        {"says Evict, since a move would be refused": rule("Evict")},
    ),
    Case(
        "DoNotDisrupt",
        "an annotated gang",
        [training(annotations={KEEP: "true"})],
        {"says Move": rule("Move"), "gangs: Wait": WAIT},
    ),
    Case(
        "DoNotDisrupt",
        "a member on another node",
        [
            *with_peer(build.deployment("peer", labels=MEMBER)),
            RESTART,
            patch_pods("peer", metadata={"annotations": {KEEP: "true"}}),
        ],
        {
            "Remove that": patch_pods("peer", metadata={"annotations": {KEEP: None}}),
            "says Move": rule("Move"),
        },
    ),
    Case(
        "RefusedByRule",
        "a member on another node",
        [
            *with_peer(build.deployment("peer", labels=MEMBER)),
            RESTART,
            rule("Skip", selector={"matchLabels": {"app": "peer"}}),
        ],
        {"Put a rule first that says Move": rule("Move")},
    ),
    Case(
        "NoController",
        "a bare member",
        [*with_peer(build.pod("peer", labels=MEMBER)), RESTART],
        {"unmanagedPods to Recreate": RECREATE},
    ),
    Case(
        "UnknownOwner",
        "an unknown operator's gang",
        [*with_peer(other_operators("peer", labels=MEMBER)), RESTART],
        {"says Move": rule("Move")},
    ),
    Case(
        "NotModelled",
        "a gang with a device claim",
        [training(spec=DEVICE_CLAIM), RESTART],
        {"says Evict": rule("Evict"), "or Skip": rule("Skip")},
    ),
    Case(
        "DisruptionBudget", "a whole gang", [training(), TIGHT_BUDGET, RESTART], {"relax the budget": RELAX}
    ),
    Case(
        "DisruptionBudget",
        "a gang beside a pod that is not Ready",
        [
            training(),
            add_node(),
            place(build.pod("peer", labels={"app": "web"}), "n3"),
            set_ready(False, "n3"),
            TIGHT_BUDGET,
            RESTART,
        ],
        {"Get its other pods Ready": set_ready(True, "n3")},
    ),
    Case(
        "DisruptionBudget",
        "a gang under a budget that cannot be worked out",
        [training(), add(build.budget("web")), RESTART],
        {"Correct the budget": apply(build.budget("web", min_available=0))},
    ),
    Case(
        "TooManyPods",
        "one gang",
        [training(), at_most(1), RESTART],
        {"Stop the gang": delete("PyTorchJob", "web"), "says Evict": rule("Evict")},
    ),
    Case(
        "InsufficientGPU",
        "a full zone",
        [training(gpu=4, spec=IN_ONE_ZONE), add_node("b0", zone="b", gpu=4), RESTART],
        {f"Add a node to {ZONE}=a": add_node(), "room for all in another": OTHER_ZONE},
    ),
    Case(
        "NoOtherNode",
        "a gang alone in its zone",
        [
            add_node("c1", zone="c"),
            training(("c1", "c1"), gpu=4, spec=IN_ONE_ZONE),
            RESTART,
            option(nodeNames=["c1"]),
            place(build.deployment("filler", gpu=8)),
        ],
        {f"Add a node to {ZONE}=c": add_node("c2", zone="c"), "room for all in another": OTHER_ZONE},
    ),
    Case(
        "InsufficientGPU",
        "a member on a cordoned node",
        [training(gpu=4), add_node(gpu=4), patch("Node", "n2", spec={"unschedulable": True}), RESTART],
        {"Add a node": add_node("n4")},
    ),
    Case(
        "TooManyPods",
        "two gangs",
        [
            training(),
            add_node(),
            add_node("n4"),
            place(gangs.pytorch_job("other"), ["n3", "n4"]),
            at_most(3),
            option(gangs="Restart", nodeNames=["n1", "n3"]),
        ],
        {"Drain fewer nodes": option(nodeNames=["n1"])},
    ),
    Case(
        "DisruptionBudget",
        "an evicted member under two budgets",
        [
            *EVICTED,
            add(build.budget("peer", min_available=0), build.budget("also", app="peer", min_available=0)),
        ],
        {
            "Narrow their selectors": patch(
                "PodDisruptionBudget", "also", spec={"selector": {"matchLabels": {"app": "x"}}}
            )
        },
    ),
    Case(
        "NotMovable",
        "a gang that would make room, but has a member on a cordoned node",
        [
            add_node(gpu=1),
            add_node("n4", gpu=2),
            place(gangs.pytorch_job("other", gpu=1, labels={names.MOVABLE_LABEL: "true"}), ["n2", "n3"]),
            patch("Node", "n3", spec={"unschedulable": True}),
            web(gpu=4),
            option(gangs="Restart", maxExtraMoves=2),
        ],
        {"Drain that node first": drain_first("n3")},
    ),
    Case(
        "WaitTimedOut",
        "a gang that goes on",
        [training(), option(gangs="Wait", waitTimeout="2s")],
        {"onWaitTimeout: Move": option(onWaitTimeout="Move")},
    ),
]

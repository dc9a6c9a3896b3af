"""Blockers of extra moves that turn on the label `always`, or on a gang."""

from reberth.api import names
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.ways_out.making_room import CONSENT, waiting
from tests.unit.ways_out.scene import (
    Case,
    add,
    add_node,
    chart_rule,
    delete,
    option,
    patch,
    patch_pods,
    place,
    web,
)

ALWAYS = {names.MOVABLE_LABEL: "always"}

RESTART = option(gangs="Restart")


def train(**keywords):
    """A gang of two: the master is in the way on n1, and the worker fills n3."""
    body = gangs.pytorch_job("train", gpu=2, **{"labels": CONSENT, **keywords})
    return [add_node(gpu=2), place(body, ["n1", "n3"]), *waiting()]


def worker(**metadata):
    return patch("Pod", "train-worker-0", metadata=metadata)


def label_all(labels):
    return patch_pods("train", metadata={"labels": labels})


CASES = [
    Case(
        "PodGroup",
        "to make room",
        train(),
        {"set gangs: Restart": RESTART, "says Move to the chart's": chart_rule("Move")},
    ),
    Case(
        "DisruptionBudget",
        "of a gang that is to make room",
        [*train(), add(build.budget("train", min_available=2)), RESTART],
        {"udget": delete("PodDisruptionBudget", "train")},
    ),
    Case(
        "TooManyMoves",
        "a gang counts whole",
        [*train(), RESTART, option(maxMoves=1)],
        {"Raise maxMoves to 2": option(maxMoves=2)},
    ),
    Case(
        "NotMovable",
        "a member does not consent",
        [*train(), RESTART, worker(labels={names.MOVABLE_LABEL: None})],
        {f"Label every member {names.MOVABLE_LABEL}=true": label_all(CONSENT)},
    ),
    Case(
        "NotMovable",
        "a member of higher priority",
        [*train(labels=ALWAYS, spec={"priority": 5}), RESTART, worker(labels=CONSENT)],
        {f"Label every member {names.MOVABLE_LABEL}=always": label_all(ALWAYS)},
    ),
    Case(
        "DoNotDisrupt",
        "a member that would keep its node",
        [*train(), chart_rule("Move"), worker(annotations={names.DO_NOT_MOVE_ANNOTATION: "true"})],
        {"Remove that": worker(annotations={names.DO_NOT_MOVE_ANNOTATION: None})},
    ),
    Case(
        "NothingMovable",
        "of higher priority, and consenting",
        [web(labels=CONSENT, spec={"priority": 5}), *waiting()],
        {f"label that pod {names.MOVABLE_LABEL}=always": patch_pods("web", metadata={"labels": ALWAYS})},
    ),
    Case(
        "NothingMovable",
        "of higher priority, and unlabelled",
        [web(spec={"priority": 5}), patch("Pod", "resident", spec={"priority": 5}), *waiting()],
        {
            f"label them {names.MOVABLE_LABEL}=always": patch(
                "Namespace", "default", metadata={"labels": ALWAYS}
            )
        },
    ),
]

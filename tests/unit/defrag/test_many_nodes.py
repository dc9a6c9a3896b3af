"""A Defrag that is to free many nodes plans them a few at a time."""

import json

from reberth.api import names
from tests.support import build
from tests.support.fake.scenes import custom_resource
from tests.unit.report.scene import defrag, running

COPIES = 10
PATTERN = [[4], [-4], [-4, 2], [4, 2], [4, 2], [4, 2]]
"""The GPUs of each node's pods, negative if one does not consent. One move frees a node; four free two."""


def layout():
    for number, sizes in enumerate(PATTERN * COPIES):
        for size in sizes:
            labels = {names.MOVABLE_LABEL: json.dumps(size > 0)}
            yield f"p{number}-{abs(size)}", f"n{number:02}", {"gpu": abs(size), "labels": labels}


def nodes():
    return [build.node(f"n{number:02}") for number in range(len(PATTERN) * COPIES)]


def preview(most_moves):
    objects = [*nodes(), *(running(name, node, **keywords) for name, node, keywords in layout())]
    return defrag(objects, f"reberth defrag --free-nodes {2 * COPIES} --max-moves {most_moves}")


def test_batches_move_no_pod_twice_and_claim_no_proof():
    status = preview(100)
    moved = [move["pod"] for move in status["moves"]]
    assert (len(status["nodes"]), len(moved), len(set(moved))) == (2 * COPIES, 4 * COPIES, 4 * COPIES)
    assert status["optimal"] is False
    assert {node["name"] for node in status["nodes"]}.isdisjoint(
        move["targetNode"] for move in status["moves"]
    )


def test_controller_carries_such_a_plan_through_its_waves_with_no_move_to_spare(fake):
    fake.add(*nodes())
    for name, node, keywords in layout():
        fake.place(build.deployment(name, **keywords), node)

    resource = fake.add(custom_resource("Defrag", "many", freeNodes=2 * COPIES, maxMoves=4 * COPIES))

    assert fake.finish(resource, within=600)["phase"] == "Succeeded"
    in_use = {node for name, _, _ in layout() for node in fake.nodes_of(name)}
    assert len(in_use) == (len(PATTERN) - 2) * COPIES

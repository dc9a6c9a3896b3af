"""Gangs that move to make room: what the planner allows, and what the controller then does."""

import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.api.pod_rules import PodRule
from reberth.planner.result import Infeasible, Plan
from tests.support import build
from tests.support.fake.scenes import custom_resource
from tests.support.gangs import build as gangs
from tests.unit.gangs.drain_scene import placed
from tests.unit.gangs.restarts import RESTART, member
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small

CONSENT = {names.MOVABLE_LABEL: "true"}
BIG = small.pod("big", None, 8)


def in_the_way(size=2, consent="true", **fields):
    """`big` fits once g-0 has gone from a to b. The other members fill nodes of their own."""
    nodes = [small.node("a"), small.node("b", 4), *(small.node(f"c{n}", 4) for n in range(1, size))]
    others = [member("g", f"g-{n}", f"c{n}", 4, consent, **fields) for n in range(1, size)]
    return [*nodes, small.node("d", 1)], [member("g", "g-0", "a", 4), *others, BIG]


def test_a_gang_makes_room_only_under_restart_or_a_move_rule():
    assert isinstance(shifting.defrag(*in_the_way()), Infeasible)
    for fields in (RESTART, {"default_rules": (PodRule(action="Move"),)}):
        assert shifting.moves(shifting.defrag(*in_the_way(), **fields)) == [("g-0", "b", 0), ("g-1", "c1", 0)]


@pytest.mark.parametrize(
    ("change", "fields"),
    [
        ({"consent": "false"}, {}),
        ({"priority": 1}, {}),
        (
            {"annotations": {names.DO_NOT_MOVE_ANNOTATION: "true"}},
            {"default_rules": (PodRule(action="Move"),)},
        ),
        ({}, {"pinned": frozenset({"g-1"})}),
        ({}, {"avoid": frozenset({"c1"})}),
    ],
)
def test_a_member_that_would_keep_its_node_can_keep_the_whole_gang(change, fields):
    answer = shifting.defrag(*in_the_way(**change), **RESTART, **fields)
    assert "g-0" in [blocker.pod for blocker in answer.blockers]


def test_a_gang_that_is_half_bound_does_not_make_room():
    nodes, pods = in_the_way()
    answer = shifting.defrag(nodes, [member("g", "g-2", None, 4), *pods], **RESTART)
    assert "has 1 pod with no node. Try again once it runs whole" in answer.blockers[-1].message


def test_a_refusal_names_a_gang_once():
    nodes = [small.node("a"), small.node("b", 4), small.node("c", 4)]
    answer = shifting.defrag(nodes, [*(member("g", f"g-{n}", "a", 4) for n in range(2)), BIG])
    assert [blocker.reason for blocker in answer.blockers] == ["NoPlacement", "PodGroup"]


def test_three_pods_move_rather_than_one_member_of_a_gang_of_four():
    nodes, pods = in_the_way(size=4)
    lone = [shifting.movable(f"web-{n}", "e") for n in range(3)]
    plan = shifting.defrag([*nodes, small.node("e")], [*pods, *lone], **RESTART)
    assert ({move.pod.name for move in plan.moves}, plan.optimal) == ({pod.name for pod in lone}, True)


@pytest.mark.parametrize("size", [3, 100])
def test_the_moves_that_a_refusal_asks_for_count_every_member(size):
    cause, *_ = shifting.defrag(*in_the_way(size), most=2, **RESTART).blockers
    assert cause.message == (
        f"It takes {size} moves, counting all {size} pods of Gang ml/g, and maxMoves allows 2. "
        f"Raise maxMoves to {size}."
    )


def test_a_member_gets_no_room_from_another_of_its_gang():
    nodes = [small.node("s"), small.node("a"), small.node("b", 4), small.node("c", 4)]
    pods = [member("g", "g-0", "s", 8), member("g", "g-1", "a", 4)]
    assert isinstance(shifting.drain(nodes, pods, **RESTART), Infeasible)


def test_a_pod_stays_if_a_member_needs_it_as_a_neighbour_to_come_back():
    nodes = [small.node("a", zone="p"), small.node("b", 4, zone="q"), small.node("c", 4, zone="p")]
    pods = [member("g", "g-0", "a", 2), member("g", "g-1", "c", 4), shifting.movable("db", "a", 2), BIG]
    assert len(shifting.defrag(nodes, pods, **RESTART).moves) == 3
    pods[1] = replace(pods[1], affinity=small.term("db", small.ZONE))
    assert not isinstance(shifting.defrag(nodes, pods, **RESTART), Plan)


def add_nodes(fake, **sizes):
    fake.add(*(build.node(name, gpu=gpus) for name, gpus in sizes.items()))


def starts(fake, app):
    return set(fake.operators.starts(app).values())


def test_a_defrag_restarts_a_gang_once_to_give_its_node_to_a_waiting_pod(fake):
    add_nodes(fake, n1=8, n2=4, n3=4, n4=4)
    fake.place(gangs.pytorch_job("train", size=2, gpu=4, labels=CONSENT), ["n1", "n2"])
    big = fake.add(build.pod("big", gpu=8))
    spec = {"makeRoomFor": {"namespace": "default", "name": "big"}, "gangs": "Restart", "maxMoves": 2}

    status = fake.finish(fake.add(custom_resource("Defrag", "room", **spec)))

    assert (status["phase"], status["restarts"], fake.live(big)["spec"]["nodeName"]) == ("Succeeded", 2, "n1")
    assert (fake.nodes_of("train"), starts(fake, "train")) == (["n2", "n3"], {2})


def test_a_drained_gangs_restart_uses_up_none_of_the_extra_moves_of_later_waves(fake):
    """A member that has not consented leaves n2, `web` takes its room, and `db` takes that of `web`."""
    add_nodes(fake, n1=16, n2=4, n3=8, n4=2, n5=2, n6=2)
    fake.place(gangs.pytorch_job("train", size=3, gpu=2), ["n1", "n2", "n6"])
    fake.place(build.deployment("web", gpu=4, labels=CONSENT), "n3")
    fake.place(build.deployment("db", gpu=8), "n1")

    status = fake.finish(fake.add(build.node_drain("n1", gangs="Restart", maxExtraMoves=1)))

    assert (status["phase"], status["restarts"]) == ("Succeeded", 5), status["message"]
    assert [fake.nodes_of(app) for app in ("train", "web", "db")] == [["n4", "n5", "n6"], ["n2"], ["n3"]]
    assert starts(fake, "train") == {2}


def test_nodes_are_freed_of_small_pods_though_hundreds_have_only_one_member_to_move():
    nodes, pods = shifting.filled(**{f"n{n}": [2, 2, 2] for n in range(8)})
    nodes += [small.node(f"whole{n}") for n in range(300)]
    pods += [member(f"g{n // 2}", f"g-{n}", f"whole{n}", 8) for n in range(300)]
    plan = shifting.defrag(nodes, pods, free=2, most=16, **RESTART)
    assert [move.gang for move in plan.moves] == [None] * 6


def test_a_drained_pod_moves_into_the_rack_that_a_gang_has_left(fake):
    fake.add(*(build.node(name, labels={"rack": name[0]}) for name in ("a1", "a2", "b1", "b2", "c1")))
    fake.place(
        gangs.pytorch_job("train", size=2, gpu=8, spec=placed("train", together=["rack"])), ["a1", "a2"]
    )
    fake.place(build.deployment("web", gpu=8), "c1")
    status = fake.finish(fake.add(build.node_drain("a1", "c1", gangs="Restart", maxExtraMoves=1)))
    assert (status["phase"], status["restarts"], starts(fake, "train")) == ("Succeeded", 3, {2})
    assert (fake.nodes_of("train"), fake.nodes_of("web")) == (["b1", "b2"], ["a2"])

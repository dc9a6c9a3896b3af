"""The judge passes a sound Defrag and a sound drain with extra moves, and fails each way of spoiling one."""

import pytest

from reberth.api import names
from tests.soak.faults import fault_for
from tests.soak.generator import batches
from tests.soak.rules import shuffle_rules
from tests.soak.rules.judge import Excuses, judge
from tests.soak.rules.test_judge import EVICTED, FENCE, drain, gone, history, pod
from tests.soak.shuffles import Piece, fewest_moves
from tests.support import build

MOVABLE = {"labels": {names.MOVABLE_LABEL: "true"}}
SPEC = {"makeRoomFor": {"namespace": "ml", "name": "big"}, "maxMoves": 1}


def defrag(phase=None, moves=1, **spec):
    status = drain(phase)["status"] | {"moves": [{"sourceNode": "a"}] * moves if phase else []}
    return {"kind": "Defrag", "metadata": {"name": "d"}, "spec": SPEC | spec, "status": status}


def hold(name, node, gpu):
    marks = {"labels": {names.HOLD_LABEL: "d"}, "annotations": {names.HOLD_POD_ANNOTATION: name}}
    return pod(f"hold-{name}", node, gpu, app=None, **marks)


SOUND = {
    "a": build.node("a", gpu=4),
    "b": build.node("b", gpu=4),
    "old": pod("old", "a", 2, **MOVABLE),
    "fixed": pod("fixed", "b", 2, app="f"),
    "big": pod("big", None, app="big"),
    "asked": defrag(),
    "hold": hold("old", "b", 2),
    "reserved": defrag("Moving"),
    "eviction": pod("old", "a", 2, disrupted=EVICTED, **MOVABLE),
    "old_goes": gone(pod("old", "a", 2)),
    "hold_goes": gone(hold("old", "b", 2)),
    "new": pod("new", "b", 2, **MOVABLE),
    "placed": pod("big", "a", app="big"),
    "end": defrag("Succeeded"),
    "after": None,
}
UNTOUCHED = dict.fromkeys(("hold", "reserved", "eviction", "old_goes", "hold_goes", "new", "placed"))
URGENT = {"spec": {"priority": 9}, **MOVABLE}

SPOILED = {
    "never ended": {"end": None},
    "was possible, but is Refused": {**UNTOUCHED, "end": defrag("Refused", 0)},
    "though it could not succeed": {"old": pod("old", "a", 2)},
    "planned 2 moves, where brute force finds 1": {"reserved": defrag("Moving", 2)},
    "does not consent": {"eviction": pod("old", "a", 2, disrupted=EVICTED)},
    "has a higher priority": {"eviction": pod("old", "a", 2, disrupted=EVICTED, **URGENT)},
    "had only just been started": {"after": pod("new", "b", 2, disrupted=EVICTED, **MOVABLE)},
    "was allowed 0": {"end": defrag("Succeeded", maxMoves=0)},
    "before its own room was held": {"hold": hold("old", "b", 1)},
    "big did not get the room": {"placed": pod("rival", "a", app="r")},
    "a is left fenced": {"after": build.node("a", gpu=4, taints=[FENCE])},
    "left with its finalizer": {
        "after": defrag("Succeeded") | {"metadata": {"name": "d", "finalizers": [names.FINALIZER]}}
    },
}


def breaches(steps):
    return judge(history((SOUND | steps).values()), Excuses())


def test_sound_defrag_and_sound_refusal_pass():
    assert breaches({}) == []
    assert breaches({**UNTOUCHED, "old": pod("old", "a", 2), "end": defrag("Refused", 0)}) == []


@pytest.mark.parametrize("words", SPOILED)
def test_spoiled_defrag_fails(words):
    assert any(words in line for line in breaches(SPOILED[words]))


def test_every_rule_of_a_shuffle_is_shown_to_fail():
    failed = {line.partition(":")[0] for steps in SPOILED.values() for line in breaches(steps)}
    assert failed >= {rule.__name__ for rule in shuffle_rules.RULES}


def test_drain_with_extra_moves_must_empty_its_node():
    def draining(phase=None):
        return defrag(phase) | {"kind": "NodeDrain", "spec": {"nodeNames": ["s"], "maxExtraMoves": 1}}

    steps = SOUND | {
        "big": pod("big", "s", app="big"),
        "asked": draining(),
        "reserved": draining("Moving"),
        "placed": None,
        "end": draining("Succeeded"),
    }
    found = judge(history([build.node("s", gpu=4, unschedulable=True), *steps.values()]), Excuses())
    assert found == ["success_means_that_the_room_was_made: d succeeded with big still on s"]


def test_brute_force_moves_a_pod_only_to_room_that_is_free_by_then():
    pods = [Piece(node, gpu) for node, sizes in enumerate([(4, 2, 1), (4, 2), (4, 2, 1)]) for gpu in sizes]
    assert [fewest_moves((1, 2, 1), pods, [gpu]) for gpu in (2, 3, 4, 5)] == [0, 1, 2, None]
    assert fewest_moves((1, 1), [Piece(0, 3), Piece(1, 2)], [2]) is None  # it would take a swap


def test_soak_has_shuffles_and_never_lets_two_schedulers_race_for_released_room():
    [scenarios] = batches(seed=1, drains=200, size=200)
    assert sum(bool(scenario.defrags) for scenario in scenarios) >= 10
    seekers = {True: set(), False: set()}
    for scenario in scenarios:
        fault = fault_for(scenario)
        schedulers = {scenario.scheduler, *(workload.scheduler for workload in scenario.moved)}
        seekers[bool(fault and fault.may_take_room)].add(len(schedulers))
    assert seekers == {True: {1}, False: {1, 2, 3}}

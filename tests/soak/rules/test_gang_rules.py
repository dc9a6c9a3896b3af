"""The judge passes a sound restart of a gang, and fails each way of spoiling one."""

import pytest

from reberth.api import names
from tests.soak.rules import gang_rules
from tests.soak.rules.judge import Excuses, judge
from tests.soak.rules.test_judge import drain, gone, history, hold, pod
from tests.support import build


def gang_drain(phase=None, restarts=2, **conditions):
    body = drain(phase, **conditions)
    return body | {
        "spec": body["spec"] | {"gangs": "Restart"},
        "status": body["status"] | {"restarts": restarts},
    }


def member(name, node, *, stopped=False):
    body = pod(name, node, app="d")
    return body | {"metadata": body["metadata"] | ({"deletionTimestamp": "now"} if stopped else {})}


SOUND = {
    "source": build.node("s", gpu=4),
    "target": build.node("t", gpu=4),
    "own": build.node("o", gpu=4),
    "old": member("old", "s"),
    "peer": member("peer", "o"),
    "asked": gang_drain(),
    "cordon": build.node("s", gpu=4, unschedulable=True),
    "hold": hold(),
    "guard": build.node("o", gpu=4, labels={names.GUARD_LABEL: "x"}),
    "old_stops": member("old", "s", stopped=True),
    "peer_stops": member("peer", "o", stopped=True),
    "old_goes": gone(member("old", "s")),
    "peer_goes": gone(member("peer", "o")),
    "hold_goes": gone(hold()),
    "new": member("new", "t"),
    "new_peer": member("new-peer", "o"),
    "unguard": build.node("o", gpu=4),
    "end": gang_drain("Succeeded"),
    "after": None,
}
UNTOUCHED = dict.fromkeys(list(SOUND)[list(SOUND).index("cordon") : list(SOUND).index("end")])
SPOILED = {
    "never ended": {"end": None},
    "was possible, but is Refused": {**UNTOUCHED, "end": gang_drain("Refused")},
    "though it could not succeed": {"target": build.node("t", gpu=3)},
    "with no hold for old": {"hold": hold(3)},
    "with no guard on o": {"guard": None},
    "stopped its gang, but not peer": {"peer_stops": None, "peer_goes": None, "new_peer": None},
    "start 5 pods": {"after": member("third", None)},
    "counts 1 restarts": {"end": gang_drain("Succeeded", restarts=1)},
    "with 1 of 2 members": {"new_peer": None},
    "still on its nodes": {"new": member("new", "s")},
}


def breaches(steps, **excuses):
    return judge(history((SOUND | steps).values()), Excuses(**excuses))


def test_a_sound_restart_and_a_sound_refusal_pass():
    assert breaches({}) == []
    assert breaches({**UNTOUCHED, "target": build.node("t", gpu=3), "end": gang_drain("Refused")}) == []


@pytest.mark.parametrize("words", SPOILED)
def test_each_spoiled_restart_fails(words):
    assert any(words in line for line in breaches(SPOILED[words]))


def test_every_rule_is_shown_to_fail():
    failed = {line.partition(":")[0] for steps in SPOILED.values() for line in breaches(steps)}
    assert failed >= {rule.__name__ for rule in gang_rules.RULES}


def test_a_lost_node_excuses_half_a_gang_and_a_cancel_does_not():
    half = {"new_peer": None, "cordon": None, "end": gang_drain("Failed", WorkloadsReady=False)}
    excuses = {"may_stop": True, "may_take_room": True}
    assert breaches(half, **excuses) == []
    assert any("1 of 2 members" in line for line in breaches(half, **excuses, cancelled=True))


def test_an_owner_that_is_left_suspended_fails():
    job = build.job("train")
    assert not list(gang_rules.left_suspended(job))
    assert list(gang_rules.left_suspended(job | {"spec": {"runPolicy": {"suspend": True}}}))

"""The judge passes a sound repair and a sound intercepted drain, and fails each way of spoiling them."""

import pytest

from reberth.api import names
from tests.soak.history import BY_TOOL
from tests.soak.rules.requester_rules import RULES
from tests.soak.rules.test_judge import SOUND, breaches, drain
from tests.support import build

POLICY = {"kind": "RepairPolicy", "metadata": {"name": "policy"}}


def tools_node(closed):
    node = build.node("s", gpu=8, unschedulable=closed)
    node["metadata"]["annotations"] = {BY_TOOL: "True"}
    return node


def intercepted(phase, **status):
    item = drain(phase, Reserved=True)
    item["spec"] |= {"cordon": "External", "gangs": "Restart", "pods": [{"uid": "old"}]}
    return {**item, "status": item["status"] | status}


BY_A_TOOL = {
    "cordon": tools_node(closed=True),
    "asked": intercepted(None),
    "reserved": intercepted("Moving", moves=[{"uid": "old", "evictionSentAt": "now"}]),
    "end": intercepted("Succeeded"),
}
PASSED = {**BY_A_TOOL, "reserved": intercepted("Moving"), "new": None}
UNHEALTHY = build.node("t", gpu=5, labels={names.UNHEALTHY_LABEL: "true"})
SPOILED = {
    "one fault caused 2 drains": {"before": POLICY, "after": {**SOUND["end"], "metadata": {"name": "again"}}},
    "left labelled as unhealthy": {"before": POLICY, "after": UNHEALTHY},
    "no drain had given up on it": PASSED,
    "s is left open": {**BY_A_TOOL, "after": tools_node(closed=False)},
    "no room held": {**BY_A_TOOL, "hold": None, "hold_goes": None},
    "left with 0 of 1 pods": {**BY_A_TOOL, "new": None},
}


def test_sound_repair_and_sound_intercepted_drain_pass():
    assert breaches({"before": POLICY}) == []
    assert breaches(BY_A_TOOL) == []


@pytest.mark.parametrize("words", SPOILED)
def test_spoiled_one_fails(words):
    assert any(words in line for line in breaches(SPOILED[words]))


def test_every_rule_is_shown_to_fail():
    failed = {line.partition(":")[0] for steps in SPOILED.values() for line in breaches(steps)}
    assert failed >= {rule.__name__ for rule in RULES}


def test_an_eviction_may_pass_once_its_pod_is_a_blocker_or_the_webhook_was_away():
    assert breaches({**PASSED, "reserved": intercepted("Moving", blockers=[{"pod": "old"}])}) == []
    assert breaches(PASSED, evictions_may_pass=True) == []

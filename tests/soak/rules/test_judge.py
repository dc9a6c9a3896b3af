"""The judge passes a sound drain, and fails each way of spoiling it. The histories are made up."""

import copy

import pytest

from reberth.api import names
from tests.soak.feasible import EITHER, FEASIBLE, INFEASIBLE, feasibility
from tests.soak.history import History
from tests.soak.rules import claim_rules, gang_rules, option_rules, requester_rules, shuffle_rules
from tests.soak.rules.judge import RULES, Excuses, judge
from tests.support import build
from tests.support.observer import Change

EVICTED, PREEMPTED = "EvictionByEvictionAPI", "PreemptionByScheduler"


def pod(name, node, gpu=4, *, app="w", phase="Running", disrupted=None, managed=True, **keywords):
    body = build.pod(name, node=node, gpu=gpu, **keywords)
    body["metadata"]["labels"]["app"] = app
    body["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet"}] if managed else []
    conditions = [{"type": "Ready", "status": str(bool(node) and phase == "Running")}]
    conditions += [{"type": "DisruptionTarget", "status": "True", "reason": disrupted}] if disrupted else []
    return {**body, "status": {"phase": phase, "conditions": conditions}}


def hold(gpu=4, **keywords):
    marks = {"labels": {names.HOLD_LABEL: "d"}, "annotations": {names.HOLD_POD_ANNOTATION: "old"}}
    return pod("hold", "t", gpu, app=None, **marks, **keywords)


def drain(phase=None, warnings=(), **conditions):
    status = {
        "phase": phase,
        "warnings": list(warnings),
        "blockers": [{"reason": "Some"}] if phase in ("Refused", "Failed") else [],
        "conditions": [{"type": kind, "status": str(value)} for kind, value in conditions.items()],
    }
    return {**build.node_drain("s", name="d"), "status": status}


def gone(item):
    return {**item, "gone": True}


def history(items):
    changes = []
    for revision, item in enumerate(copy.deepcopy([item for item in items if item]), 1):
        item["metadata"]["uid"] = item["metadata"]["name"]
        changes.append(Change(revision, item["kind"], "DELETED" if item.get("gone") else "MODIFIED", item))
    return History(changes)


SOUND = {
    "source": build.node("s", gpu=8),
    "target": build.node("t", gpu=5),
    "workload": build.deployment("w"),
    "old": pod("old", "s"),
    "bystander": pod("bystander", "t", 1, app="b", managed=False),
    "before": None,
    "asked": drain(),
    "cordon": build.node("s", gpu=8, unschedulable=True),
    "hold": hold(),
    "reserved": drain("Moving", Reserved=True),
    "eviction": pod("old", "s", disrupted=EVICTED),
    "old_goes": gone(pod("old", "s")),
    "hold_goes": gone(hold()),
    "new": pod("new", "t"),
    "end": drain("Succeeded"),
    "after": None,
}
UNTOUCHED = dict.fromkeys(("cordon", "hold", "reserved", "eviction", "old_goes", "hold_goes", "new"))
FENCE = {"key": names.FENCE, "effect": "NoSchedule"}
QUOTA = {"kind": "ResourceQuota", "metadata": {"name": "q"}, "status": {"hard": {"pods": "0"}}}
GATES = {"schedulingGates": [{"name": names.GATE}]}
STRANDED = {"new": pod("new", None), "after": build.node("s", gpu=8)}
VICTIM = pod("bystander", "t", 1, app="b", managed=False, disrupted=PREEMPTED)

SPOILED = {
    "was feasible, but is Refused": {**UNTOUCHED, "end": drain("Refused")},
    "never ended": {"end": None},
    "though it was infeasible": {"before": pod("bare", "s", 1, app="b", managed=False)},
    "succeeded with old still on s": {"old_goes": None},
    "no room held for old": {"hold": hold(phase="Pending")},
    "with no room held for old": {"hold": hold(gpu=3)},
    "no room held for other": {"before": pod("other", "s", 0, app="o")},
    "new took t to [9, 0]": {"hold_goes": None, "after": gone(hold())},
    "left 0 Ready, under a budget of 1": {"before": build.budget("w", min_available=1)},
    "hold is left holding room": {"after": hold(gpu=0)},
    "extra is left gated": {"after": pod("extra", None, spec=GATES)},
    "t is left fenced": {"after": build.node("t", gpu=5, taints=[FENCE])},
    "t is left guarded": {"after": build.node("t", gpu=5, labels={names.GUARD_LABEL: "x"})},
    "though the quota admits no replacement": {"before": QUOTA},
    "t is left labelled": {"after": build.node("t", gpu=5, labels={names.DRAINING_LABEL: "d"})},
    "s is left cordoned": {"end": drain("Failed")},
    "w is left with 0 of 1": {"new": pod("new", None)},
    "bystander was preempted": {"after": VICTIM},
    "bystander was deleted": {"after": gone(SOUND["bystander"])},
    "which nobody drains": {"after": pod("bystander", "t", 1, app="b", managed=False, disrupted=EVICTED)},
}


def breaches(steps, **excuses):
    return judge(history((SOUND | steps).values()), Excuses(**excuses))


def test_sound_drain_and_sound_refusal_pass():
    assert breaches({}) == []
    assert breaches({**UNTOUCHED, "target": build.node("t", gpu=4), "end": drain("Refused")}) == []


@pytest.mark.parametrize("words", SPOILED)
def test_spoiled_drain_fails(words):
    assert any(words in line for line in breaches(SPOILED[words]))


def test_every_rule_is_shown_to_fail():
    failed = {line.partition(":")[0] for steps in SPOILED.values() for line in breaches(steps)}
    tested_elsewhere = option_rules.RULES + shuffle_rules.RULES + gang_rules.RULES + claim_rules.RULES
    tested_elsewhere += requester_rules.RULES
    assert failed == {rule.__name__ for rule in RULES if rule not in tested_elsewhere}


def test_waiting_pod_needs_both_a_fault_and_a_status_that_says_so():
    owned_up = {**STRANDED, "end": drain("Failed", WorkloadsReady=False)}
    assert breaches(owned_up, may_stop=True, may_take_room=True) == []
    assert breaches(owned_up, may_stop=True)
    assert breaches({**STRANDED, "end": drain("Failed")}, may_stop=True, may_take_room=True)


def test_preemption_needs_both_an_outage_and_a_status_that_says_so():
    owned_up = {"after": VICTIM, "end": drain("Succeeded", ["new arrived with no gate"])}
    assert breaches(owned_up, webhook_was_down=True) == []
    assert breaches(owned_up)
    assert breaches({"after": VICTIM}, webhook_was_down=True)


@pytest.mark.parametrize(
    ("sizes", "free", "apart", "answer"),
    [
        ((3, 2, 2), (4, 3), False, FEASIBLE),
        ((3, 2, 2, 2), (5, 4), False, FEASIBLE),
        ((2, 2, 2), (3, 3), False, INFEASIBLE),
        ((1, 1), (8, 1), True, FEASIBLE),
        ((1, 1), (8, 0), True, INFEASIBLE),
    ],
)
def test_brute_force_knows_what_fits(sizes, free, apart, answer):
    spec = {"affinity": {"podAntiAffinity": {}}} if apart else {}
    nodes = [build.node(f"t{n}", gpu=gpu) for n, gpu in enumerate(free)]
    pods = [pod(f"p{n}", "s", gpu, spec=spec) for n, gpu in enumerate(sizes)]
    assert feasibility(history([*nodes, *pods, drain()]), "d") == answer


def test_room_that_goes_before_the_plan_leaves_the_answer_open_but_not_room_that_goes_later():
    start, rival = [build.node("t", gpu=4), pod("old", "s"), drain()], pod("rival", "t", 1, app="r")
    assert feasibility(history([*start, rival]), "d") == EITHER
    assert feasibility(history([*start, drain("Moving", Reserved=True), rival]), "d") == FEASIBLE

"""The judge passes a sound drain with each option, and fails each way of spoiling one."""

import pytest

from reberth.api import names
from tests.soak.generator import batches
from tests.soak.options import UPGRADED, options_of
from tests.soak.rules import option_rules
from tests.soak.rules.test_judge import EVICTED, SOUND, UNTOUCHED, breaches, drain, gone, hold, pod
from tests.support import build
from tests.support.observer import Change


def at(second):
    return f"2030-01-01T00:00:{second:02}Z"


def steps(spec, status=None, **changes):
    """The sound drain with these changes, and with `spec` and `status` in each version of the NodeDrain."""
    result = SOUND | changes
    for step, item in result.items():
        if item and item["kind"] == "NodeDrain":
            more = status if status and item["status"]["phase"] else {}
            result[step] = {**item, "spec": item["spec"] | spec, "status": item["status"] | more}
        elif item and item["kind"] == "Node":
            result[step] = {**item, "metadata": {"creationTimestamp": at(0), **item["metadata"]}}
    return result


def plan(*stay, optimal=True, **targets):
    moves = [{"uid": uid, "targetNode": node, "landedOn": node} for uid, node in targets.items()]
    return {
        "moves": moves,
        "optimal": optimal,
        "blockers": [{"reason": "Some", "pod": name} for name in stay],
    }


DRY, NOW, PARTIAL = {"dryRun": True}, {"cordon": "Immediately"}, {"allowPartial": True}
FEWEST, SURGE, LIFT = {"objective": "FewestNodes"}, {"moveStrategy": "SurgeFirst"}, {"onDelete": "Uncordon"}
WAIT, PROVISION = (
    {"waitTimeout": "12s", **spec} for spec in ({"whenBlocked": "Wait"}, {"capacity": "Provision"})
)
REQUIRED, PREFERRED = ({"targets": {kind: {"matchLabels": UPGRADED}}} for kind in ("required", "preferred"))


def sparing(app):
    return {"podSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": [app]}]}}


PREVIEW = {**UNTOUCHED, "end": drain("Previewed")}
REFUSAL = {**UNTOUCHED, "target": build.node("t", gpu=4), "end": drain("Refused")}
WAITED = {**REFUSAL, "reserved": drain("Waiting")}
IN_TIME = {"blockedSince": at(1), "finishedAt": at(14)}
PLANNED = {"reserved": drain("Moving", Planned=True, Reserved=True)}
PART = {**PLANNED, "end": drain("PartiallyDrained", Drained=False)}
BIG, SMALL = pod("big", "s", 4, app="o"), pod("small", "s", 0, app="o")
URGENT = pod("big", "s", 4, app="o", spec={"priority": 1000})
NEW_TARGET, OTHER = build.node("t", gpu=5, labels=UPGRADED), build.node("u", gpu=4, labels=UPGRADED)
DETACHED = {"labels": {names.DETACHED_LABEL: "hash"}}
SURGED = {
    "eviction": pod("old", "s", **DETACHED),
    "old_goes": None,
    "end": pod("old", "s", disrupted=EVICTED, **DETACHED),
    "after": gone(pod("old", "s")),
    "last": drain("Succeeded"),
}
PRUNED = {"after": gone(drain("Succeeded"))}
REOPENED = {**PRUNED, "last": SOUND["source"]}


def late_node(second):
    node = build.node("u", gpu=4)
    return {**node, "metadata": {**node["metadata"], "creationTimestamp": at(second)}}


SOUND_WITH = {
    "a preview": steps(DRY | NOW, **PREVIEW),
    "a refusal that stays cordoned": steps(NOW, **REFUSAL | {"cordon": SOUND["cordon"]}),
    "a part": steps(PARTIAL, plan("big", old="t"), before=BIG, **PART),
    "a required target": steps(REQUIRED, plan(old="t"), target=NEW_TARGET),
    "a preferred target": steps(PREFERRED | FEWEST, plan(old="t"), target=NEW_TARGET, **PLANNED),
    "a pod that is not selected": steps(sparing("o"), before=BIG),
    "a wait to the end": steps(WAIT, IN_TIME, **WAITED | {"new": late_node(12)}),
    "a surge": steps(SURGE, before=build.budget("w", min_available=1), **SURGED),
    "a cordon that is kept": steps({}, **PRUNED),
    "a cordon that is lifted": steps(LIFT, **REOPENED),
}
SPOILED = {
    "is a dry run, but touched": steps(DRY, **PREVIEW | {"hold": hold(), "hold_goes": gone(hold())}),
    "is a dry run, but is Succeeded": steps(DRY),
    "was feasible, but its preview": steps(DRY, plan("old"), **PREVIEW),
    "was infeasible, but its preview": steps(DRY, before=BIG, **PREVIEW),
    "with a node not cordoned": steps(NOW, **REFUSAL),
    "s is left open": steps(NOW, **REFUSAL | {"cordon": SOUND["cordon"], "after": SOUND["source"]}),
    "could have moved a part": steps(PARTIAL, **REFUSAL),
    "needs allowPartial": steps({}, plan("big", old="t"), before=BIG, **PART),
    "with big still on s": steps(PARTIAL, plan("another", old="t"), before=BIG, **PART),
    "finds from Score(urgent=0, others=2": steps(PARTIAL, plan("small", old="t"), before=SMALL, **PART),
    "finds from Score(urgent=1": steps(PARTIAL, plan("big", old="t"), before=URGENT, **PART),
    "others=1, on_preferred=1": steps(PREFERRED, plan(old="t"), before=OTHER, **PLANNED),
    "less_nodes=-2), where": steps(FEWEST, plan(old="t", small="u"), before=OTHER, workload=SMALL, **PLANNED),
    "did not prove": steps(FEWEST, plan(old="t", optimal=False), **PLANNED),
    "used t, which targets.required": steps(REQUIRED, before=OTHER),
    "moved old, which its podSelector": steps(sparing("w")),
    "had a cordon while": steps(PROVISION, reserved=drain("Waiting")),
    "had a hold while": steps(WAIT, reserved=drain("Waiting")),
    "before its waitTimeout": steps(WAIT, IN_TIME | {"finishedAt": at(5)}, **WAITED),
    "was feasible, but is Refused": steps(WAIT, IN_TIME, **WAITED | {"new": late_node(3)}),
    "d was feasible, but is Refused": steps(PROVISION, IN_TIME, **WAITED),
    "sat out its waitTimeout": steps(PROVISION, IN_TIME | {"startedAt": at(14)}),
    "left 0 Ready, where there were 1": steps(SURGE),
    "no room held for old": steps(SURGE, hold=None, hold_goes=None, **SURGED),
    "old is left detached": steps(SURGE, **SURGED | {"end": None, "after": None}),
    "s is left cordoned": steps(LIFT, **PRUNED),
    "is left open": steps({}, **REOPENED),
}


@pytest.mark.parametrize("case", SOUND_WITH)
def test_sound_use_of_an_option_passes(case):
    assert breaches(SOUND_WITH[case]) == []


@pytest.mark.parametrize("words", SPOILED)
def test_spoiled_option_fails(words):
    assert any(words in line for line in breaches(SPOILED[words]))


def test_every_rule_of_an_option_is_shown_to_fail():
    failed = {line.partition(":")[0] for case in SPOILED.values() for line in breaches(case)}
    assert failed >= {rule.__name__ for rule in option_rules.RULES}


def test_node_over_the_cap_is_named():
    def draining(node, name):
        at_work = {"metadata": {"name": name, "uid": name}, "status": {"phase": "Moving"}}
        labelled = build.node(node, labels={names.DRAINING_LABEL: name})
        return [Change(1, "NodeDrain", "ADDED", at_work), Change(2, "Node", "MODIFIED", labelled)]

    changes = draining("s1", "a") + draining("s2", "a") + draining("s3", "b")
    assert [node for node, _ in option_rules.over_the_cap(changes, 2)] == ["s3"]
    assert list(option_rules.over_the_cap(changes, 3)) == []


def test_each_option_is_drawn_for_at_least_one_drain_in_twenty():
    [scenarios] = batches(seed=1, drains=200, size=200)
    drawn = [name for scenario in scenarios for spec in scenario.drains.values() for name in options_of(spec)]
    assert len(set(drawn)) == 12
    assert min(map(drawn.count, set(drawn))) >= 10

"""The judge passes a sound rollout, and fails each way of spoiling one. The histories are made up."""

import pytest

from reberth.api import names
from tests.soak.rules import claim_rules, rollout_rules
from tests.soak.rules.judge import ROLLOUT_RULES, Excuses, judge
from tests.soak.rules.test_judge import EVICTED, PREEMPTED, gone, history, hold, pod
from tests.support import build

GANG = "roll"
TAINT = {"key": names.ROLLOUT_TAINT, "effect": "PreferNoSchedule"}


def node(name, label=None, *, closed=None, **keywords):
    labels = {"pool": "a"} | ({names.MAINTENANCE_LABEL: label} if label else {})
    return build.node(
        name, labels=labels, unschedulable=bool(label) if closed is None else closed, **keywords
    )


def rollout(phase="Running", *, failure=None, restarts=1, retried=0, seen=1, **spec):
    usual = {"maxUnavailable": 1, "whenNoRoom": "Wait", "maintenanceTimeout": "1h", "paused": False}
    body = build.node_rollout(GANG, **usual | {"retries": retried} | spec)
    body["metadata"]["generation"] = 1
    status = {"phase": phase, "restarts": restarts, "retries": retried, "observedGeneration": seen}
    if failure:
        status["failure"] = {"reason": failure, "message": "It has failed."}
        status["nodes"] = [{"name": "a", "uid": "a", "state": "Failed"}]
    return body | {"status": status}


def step(name, gang_state=None):
    body = build.node_drain(name, name=f"step-{name}", gangs="Restart")
    return body | {"status": {"gangs": [{"state": gang_state}]}}


def member(name, on, **keywords):
    return pod(name, on, 2, app=GANG, **keywords)


SOUND = {
    "a": node("a"),
    "b": node("b"),
    "other": build.node("other"),
    "workload": build.deployment("w"),
    "old": pod("old", "a"),
    "member": member("member", "other"),
    "before": None,
    "asked": rollout(),
    "first_step": step("a"),
    "close_a": node("a", closed=True),
    "eviction": pod("old", "a", disrupted=EVICTED),
    "old_goes": gone(pod("old", "a")),
    "new": pod("new", "other"),
    "ready_a": node("a", "ready"),
    **dict.fromkeys(("during", "failure", "stopped", "retry", "again")),
    "done_a": node("a", "done"),
    "verifying": None,
    "open_a": node("a"),
    "between": None,
    "second_step": step("b"),
    "ready_b": node("b", "ready"),
    "done_b": node("b", "done"),
    "open_b": node("b"),
    "end": rollout("Succeeded"),
    "after": None,
}
RETRIED = {
    "during": node("a", "failed"),
    "failure": rollout("Failed", failure="MaintenanceFailed"),
    "retry": rollout(retried=1),
    "again": node("a", "ready"),
}
REPLACED = {
    "during": gone(node("a")),
    "again": node("a-new", gpu=0),
    "done_a": node("a-new", closed=True),
    "open_a": node("a-new"),
}
B_UNTOUCHED = dict.fromkeys(("second_step", "ready_b", "done_b", "open_b"))
CANCELLED = {**B_UNTOUCHED, "during": gone(rollout()), "done_a": None, "end": None, "after": gone(step("a"))}
GANG_STOPS = {"during": gone(SOUND["member"]), "between": member("new-member", "a")}
PAUSE = {"end": rollout("Succeeded", whenNoRoom="Pause")}
SHORT_OF_GPUS = {"done_a": node("a", "done", gpu=7), "open_a": node("a", "done"), "between": node("a")}
VISITOR = pod("visitor", "a", 1, app="v")

SPOILED = {
    "never succeeded; it is Waiting": {"end": rollout("Waiting")},
    "never succeeded; it is Running": CANCELLED,
    "failed for no cause at 14": {**RETRIED, "during": None},
    "failed for no cause at 15": {**RETRIED, "failure": rollout("Failed", failure="MaintenanceTimedOut")},
    "failed for no cause": {**RETRIED, "failure": rollout("Failed", failure="ReplacementNotScheduled")},
    "with no cordon": {"ready_a": node("a", "ready", closed=False)},
    "with old on it": {"old_goes": None},
    "visitor was bound to a at 14": {"during": VISITOR},
    "visitor was bound to a at 15": {**SHORT_OF_GPUS, "verifying": VISITOR},
    "visitor was bound to a-new": {**REPLACED, "done_a": pod("visitor", "a-new", 0, app="v")},
    "a was uncordoned at 14": {"done_a": node("a", "done", gpu=7, closed=False)},
    "a was uncordoned at 15": {
        **CANCELLED,
        "during": node("a", "failed"),
        "failure": node("a"),
        "end": gone(rollout()),
    },
    "a, b were cordoned": {"during": node("b", closed=True)},
    "maxUnavailable is 1": {
        "during": node("b", closed=True),
        "end": rollout("Succeeded", maxUnavailable="99%"),
    },
    "the gang was stopped": GANG_STOPS,
    "its gang is still paused": {**RETRIED, "stopped": step("a", "Paused")},
    "counts 1 failed pods": {"after": build.job(GANG) | {"status": {"failed": 1}}},
    "before a was fit": {**SHORT_OF_GPUS, "verifying": step("b")},
    "after a failure and before the retry": {**RETRIED, "stopped": step("b")},
    "a has failed, but was open": {**RETRIED, "stopped": node("a", "failed", closed=False)},
    "while the rollout was paused": {"between": rollout("Paused", paused=True)},
    "with no retry": {**RETRIED, "retry": None},
    "other was labelled ready, and is not": {
        "after": build.node("other", labels={names.MAINTENANCE_LABEL: "ready"})
    },
    "b was not serviced": B_UNTOUCHED,
    "a was not serviced": {"done_a": node("a", "failed")},
    "counts 0 restarts": {"end": rollout("Succeeded", restarts=0)},
    "counts 2 restarts": {"end": rollout("Succeeded", restarts=2)},
    "which is not of the pool": {"after": pod("new", "other", disrupted=EVICTED)},
    "new was preempted": {"after": pod("new", "other", disrupted=PREEMPTED)},
    "w is left with 0 of 1": {"new": pod("new", None)},
    "roll is left with 0 of 1": {**PAUSE, **GANG_STOPS, "between": None},
    "b is left with the rollout's taint": {"open_b": node("b", taints=[TAINT])},
    "b is left marked": {"open_b": node("b", "done", closed=False)},
    "left with its finalizer": {
        "after": rollout("Succeeded") | {"metadata": {"name": GANG, "finalizers": ["x"]}}
    },
    "step-a has outlived": {"after": gone(SOUND["end"])},
    "b was left cordoned by the cancel": {**CANCELLED, "new": node("b", closed=True)},
    "b is left cordoned": {"open_b": node("b", closed=True)},
    "hold is left holding room": {"before": build.node("t"), "after": hold()},
    "under a budget of 1": {"before": build.budget("w", min_available=1)},
    "new took other to": {"other": build.node("other", gpu=5)},
}


def breaches(steps, **excuses):
    return judge(history((SOUND | steps).values()), Excuses(**excuses))


@pytest.mark.parametrize(
    "steps",
    [{}, RETRIED, REPLACED, SHORT_OF_GPUS, GANG_STOPS | PAUSE, {"between": rollout(paused=True, seen=0)}],
    ids=["plain", "retried", "replaced", "short of GPUs", "gang paused", "pause not yet seen"],
)
def test_a_sound_rollout_passes(steps):
    assert breaches(steps) == []


def test_a_cancel_may_leave_a_node_in_maintenance_for_the_user_to_open():
    assert breaches(CANCELLED, cancelled=True) == []


@pytest.mark.parametrize("words", SPOILED)
def test_each_spoiled_rollout_fails(words):
    assert any(words in line for line in breaches(SPOILED[words]))


def test_every_rule_is_shown_to_fail():
    failed = {line.partition(":")[0] for steps in SPOILED.values() for line in breaches(steps)}
    assert failed == {rule.__name__ for rule in ROLLOUT_RULES if rule not in claim_rules.RULES}


def test_a_short_time_out_may_run_out():
    timed_out = {**RETRIED, "during": None, "failure": rollout("Failed", failure="MaintenanceTimedOut")}
    assert (
        breaches({**timed_out, "end": rollout("Succeeded", maintenanceTimeout=rollout_rules.SHORT_TIMEOUT)})
        == []
    )


@pytest.mark.parametrize("restarts", [1, 2])
def test_a_job_that_arrived_and_was_stopped_may_count_as_a_restart_or_not(restarts):
    stopped = pod("visitor", "a", 1, app="v", phase="Succeeded", disrupted=EVICTED)
    assert breaches({"between": stopped, "end": rollout("Succeeded", restarts=restarts)}) == []

"""A DefragPolicy decides from the cluster and the clock alone."""

import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.api.base import epoch, timestamp
from reberth.api.defrag import Defrag
from reberth.api.defrag_policy import DefragPolicy
from reberth.api.window import Window
from reberth.model.ledger import Ledger
from reberth.model.pod import Owner, PodInfo
from reberth.model.resources import GPU
from reberth.workloads.owners import pods_of
from reberth_controller.controllers.defrag_policy import cooldowns
from reberth_controller.controllers.defrag_policy.decision import (
    FailedAttempt,
    PolicyInputs,
    PolicyState,
    decide,
    overdue,
)

NOW, HOUR = epoch("2030-01-04T12:00:00Z"), 3600  # a Friday


def pod(name, waited=HOUR, **fields):
    fields = {"namespace": "ml", "requests": {GPU: 4}, "created": timestamp(NOW - waited)} | fields
    return PodInfo(uid=name, name=name, **fields)


def ledger(*pods):
    made = Ledger()
    for each in pods:
        made.put_pod(each)
    return made


def policy(*recent, **spec):
    body = {"metadata": {"name": "p"}, "spec": spec, "status": {"recent": recent}}
    return DefragPolicy.model_validate(body)


def past(ago, moves=1, phase="Succeeded", **fields):
    ended = {"phase": phase, "moves": moves, "finishedAt": timestamp(NOW - ago)}
    return {"name": f"p-{ago}", "pod": "ml/earlier"} | ended | fields


def defrag(name="d", phase="Succeeded", ago=0, **moved):
    """`moved` says for each Deployment whether its pod has been evicted."""
    common = {"namespace": "ml", "uid": "", "sourceNode": "n"}
    moves = [
        common | {"pod": app, "workload": f"Deployment/{app}", "startedAt": timestamp(NOW) if gone else None}
        for app, gone in moved.items()
    ]
    status = {"phase": phase, "moves": moves, "finishedAt": timestamp(NOW - ago)}
    spec = {"makeRoomFor": {"namespace": "ml", "name": "big"}, "maxMoves": 4}
    return Defrag.model_validate({"metadata": {"name": name}, "spec": spec, "status": status})


def test_pods_are_taken_by_priority_and_then_age_and_only_those_that_want_room():
    wanted = [pod("urgent", 600, priority=5), pod("old", 2 * HOUR), pod("newer")]
    others = [
        pod("young", 599, priority=9),
        pod("gated", gates=("queue",)),
        pod("nominated", nominated="n"),
        pod("ending", terminating=True),
        pod("bound", node="n"),
        pod("no-gpu", requests={"cpu": 1}),
        pod("hold", namespace=names.DEFAULT_NAMESPACE, labels={names.HOLD_LABEL: "x"}),
    ]
    assert overdue(policy().spec, PolicyInputs(ledger(*others, *reversed(wanted)), NOW)) == wanted


def test_selector_and_namespaces_must_both_match():
    team = {"team": "a"}
    pods = pod("both", labels=team), pod("unlabelled"), pod("elsewhere", namespace="web", labels=team)
    spec = policy(namespaces=["ml"], podSelector={"matchLabels": team}).spec
    assert overdue(spec, PolicyInputs(ledger(*pods), NOW)) == [pods[0]]


@pytest.mark.parametrize(
    ("start", "end", "zone", "inside", "outside"),
    [
        ("09:00", "17:00", "UTC", ["04T09:00", "04T16:59"], ["04T08:59", "04T17:00", "05T12:00"]),
        ("22:00", "06:00", "UTC", ["04T22:00", "05T05:59"], ["04T03:00", "05T06:00", "05T23:00"]),
        ("00:00", "00:00", "UTC", ["04T00:00", "04T23:59"], ["03T23:59", "05T00:00"]),
        ("01:00", "02:00", "Asia/Tokyo", ["03T16:30"], ["04T01:30", "04T16:30"]),
    ],
)
def test_window_belongs_to_the_day_on_which_it_opens(start, end, zone, inside, outside):
    window = Window(days=["Friday"], start=start, end=end, time_zone=zone)
    assert [at for at in inside + outside if window.is_open(epoch(f"2030-01-{at}:00Z"))] == inside


def test_window_follows_summer_time():
    window = Window(start="09:00", end="10:00", time_zone="Europe/Berlin")
    assert [window.is_open(epoch(f"2030-{month}-01T07:30:00Z")) for month in ("01", "07")] == [False, True]


IDLE = {
    "Defragmenting": (policy(past(0, finishedAt=None), suspend=True), {}),
    "Suspended": (policy(suspend=True), {}),
    "Paused": (policy(), {"paused_until": NOW + 1}),
    "OutsideWindow": (policy(window={"start": "22:00", "end": "06:00"}), {}),
    "UnknownTimeZone": (policy(window={"start": "00:00", "end": "00:00", "timeZone": "Europe"}), {}),
    "HourlyLimitReached": (policy(past(HOUR - 1, 5), past(1, 3)), {}),
    "TooManyResting": (policy(), {"in_cooldown": frozenset(map(str, range(701)))}),
    "Queued": (policy(), {"unfinished": "another"}),
    "NoPodWaiting": (policy(pendingFor="2h"), {}),
    "BackingOff": (policy(past(60, 0, "Refused", pod="ml/big")), {}),
}


@pytest.mark.parametrize("reason", IDLE)
def test_policy_that_does_nothing_says_why(reason):
    asked, facts = IDLE[reason]
    assert decide(asked, PolicyInputs(ledger(pod("big")), NOW, **facts)).reason == reason


def test_what_is_left_of_the_hour_bounds_the_moves():
    spent, waiting = policy(past(HOUR - 60, 5), past(1, 1)), ledger(pod("big"))
    assert [decide(spent, PolicyInputs(waiting, now)).max_moves for now in (NOW, NOW + 61)] == [2, 4]


def test_hopeless_pod_is_passed_over_until_the_cluster_has_changed_and_it_has_rested():
    waiting, why = ledger(pod("huge", priority=1), pod("big")), PolicyState("NoMoveHelps", "")
    first = FailedAttempt(why, decide(policy(), PolicyInputs(waiting, NOW, 1)).basis, NOW)

    def chosen(found, later, version):
        return decide(
            policy(), PolicyInputs(waiting, NOW + later, version, failed_attempts={"huge": found})
        ).pod.name

    assert [chosen(first, *case) for case in [(1000, 1), (5, 2), (15, 2)]] == ["big", "big", "huge"]
    assert chosen(first.after(first), 15, 2) == "big"
    assert decide(policy(), PolicyInputs(ledger(pod("huge")), NOW, 1, failed_attempts={"huge": first})) == why


def test_moved_workloads_and_the_one_that_got_the_room_rest_after_their_defrag_is_gone():
    owner = Owner("apps/v1", kind="ReplicaSet", name="web-abc")
    replacement = pod("web-abc-2", owner=owner, labels={"pod-template-hash": "abc"})
    pods = ledger(pod("big", node="n"), replacement, replace(replacement, uid="other", namespace="prod"))
    kept = policy(
        *cooldowns.recent_defrags(policy(), [defrag(phase="Failed", web=True, spared=False)], pods, NOW)
    )
    kept = policy(*cooldowns.recent_defrags(kept, [], pods, NOW + 60))

    assert [cooldowns.moves_in_last_hour(kept, NOW + later) for later in (HOUR, HOUR + 1)] == [1, 0]
    assert cooldowns.in_cooldown([policy(), kept], NOW + 6 * HOUR) == {"ml/Deployment/web", "ml/Pod/big"}
    assert pods_of(pods, cooldowns.in_cooldown([kept], NOW)) == {"big", "web-abc-2"}
    assert cooldowns.in_cooldown([kept], NOW + 6 * HOUR + 1) == set()


def test_defrag_that_vanishes_unfinished_is_charged_all_that_it_might_have_done():
    running = policy(*cooldowns.recent_defrags(policy(), [defrag(phase="Moving", web=False)], ledger(), NOW))
    [gone] = cooldowns.recent_defrags(running, [], ledger(), NOW + 9)
    assert (gone.moves, gone.workloads, gone.finished_at) == (4, ["ml/Deployment/web"], timestamp(NOW + 9))


def test_only_finished_defrags_are_pruned_and_only_the_last_outlives_its_limits():
    own = [defrag("b", ago=8 * HOUR), defrag("a", ago=9 * HOUR), defrag("c", "Moving", ago=10 * HOUR)]
    assert cooldowns.to_prune(policy(historyLimit=1), own) == [own[1]]
    assert [each.name for each in cooldowns.recent_defrags(policy(), own[:2], ledger(), NOW)] == ["b"]

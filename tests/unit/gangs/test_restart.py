"""How the controller stops a gang and starts it again, also when its operator or the API server will not."""

import pytest

from reberth.api import names
from reberth.api.kinds import EVENT, NODE, POD
from reberth.model.objects import dig
from reberth.sandbox.builders import behaviour_annotations
from reberth.sandbox.operators.base import name_of, uid_of, with_metadata
from tests.support import build
from tests.support.fake.faults import is_eviction, is_status_write
from tests.support.fake.server import api_error
from tests.support.gangs import build as gangs
from tests.unit.gangs.restart_scene import (
    AFTER,
    BEFORE,
    KINDS,
    assert_whole,
    drain_n2,
    is_suspended,
    running_gang,
    starts,
)

LAST = "train-worker-1"


def gang_events(fake):
    return [event["reason"] for event in fake.server.list(EVENT) if event["reason"].startswith("Gang")]


def patches_owner(request):
    return request.is_write and request.kind.kind == "PyTorchJob"


def resumes(request):
    return patches_owner(request) and request.body["spec"]["runPolicy"]["suspend"] is False


def state(fake, drain):
    return next((gang["state"] for gang in fake.status(drain).get("gangs", ())), None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_gang_restarts_once_and_no_rival_gets_a_node(fake, kind):
    owner = running_gang(fake, kind)

    status = fake.finish(drain_n2(fake))

    assert (status["phase"], fake.nodes_of("train"), starts(fake)) == ("Succeeded", AFTER, {2})
    assert [(gang["state"], gang["pods"], gang["gpus"]) for gang in status["gangs"]] == [("Done", 3, 24)]
    assert_whole(fake, owner)


def test_room_is_kept_and_the_intent_stored_before_the_stop(fake):
    owner, seen = running_gang(fake), []

    def note(request):
        guarded = fake.server.list(NODE, labels=names.GUARD_LABEL)
        seen.append((fake.marks(), {node["metadata"]["name"] for node in guarded}, state(fake, drain)))
        return request.send_to(fake.server)

    fake.faults.intercept(patches_owner, note)
    drain = drain_n2(fake)
    fake.finish(drain)

    (at_stop, guarded, stored), (at_start, _, _) = seen
    assert at_stop >= {"hold n4", "fence n1", "fence n3"}
    assert (guarded >= {"n1", "n3"}, stored) == (True, "Stopping")
    assert at_start >= {"hold n1", "hold n3", "hold n4"}
    assert fake.evicted() == []
    assert_whole(fake, owner)


def test_a_long_checkpoint_outlasts_the_timeout_a_cancel_and_the_guards_lifetime(fake):
    owner = running_gang(fake, stop_delay=280, spec={"terminationGracePeriodSeconds": 300})
    drain = drain_n2(fake, podReadyTimeout="30s")
    fake.run_until(lambda: is_suspended(fake, owner))
    fake.delete(drain)

    fake.run(270)
    assert is_suspended(fake, owner)
    fake.run_until(lambda: fake.live(drain) is None)

    assert fake.nodes_of("train") == AFTER
    assert_whole(fake, owner)


def test_a_leaders_workers_are_stopped_with_it_and_not_after_it(fake):
    running_gang(fake, "LeaderWorkerSet", stop_delay=8)
    drain_n2(fake)

    fake.run_until(fake.evicted)
    fake.run(1)

    assert (fake.evicted(), fake.pods("train")) == (["train-0"], [])


def test_the_owner_is_told_who_asked_and_why(fake):
    running_gang(fake)
    fake.finish(drain_n2(fake, reason="driver 580"))
    fake.run(1)

    told = {
        e["reason"]: e["message"]
        for e in fake.server.list(EVENT)
        if e["involvedObject"]["kind"] == "PyTorchJob"
    }

    assert all(
        "NodeDrain" in told[reason] and "driver 580" in told[reason]
        for reason in ("GangStopped", "GangStarted")
    )
    assert "3 pods restart together, idling 24 GPUs" in told["GangStopped"]


def test_a_gang_whose_operator_is_down_is_resumed_untouched(fake):
    owner = running_gang(fake)
    fake.operators.pause()

    status = fake.finish(drain_n2(fake), within=90)
    fake.operators.resume()

    assert (status["phase"], status["failure"]["reason"]) == ("Failed", "EvictionStalled")
    assert "its operator has not deleted it" in status["message"]
    assert fake.nodes_of("train") == BEFORE
    assert_whole(fake, owner)


def test_a_suspension_that_would_be_denied_refuses_the_drain(fake):
    running_gang(fake)
    fake.faults.fail(lambda request: request.method == "PATCH" and request.kind.kind == "PyTorchJob", 403)

    status = fake.finish(drain_n2(fake))

    assert (status["phase"], fake.marks()) == ("Refused", set())
    assert "suspending PyTorchJob train was denied" in status["message"]


def test_a_suspension_that_is_denied_after_its_dry_run_stops_nothing(fake):
    owner = running_gang(fake)
    fake.faults.fail(patches_owner, 403)

    status = fake.finish(drain_n2(fake))

    assert (status["phase"], status["failure"]["reason"], starts(fake)) == ("Failed", "Denied", {1})
    assert_whole(fake, owner)


@pytest.mark.parametrize("fault", [409, 429, 500, "lost reply"])
@pytest.mark.parametrize("kind", ["PyTorchJob", "Volcano"])
def test_a_gang_restarts_once_through_faults_on_each_write(fake, kind, fault):
    owner = running_gang(fake, kind)

    def creates_hold_in_place(request):
        return (
            request.is_write
            and request.kind == POD
            and (request.body or {}).get("spec", {}).get("nodeName") in BEFORE
        )

    for match in (resumes, patches_owner, is_eviction, creates_hold_in_place, is_status_write):
        if fault == "lost reply":
            fake.faults.lose_reply(match, times=2)
        else:
            fake.faults.fail(match, fault, times=2)

    assert (fake.finish(drain_n2(fake))["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert_whole(fake, owner)


def test_room_is_kept_while_the_resumption_fails(fake):
    owner = running_gang(fake)
    denial = fake.faults.fail(resumes, 403)
    drain = drain_n2(fake)

    fake.run(200)
    assert "waits for PyTorchJob default/train to be resumed" in fake.status(drain)["message"]
    denial.end()

    assert fake.finish(drain)["phase"] == "Succeeded"
    assert_whole(fake, owner)


def test_an_owner_that_could_not_be_resumed_in_time_is_resumed_later(fake):
    owner = running_gang(fake)
    denial = fake.faults.fail(resumes, 403)

    status = fake.finish(drain_n2(fake, podReadyTimeout="10s"))
    assert (status["phase"], is_suspended(fake, owner)) == ("Failed", True)
    assert any("set spec.runPolicy.suspend to false" in warning for warning in status["warnings"])
    fake.run(300)
    denial.end()

    fake.run_until(lambda: not is_suspended(fake, owner))


def test_a_suspension_that_lands_after_its_drain_has_gone_is_undone(fake):
    owner = running_gang(fake)
    late = fake.faults.hold_back(patches_owner)
    drain = drain_n2(fake)
    fake.run_until(lambda: late.hits)
    fake.delete(drain)
    fake.run_until(lambda: fake.live(drain) is None)

    late.hits[0].send_to(fake.server)
    assert is_suspended(fake, owner)

    fake.run_until(lambda: not is_suspended(fake, owner), within=15)


def test_a_gang_is_resumed_though_its_drain_vanished_while_no_controller_ran(fake):
    owner = running_gang(fake)
    theirs = fake.add(gangs.job_set("theirs", fields={"suspend": True}))
    drain = drain_n2(fake)
    fake.run_until(lambda: is_suspended(fake, owner))
    fake.controller.kill()
    fake.patch(drain, {"metadata": {"finalizers": None}})
    fake.delete(drain)

    fake.controller.start()

    fake.run_until(lambda: not is_suspended(fake, owner), within=5)
    assert is_suspended(fake, theirs)


def test_an_idle_controller_stops_looking_for_suspended_owners(fake):
    running_gang(fake)
    fake.finish(drain_n2(fake))
    fake.run(200)
    fake.requests.clear()

    fake.run(200)

    assert not [request for request in fake.requests if names.SUSPENDED_BY_LABEL in str(request.params)]


def test_a_gang_that_is_deleted_while_stopped_is_owed_nothing(fake):
    owner = running_gang(fake)
    drain = drain_n2(fake)
    fake.run_until(lambda: is_suspended(fake, owner))

    fake.delete(owner)

    status = fake.finish(drain)
    assert (status["phase"], {move["state"] for move in status["moves"]}) == (
        "Succeeded",
        {"NoReplacementNeeded"},
    )
    assert ("stopped once" in status["message"], fake.marks()) == (True, {"cordon n2"})


def test_a_member_that_never_ends_does_not_keep_the_others_down(fake):
    owner = running_gang(fake, "JobSet")
    [stuck] = (pod for pod in fake.pods("train") if pod["spec"]["nodeName"] == "n2")
    fake.patch(stuck, {"metadata": {"finalizers": ["example.com/stuck"]}})
    drain = drain_n2(fake)

    fake.run_until(lambda: starts(fake) == {2}, within=90)

    assert (fake.nodes_of("train"), is_suspended(fake, owner)) == (AFTER, False)
    assert any("is still terminating" in warning for warning in fake.status(drain)["warnings"])


def test_a_gang_scheduler_that_is_slow_does_not_cost_the_gang_its_room(fake):
    owner = running_gang(fake, all_or_none=True)
    drain = drain_n2(fake)
    fake.reach(drain, "HandingOver")
    fake.operators.pause()

    fake.run(100)
    fake.operators.resume()

    assert (fake.finish(drain)["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert_whole(fake, owner)


def test_members_that_share_a_node_get_it_together_though_they_come_apart(fake):
    fake.add(build.node("n1"), build.node("n2", gpu=4), build.node("n3", gpu=4))
    fake.place(gangs.leader_worker_set("train", size=3, gpu=4, all_or_none=True), ["n1", "n1", "n2"])
    before = fake.run_until(
        lambda: (
            "" not in fake.nodes_of("train") and len(fake.nodes_of("train")) == 3 and fake.nodes_of("train")
        )
    )
    source = next(node for node in before if node != "n1")

    status = fake.finish(fake.add(build.node_drain(source, gangs="Restart")))

    assert (status["phase"], starts(fake)) == ("Succeeded", {2})
    assert source not in fake.nodes_of("train")


def test_a_gang_that_comes_back_smaller_frees_the_rest_of_its_room(fake):
    owner = running_gang(fake)
    drain = drain_n2(fake)
    fake.run_until(lambda: is_suspended(fake, owner))
    fake.patch(owner, {"spec": {"pytorchReplicaSpecs": {"Worker": {"replicas": 1}}}})

    status = fake.finish(drain, within=90)

    assert status["phase"] == "Succeeded"
    assert sorted(move["state"] for move in status["moves"]) == ["Done", "Done", "NoReplacementNeeded"]
    assert not fake.holds()


def test_a_gang_keeps_its_room_while_admission_denies_one_member(fake):
    owner, admit = running_gang(fake), fake.server.admit_pod

    def deny_last(pod):
        if pod["metadata"]["name"] == LAST:
            raise api_error(403, "exceeded quota: gpus")
        return admit(pod)

    fake.server.admit_pod = deny_last
    drain = drain_n2(fake)
    fake.run(200)
    fake.server.admit_pod = admit
    fake.operators.resume()

    assert (fake.finish(drain)["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert_whole(fake, owner)


def test_a_gang_restarts_behind_its_fences_if_the_holds_of_its_own_nodes_are_denied(fake):
    owner = running_gang(fake)
    drain = drain_n2(fake)
    fake.faults.fail(lambda r: r.is_write and dig(r.body, "spec", "nodeName") == "n1", 403)

    status = fake.finish(drain)

    assert (status["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert any("Only a fence keeps a gang's room on n1" in warning for warning in status["warnings"])
    assert_whole(fake, owner)


def test_a_gang_is_not_done_if_a_member_is_lost_while_another_still_starts(fake):
    running_gang(fake)
    admit = fake.server.admit_pod
    slow = behaviour_annotations(start_delay=30)
    fake.server.admit_pod = lambda pod: admit(with_metadata(pod, None, slow) if name_of(pod) == LAST else pod)
    drain = drain_n2(fake, podReadyTimeout="60s")
    fake.run_until(lambda: state(fake, drain) == "Starting")
    fake.run(10)

    fake.delete(next(pod for pod in fake.pods("train") if pod["spec"]["nodeName"] == "n1"), grace=0)

    status = fake.finish(drain, within=90)
    assert (status["phase"], status["failure"]["pod"]) == ("Failed", "train-master-0")


def test_only_the_member_that_is_late_is_blamed(fake):
    running_gang(fake)
    admit = fake.server.admit_pod
    never = behaviour_annotations(never_ready=True)
    fake.server.admit_pod = lambda pod: admit(
        with_metadata(pod, None, never) if name_of(pod) == LAST else pod
    )

    status = fake.finish(drain_n2(fake, podReadyTimeout="10s"))

    assert [(move["pod"], move["state"]) for move in status["moves"] if move["state"] != "Done"] == [
        (LAST, "Failed")
    ]


def test_a_gang_keeps_its_room_when_its_drain_is_deleted_by_force(fake):
    owner = running_gang(fake, stop_delay=5)
    drain = drain_n2(fake)
    fake.run_until(lambda: is_suspended(fake, owner))
    (held,) = fake.holds()

    fake.patch(drain, {"metadata": {"finalizers": None}})
    fake.delete(drain)

    fake.run(2)
    assert uid_of(held) in map(uid_of, fake.holds())
    assert_whole(fake, owner)


@pytest.mark.parametrize("node", ["n1", "n4"])
def test_a_drain_that_cordons_at_once_lets_a_stopped_gang_come_back_first(fake, node):
    owner = running_gang(fake, stop_delay=5)
    first = drain_n2(fake)
    fake.run_until(lambda: is_suspended(fake, owner))

    second = fake.add(build.node_drain(node, cordon="Immediately"))

    assert (fake.finish(first)["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert (fake.finish(second)["phase"], f"cordon {node}" in fake.marks()) == ("Refused", True)


def test_a_gang_that_its_user_suspends_first_is_left_so_and_the_status_says_that(fake):
    owner = running_gang(fake)
    drain = drain_n2(fake)
    fake.run_until(lambda: state(fake, drain) == "Stopping")

    fake.patch(owner, {"spec": {"runPolicy": {"suspend": True}}})

    assert fake.finish(drain)["warnings"] == [
        "PyTorchJob default/train does not run again: somebody else has suspended it."
    ]
    fake.run(1)
    assert (is_suspended(fake, owner), gang_events(fake)) == (True, [])


def test_the_owner_is_told_of_a_stop_whose_reply_was_lost(fake):
    running_gang(fake, stop_delay=0)
    fake.faults.lose_reply(patches_owner)

    fake.finish(drain_n2(fake))
    fake.run(1)

    assert gang_events(fake) == ["GangStopped", "GangStarted"]


def test_a_suspension_that_rbac_denies_names_the_value_that_allows_it(fake):
    running_gang(fake)
    denial = api_error(403, 'User "reberth-controller" cannot patch resource "pytorchjobs"')
    fake.faults.throw(lambda request: request.method == "PATCH" and request.kind.kind == "PyTorchJob", denial)

    assert "drain.allowGangSuspension to true" in fake.finish(drain_n2(fake))["message"]


@pytest.mark.parametrize("lost", ["n1", "n4"])
def test_a_member_that_loses_its_node_and_finds_no_other_goes_back_to_the_drained_one(fake, lost):
    owner = running_gang(fake, stop_delay=5)
    drain = drain_n2(fake)
    fake.run_until(lambda: is_suspended(fake, owner))
    fake.add(build.pod("waits-for-n2", gpu=8, node_selector={"kubernetes.io/hostname": "n2"}))

    fake.delete(build.node(lost))

    status = fake.finish(drain)
    assert (status["phase"], "goes back to n2" in status["message"]) == ("Failed", True)
    assert fake.nodes_of("train") == sorted({"n1", "n2", "n3", "n4"} - {lost})
    assert (starts(fake), fake.marks()) == ({2}, set())


@pytest.mark.parametrize("cordon", ["Immediately", "somebody else's"])
def test_no_member_goes_back_to_a_node_whose_cordon_is_to_stay(fake, cordon):
    owner = running_gang(fake, stop_delay=5)
    if cordon != "Immediately":
        fake.patch(build.node("n2"), {"spec": {"unschedulable": True}})
    drain = drain_n2(fake, podReadyTimeout="10s", cordon=cordon if cordon == "Immediately" else "WhenPlanned")
    fake.run_until(lambda: is_suspended(fake, owner))

    fake.delete(build.node("n4"))

    assert "has no room held any more" in fake.finish(drain)["message"]
    assert (fake.nodes_of("train"), fake.marks()) == (["", "n1", "n3"], {"cordon n2"})

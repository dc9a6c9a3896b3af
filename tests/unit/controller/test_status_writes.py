"""A status write that comes late, loses its reply or is denied does no harm."""

from contextlib import suppress

import pytest

from reberth.api.kinds import NODE
from reberth.kube.client.errors import Conflict
from tests.support import build
from tests.support.fake.faults import is_status_write
from tests.support.fake.scenes import KINDS, custom_resource, empty_n1, two_nodes

MOMENTS = {
    "reserving": lambda fake: "fence n2" in fake.marks(),
    "held": lambda fake: "hold n2" in fake.marks(),
    "evicted": lambda fake: fake.evicted(),
    "handing-over": lambda fake: {"fence n2", "gate web"} <= fake.marks(),
}


def deliver_late(fake, request):
    with suppress(Conflict):
        request.send_to(fake.server)


@pytest.mark.parametrize("kind", KINDS)
def test_late_write_does_not_bring_a_failed_resource_back_to_life(fake, kind):
    two_nodes(fake)
    fake.owners.pause()
    resource = empty_n1(fake, kind, timeout="2s")
    fake.reach(resource, "Held")
    held_back = fake.faults.hold_back(is_status_write)
    failed = fake.finish(resource)
    assert failed["phase"] == "Failed"

    deliver_late(fake, held_back.hits[0])
    assert fake.status(resource) == failed
    fake.run(1)
    assert fake.marks() == set()


@pytest.mark.parametrize("kind", KINDS)
def test_no_write_of_a_whole_run_can_be_applied_twice(fake, kind):
    two_nodes(fake)
    resource = empty_n1(fake, kind)
    final = fake.finish(resource)
    for request in filter(is_status_write, fake.requests):
        deliver_late(fake, request)
        assert fake.status(resource) == final


def test_policys_failed_status_write_is_tried_again_at_once_with_no_event(fake):
    policy = fake.add(custom_resource("DefragPolicy", "nightly"))
    fake.run(2)
    fault = fake.faults.fail(is_status_write, 500, times=1)
    fake.patch(policy, {"spec": {"suspend": True}})
    fake.run_until(lambda: fake.status(policy)["conditions"][0]["reason"] == "Suspended", within=2)
    assert (len(fault.hits), fake.server.events) == (1, [])


def test_late_write_does_not_undo_a_policys_status(fake):
    held_back = fake.faults.hold_back(is_status_write)
    policy = fake.add(custom_resource("DefragPolicy", "nightly"))
    fake.run_until(lambda: fake.status(policy))
    fake.patch(policy, {"spec": {"suspend": True}})
    fake.run_until(lambda: fake.status(policy)["observedGeneration"] == 2)
    deliver_late(fake, held_back.hits[0])
    assert fake.status(policy)["observedGeneration"] == 2


@pytest.mark.parametrize("kind", KINDS)
def test_run_succeeds_though_every_other_status_write_loses_its_reply(fake, kind):
    two_nodes(fake)
    fake.faults.lose_reply(
        lambda request: is_status_write(request) and sum(map(is_status_write, fake.requests)) % 2, times=20
    )
    assert fake.finish(empty_n1(fake, kind, timeout="1m"))["phase"] == "Succeeded"
    assert (len(fake.evicted()), fake.nodes_of("web")) == (1, ["n2"])


def test_edits_by_others_do_not_keep_the_status_from_being_written(fake):
    two_nodes(fake)
    drain = empty_n1(fake)
    for state in ("Planned", "Held", "HandingOver", "Starting"):
        fake.reach(drain, state)
        fake.patch(drain, {"metadata": {"annotations": {"seen": state}}})
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_nothing_is_touched_if_the_status_can_never_be_written(fake):
    two_nodes(fake)
    fake.faults.fail(is_status_write, 403)
    empty_n1(fake)
    fake.run(10)
    assert (fake.marks(), fake.evicted()) == (set(), [])


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("kind", KINDS)
def test_everything_is_released_while_status_writes_are_denied(fake, kind, moment):
    two_nodes(fake)
    empty_n1(fake, kind)
    fake.run_until(lambda: MOMENTS[moment](fake))
    fake.faults.fail(is_status_write, 403)
    fake.run(30)
    # A drain that gets as far as emptying its node may keep the cordon.
    assert fake.marks() <= ({"cordon n1"} if fake.nodes_of("web") == ["n2"] else set())


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("kind", KINDS)
def test_deletion_completes_while_status_writes_are_denied(fake, kind, moment):
    two_nodes(fake)
    resource = empty_n1(fake, kind, timeout="10m")
    fake.run_until(lambda: MOMENTS[moment](fake))
    fake.faults.fail(is_status_write, 403)
    fake.delete(resource)
    fake.run_until(lambda: fake.live(resource) is None, within=30)
    fake.run(1)
    assert fake.marks() == set()


def test_leader_goes_on_from_a_status_that_an_earlier_leader_wrote_late(fake):
    two_nodes(fake)
    fake.webhook.answers = False  # so that nothing is evicted yet
    drain = empty_n1(fake, timeout="1m")
    fake.reach(drain, "Held")
    fake.patch(drain, {"status": {"failure": {"reason": "ApiErrors", "message": "written late"}}})
    fake.webhook.answers = True
    status = fake.finish(drain)
    assert (status["phase"], status["failure"]["message"]) == ("Failed", "written late")
    assert (fake.marks(), [pod["spec"]["nodeName"] for pod in fake.pods("web")]) == (set(), ["n1"])


def test_waiting_for_a_disruption_budget_costs_no_status_writes(fake):
    two_nodes(fake)
    drain = empty_n1(fake, timeout="10m")
    fake.reach(drain, "Held")
    fake.add(build.budget("web", min_available=1))
    fake.run(5)
    waiting = fake.live(drain)
    assert waiting["status"]["moves"][0]["message"].startswith("waits to be evicted")
    fake.run(30)
    assert fake.live(drain) == waiting


def test_evicted_pod_gets_its_room_while_status_writes_meet_server_errors(fake):
    two_nodes(fake)
    empty_n1(fake, timeout="10m")
    fake.run_until(fake.evicted)
    fake.faults.fail(is_status_write, 500)
    fake.run(20)
    assert (fake.nodes_of("web"), fake.marks()) == (["n2"], {"cordon n1", "label n1"})


def test_denied_status_write_after_a_surge_is_undone_is_reported_as_a_denial(fake):
    two_nodes(fake)
    fake.owners.pause()
    drain = empty_n1(fake, moveStrategy="SurgeFirst", timeout="1m")
    fake.reach(drain, "Detached")
    fake.patch(fake.server.get(NODE, "n2"), {"spec": {"unschedulable": True}})
    fake.owners.resume()
    fake.reach(drain, "HandingOver")
    fake.faults.fail(is_status_write, 403, times=1)
    assert fake.finish(drain)["failure"]["reason"] == "Denied"


def test_policy_whose_status_is_denied_does_not_hold_up_another(fake):
    fake.faults.fail(lambda request: is_status_write(request) and request.name == "a", 403)
    other = fake.add(custom_resource("DefragPolicy", "a"), custom_resource("DefragPolicy", "b"))
    fake.run(2)
    assert fake.status(other)["conditions"][0]["reason"] == "NoPodWaiting"

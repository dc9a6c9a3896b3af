"""A drain with no plan waits, settles for a part or asks for nodes, as its spec says."""

from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.scenes import empty_n1, two_nodes


def wait_for_room(fake, **spec):
    two_nodes(fake, gpu=8)
    drain = empty_n1(fake, **spec)
    fake.run_until(lambda: fake.status(drain).get("blockedSince"))
    return drain


def test_waiting_drain_touches_nothing_and_goes_ahead_once_there_is_room(fake):
    drain = wait_for_room(fake, whenBlocked="Wait")
    assert fake.marks() == set()
    fake.add(build.node("n3"))
    assert (fake.finish(drain, within=5)["phase"], fake.nodes_of("web")) == ("Succeeded", ["n3"])


def test_waiting_drain_is_refused_when_its_time_is_up_and_keeps_an_immediate_cordon(fake):
    drain = wait_for_room(fake, whenBlocked="Wait", waitTimeout="2s", cordon="Immediately")
    assert (fake.finish(drain)["phase"], fake.marks()) == ("Refused", {"cordon n1"})


def test_provisioning_drain_asks_for_a_node_with_an_unbound_hold(fake):
    drain = wait_for_room(fake, capacity="Provision")
    assert fake.marks() == {"hold None", "label n1"}
    fake.scheduler.only_node = "n3"
    fake.add(build.node("n3"))
    assert (fake.finish(drain)["phase"], fake.marks()) == ("Succeeded", {"cordon n1"})


def test_drain_that_loses_its_plan_before_any_eviction_waits_again(fake):
    two_nodes(fake)
    drain = empty_n1(fake, whenBlocked="Wait")
    fake.run_until(lambda: "fence n2" in fake.marks())
    rival = fake.add(build.pod("rival", node="n2", gpu=4))
    fake.run(2)
    assert (fake.status(drain)["phase"], fake.marks()) == ("Waiting", set())
    fake.delete(rival)
    assert fake.finish(drain)["phase"] == "Succeeded"


def test_partial_drain_moves_what_fits(fake):
    two_nodes(fake, replicas=3)
    assert fake.finish(empty_n1(fake, allowPartial=True))["phase"] == "PartiallyDrained"
    assert fake.nodes_of("web") == ["n1", "n2", "n2"]


def test_preview_touches_nothing_until_it_is_made_a_drain(fake):
    two_nodes(fake)
    drain = empty_n1(fake, dryRun=True)
    fake.run(1)
    assert (fake.status(drain)["phase"], fake.marks()) == ("Previewed", set())
    fake.patch(drain, {"spec": {"dryRun": False}})
    assert (fake.finish(drain)["phase"], fake.marks()) == ("Succeeded", {"cordon n1"})


def test_deleting_a_finished_drain_lifts_its_cordon_if_it_says_so(fake):
    two_nodes(fake)
    drain = empty_n1(fake, onDelete="Uncordon")
    fake.finish(drain)
    fake.run(1)
    fake.delete(drain)
    fake.run_until(lambda: fake.live(drain) is None)
    assert fake.marks() == set()


def test_queued_drain_outlasts_server_errors(fake):
    two_nodes(fake)
    fake.webhook.answers = False
    first = empty_n1(fake, timeout="10m")
    fake.reach(first, "Held")
    second = empty_n1(fake, name="second")
    fake.run_until(lambda: fake.status(second).get("phase") == "Waiting")
    outage = fake.faults.fail(lambda request: request.kind == NODE and "dryRun" in request.params, 503)
    fake.delete(first)
    fake.run(30)
    outage.end()
    fake.webhook.answers = True
    assert fake.finish(second)["phase"] == "Succeeded"


def test_provisioning_drain_is_requeued_as_soon_as_a_node_arrives(fake):
    two_nodes(fake, gpu=8)
    fake.place(build.deployment("fits", cpu=1), "n1")
    drain = empty_n1(fake, capacity="Provision", timeout="1m")
    fake.run_until(lambda: fake.status(drain).get("blockedSince"))
    fake.scheduler.only_node = "n3"
    fake.add(build.node("n3"))
    fake.run(1.5)
    assert fake.status(drain)["phase"] != "Waiting"

"""Held room that is refused, or lost before or after the eviction."""

import asyncio

import pytest

from reberth.actions.hold_claims import delete_hold
from reberth.api.kinds import NODE, POD
from reberth.model.resources import GPU
from reberth.sandbox.kubelet.behaviour import FAULT_ANNOTATION
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import empty_n1, two_nodes
from tests.support.fake.transport import FakeTransport


def patch_n2(fake, patch):
    fake.patch(fake.server.get(NODE, "n2"), patch)


def test_hold_that_is_lost_before_the_eviction_is_planned_again(fake):
    two_nodes(fake)
    refusing = fake.faults.fail(is_eviction, 429)
    drain = empty_n1(fake)
    fake.run_until(lambda: refusing.hits)
    fake.delete(fake.holds()[0])
    refusing.end()
    fake.run_until(fake.evicted)
    assert "hold n2" in fake.marks()
    status = fake.finish(drain)
    assert (status["phase"], status["plans"]) == ("Succeeded", 2)


def test_hold_that_is_lost_after_the_eviction_is_created_again(fake):
    two_nodes(fake)
    fake.owners.pause()
    drain = empty_n1(fake)
    fake.reach(drain, "Evicting")
    fake.delete(fake.holds()[0])
    fake.run(1)
    assert "hold n2" in fake.marks()
    fake.owners.resume()
    status = fake.finish(drain)
    assert (status["phase"], status["plans"], fake.nodes_of("web")) == ("Succeeded", 1, ["n2"])
    assert "vanished after its eviction" in status["warnings"][0]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("broken-gpus", "n2 rejected a hold"), ("never-starts", "a hold on n2 did not start")],
)
def test_node_on_which_a_hold_does_not_run_is_avoided(fake, fault, cause):
    two_nodes(fake)
    fake.add(build.node("n3"))
    patch_n2(fake, {"metadata": {"annotations": {FAULT_ANNOTATION: fault}}})
    status = fake.finish(empty_n1(fake))
    assert (status["phase"], status["avoidedNodes"], fake.nodes_of("web")) == ("Succeeded", ["n2"], ["n3"])
    assert cause in status["warnings"][0]
    assert fake.marks() == {"cordon n1"}


def test_drain_is_refused_if_the_room_is_taken_before_it_is_held(fake):
    two_nodes(fake)
    drain = empty_n1(fake)
    fake.run_until(lambda: "fence n2" in fake.marks())
    fake.add(build.pod("rival", node="n2", gpu=4))
    assert fake.finish(drain)["phase"] == "Refused"
    assert (fake.evicted(), fake.marks()) == ([], set())


@pytest.mark.parametrize(
    "change",
    [{"spec": {"unschedulable": True}}, {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}}],
    ids=["cordoned", "tainted"],
)
def test_target_that_closes_before_the_eviction_is_replaced_by_another(fake, change):
    two_nodes(fake)
    fake.add(build.node("n3"))
    refusing = fake.faults.fail(is_eviction, 429)
    drain = empty_n1(fake)
    fake.run_until(lambda: refusing.hits)
    patch_n2(fake, change)
    refusing.end()
    status = fake.finish(drain)
    assert (status["phase"], status["plans"], fake.nodes_of("web")) == ("Succeeded", 2, ["n3"])


def test_evicted_pod_goes_to_other_room_if_its_target_closes(fake):
    two_nodes(fake)
    fake.add(build.node("n3"))
    drain = empty_n1(fake)
    fake.run_until(fake.evicted)
    patch_n2(fake, {"spec": {"unschedulable": True}})
    status = fake.finish(drain)
    assert (status["phase"], status["moves"][0]["targetNode"]) == ("Succeeded", "n3")
    assert fake.marks() == {"cordon n1", "cordon n2"}


def test_evicted_pod_is_left_to_its_scheduler_if_no_room_is_left(fake):
    two_nodes(fake)
    drain = empty_n1(fake, timeout="2s")
    fake.run_until(fake.evicted)
    patch_n2(fake, {"spec": {"unschedulable": True}})
    status = fake.finish(drain)
    assert status["failure"]["reason"] == "ReplacementNotScheduled"
    assert "no other node has room" in status["warnings"][0]
    assert fake.marks() == {"cordon n2"}


def test_drain_gives_up_after_ten_plans_that_come_to_nothing(fake):
    two_nodes(fake)

    def create_and_delete(request):
        hold = request.send_to(fake.server)
        fake.delete(hold)
        return hold

    fake.faults.intercept(lambda r: r.is_write and (r.method, r.kind) == ("POST", POD), create_and_delete)
    status = fake.finish(empty_n1(fake))
    assert (status["failure"]["reason"], status["plans"]) == ("TooManyPlans", 10)
    assert (fake.evicted(), fake.marks()) == ([], set())


def first_hold(fake, **keywords):
    two_nodes(fake, **keywords)
    drain = empty_n1(fake)
    [hold] = fake.run_until(fake.holds)
    assert fake.finish(drain)["phase"] == "Succeeded"
    return hold["spec"]["containers"]


def test_hold_has_one_container_with_a_writable_root(fake):
    [container] = first_hold(
        fake, spec={"containers": [build.container(gpu=2), build.container("log", cpu=1)]}
    )
    assert container["resources"]["requests"] == {GPU: "2", "cpu": "1000m"}
    assert "readOnlyRootFilesystem" not in container["securityContext"]


def test_hold_has_a_container_for_each_that_has_devices(fake):
    main = [build.container("a", gpu=1, cpu=1), build.container("log", cpu=1), build.container("b", gpu=1)]
    first = [build.container("fetch", gpu=1), build.container("side", gpu=1, restartPolicy="Always")]
    containers = first_hold(fake, spec={"containers": main, "initContainers": first})
    assert [found["resources"] for found in containers] == [
        {"requests": {GPU: "1", "cpu": "2000m"}, "limits": {GPU: "1"}},
        *[{"requests": {GPU: "1"}, "limits": {GPU: "1"}}] * 2,
    ]
    assert len({found["name"] for found in containers}) == 3


def wait_beside_a_broken_n2(fake, **spec):
    two_nodes(fake)
    patch_n2(fake, {"metadata": {"annotations": {FAULT_ANNOTATION: "broken-gpus"}}})
    drain = empty_n1(fake, **spec)
    fake.run_until(lambda: fake.status(drain).get("blockedSince"))
    assert fake.status(drain)["avoidedNodes"] == ["n2"]
    return drain


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("spec", [{"whenBlocked": "Wait"}, {"capacity": "Provision"}], ids=str)
def test_waiting_drain_uses_an_avoided_node_once_it_is_repaired(fake, spec, restart):
    drain = wait_beside_a_broken_n2(fake, **spec)
    patch_n2(fake, {"metadata": {"annotations": {FAULT_ANNOTATION: None}}})
    if restart:
        fake.controller.restart()
    status = fake.finish(drain, within=90)
    assert (status["phase"], status["avoidedNodes"], fake.nodes_of("web")) == ("Succeeded", [], ["n2"])


def test_node_that_stays_broken_is_tried_ever_less_often(fake):
    drain = wait_beside_a_broken_n2(fake, whenBlocked="Wait")
    fake.run(160)  # the second try is after 60 s, and the third 120 s later
    status = fake.status(drain)
    assert (status["phase"], status["plans"], fake.evicted()) == ("Waiting", 2, [])


def test_new_node_of_an_avoided_name_is_used_at_once(fake):
    drain = wait_beside_a_broken_n2(fake, whenBlocked="Wait")
    for pod in fake.server.list(POD, fields="spec.nodeName=n2"):
        fake.delete(pod, grace=0)
    fake.delete(fake.server.get(NODE, "n2"))
    fake.add(build.node("n2"))
    assert fake.finish(drain, within=15)["phase"] == "Succeeded"


def repelled_by(demand, pod):
    terms = demand["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    meta = pod["metadata"]
    return any(
        term["namespaces"] == [meta["namespace"]]
        and term["labelSelector"]["matchLabels"].items() <= meta["labels"].items()
        for term in terms
    )


def test_demand_keeps_off_each_source_by_a_pod_there_and_by_nothing_that_a_new_node_shares(fake):
    fake.add(build.node("n1"), build.node("empty"))
    fake.place(build.deployment("web", gpu=2), "n1")
    owner = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "name": "agent",
        "uid": "agent",
        "controller": True,
    }
    agent = build.pod("agent", node="empty")
    agent["metadata"]["ownerReferences"] = [owner]
    agent = fake.add(agent)
    fake.scheduler.only_node = "n2"
    drain = fake.add(build.node_drain("n1", "empty", capacity="Provision"))
    fake.run(30)
    marker, demand = fake.holds()
    assert (marker["spec"]["nodeName"], list(demand["spec"]["affinity"])) == ("empty", ["podAntiAffinity"])
    assert [repelled_by(demand, pod) for pod in (marker, *fake.pods("web"), agent)] == [True, True, False]
    fake.add(build.node("n2"))
    assert (fake.finish(drain)["phase"], fake.holds()) == ("Succeeded", [])


def test_demand_that_lands_in_room_that_the_source_has_gained_asks_again(fake):
    two_nodes(fake, gpu=5)
    drain = empty_n1(fake, capacity="Provision")
    fake.run_until(lambda: fake.status(drain).get("blockedSince"))
    fake.patch(fake.server.get(NODE, "n1"), {"status": {"allocatable": {GPU: "13"}}})
    fake.run_until(lambda: "hold n1" in fake.marks())
    fake.scheduler.only_node = "n3"
    fake.run(5)
    [demand] = fake.holds()
    assert "nodeName" not in demand["spec"]
    assert repelled_by(demand, fake.pods("web")[0])


def test_a_hold_that_is_being_deleted_does_not_count_beside_its_replacement(fake):
    fake.add(build.node("n1", gpu=2), build.node("n2", gpu=4), build.node("n3", gpu=2))
    fake.place(build.deployment("quick", gpu=2), "n1")
    fake.place(build.stateful_set("slow", gpu=2, stop_delay=5), "n3")
    drains = [fake.add(build.node_drain(node)) for node in ("n3", "n1")]
    [hold] = fake.run_until(lambda: [h for h in fake.holds() if "quick" in h["metadata"]["name"]])
    fake.patch(hold, {"metadata": {"finalizers": ["example.com/slow"]}})
    fake.scheduler.pause()
    fake.reach(drains[0], "HandingOver")
    fake.run(1)
    fake.patch(hold, {"metadata": {"finalizers": None}})
    fake.scheduler.resume()

    assert [(end["phase"], end["warnings"]) for end in map(fake.finish, drains)] == [("Succeeded", [])] * 2
    assert fake.nodes_of("quick") + fake.nodes_of("slow") == ["n2", "n2"]


def is_hold_deletion(request):
    return request.method == "DELETE" and request.kind == POD and request.name.startswith("hold-")


def test_hold_that_is_slow_to_go_in_its_hand_over_is_deleted_once(fake, monkeypatch):
    two_nodes(fake)
    drain = empty_n1(fake)
    fake.reach(drain, "Evicting")
    (hold,) = fake.holds()
    fake.patch(hold, {"metadata": {"finalizers": ["example.com/slow"]}})
    monkeypatch.setattr(FakeTransport, "latency", 1)
    fake.run_until(lambda: any(map(is_hold_deletion, fake.requests)))
    fake.run(0.8)  # the watch shows it terminating, and the hand-over has yet to read it
    fake.patch(hold, {"metadata": {"finalizers": None}})
    assert fake.finish(drain)["phase"] == "Succeeded"
    assert sum(map(is_hold_deletion, fake.requests)) == 1


def test_hold_that_the_watch_has_shown_gone_is_not_read_again(fake, monkeypatch):
    async def delete_slowly(api, hold):
        await delete_hold(api, hold)
        await asyncio.sleep(0.1)

    monkeypatch.setattr("reberth_controller.mover.holds.pods.delete_hold", delete_slowly)
    two_nodes(fake)
    assert fake.finish(empty_n1(fake))["phase"] == "Succeeded"
    assert not [one for one in fake.requests if "metadata.name=hold-" in one.params.get("fieldSelector", "")]

"""What becomes of an eviction whose pod Reberth cannot move, and of a drain whose tool has given up."""

import pytest

from reberth.api.kinds import NODE_DRAIN
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from reberth_controller.webhook.evictions.settings import Fallback
from tests.support import build
from tests.support.fake.scenes import two_nodes
from tests.unit.evictions.scene import ask, cordon, drains, events, name_of, phases, replica, retry


def creates_drain(request):
    return (request.method, request.kind) == ("POST", NODE_DRAIN)


def test_with_no_plan_the_eviction_passes_at_the_next_try_with_one_event_each(fake):
    two_nodes(fake, gpu=6)
    webhook, name = replica(fake), name_of(fake, "web")
    cordon(fake)

    assert [verdict.decision for verdict in retry(fake, webhook, name)] == ["postponed", "fell_back"]
    fake.run(1)

    (on_pod, on_node) = events(fake, "EvictionAllowed")
    assert (on_pod[0], on_node[0]) == ("Pod", "Node")
    assert "it needs 6 GPUs" in on_pod[1]
    assert f"The eviction of default/{name} by tool is allowed" in on_node[1]
    assert fake.evicted() == []


def test_with_no_leader_the_eviction_passes_after_the_delay(fake):
    two_nodes(fake)
    webhook, name = replica(fake), name_of(fake, "web")
    fake.controller.kill()
    cordon(fake)
    began = fake.loop.time()

    last = retry(fake, webhook, name, every=10)[-1]

    assert last.message == "Reberth has not moved this pod within 90 s (NodeDrain evict-n1-1)."
    assert 89 <= fake.loop.time() - began <= 101  # cluster-autoscaler gives up after 120 s


@pytest.mark.parametrize(("status", "tries"), [(403, 2), (422, 2), (500, 19)])
def test_eviction_passes_if_no_drain_can_be_created(fake, status, tries):
    two_nodes(fake)
    webhook, name = replica(fake), name_of(fake, "web")
    fake.faults.fail(creates_drain, status)
    cordon(fake)

    verdicts = retry(fake, webhook, name)

    assert (len(verdicts), verdicts[-1].decision) == (tries, "fell_back")
    assert status == 500 or f"injected {status}" in verdicts[-1].detail


def test_lost_reply_to_the_creation_makes_no_second_drain(fake):
    two_nodes(fake)
    webhook, name = replica(fake), name_of(fake, "web")
    fake.faults.lose_reply(creates_drain)
    cordon(fake)

    retry(fake, webhook, name)

    assert phases(fake) == {"evict-n1-1": "Succeeded"}


def test_replica_that_has_lost_its_watches_lets_every_eviction_pass(fake):
    two_nodes(fake)
    webhook = replica(fake)
    cordon(fake)
    webhook.transport.latency = 600
    fake.run(30)

    assert ask(fake, webhook, name_of(fake, "web")).decision == "passed"


def test_pod_that_its_budget_keeps_is_not_delayed_again_for_as_long_as_the_tool_retries(fake):
    two_nodes(fake)
    fake.add(build.budget("web", min_available=1))
    webhook, name = replica(fake), name_of(fake, "web")
    cordon(fake)
    retry(fake, webhook, name)

    for _ in range(60):
        fake.run(20)
        assert ask(fake, webhook, name).decision == "fell_back"

    assert len(drains(fake)) == 1
    assert len(events(fake, "EvictionAllowed")) == 2


@pytest.mark.parametrize("meanwhile", ["the node is reopened", "an hour passes"])
def test_later_drain_of_the_node_is_planned_afresh(fake, meanwhile):
    two_nodes(fake)
    budget = fake.add(build.budget("web", min_available=1))
    webhook, name = replica(fake), name_of(fake, "web")
    cordon(fake)
    assert retry(fake, webhook, name)[-1].decision == "fell_back"
    fake.delete(budget)
    cordon(fake, closed=meanwhile == "an hour passes")
    fake.run(3600 if meanwhile == "an hour passes" else 100)
    cordon(fake)

    assert retry(fake, webhook, name)[-1].decision == "gone"
    assert phases(fake) == {"evict-n1-1": "PartiallyDrained", "evict-n1-2": "Succeeded"}


def test_skip_rule_leaves_the_pod_to_the_tool_and_wait_rule_delays_it(fake):
    two_nodes(fake)
    fake.place(build.job("batch", gpu=1), "n1")
    webhook = replica(fake, {"podRules": [{"action": "Wait", "ownerKinds": ["Job"]}, {"action": "Skip"}]})
    cordon(fake)

    skipped, awaited = (retry(fake, webhook, name_of(fake, app)) for app in ("web", "batch"))

    assert [verdict.decision for verdict in skipped] == ["postponed", "passed"]
    assert "is waiting for this pod to end" in awaited[-2].message
    assert (awaited[-1].decision, fake.evicted()) == ("fell_back", [])


def test_no_message_to_a_tenant_names_another_tenants_pod(fake):
    fake.add(build.node("n1"), build.node("n2"))
    fake.add({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "secret"}})
    fake.place(build.deployment("web", gpu=2), "n1")
    theirs = build.deployment(
        "plans", gpu=2, namespace="secret", annotations={"reberth.dev/do-not-move": "x"}
    )
    fake.place(theirs, "n1")
    webhook = replica(fake, {"allowPartial": False})
    cordon(fake)

    ask(fake, webhook, name_of(fake, "plans"), namespace="secret")
    verdicts = retry(fake, webhook, name_of(fake, "web"))
    fake.run(1)

    assert "its drain has met the blocker DoNotDisrupt" in verdicts[-1].message
    on_pod, on_node = (message for _, message in events(fake, "EvictionAllowed"))
    assert ["secret" in message for message in (verdicts[-1].message, on_pod, on_node)] == [
        False,
        False,
        True,
    ]


def test_refusing_goes_on_past_the_delay_and_the_drains_own_time_limit(fake):
    two_nodes(fake, gpu=6)
    webhook, name = replica(fake, fallback=Fallback.REFUSE), name_of(fake, "web")
    cordon(fake)

    for _ in range(75):
        assert ask(fake, webhook, name).decision == "postponed"
        fake.run(10)
    assert phases(fake) == {"evict-n1-1": "Refused", "evict-n1-2": "Waiting"}
    fake.add(build.node("n3"))

    assert retry(fake, webhook, name)[-1].decision == "gone"
    assert fake.nodes_of("web") == ["n3"]


@pytest.mark.parametrize("state", ["collected", "waiting", "reserving", "surging"])
def test_reopened_node_keeps_its_pod_and_nothing_is_left(fake, state):
    two_nodes(fake, gpu=6 if state == "waiting" else 2)
    webhook = replica(fake, {"moveStrategy": "SurgeFirst"}, fallback=Fallback.REFUSE)
    name = name_of(fake, "web")
    fake.kubelets.behaviour = PodBehaviour(start_delay=20 if state == "reserving" else 0.1, never_ready=True)
    cordon(fake)
    ask(fake, webhook, name)
    fake.run(0.1 if state == "collected" else 5)
    assert list(phases(fake).values()) == {"collected": [], "surging": ["Moving"]}.get(state, [state.title()])

    cordon(fake, closed=False)
    fake.run(3)

    assert [drain["status"]["failure"]["reason"] for drain in drains(fake)] == ["NodeNotCordoned"] * (
        state != "collected"
    )
    assert set(phases(fake).values()) <= {"Refused", "Failed"}
    assert (name_of(fake, "web"), fake.server.evicted, fake.marks()) == (name, set(), set())


def test_uncordon_after_the_last_eviction_fails_nothing(fake):
    two_nodes(fake)
    webhook = replica(fake)
    fake.kubelets.behaviour = PodBehaviour(start_delay=20)
    cordon(fake)
    retry(fake, webhook, name_of(fake, "web"))

    cordon(fake, closed=False)

    assert fake.finish(drains(fake)[0])["phase"] == "Succeeded"
    assert fake.marks() == set()

"""Which evictions are intercepted, and how their pods come to be moved by one NodeDrain."""

import pytest

from reberth.api import names
from reberth.api.kinds import NODE, NODE_DRAIN, POD
from tests.support import build
from tests.support.fake.scenes import two_nodes
from tests.unit.evictions.scene import ask, cordon, drains, name_of, phases, replica, retry


def test_eviction_in_the_moment_of_the_cordon_is_intercepted(fake):
    two_nodes(fake)
    webhook, name = replica(fake), name_of(fake, "web")
    webhook.transport.latency = 0.2
    cordon(fake)

    first, *_, last = retry(fake, webhook, name)

    assert (first.decision, last.decision) == ("postponed", "gone")
    assert first.message.endswith("delayed for 90 s more at most.")
    assert (fake.nodes_of("web"), fake.evicted()) == (["n2"], [name])
    assert (phases(fake), fake.marks()) == ({"evict-n1-1": "Succeeded"}, {"cordon n1"})


@pytest.mark.parametrize(
    "fields",
    [
        {"dry_run": True},
        {"sender": "sigs.k8s.io/descheduler"},
        {"sender": names.GROUP},
        {"uid": "that-of-an-earlier-pod"},
        {"version": "1"},
    ],
    ids=str,
)
def test_eviction_that_is_exempt_or_would_fail_starts_nothing(fake, fields):
    two_nodes(fake)
    webhook = replica(fake)
    cordon(fake)

    assert ask(fake, webhook, name_of(fake, "web"), **fields).decision == "passed"
    fake.run(10)
    assert drains(fake) == []


def test_pods_that_no_drain_moves_pass(fake):
    two_nodes(fake)
    daemon = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "d", "controller": True}
    agent = build.pod("agent")
    agent["metadata"]["ownerReferences"] = [daemon]
    own = build.pod("own", namespace=names.DEFAULT_NAMESPACE)
    for pod in (agent, own, build.pod("ended")):
        fake.place(pod, "n1")
    fake.server.patch(POD, "ended", {"status": {"phase": "Succeeded"}}, "default", subresource="status")
    webhook = replica(fake)
    cordon(fake)

    verdicts = [ask(fake, webhook, name) for name in ("agent", "ended", "missing")]
    verdicts.append(ask(fake, webhook, "own", namespace=names.DEFAULT_NAMESPACE))

    assert [verdict.decision for verdict in verdicts] == ["passed"] * 4


def test_node_whose_driver_is_down_is_still_a_gpu_node(fake):
    two_nodes(fake)
    fake.server.patch(NODE, "n1", {"status": {"allocatable": {"nvidia.com/gpu": "0"}}}, subresource="status")
    webhook = replica(fake)
    cordon(fake)

    assert ask(fake, webhook, name_of(fake, "web")).decision == "postponed"


def test_retries_with_no_pause_at_two_replicas_make_one_drain_and_few_requests(fake):
    fake.add(build.node("n1"), build.node("n2"))
    fake.place(build.deployment("web", gpu=2, replicas=4), "n1")
    pods = [pod["metadata"]["name"] for pod in fake.pods("web")]
    webhooks = replica(fake), replica(fake)
    cordon(fake)
    fake.run(0.1)
    before = [len(webhook.requests) for webhook in webhooks]

    for _ in range(100):
        for number, name in enumerate(pods):
            ask(fake, webhooks[number % 2], name)
        fake.run(0.01)
    fake.run(20)

    assert (phases(fake), fake.nodes_of("web")) == ({"evict-n1-1": "Succeeded"}, ["n2"] * 4)
    assert sorted(fake.evicted()) == sorted(pods)
    assert max(len(webhook.requests) - count for webhook, count in zip(webhooks, before, strict=True)) <= 6


def test_pods_that_are_asked_for_in_a_slow_burst_are_planned_together(fake):
    fake.add(build.node("n1", gpu=16), build.node("n2", gpu=6), build.node("n3", gpu=6))
    sizes = {"a": 2, "b": 3, "c": 2, "d": 3, "e": 2}
    for app, gpu in sizes.items():
        fake.place(build.deployment(app, gpu=gpu), "n1")
    webhooks = replica(fake), replica(fake)
    cordon(fake)

    for number, app in enumerate(sizes):
        ask(fake, webhooks[number % 2], name_of(fake, app))
        fake.run(0.6)

    status = fake.finish(drains(fake)[0])
    assert (status["phase"], status["plans"], status["progress"]) == ("Succeeded", 1, "5/5")


def test_pod_that_is_asked_for_later_joins_the_drain_or_gets_the_next(fake):
    fake.add(build.node("n1"), build.node("n2"))
    for app in ("a", "b", "c"):
        fake.place(build.deployment(app, gpu=2, start_delay=0.1 if app != "a" else 0.5, stop_delay=8), "n1")
    webhook = replica(fake)
    cordon(fake)

    ask(fake, webhook, name_of(fake, "a"))
    fake.run(3)
    retry(fake, webhook, name_of(fake, "b"))
    fake.run(20)
    assert (phases(fake), fake.nodes_of("c")) == ({"evict-n1-1": "Succeeded"}, ["n1"])
    retry(fake, webhook, name_of(fake, "c"))
    fake.run(20)

    assert phases(fake) == {"evict-n1-1": "Succeeded", "evict-n1-2": "Succeeded"}
    assert [fake.nodes_of(app) for app in "abc"] == [["n2"]] * 3


def test_tool_is_kept_waiting_until_the_replacement_is_bound(fake):
    two_nodes(fake)
    webhook, name = replica(fake), name_of(fake, "web")
    cordon(fake)
    fake.scheduler.pause()

    ask(fake, webhook, name)
    fake.run(5)
    assert ask(fake, webhook, name).message == "Reberth is moving this pod to n2 (NodeDrain evict-n1-1)."
    fake.scheduler.resume()
    fake.run(1)

    assert ask(fake, webhook, name).decision == "gone"


class TestReplacementOfTheSameName:
    @pytest.fixture
    def moved(self, fake):
        two_nodes(fake, build.stateful_set("db", gpu=2, stop_delay=7))
        fake.add(build.node("n3"))
        webhook = replica(fake)
        cordon(fake)
        assert retry(fake, webhook, "db-0", every=0.05)[-1].decision == "gone"
        fake.run(2)
        assert (fake.nodes_of("db"), len(fake.server.evicted)) == (["n2"], 1)
        return webhook

    def test_is_not_evicted_by_a_retry_at_any_replica(self, fake, moved):
        assert [ask(fake, one, "db-0").decision for one in (moved, replica(fake))] == ["gone"] * 2

    def test_can_be_evicted_by_its_uid(self, fake, moved):
        assert "give that pod's UID" in ask(fake, moved, "db-0").message
        ask(fake, moved, "db-0", uid=fake.pods("db")[0]["metadata"]["uid"])
        assert len(fake.server.evicted) == 2

    def test_can_be_evicted_by_another_user(self, fake, moved):
        assert ask(fake, moved, "db-0", user="vertical-autoscaler").decision == "passed"

    def test_can_be_evicted_once_no_tool_would_retry(self, fake, moved):
        fake.run(65)
        assert ask(fake, moved, "db-0").decision == "passed"

    def test_is_moved_when_its_own_node_is_drained_next(self, fake, moved):
        cordon(fake, "n2")
        assert retry(fake, moved, "db-0")[0].decision == "postponed"
        assert fake.nodes_of("db") == ["n3"]


def test_each_user_who_asked_is_kept_from_the_replacement(fake):
    two_nodes(fake, build.stateful_set("db", gpu=2, stop_delay=7))
    webhook = replica(fake)
    cordon(fake)

    ask(fake, webhook, "db-0", user="first")
    fake.run(4)
    ask(fake, webhook, "db-0", user="second")
    fake.run(20)

    assert [ask(fake, webhook, "db-0", user=user).decision for user in ("first", "second")] == ["gone"] * 2


def test_drain_that_is_deleted_is_followed_by_another_while_the_tool_retries(fake):
    two_nodes(fake)
    webhook, name = replica(fake), name_of(fake, "web")
    fake.controller.kill()
    cordon(fake)
    ask(fake, webhook, name)
    fake.run(2)

    fake.server.delete(NODE_DRAIN, "evict-n1-1")
    fake.controller.start()

    assert retry(fake, webhook, name)[-1].decision == "gone"
    assert fake.nodes_of("web") == ["n2"]

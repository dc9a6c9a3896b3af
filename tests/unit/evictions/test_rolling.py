"""A tool that drains one node after another, or several at once, while pods take minutes to start."""

import pytest

from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.scenes import two_nodes
from tests.support.fake.server import is_ready
from tests.support.gangs import build as gangs
from tests.unit.evictions.scene import (
    ask,
    cordon,
    drain_as_kubectl,
    drains,
    name_of,
    outcome,
    phases,
    replica,
    retry,
)
from tests.unit.gangs.restart_scene import KINDS, running_gang, starts


def start_slowly(fake, seconds=300):
    """Has every new pod but a hold take that long to turn Ready."""
    admit, slow = fake.server.admit_pod, build.pod("x", start_delay=seconds)["metadata"]["annotations"]

    def slowed(pod):
        pod, meta = (admitted := admit(pod)), admitted["metadata"]
        if meta["namespace"] != "default":
            return pod
        return {**pod, "metadata": {**meta, "annotations": {**meta.get("annotations", {}), **slow}}}

    fake.server.admit_pod = slowed


def fewest_ready(fake, app):
    """Returns a list whose one item is the fewest Ready pods that the app has had from now on."""
    fewest = [len(fake.pods(app))]
    fake.server.subscribers.append(
        lambda *_: fewest.append(min(fewest.pop(), sum(map(is_ready, fake.pods(app)))))
    )
    return fewest


def test_next_node_is_drained_while_its_new_pod_is_still_starting(fake):
    fake.add(build.node("n1"), build.node("n2"), build.node("n3"))
    fake.place(build.deployment("web", gpu=2), "n1")
    fake.place(build.deployment("other", gpu=2), "n2")
    webhook = replica(fake)
    start_slowly(fake)

    assert outcome(fake, drain_as_kubectl(fake, webhook, "n1"), 20) == ["gone"]
    assert outcome(fake, drain_as_kubectl(fake, webhook, "n2"), 20) == ["gone", "gone"]
    first, second = (fake.finish(drain, 400) for drain in drains(fake))

    assert (first["phase"], second["phase"]) == ("Succeeded", "Succeeded")
    assert first["moves"][0]["message"] == "is moved again by NodeDrain evict-n2-1"
    assert [
        c["status"] for s in (first, second) for c in s["conditions"] if c["type"] == "WorkloadsReady"
    ] == [
        "False",
        "True",
    ]
    assert (fake.nodes_of("web"), fake.nodes_of("other")) == (["n3"], ["n3"])


@pytest.mark.parametrize("kind", KINDS)
def test_gang_that_is_still_starting_is_restarted_whole_for_its_next_node(fake, kind):
    owner = running_gang(fake, kind)
    fake.add(build.node("n5"))
    webhook = replica(fake)
    start_slowly(fake)

    for node in ("n2", "n1"):
        assert outcome(fake, drain_as_kubectl(fake, webhook, node), 80) == ["gone"]
    fake.run(320)

    assert set(phases(fake).values()) == {"Succeeded"}
    assert (fake.nodes_of("train"), fake.operators.failures(owner)) == (["n3", "n4", "n5"], 0)


def test_gang_whose_nodes_are_drained_at_once_restarts_once_and_both_tools_wait_for_it(fake):
    running_gang(fake)
    fake.add(build.node("n5"))
    webhook = replica(fake)
    fake.scheduler.pause()

    tools = [drain_as_kubectl(fake, webhook, node) for node in ("n1", "n2")]
    fake.run(12)
    assert not any(tool.done() for tool in tools)
    fake.scheduler.resume()

    assert [outcome(fake, tool) for tool in tools] == [["gone"]] * 2
    fake.run(5)
    assert (fake.nodes_of("train"), starts(fake)) == (["n3", "n4", "n5"], {2})


def test_pods_that_are_asked_for_one_by_one_do_not_wait_for_each_others_start(fake):
    apps = [f"app{number}" for number in range(12)]
    fake.add(build.node("n1", gpu=12), build.node("n2", gpu=12))
    for app in apps:
        fake.place(build.deployment(app, gpu=1), "n1")
    webhook = replica(fake)
    start_slowly(fake)
    cordon(fake)

    assert [retry(fake, webhook, name_of(fake, app), within=20)[-1].decision for app in apps] == ["gone"] * 12

    (drain,) = drains(fake)
    assert (fake.finish(drain, 400)["progress"], fake.marks()) == ("12/12", {"cordon n1"})


@pytest.mark.parametrize("workload", [build.stateful_set, build.deployment])
def test_replica_that_is_still_starting_is_not_taken_for_an_unhealthy_one(fake, workload):
    fake.add(build.node("n1"), build.node("n2"), build.node("n3"))
    fake.place(workload("db", gpu=3, replicas=2), ["n1", "n2"])
    fake.run(3)
    if workload is build.deployment:
        fake.add(build.budget("db", max_unavailable=1))
    webhook, fewest = replica(fake), fewest_ready(fake, "db")
    start_slowly(fake, 20)

    decisions = [outcome(fake, drain_as_kubectl(fake, webhook, node)) for node in ("n1", "n2")]

    assert (decisions, fake.nodes_of("db"), fewest) == ([["gone"], ["gone", "gone"]], ["n3", "n3"], [1])


def test_stateful_set_whose_pods_are_asked_for_one_by_one_keeps_its_order_and_delays_no_other(fake):
    fake.add(build.node("n1"), build.node("n2"))
    for app in ("db", "other"):
        fake.place(build.stateful_set(app, gpu=1, replicas=3), "n1")
    webhook, fewest = replica(fake), fewest_ready(fake, "db")
    start_slowly(fake, 40)
    cordon(fake)

    for name in ("db-2", "db-1", "db-0"):
        assert retry(fake, webhook, name)[-1].decision == "gone"
    ask(fake, webhook, "other-1")

    assert (retry(fake, webhook, "other-2", within=15)[-1].decision, fewest) == ("gone", [2])


@pytest.mark.parametrize("gap", [step / 200 for step in range(90, 104)])
def test_pod_that_is_added_just_as_a_surge_begins_leaves_that_surge_whole(fake, gap):
    fake.add(build.node("n1"), build.node("n2"))
    for app in "abc":
        fake.place(build.deployment(app, gpu=1), "n1")
    webhook, fewest = replica(fake, {"moveStrategy": "SurgeFirst"}), fewest_ready(fake, "b")
    a, b, c = (name_of(fake, app) for app in "abc")
    start_slowly(fake, 30)
    cordon(fake)

    for name, pause in ((a, 5), (b, gap), (c, 0)):
        ask(fake, webhook, name)
        fake.run(pause)

    assert (retry(fake, webhook, b)[-1].decision, fewest) == ("gone", [1])


def test_drain_does_not_wait_for_a_gang_that_has_left_its_node(fake):
    fake.add(*(build.node(f"n{number}") for number in range(1, 6)))
    fake.place(gangs.pytorch_job("train", size=2, gpu=6, stop_delay=5), ["n1", "n2"])
    fake.place(build.deployment("web", gpu=2), "n1")
    webhook = replica(fake)
    start_slowly(fake)
    drain_as_kubectl(fake, webhook, "n2")
    fake.run(4)

    assert "fell_back" not in outcome(fake, drain_as_kubectl(fake, webhook, "n1"), 60)


def test_first_tools_retry_spares_a_replacement_that_a_second_tool_has_moved_on(fake):
    two_nodes(fake, build.stateful_set("db", gpu=2))
    fake.add(build.node("n3"))
    webhook = replica(fake)
    cordon(fake)
    ask(fake, webhook, "db-0", user="autoscaler")
    fake.run(5)
    cordon(fake, "n2")
    retry(fake, webhook, "db-0", user="admin")

    assert ask(fake, webhook, "db-0", user="autoscaler").decision == "gone"


def test_hold_that_is_evicted_with_its_node_is_held_elsewhere_past_a_rival(fake):
    two_nodes(fake, build.stateful_set("db", gpu=4, stop_delay=20))
    fake.add(build.node("n3", gpu=12))
    webhook = replica(fake)
    first = drain_as_kubectl(fake, webhook, "n1")
    fake.run(4)
    assert "hold n2" in fake.marks()

    second = drain_as_kubectl(fake, webhook, "n2")
    fake.run(4)
    fake.add(build.pod("rival", gpu=12))

    assert (outcome(fake, first, 40), set(outcome(fake, second, 40))) == (["gone"], {"gone", "passed"})
    fake.run(5)
    assert (fake.nodes_of("db"), fake.nodes_of("rival")) == (["n3"], [""])


def test_replacement_that_came_back_after_an_uncordon_is_not_taken_for_gone_by_a_new_replica(fake):
    two_nodes(fake, build.stateful_set("db", gpu=6))
    assert outcome(fake, drain_as_kubectl(fake, replica(fake), "n1")) == ["fell_back"]
    cordon(fake, closed=False)
    fake.run(3)
    assert fake.nodes_of("db") == ["n1"]

    assert outcome(fake, drain_as_kubectl(fake, replica(fake), "n1")) == ["fell_back"]


class TestReplacementOnANodeWithNoGpu:
    @pytest.fixture
    def webhook(self, fake):
        fake.add(build.node("n1"), build.node("c1", gpu=0))
        fake.place(build.stateful_set("db", cpu=1), "n1")
        webhook = replica(fake)
        assert outcome(fake, drain_as_kubectl(fake, webhook, "n1")) == ["gone"]
        return webhook

    def test_is_evicted_in_the_moment_of_that_nodes_cordon(self, fake, webhook):
        webhook.transport.latency = 0.2
        assert outcome(fake, drain_as_kubectl(fake, webhook, "c1")) == ["passed"]

    def test_is_not_called_gone_while_its_node_cannot_be_read(self, fake, webhook):
        fake.faults.fail(lambda request: (request.method, request.kind) == ("GET", NODE), 500)
        assert ask(fake, webhook, "db-0").decision == "postponed"


def test_retries_against_a_budget_on_an_open_node_cost_few_reads(fake):
    two_nodes(fake)
    fake.add(build.budget("web", min_available=1))
    webhook = replica(fake)
    before = len(webhook.requests)

    for _ in range(500):
        assert ask(fake, webhook, name_of(fake, "web")).decision == "passed"
        fake.run(0.002)

    assert len(webhook.requests) - before <= 5

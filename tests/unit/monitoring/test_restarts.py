"""The status, the metrics and the Events say how many pods restart, what they idle, who asked and why."""

import pytest

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.gangs import GangRestart, GangState
from reberth.api.kinds import NODE_DRAIN
from reberth.api.moves import Move, MoveState, MoveStatus, Phase
from reberth_controller.runtime import metrics
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import custom_resource, empty_n1, two_nodes
from tests.unit.monitoring.test_metrics import samples

ASKED = "NodeDrain drain-n1 (requested by alice; reason: driver 580)"


def asked_for(node="n1", **spec):
    drain = build.node_drain(node, reason="driver 580", **spec)
    drain["metadata"]["annotations"] = {names.REQUESTED_BY_ANNOTATION: "alice"}
    return drain


def events_on(fake, obj):
    """Returns the reason and the message of each Event that `kubectl describe` would show."""
    fake.run(1)
    own = (e for e in fake.server.events if e["involvedObject"]["uid"] == obj["metadata"]["uid"])
    return [(event["reason"], event["message"]) for event in own]


def node(fake, name):
    return fake.live(build.node(name))


def counts(status):
    return status["restarts"], status["idledGpus"]


@pytest.fixture
def added():
    """Returns what has been added to the three counters of restarts since the test began."""
    before = samples()
    series = ("pods_restarted", "gangs_restarted", "idled_gpu_seconds")
    keys = [(f"reberth_{name}_total", frozenset({("kind", "NodeDrain")})) for name in series]
    return lambda: tuple(samples().get(key, 0) - before.get(key, 0) for key in keys)


def test_preview_and_outcome_count_lone_pods(fake, added):
    two_nodes(fake, replicas=2)
    dry_run = fake.add(build.node_drain("n1", name="dry", dryRun=True))
    fake.run_until(lambda: fake.status(dry_run).get("phase") == "Previewed")
    assert (counts(fake.status(dry_run)), added(), events_on(fake, node(fake, "n1"))) == (
        (2, 4),
        (0, 0, 0),
        [],
    )
    assert counts(fake.finish(empty_n1(fake))) == (2, 4)
    assert added()[:2] == (2, 0)


def test_surge_idles_nothing(fake, added):
    two_nodes(fake)
    status = fake.finish(empty_n1(fake, moveStrategy="SurgeFirst"))
    assert (status["moves"][0]["surge"], counts(status), added()) == (True, (1, 0), (1, 0, 0))


def test_failed_drain_counts_what_happened_and_not_what_was_planned(fake):
    web = two_nodes(fake, replicas=2)
    fake.faults.fail(lambda request: is_eviction(request) and fake.evicted(), 403)
    drain = empty_n1(fake)
    fake.reach(drain, "Held")
    assert counts(fake.status(drain)) == (2, 4)
    status = fake.finish(drain)
    assert (status["phase"], counts(status)) == ("Failed", (1, 2))
    assert len(events_on(fake, web)) == 1


def test_node_and_workload_are_told_once_who_asked_and_why_even_across_a_restart(fake):
    web = two_nodes(fake, replicas=2)
    drain = fake.add(asked_for())
    fake.run_until(lambda: any(event["reason"] == "RestartingPods" for event in fake.server.events))
    fake.controller.restart()
    fake.finish(drain)
    assert events_on(fake, node(fake, "n1")) == [
        ("DrainStarted", f"{ASKED} drains this node. It restarts 2 pods, idling 4 GPUs"),
        ("DrainEnded", f"{ASKED} ended as Succeeded: n1 is drained and cordoned; 2 pods moved"),
    ]
    assert events_on(fake, web) == [("RestartingPods", f"{ASKED} restarts pods on n1: 2 pods, idling 4 GPUs")]
    assert events_on(fake, node(fake, "n2")) == []


def test_direct_owner_is_told_too(fake):
    owner = two_nodes(fake, build.stateful_set("db", gpu=1))
    fake.finish(fake.add(asked_for()))
    assert events_on(fake, owner) == [("RestartingPods", f"{ASKED} restarts pods on n1: 1 pod, idling 1 GPU")]


@pytest.mark.parametrize(
    ("spec", "reasons"),
    [
        ({}, []),
        ({"cordon": "Immediately"}, ["DrainEnded"]),
        (
            {"cordon": "Immediately", "whenBlocked": "Wait", "waitTimeout": "5s"},
            ["DrainWaiting", "DrainEnded"],
        ),
    ],
)
def test_drain_with_no_plan_tells_the_node_only_if_it_cordons_it(fake, spec, reasons):
    two_nodes(fake, gpu=8)
    assert counts(fake.finish(fake.add(asked_for(**spec)))) == (0, 0)
    told = events_on(fake, node(fake, "n1"))
    assert [reason for reason, message in told if message.startswith(ASKED)] == reasons


def test_defrag_names_the_policy_that_owns_it(fake):
    web = two_nodes(fake)
    defrag = custom_resource("Defrag", "tidy", freeNodes=1)
    policy = {"apiVersion": names.API_VERSION, "kind": "DefragPolicy", "name": "nightly", "uid": "u"}
    defrag["metadata"]["ownerReferences"] = [policy | {"controller": True}]
    fake.finish(fake.add(defrag))
    told = events_on(fake, node(fake, "n1")) + events_on(fake, web)
    assert [reason for reason, _ in told] == ["DefragStarted", "DefragEnded", "RestartingPods"]
    assert all(message.startswith("Defrag tidy (requested by DefragPolicy nightly) ") for _, message in told)


def stopped_gang():
    common = {"namespace": "ml", "source_node": "n", "gang": "Gang/g", "gpus": 8, "state": MoveState.EVICTING}
    moves = [Move(pod=uid, uid=uid, started_at=timestamp(1000), **common) for uid in "ab"]
    gang = GangRestart(namespace="ml", name="Gang/g", pods=2, gpus=16, stopped_at=timestamp(1000))
    gang.state = GangState.STOPPING
    return MoveStatus(phase=Phase.MOVING, moves=moves, gangs=[gang])


def test_new_leader_counts_no_stop_again_and_a_gang_idles_until_its_last_member_is_ready(added):
    status, clock = stopped_gang(), [1000]
    counter = metrics.OutcomeCounter(NODE_DRAIN, status, lambda: clock[0])
    for move, clock[0], expected in zip(status.moves, (1010, 1060), (0, 16 * 60), strict=True):
        move.state = MoveState.DONE
        counter.note()
        counter.note()
        assert added() == (0, 0, expected)


def test_leader_reports_how_long_a_gang_has_been_stopped():
    def reported(leading=True):
        collector = metrics.ActivityCollector([NODE_DRAIN], lambda: leading, lambda: 1090)
        collector.operations = {"uid": type("Operation", (), {"kind": NODE_DRAIN, "status": status})}
        [gauge] = (each for each in collector.collect() if each.name == "reberth_gang_stopped_seconds")
        return gauge.samples[0].value

    status = stopped_gang()
    assert (reported(), reported(leading=False)) == (90, 0)
    status.gangs[0].state = GangState.DONE
    assert reported() == 0

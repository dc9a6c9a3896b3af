"""Trouble with one object is reported, and never ends the controller or holds up the others."""

import pytest

from reberth.api import names
from reberth.api.kinds import NODE, NODE_DRAIN, POD
from tests.support import build
from tests.support.fake.scenes import KINDS, cpu_pool, empty_n1, two_nodes


def add_detached_pod(fake, name, deployment):
    marks = {
        "labels": {names.DETACHED_LABEL: "5d8f"},
        "annotations": {names.DETACHED_FROM_ANNOTATION: deployment},
    }
    pod = fake.place(build.pod(name, **marks), "n2")
    conditions = [{"type": kind, "status": "True"} for kind in ("Ready", names.DETACHED_CONDITION)]
    return fake.patch(pod, {"status": {"conditions": conditions}})


def add_leftovers(fake, name):
    """Adds a hold, a gated pod and a marked node of that name, of a drain that is gone."""
    fence = {"key": names.FENCE, "value": "old", "effect": "NoSchedule"}
    fake.add(build.node(name, gpu=0, labels={names.DRAINING_LABEL: "gone"}, taints=[fence]))
    hold = {"namespace": names.DEFAULT_NAMESPACE, "labels": {names.HOLD_LABEL: "gone"}}
    fake.add(build.pod(name, node=name, spec={"terminationGracePeriodSeconds": 0}, **hold))
    fake.webhook.answers = False  # it would take the gate off
    fake.add(build.pod(name, gpu=99, spec={"schedulingGates": [{"name": names.GATE}]}))
    fake.webhook.answers = True


@pytest.mark.parametrize("deployment", ["a/b", ".."])
def test_detached_pod_that_names_an_impossible_deployment_is_reported(fake, caplog, deployment):
    two_nodes(fake)
    add_detached_pod(fake, "odd-one", deployment)
    add_detached_pod(fake, "spare", "deleted")
    assert fake.finish(empty_n1(fake))["phase"] == "Succeeded"
    fake.run(5)
    assert fake.pods("spare") == []
    events = [event["involvedObject"]["name"] for event in fake.server.events if event["type"] == "Warning"]
    assert "odd-one" in events or any("odd-one" in str(vars(record)) for record in caplog.records)


@pytest.mark.parametrize(
    ("kind", "namespace"),
    [(NODE, None), (POD, names.DEFAULT_NAMESPACE), (POD, "default")],
    ids=["node", "hold", "gated-pod"],
)
def test_bug_over_one_leftover_does_not_keep_the_others_from_being_swept(fake, caplog, kind, namespace):
    two_nodes(fake)
    add_leftovers(fake, "cursed")
    add_leftovers(fake, "plain")
    fake.faults.throw(
        lambda r: r.is_write and (r.kind, r.namespace, r.name) == (kind, namespace, "cursed"),
        RuntimeError("a bug"),
    )
    assert fake.finish(empty_n1(fake, timeout="1m"))["phase"] == "Succeeded"
    fake.run(5)
    assert [mark for mark in fake.marks() if mark.endswith("plain")] == []
    assert "a bug" in caplog.text


def test_bug_over_one_drain_does_not_hold_up_another(fake, caplog):
    two_nodes(fake)
    other = cpu_pool(fake)
    fake.controller.start()
    fake.run(1)
    fake.faults.throw(lambda r: (r.kind, r.name) == (NODE_DRAIN, "drain-n1"), RuntimeError("a bug"))
    empty_n1(fake)
    assert fake.finish(fake.add(other), within=10)["phase"] == "Succeeded"
    assert "a bug" in caplog.text


@pytest.mark.parametrize("kind", KINDS)
def test_bug_in_the_planner_fails_that_resource_alone(fake, kind):
    two_nodes(fake)
    other = cpu_pool(fake)
    fake.controller.search_seconds = lambda nodes: 0.01 if "c1" in nodes else 1 / 0
    assert fake.finish(empty_n1(fake, kind))["failure"]["reason"] == "InternalError"
    assert fake.finish(fake.add(other))["phase"] == "Succeeded"


def test_stored_move_with_an_impossible_name_does_not_keep_the_controller_from_starting(fake):
    two_nodes(fake)
    other = cpu_pool(fake)
    drain = empty_n1(fake)
    move = fake.reach(drain, "HandingOver")
    fake.controller.kill()
    fake.patch(drain, {"status": {"moves": [{**move, "namespace": "a/b"}]}})
    assert fake.finish(fake.add(other))["phase"] == "Succeeded"


def test_spec_that_turns_unreadable_during_a_drain_does_not_end_the_controller(fake):
    two_nodes(fake)
    other = cpu_pool(fake)
    fake.owners.pause()
    drain = empty_n1(fake, timeout="1h")
    fake.reach(drain, "Evicting")
    fake.patch(drain, {"spec": {"objective": "Cheapest"}})
    fake.run(65)  # past the next full list
    fake.owners.resume()
    assert fake.finish(fake.add(other))["phase"] == "Succeeded"


def test_surge_finishes_though_its_detached_pod_names_an_impossible_deployment(fake):
    two_nodes(fake)
    [old] = fake.pods("web")
    fake.owners.pause()
    drain = empty_n1(fake, moveStrategy="SurgeFirst", timeout="1m")
    fake.reach(drain, "Detached")
    fake.patch(old, {"metadata": {"annotations": {names.DETACHED_FROM_ANNOTATION: "a/b"}}})
    fake.run(2)
    fake.owners.resume()
    assert fake.finish(drain)["phase"] == "Succeeded"

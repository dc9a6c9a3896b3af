"""The owners of gangs reach a plan: from the API server, from saved files, and by the chart's settings."""

import json
from functools import partial

import pytest
from typer.testing import CliRunner

from reberth.api import names
from reberth.api.gang_kinds import DescribedKind
from reberth.api.kinds import NODE, POD
from reberth.sandbox.operators import ray
from reberth.workloads.gangs.kinds.all_kinds import GANG_KINDS, suspendable_kinds
from reberth_controller.main import app as controller
from tests.support import build
from tests.support.chart import helm, render
from tests.support.cli import complaint, planned
from tests.support.fake.cluster import FakeCluster
from tests.support.gangs import build as gangs
from tests.support.gangs import custom
from tests.unit.gangs.restart_scene import AFTER, BEFORE, KINDS, assert_whole, drain_n2, running_gang

DESCRIBED = ("--set-json", f"drain.gangKinds={json.dumps([custom.DESCRIPTION])}")
SIMULATION = partial(gangs.simulation, "train", size=3, gpu=8)


def dump(kind):
    """Returns every object of a cluster that runs a gang of that kind."""
    with FakeCluster() as fake:
        fake.add(*(build.node(f"n{n}") for n in range(1, 5)))
        fake.place((KINDS | {"Simulation": SIMULATION})[kind](), BEFORE)
        fake.run_until(lambda: fake.nodes_of("train") == BEFORE)
        return [obj for served in fake.server.kinds for obj in fake.server.list(served)]


def plan(objects, *flags):
    return planned("n2", "-f", "-", *flags, stdin=json.dumps(objects))


def granted(role, verb):
    rules = (rule for rule in role["rules"] if verb in rule["verbs"])
    return {(group, name) for rule in rules for group in rule["apiGroups"] for name in rule["resources"]}


def test_no_other_operators_kind_is_read_for_pods_in_no_gang(fake):
    fake.add(build.node("n1"), build.node("n2"))
    fake.place(build.job("batch", gpu=1), "n1")
    asked = set()
    fake.faults.intercept(lambda request: request.name and asked.add(request.kind.group), None)
    assert fake.finish(fake.add(build.node_drain("n1")))["phase"] == "Succeeded"
    assert "batch" in asked
    assert asked.isdisjoint({each.kind.group for each in GANG_KINDS[1:]})


def test_kueues_job_set_is_restarted_by_its_free_rule(fake):
    policy = {"failurePolicy": {"rules": [{"action": "RestartJobSetAndIgnoreMaxRestarts"}]}}
    owner = running_gang(fake, "JobSet", queue="main", fields=policy)
    assert (fake.finish(drain_n2(fake))["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert fake.live(owner)["status"]["restarts"] == 1


def test_a_cluster_that_is_only_named_like_a_ray_jobs_gets_none_of_its_room(fake):
    owner = running_gang(fake, "RayJob")
    drain = drain_n2(fake)
    fake.run_until(lambda: not fake.server.list(ray.RAY_CLUSTER))
    fake.add(gangs.ray_cluster("train-other", size=3, gpu=8))
    assert (fake.finish(drain)["phase"], fake.nodes_of("train")) == ("Succeeded", AFTER)
    assert_whole(fake, owner)


@pytest.mark.parametrize("kind", ["PyTorchJob", "JobSet", "LeaderWorkerSet", "RayJob", "Volcano", "labelled"])
def test_a_saved_gang_has_a_plan_with_its_owners_and_without(kind):
    everything = dump(kind)
    for objects in everything, [obj for obj in everything if obj["kind"] in ("Node", "Pod")]:
        status = plan(objects, "--gangs", "Restart")
        assert sorted(move["targetNode"] for move in status["moves"]) == AFTER, status


@pytest.mark.parametrize("make", [gangs.leader_worker_set, gangs.job_set])
def test_saved_pods_alone_show_that_a_gang_may_change_its_exclusive_rack(make):
    with FakeCluster() as fake:
        fake.add(*(build.node(f"n{n}", labels={"rack": "a"}) for n in (1, 2)))
        fake.add(make("train", size=2, gpu=8, exclusive="rack"))
        fake.run_until(lambda: fake.nodes_of("train") == ["n1", "n2"])
        fake.add(*(build.node(f"n{n}", labels={"rack": "b"}) for n in (3, 4)))
        objects = [*fake.server.list(NODE), *fake.server.list(POD)]
    status = plan(objects, "--gangs", "Restart")
    assert sorted(move["targetNode"] for move in status["moves"]) == ["n3", "n4"], status


def test_a_file_without_a_gangs_kind_says_how_to_add_it():
    status = plan([obj for obj in dump("JobSet") if obj["kind"] != "JobSet"], "--gangs", "Restart")
    assert "kubectl get -A -o json jobsets.jobset.x-k8s.io >> cluster.json" in json.dumps(status)


def test_a_saved_owner_is_validated():
    objects = [{**obj, "spec": []} if obj["kind"] == "PyTorchJob" else obj for obj in dump("PyTorchJob")]
    assert "PyTorchJob train" in complaint("plan", "n2", "-f", "-", stdin=json.dumps(objects))


def test_a_preview_takes_the_default_and_the_described_kinds_from_the_installation():
    objects = dump("Simulation")
    chart = render("--namespace", names.DEFAULT_NAMESPACE, "--set", "drain.gangs=Restart", *DESCRIBED)
    assert [found["reason"] for found in plan(objects)["blockers"]] == ["UnknownOwner"]
    [gang] = plan([*objects, chart["Deployment", "reberth-controller"]])["gangs"]
    assert (gang["pods"], gang["owners"][0]["suspendField"]) == (3, custom.SUSPEND_FIELD)


def test_the_chart_lets_the_controller_read_every_kind_and_suspend_those_that_can_be():
    chart = render(*DESCRIBED)
    described = DescribedKind("example.com/v1", "Simulation", "simulations", custom.SUSPEND_FIELD)
    suspendable = {(kind.group, kind.plural) for kind, _ in suspendable_kinds([described])}
    readable = suspendable | {(each.kind.group, each.kind.plural) for each in GANG_KINDS}
    assert granted(chart["ClusterRole", "reberth-controller"], "get") >= readable
    assert granted(chart["ClusterRole", "reberth-controller"], "patch").isdisjoint(readable)
    assert granted(chart["ClusterRole", "reberth-suspend-gangs"], "patch") == suspendable
    assert granted(chart["ClusterRole", "reberth-cleanup"], "patch") >= suspendable
    withheld = render("--set", "drain.allowGangSuspension=false,drain.restrictSuspension=false")
    assert not {name for _, name in withheld} & {"reberth-suspend-gangs", "reberth-suspension"}


@pytest.mark.parametrize(
    ("field", "value"),
    [("apiVersion", "v1"), ("kind", "run"), ("resource", "*"), ("suspendField", "metadata.name")],
)
def test_the_chart_and_the_flag_name_a_bad_field_of_a_description(field, value):
    bad = json.dumps([{**custom.DESCRIPTION, field: value}])
    assert field in helm("template", "--set-json", f"drain.gangKinds={bad}").stderr
    result = CliRunner().invoke(controller, ["--gang-kinds", bad])
    assert (result.exit_code, f"[0].{field}" in result.output) == (2, True)

"""SurgeFirst: which pods surge, what rules it out, and that the old pod counts when the new one binds."""

import pytest

from reberth.api import names
from reberth.api.nodedrain import NodeDrainSpec
from reberth.model.decode import node_from_json
from reberth.placement.snapshot import Snapshot
from reberth.planner.drain import plan_drain
from reberth.planner.recheck import recheck
from reberth.planner.request import drain_request
from reberth.planner.result import Plan
from tests.support import build
from tests.unit.planner.workloads import Workloads, rule

SURGE = {"moveStrategy": "SurgeFirst"}
ZONE, HOST, HASH = "topology.kubernetes.io/zone", "kubernetes.io/hostname", "pod-template-hash"
WEB = {"labelSelector": {"matchLabels": {"app": "web"}}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def plan(workloads, **spec):
    request = drain_request(("s",), NodeDrainSpec.model_validate(spec))
    return plan_drain(Snapshot(workloads.ledger, workloads.objects), request, lambda: False)


def zoned(**zones):
    workloads = Workloads()
    for name, zone in zones.items():
        workloads.ledger.put_node(node_from_json(build.node(name, zone=zone)))
    return workloads


def shunning(key):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": key, **WEB}]}}}


def quota(workloads, key, used, hard, **spec):
    body = {"kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": spec}
    workloads.add(body, hard={key: hard}, used={key: used})


def test_only_ready_pods_of_deployments_surge_and_the_rest_are_named():
    workloads = Workloads()
    workloads.deployment("web", "ss", unready=[1])["spec"]["paused"] = True
    workloads.numbered(build.stateful_set("db"))
    found = workloads.judge(**SURGE)
    assert {move.pod.name: move.surge for move in found.moves} == {
        "web-0": True,
        "web-1": False,
        "db-0": False,
    }
    assert "StatefulSet db is evicted first" in found.warnings
    assert "ml/web-1 is evicted first" in found.warnings
    assert not any(move.surge for move in workloads.judge().moves)
    assert workloads.judge().warnings == ""


@pytest.mark.parametrize(
    ("on", "budget", "surges"),
    [
        ("s", {"min_available": 1}, True),
        ("ss", {"min_available": "100%"}, True),
        ("sa", {"max_unavailable": 0}, True),
        ("s", {"min_available": 2}, False),
        ("s", {}, False),
    ],
)
def test_budget_that_is_just_met_lets_a_surge_through_and_says_so(on, budget, surges):
    workloads = Workloads()
    workloads.deployment("web", on)
    workloads.add(build.budget("web", **budget))
    assert workloads.outcome() == "DisruptionBudget"
    assert ("SurgeFirst" in workloads.judge().text) == surges
    assert workloads.outcome(**SURGE) == ("Move" if surges else "DisruptionBudget")


def test_budget_still_keeps_a_pod_that_cannot_surge():
    workloads = Workloads()
    workloads.numbered(build.stateful_set("db"))
    workloads.add(build.budget("db", min_available=1))
    assert workloads.outcome(**SURGE) == "DisruptionBudget"
    assert "SurgeFirst" not in workloads.judge().text


def test_recreate_strategy_and_a_rollout_each_block_a_surge():
    workloads = Workloads()
    spec = workloads.deployment("web")["spec"]
    spec["strategy"] = {"type": "Recreate"}
    assert (workloads.outcome(**SURGE), workloads.outcome()) == ("SurgeRecreateStrategy", "Move")
    del spec["strategy"]
    spec["template"]["metadata"]["labels"]["version"] = "2"
    assert (workloads.outcome(**SURGE), workloads.outcome()) == ("RolloutInProgress", "Move")


@pytest.mark.parametrize(
    ("access", "expected"),
    [
        ("ReadWriteOnce", "SurgeSingleNodeVolume"),
        ("ReadWriteOncePod", "SurgeSingleNodeVolume"),
        ("ReadWriteMany", "Move"),
        ("ReadOnlyMany", "Move"),
    ],
)
def test_volume_must_serve_two_nodes(access, expected):
    workloads = Workloads()
    workloads.add(build.claim("data", access=access))
    workloads.deployment(
        "web", spec={"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}]}
    )
    assert workloads.outcome(**SURGE) == expected


@pytest.mark.parametrize("kind", ["Service", "PodDisruptionBudget"])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"app": "web", HASH: "v1"}, "SurgeSelectorOnHash"),
        ({HASH: "other"}, "Move"),
        ({"app": "web"}, "Move"),
    ],
)
def test_pod_must_not_drop_out_of_a_selector(kind, labels, expected):
    workloads = Workloads()
    workloads.deployment("web")
    budget = build.budget("web", max_unavailable=1, fields={"selector": {"matchLabels": labels}})
    service = {"kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": labels}}
    workloads.add(service if kind == "Service" else budget)
    assert workloads.outcome(**SURGE) == expected
    assert (f"{kind} web" in workloads.judge(**SURGE).text) == (expected != "Move")


@pytest.mark.parametrize(
    ("key", "used", "hard", "spec", "expected"),
    [
        ("requests.nvidia.com/gpu", "2", "3", {}, "SurgeQuota"),
        ("requests.nvidia.com/gpu", "2", "4", {}, "Move"),
        ("pods", "1", "1", {}, "SurgeQuota"),
        ("count/pods", "1", "1", {"scopes": ["NotTerminating"]}, "SurgeQuota"),
        ("cpu", "500m", "999m", {}, "SurgeQuota"),
        ("limits.cpu", "2", "3", {}, "SurgeQuota"),
        ("limits.cpu", "2", "4", {}, "Move"),
        ("services", "1", "1", {}, "Move"),
        ("pods", "1", "1", {"scopes": ["BestEffort"]}, "Move"),
        (
            "pods",
            "1",
            "1",
            {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "Exists"}]}},
            "Move",
        ),
    ],
)
def test_quota_must_admit_one_more_pod(key, used, hard, spec, expected):
    workloads, container = Workloads(), build.container(gpu=2, cpu="500m")
    container["resources"]["limits"]["cpu"] = "2"
    workloads.deployment("web", spec={"containers": [container]})
    quota(workloads, key, used, hard, **spec)
    assert (workloads.outcome(**SURGE), workloads.outcome()) == (expected, "Move")


@pytest.mark.parametrize(("hard", "sequences"), [("4", {1}), ("6", {None})])
def test_pods_surge_in_turn_when_the_quota_cannot_take_all(hard, sequences):
    workloads = Workloads()
    workloads.deployment("web", "sss")
    quota(workloads, "pods", "3", hard)
    assert {move.sequence for move in plan(workloads, **SURGE).moves} == sequences


def test_zone_anti_affinity_to_itself_needs_another_zone():
    workloads = zoned(s="1", a="1")
    workloads.deployment("web", spec=shunning(ZONE))
    assert isinstance(plan(workloads), Plan)
    [blocker] = plan(workloads, **SURGE).blockers
    assert (blocker.reason, f"{ZONE}=1" in blocker.message) == ("SurgeAffinity", True)

    workloads.ledger.put_node(node_from_json(build.node("b", zone="2")))
    assert [move.target for move in plan(workloads, **SURGE).moves] == ["b"]


def test_surge_is_checked_again_with_the_old_pod_there():
    workloads = zoned(s="1", a="2")
    workloads.deployment("web", spec=shunning(ZONE))
    [move] = plan(workloads, **SURGE).moves
    hold = workloads.ledger.pods[workloads.pod("hold", on="a")["metadata"]["uid"]]
    request = drain_request(("s",), NodeDrainSpec.model_validate(SURGE))

    def change():
        return recheck(Snapshot(workloads.ledger, workloads.objects), request, move.to_status(), hold)

    assert change() is None
    workloads.ledger.put_node(node_from_json(build.node("a", zone="1")))
    assert "anti-affinity" in change()


@pytest.mark.parametrize(("keys", "reasons"), [([], ["SurgeSpread"]), ([HASH], [])])
def test_old_pod_counts_for_spread_unless_that_goes_by_the_hash(keys, reasons):
    workloads = zoned(s="1", a="1", b="2")
    workloads.pod("filler", on="b", gpu=8)
    spread = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "matchLabelKeys": keys}
    workloads.deployment("web", gpu=1, spec={"topologySpreadConstraints": [spread | WEB]})
    assert isinstance(plan(workloads), Plan)
    assert [blocker.reason for blocker in getattr(plan(workloads, **SURGE), "blockers", [])] == reasons


def test_host_anti_affinity_is_no_obstacle():
    workloads = zoned(s="1", a="1")
    workloads.deployment("web", spec=shunning(HOST))
    assert [(move.target, move.surge) for move in plan(workloads, **SURGE).moves] == [("a", True)]


def test_detached_pod_is_not_taken_for_one_with_no_controller():
    workloads = Workloads()
    marks = {"labels": {names.DETACHED_LABEL: "v1"}, "annotations": {names.DETACHED_FROM_ANNOTATION: "web"}}
    pod = workloads.pod("web-0", **marks)
    assert workloads.outcome(unmanagedPods="Delete") == "Evict"  # anyone can set the marks
    workloads.add(pod, phase="Running", conditions=[{"type": names.DETACHED_CONDITION, "status": "True"}])
    assert workloads.outcome(unmanagedPods="Delete") == "SurgeUnfinished"
    assert workloads.outcome(**rule("Evict")) == "Evict"

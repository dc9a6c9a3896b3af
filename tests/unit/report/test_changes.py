"""A blocked node's way out is the smallest that was found, and it works."""

import json
import shlex

import pytest

from reberth.api import names
from tests.support import build
from tests.unit.dra.scene import Saved, gpus
from tests.unit.report.scene import follow, messages, nodes, report, running

SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
PROTECTED = {names.DO_NOT_MOVE_ANNOTATION: "true"}
MOVABLE = {names.MOVABLE_LABEL: "true"}
HASH = {"pod-template-hash": "abc"}
TWO = nodes(a=8, b=8)


def rule(**fields):
    return f"--pod-rules '{json.dumps([fields], separators=(',', ':'))}'"


def gang(*on, **keywords):
    labels = {names.GANG_LABEL: "train"}
    return [running(f"train-{node}", node, gpu=4, labels=labels, **keywords) for node in on]


def budget(app):
    return build.budget(app, min_available=1, namespace="ml")


def bare(name, node, **keywords):
    pod = running(name, node, **keywords)
    del pod["metadata"]["ownerReferences"]
    return pod


CASES = {
    "gang": ([*TWO, *gang("a", "b")], ["--gangs Restart"]),
    "emptyDir": ([*TWO, running("web", "a", spec=SCRATCH)], ["--delete-emptydir-data"]),
    "no controller": ([*TWO, bare("debug", "a")], ["--unmanaged-pods Delete"]),
    "annotation": (
        [*TWO, running("db", "a", "StatefulSet", annotations=PROTECTED), running("web", "a")],
        [rule(action="Move", ownerKinds=["StatefulSet"])],
    ),
    "annotation beside a like pod": (
        [*TWO, running("db", "a", annotations=PROTECTED), running("web", "a")],
        [rule(action="Move", selector={"matchLabels": {"app": "db"}}, namespaces=["ml"])],
    ),
    "budget of a Deployment": (
        [*TWO, running("web-abc", "a", labels=HASH), budget("web-abc")],
        ["--move-strategy SurgeFirst"],
    ),
    "budget of a StatefulSet": (
        [*TWO, running("db", "a", "StatefulSet"), budget("db")],
        ["lift the PodDisruptionBudget ml/db"],
    ),
    "full cluster": ([*nodes(a=8, b=4), running("large", "a", gpu=8)], ["add a node like a"]),
    "cordoned source": (
        [build.node("a", unschedulable=True), running("large", "a", gpu=8)],
        ["add a node like a"],
    ),
    "cordoned target": (
        [build.node("a"), build.node("b", unschedulable=True), running("large", "a", gpu=8)],
        ["uncordon b"],
    ),
    "placeholder": (
        [*TWO, running("large", "a", gpu=8), running("filler", "b", gpu=8, spec={"priority": -10})],
        ["--preempt-negative-priority"],
    ),
    "consent": (
        [*nodes(a=8, b=8, c=2), running("large", "a", gpu=8), running("small", "b", gpu=2, labels=MOVABLE)],
        ["--max-extra-moves 8"],
    ),
    "three causes": (
        [*nodes(a=8, b=4), *gang("a", "b"), running("web", "a", spec=SCRATCH)],
        ["--gangs Restart", "--delete-emptydir-data", "add a node like a"],
    ),
    "a rule that makes a flag needless": (
        [*nodes(a=8, b=8), *gang("a"), *gang("b", annotations=PROTECTED)],
        [rule(action="Move", ownerKinds=["ReplicaSet"])],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_way_out_is_the_mildest_and_plan_confirms_it(case):
    objects, expected = CASES[case]
    (entry,) = report(objects, "a")["nodes"]
    assert (entry["verdict"], messages(entry)) == ("Blocked", expected)
    follow(objects, entry)


def test_new_rule_goes_before_the_users_own_and_keeps_them():
    objects = [*TWO, running("db", "a", "StatefulSet", annotations=PROTECTED), bare("agent", "a")]
    own = ["--pod-rules", "[{action: Skip, selector: {matchLabels: {app: agent}}}]"]
    (entry,) = report(objects, "a", *own)["nodes"]
    assert [one["action"] for one in json.loads(entry["wayOut"]["flags"][1])] == ["Move", "Skip"]
    assert shlex.split(messages(entry)[0]) == entry["wayOut"]["flags"]
    follow(objects, entry, *own)


def test_no_way_out_is_given_where_none_works():
    unstated = running("web", "a")
    owner = build.deployment("web", namespace="ml", spec={"nodeName": "a"}) | {"kind": "ReplicaSet"}
    owner["metadata"]["uid"] = "web"
    (entry,) = report([*TWO, unstated, owner], "a")["nodes"]
    assert entry["blockers"][0]["reason"] == "PinnedByNodeName"
    assert (entry["wayOut"], entry["wayOutSought"]) == (None, True)


def test_spare_node_is_no_way_out_for_a_pod_that_names_its_node():
    objects = [*TWO, running("agent", "a", node_selector={"kubernetes.io/hostname": "a"})]
    (entry,) = report(objects, "a")["nodes"]
    assert messages(entry) == [rule(action="Evict", ownerKinds=["ReplicaSet"])]


def test_spare_node_has_the_daemon_set_pods_too():
    objects = [build.node("a", cpu=8), running("agent", "a", "DaemonSet", cpu=4), running("web", "a", cpu=6)]
    assert report(objects)["nodes"][0]["wayOut"] is None


def test_spare_node_has_the_same_dra_devices():
    saved = Saved()
    saved.node("a", 4)
    saved.node("b", 2)
    saved.pod("large", "a", gpus(0, 1, 2))
    saved.pod("small", "b", gpus(0))

    found = report(saved.objects)

    assert [(entry["gpus"], entry["drainable"]) for entry in found["nodes"]] == [(4, False), (2, True)]
    assert messages(found["nodes"][0]) == ["add a node like a"]

"""`reberth top` and `reberth defrag --dry-run` on saved clusters in which a gang waits."""

import json

import pytest

from reberth.api.names import GANG_LABEL
from tests.support import build
from tests.support.cli import complaint, reberth, top
from tests.support.fake.cluster import FakeCluster
from tests.support.gangs import build as gangs
from tests.unit.gangs.waiting_scene import (
    CHECK_PENDING,
    NO_DOMAIN,
    NO_QUOTA,
    RACK,
    fragmented,
    waits,
    workload,
)


def saved(*bodies, racks="aaaa", also=()):
    """Returns a fragmented cluster as JSON, once operators have seen `bodies`. `also` goes in as it is."""
    with FakeCluster() as fake:
        for name in ("ml", "jobset"):
            fake.add({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        fragmented(fake, racks)
        for body in bodies:
            waits(fake, body)
        return json.dumps([*(obj for kind in fake.server.kinds for obj in fake.server.list(kind)), *also])


def preview(cluster, *arguments):
    result = reberth("defrag", "--dry-run", "-f", "-", "-o", "json", *arguments, stdin=cluster)
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "words",
    [
        "jobset/train",
        "JobSets/train",
        "ml/jobset/train",
        "JOBSET/train -n ml",
        "job/train-node-0",
        "ml/job/train-node-0",
        "jobset.jobset.x-k8s.io/train",
        "job.batch/train-node-0 -n ml",
    ],
)
def test_an_owner_is_named_as_kubectl_would_take_it(words):
    status = preview(saved(gangs.job_set("train", gpu=8, namespace="ml")), "--for", *words.split())
    assert status["message"].startswith("A Defrag would move 2 pods, and give 2 nodes to 2 pods of Job")
    assert (len(status["nodes"]), status["optimal"]) == (2, True)


def test_a_pod_in_a_namespace_that_is_called_like_a_kind_is_still_found():
    cluster = saved(gangs.job_set("train", gpu=8), build.pod("train", gpu=8, namespace="jobset"))
    assert preview(cluster, "--for", "jobset/train")["message"].endswith("to jobset/train")
    assert preview(cluster, "--for", "jobset/gone")["blockers"][0]["pod"] == "gone"
    assert preview(cluster, "--for", "jobset/train", "-n", "default")["message"].endswith(
        "JobSet default/train"
    )


def test_an_owner_s_name_that_two_namespaces_have_needs_one_of_them():
    cluster = saved(*(gangs.pytorch_job("train", gpu=8, namespace=name) for name in ("ml", "jobset")))
    line = complaint("defrag", "--dry-run", "-f", "-", "--for", "pytorchjob/train", stdin=cluster)
    assert line.endswith("could be that of jobset and ml. Give its namespace with -n.")


@pytest.mark.parametrize("wrong", ["ml/train", "job/train", "default/jobset/train"])
def test_a_wrong_kind_or_namespace_is_answered_with_the_owner_of_that_name(wrong):
    cluster = saved(gangs.job_set("train", gpu=8, namespace="ml"))
    [blocker] = preview(cluster, "--for", wrong)["blockers"]
    assert (blocker["reason"], "write --for ml/jobset/train," in blocker["message"]) == ("PodNotFound", True)


def test_the_pods_of_a_job_that_has_ended_are_not_taken_off_the_followers():
    job_set = gangs.job_set("train", gpu=8, exclusive=RACK)
    fetch = {"name": "fetch", "template": {"spec": {"template": build.template("fetch")}}}
    job_set["spec"]["replicatedJobs"].append(fetch)
    objects = json.loads(saved(job_set))
    for obj in (obj for obj in objects if obj["metadata"]["name"].startswith("train-fetch")):
        obj["status"] = {"phase": "Succeeded"} if obj["kind"] == "Pod" else {"succeeded": 1}
    assert "2 nodes to 2 pods" in preview(json.dumps(objects), "--for", "jobset/train")["message"]


def test_top_assumes_consent_if_asked_and_names_a_pod_that_has_to_stay():
    nodes, waiting = [build.node(name) for name in ("n1", "n2", "n3")], gangs.job_set("train", gpu=8)
    bare = [build.pod(name, gpu=4, spec={"nodeName": name}) for name in ("n1", "n2")]
    cluster = saved(nodes + bare, waiting, racks="")
    plain, assumed = (top("-f", "-", "-o", "json", *f, stdin=cluster) for f in ([], ["--assume-consent"]))
    assert "No pod that is free to move consents" in plain["waitingGangs"][0]["defrag"]
    assert "has no controller" in assumed["waitingGangs"][0]["defrag"]
    assert any("Consent was assumed" in warning for warning in assumed["warnings"])


def test_a_selector_chooses_the_nodes_to_free():
    cluster = saved(racks="aaab")
    status = preview(cluster, "--free-nodes", 1, "-l", f"{RACK}=b")
    assert [node["name"] for node in status["nodes"]] == ["n4"]
    refused = preview(cluster, "--free-nodes", 2, "-l", f"{RACK}=b")
    assert "that match nodeSelector number 1" in refused["blockers"][0]["message"]


def test_a_running_gang_makes_room_only_under_restart_and_counts_whole():
    old, new = gangs.pytorch_job("old", gpu=4), gangs.job_set("train", gpu=8, all_or_none=True)
    cluster = saved(build.node("n1"), build.node("n2"), old, build.node("n3"), new, racks="")
    asked = cluster, "--for", "jobset/train", "--assume-consent"
    assert [blocker["reason"] for blocker in preview(*asked)["blockers"]][:2] == ["NoPlacement", "PodGroup"]
    status = preview(*asked, "--gangs", "Restart")
    assert (status["restarts"], status["optimal"], len(status["nodes"])) == (2, True, 2)


def test_top_explains_a_gang_as_one_with_the_followers_that_it_has_yet_to_create():
    cluster = saved(
        gangs.leader_worker_set("train", gpu=8, exclusive=RACK), build.pod("lone", gpu=8), racks="aabb"
    )
    report = top("-f", "-", "-o", "json", stdin=cluster)
    [gang] = report["waitingGangs"]
    assert (gang["pods"], gang["gpus"], gang["bound"], gang["reason"], gang["moves"]) == (
        2,
        16,
        0,
        "Fragmented",
        2,
    )
    assert gang["message"].endswith("may use have 16 GPUs free, and room for none of those pods")
    assert gang["defrag"] == "`reberth defrag --for default/train-0` would move 2 pods."
    title = "LeaderWorkerSet default/train-0"
    assert {pod["pod"]: pod.get("gang") for pod in report["waiting"]} == {"lone": None, "train-0": title}
    rows = [line.split()[:2] for line in top("-f", "-", stdin=cluster).splitlines() if "Fragmented" in line]
    assert rows == [title.split(), ["default/lone", "Fragmented"]]


@pytest.mark.parametrize(("size", "reason"), [(2, "ClusterFull"), (3, "TooBig")])
def test_top_does_not_say_that_a_gang_fits_because_each_pod_would(size, reason):
    cluster = saved(
        build.node("n2"), gangs.pytorch_job("train", size=size, gpu=8, all_or_none=True), racks="a"
    )
    [gang] = top("-f", "-", "-o", "json", stdin=cluster)["waitingGangs"]
    assert (gang["reason"], gang["moves"]) == (reason, None)
    assert gang["message"].endswith("12 GPUs free, and room for 1 of those pods")


@pytest.mark.parametrize(
    ("queued", "quote", "outlook"),
    [
        (workload(namespace="ml"), NO_QUOTA, "room would not help"),
        (workload(NO_DOMAIN, version="v1beta1"), NO_DOMAIN, "Room would help"),
        (workload(**CHECK_PENDING), "check provision is Pending: Waiting for capacity", "It has its quota"),
    ],
    ids=["quota", "topology", "check"],
)
def test_a_job_that_kueue_has_not_admitted_is_explained_in_kueue_s_words(queued, quote, outlook):
    cluster = saved(also=[queued])
    [gang] = top("-f", "-", "-o", "json", stdin=cluster)["waitingGangs"]
    assert (gang["name"], gang["pods"], gang["gpus"], gang["reason"]) == ("train", 2, 16, "NotAdmitted")
    [blocker] = preview(cluster, "--for", "jobset/train")["blockers"]
    for text in f"{gang['message']} {gang['defrag']}", blocker["message"]:
        assert (quote in text, outlook in text) == (True, True)


@pytest.mark.parametrize("condition", ["Admitted", "Finished"])
def test_a_workload_that_does_not_wait_is_not_listed(condition):
    cluster = saved(also=[workload(conditions=[{"type": condition, "status": "True"}])])
    assert top("-f", "-", "-o", "json", stdin=cluster)["waitingGangs"] == []


def test_gated_pods_and_their_workload_are_one_entry():
    queued, gated = workload(), {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}
    group = {"kueue.x-k8s.io/pod-group-name": queued["metadata"]["name"]}
    cluster = saved(also=[queued, *(build.pod(name, gpu=8, labels=group, spec=gated) for name in "ab")])
    assert [gang["reason"] for gang in top("-f", "-", "-o", "json", stdin=cluster)["waitingGangs"]] == [
        "NotAdmitted"
    ]
    assert NO_QUOTA in preview(cluster, "--for", "default/a")["blockers"][0]["message"]


def test_a_sparse_workload_is_traced_to_its_job_by_its_name():
    meta = {"name": "jobset-my-run-1a2b3", "namespace": "ml", "labels": {"kueue.x-k8s.io/job-uid": "1"}}
    spec = {"podSets": [{"count": None, "template": build.template("train", gpu=8)}]}
    cluster = saved(also=[{**workload(), "metadata": meta, "spec": spec, "status": None}])
    [gang] = top("-f", "-", "-o", "json", stdin=cluster)["waitingGangs"]
    assert (gang["kind"], gang["name"], gang["gpus"]) == ("JobSet", "my-run", 8)
    assert "not admitted by Kueue" in preview(cluster, "--for", "jobset/my-run")["blockers"][0]["message"]


@pytest.mark.parametrize(
    ("scheduler", "labels", "planned"),
    [("typo", {}, False), ("own", {GANG_LABEL: "train"}, True), ("gang-scheduler", {}, True)],
)
def test_a_scheduler_that_has_left_no_trace_is_trusted_if_it_may_bind_whole_gangs(scheduler, labels, planned):
    objects = json.loads(saved(gangs.pytorch_job("train", gpu=8, labels=labels)))
    for pod in (obj for obj in objects if obj["kind"] == "Pod" and "nodeName" not in obj["spec"]):
        pod["spec"]["schedulerName"], pod["status"] = scheduler, {"phase": "Pending"}
    status = preview(json.dumps(objects), "--for", "pytorchjob/train")
    assert [found["reason"] for found in status.get("blockers", ())] == ([] if planned else ["NotScheduled"])

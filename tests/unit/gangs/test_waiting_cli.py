"""`reberth top` and `reberth defrag --dry-run` on saved clusters in which a gang waits."""

import json

import pytest

from tests.support import build
from tests.support.cli import complaint, reberth, top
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


def saved(fake, *more):
    return json.dumps([*(obj for kind in fake.server.kinds for obj in fake.server.list(kind)), *more])


def preview(cluster, *arguments):
    result = reberth("defrag", "--dry-run", "-f", "-", "-o", "json", *arguments, stdin=cluster)
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def in_namespace(fake, name):
    fake.add({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    return name


@pytest.mark.parametrize(
    "words",
    [
        "jobset/train",
        "JobSets/train",
        "ml/jobset/train",
        "JOBSET/train -n ml",
        "job/train-node-0",
        "ml/job/train-node-0",
    ],
)
def test_an_owner_is_named_as_kubectl_would_take_it(fake, words):
    fragmented(fake)
    waits(fake, gangs.job_set("train", gpu=8, namespace=in_namespace(fake, "ml")))
    status = preview(saved(fake), "--for", *words.split())
    assert status["message"].startswith("A Defrag would move 2 pods, and give 2 nodes to 2 pods of Job")
    assert (len(status["nodes"]), status["optimal"]) == (2, True)


def test_a_pod_in_a_namespace_that_is_called_like_a_kind_is_still_found(fake):
    fragmented(fake)
    waits(
        fake,
        [gangs.job_set("train", gpu=8), build.pod("train", gpu=8, namespace=in_namespace(fake, "jobset"))],
    )
    assert preview(saved(fake), "--for", "jobset/train")["message"].endswith("to jobset/train")
    assert preview(saved(fake), "--for", "jobset/gone")["blockers"][0]["pod"] == "gone"
    assert preview(saved(fake), "--for", "jobset/train", "-n", "default")["message"].endswith(
        "JobSet default/train"
    )


def test_an_owner_s_name_that_two_namespaces_have_needs_one_of_them(fake):
    fragmented(fake)
    waits(fake, [gangs.job_set("train", gpu=8, namespace=in_namespace(fake, name)) for name in ("a", "b")])
    line = complaint("defrag", "--dry-run", "-f", "-", "--for", "jobset/train", stdin=saved(fake))
    assert line.endswith("could be that of a and b. Give its namespace with -n.")


def test_a_selector_chooses_the_nodes_to_free(fake):
    fragmented(fake, "aaab")
    status = preview(saved(fake), "--free-nodes", 1, "-l", f"{RACK}=b")
    assert [node["name"] for node in status["nodes"]] == ["n4"]
    refused = preview(saved(fake), "--free-nodes", 2, "-l", f"{RACK}=b")
    assert "that match nodeSelector number 1" in refused["blockers"][0]["message"]


def test_a_running_gang_makes_room_only_under_restart_and_counts_whole(fake):
    fake.add(*(build.node(name) for name in ("n1", "n2", "n3")))
    fake.place(gangs.pytorch_job("old", gpu=4), ["n1", "n2"])
    waits(fake, gangs.job_set("train", gpu=8, all_or_none=True))
    asked = saved(fake), "--for", "jobset/train", "--assume-consent"
    assert preview(*asked)["blockers"]
    status = preview(*asked, "--gangs", "Restart")
    assert (status["restarts"], status["optimal"], len(status["nodes"])) == (2, True, 2)


def test_top_explains_a_gang_as_one_with_the_followers_that_it_has_yet_to_create(fake):
    fragmented(fake, "aabb")
    waits(fake, [gangs.job_set("train", gpu=8, exclusive=RACK), build.pod("lone", gpu=8)])
    report = top("-f", "-", "-o", "json", stdin=saved(fake))
    member = fake.pods("train")[0]["metadata"]["name"]
    assert report["waitingGangs"] == [
        {
            "namespace": "default",
            "kind": "JobSet",
            "name": "train",
            "pods": 2,
            "gpus": 16,
            "bound": 0,
            "reason": "Fragmented",
            "message": "needs 2 pods (16 GPUs); the nodes that it may use have 16 GPUs free, and room for none of "
            "those pods",
            "defrag": f"`reberth defrag --for default/{member}` would move 2 pods.",
            "moves": 2,
        }
    ]
    assert {pod["pod"]: pod.get("gang") for pod in report["waiting"]} == {
        "lone": None,
        member: "JobSet default/train",
    }
    rows = [
        line.split()[:2] for line in top("-f", "-", stdin=saved(fake)).splitlines() if "Fragmented" in line
    ]
    assert rows == [["JobSet", "default/train"], ["default/lone", "Fragmented"]]


@pytest.mark.parametrize(("size", "reason"), [(2, "ClusterFull"), (4, "TooBig")])
def test_top_does_not_say_that_a_gang_fits_because_each_pod_would(fake, size, reason):
    fake.add(*(build.node(name) for name in ("n1", "n2", "n3")))
    fake.add(build.pod("a", gpu=8, node="n1"), build.pod("b", gpu=8, node="n2"))
    waits(fake, gangs.pytorch_job("train", size=size, gpu=8, all_or_none=True))
    [gang] = top("-f", "-", "-o", "json", stdin=saved(fake))["waitingGangs"]
    assert (gang["reason"], gang["moves"]) == (reason, None)
    assert gang["message"].endswith("8 GPUs free, and room for 1 of those pods")


@pytest.mark.parametrize(
    ("queued", "quote", "outlook"),
    [
        (workload(namespace="ml"), NO_QUOTA, "room would not help"),
        (workload(NO_DOMAIN, version="v1beta1"), NO_DOMAIN, "Room would help"),
        (workload(**CHECK_PENDING), "check provision is Pending: Waiting for capacity", "It has its quota"),
    ],
)
def test_a_job_that_kueue_has_not_admitted_is_explained_in_kueue_s_words(fake, queued, quote, outlook):
    fragmented(fake)
    [gang] = top("-f", "-", "-o", "json", stdin=saved(fake, queued))["waitingGangs"]
    assert (gang["name"], gang["pods"], gang["gpus"], gang["reason"]) == ("train", 2, 16, "NotAdmitted")
    [blocker] = preview(saved(fake, queued), "--for", "jobset/train")["blockers"]
    for text in f"{gang['message']} {gang['defrag']}", blocker["message"]:
        assert (quote in text, outlook in text) == (True, True)


@pytest.mark.parametrize("condition", ["Admitted", "Finished"])
def test_a_workload_that_does_not_wait_is_not_listed(fake, condition):
    fragmented(fake)
    over = workload(conditions=[{"type": condition, "status": "True"}])
    assert top("-f", "-", "-o", "json", stdin=saved(fake, over))["waitingGangs"] == []

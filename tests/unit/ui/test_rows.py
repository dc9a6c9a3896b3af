"""The rows of the Activity and Jobs screens."""

import pytest

from reberth.api import names
from reberth.ui.job_rows import job_rows
from reberth.ui.summaries import summary_of
from tests.support import build

EARLY, LATE = "2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"


def summary(spec=None, status=None, *, gone=False, **metadata):
    body = {"metadata": {"name": "a", **metadata}, "spec": spec or {}, "status": status}
    return summary_of("NodeDrain", body, gone=gone)


def test_who_asked_is_the_owner_or_else_every_user_that_is_recorded():
    asked = {"annotations": {names.REQUESTED_BY_ANNOTATION: "ops"}}
    owner = {"kind": "RepairPolicy", "name": "xid", "controller": True}
    assert summary(ownerReferences=[owner], **asked)["who"] == "RepairPolicy xid"
    assert summary({"pods": [{"requestedBy": ["ops", "karpenter"]}]}, **asked)["who"] == "ops and karpenter"
    assert summary()["who"] is None


def test_a_cancelled_rollout_counts_only_the_restarts_of_steps_that_started():
    status = {
        "phase": "Running",
        "restarts": 41,
        "steps": [{"restarts": 3, "startedAt": EARLY}, {"restarts": 38}],
    }
    running, cancelling = summary(status=status), summary(status=status, deletionTimestamp=LATE)
    rows = running, cancelling, summary(status=status, gone=True)
    assert [(row["phase"], row["active"], row["restarts"]) for row in rows] == [
        ("Running", True, 41),
        ("Cancelling", True, 41),
        ("Cancelled", False, 3),
    ]


def test_a_drain_that_was_deleted_after_its_end_keeps_its_outcome():
    assert summary(status={"phase": "Failed", "finishedAt": LATE}, gone=True)["phase"] == "Failed"


@pytest.mark.parametrize(
    ("spec", "subject"),
    [
        ({"nodeNames": list("abcde")}, "a and 4 more nodes"),
        ({"makeRoomFor": {"kind": "JobSet", "namespace": "ml", "name": "a"}}, "room for JobSet ml/a"),
        ({"freeNodes": 2, "nodeSelector": {"matchLabels": {"pool": "a"}}}, "2 free nodes of pool=a"),
        (
            {
                "nodeSelector": {
                    "matchExpressions": [
                        {"key": "spot", "operator": "DoesNotExist"},
                        {"key": "zone", "operator": "NotIn", "values": ["a", "b"]},
                    ]
                }
            },
            "!spot,zone notin (a,b)",
        ),
    ],
)
def test_the_subject_says_what_it_is_for(spec, subject):
    assert summary(spec)["subject"] == subject


def job(*, sent_to=None, suspend=False):
    body = build.job("train", gpu=8, namespace="ml", fields={"suspend": suspend or bool(sent_to)})
    marks = {names.RUNS_ON_ANNOTATION: f"{sent_to}/ml/train"} if sent_to else {}
    body["metadata"] |= {"uid": "now", "creationTimestamp": LATE, "annotations": marks}
    return body


def transfer(to, phase, *, uid="now", created=LATE, **status):
    metadata = {"name": to, "namespace": "ml", "creationTimestamp": created}
    status |= {"phase": phase, "jobUid": uid}
    return {"metadata": metadata, "spec": {"job": "train", "toCluster": to}, "status": status}


@pytest.mark.parametrize(
    ("jobs", "transfers", "state", "cluster"),
    [
        ([job()], [], "Waiting", None),
        pytest.param([job() | {"status": {"failed": 1}}], [], "Waiting", None, id="waits again"),
        pytest.param([job() | {"status": {"active": 1, "ready": 1}}], [], "Running", None, id="no pods read"),
        ([job()], [transfer("a", "Returned")], "Waiting", None),
        ([job()], [transfer("a", None, uid=None)], "Sending", "a"),
        ([job(sent_to="b")], [transfer("a", "Withdrawing"), transfer("b", "Succeeded")], "Succeeded", "b"),
        pytest.param([job()], [transfer("a", "Succeeded", uid="before")], "Waiting", None, id="namesake"),
        pytest.param([job()], [transfer("a", None, uid=None, created=EARLY)], "Waiting", None, id="older"),
        pytest.param([job(sent_to="a")], [], "Running", "a", id="transfer deleted"),
        pytest.param([], [transfer("a", "Running")], "Running", "a", id="original deleted"),
        pytest.param(
            [job(sent_to="a")],
            [transfer("a", "Failed", reason="CloneDeleted")],
            "Failed",
            "a",
            id="clone deleted",
        ),
        pytest.param(
            [job(sent_to="a") | {"spec": job()["spec"]}],
            [transfer("a", "Failed", reason="CloneDeleted")],
            "Waiting",
            None,
            id="resumed by hand",
        ),
    ],
)
def test_a_job_is_where_its_transfers_say(jobs, transfers, state, cluster):
    [row] = job_rows(jobs, [], transfers)
    assert (row["state"], row["cluster"]) == (state, cluster)

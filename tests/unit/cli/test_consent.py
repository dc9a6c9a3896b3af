"""The label `always`, and `--assume-consent`, as a preview shows them."""

import json

import pytest

from reberth.api import names
from tests.support import build
from tests.support.cli import complaint, planned
from tests.unit.cli.test_saved_files import owned

EXTRA = "--max-extra-moves=1"


def plan(*flags, own=None, namespace=None, **keywords):
    """`job` on n1 fits only if `server`, of higher priority, goes from n2 to n3."""
    labels = {names.MOVABLE_LABEL: own} if own else {}
    server = owned("server-1", "ReplicaSet", "server", gpu=2, labels=labels, **keywords)
    server["spec"] |= {"nodeName": "n2", "priority": 100}
    meta = {"name": "ml", "labels": {names.MOVABLE_LABEL: namespace} if namespace else {}}
    objects = [build.node("n1", gpu=8), build.node("n2", gpu=8), build.node("n3", gpu=2), server]
    objects += [
        owned("job-1", "ReplicaSet", "job", gpu=8),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": meta},
    ]
    return planned("n1", "-f", "-", *flags, stdin=json.dumps(objects))


@pytest.mark.parametrize(
    ("own", "namespace", "moves"),
    [
        ("always", None, True),
        (None, "always", True),
        ("always", "false", True),
        ("true", None, False),
        (None, "true", False),
        ("true", "always", False),
        ("false", "always", False),
    ],
)
def test_only_always_lets_a_pod_move_for_one_of_lower_priority(own, namespace, moves):
    status = plan(EXTRA, own=own, namespace=namespace)
    assert [move["pod"] for move in status.get("moves", ())] == (["server-1", "job-1"] if moves else [])


@pytest.mark.parametrize("own", [None, "true", "false"])
def test_assumed_consent_counts_as_always_and_is_said(own):
    status = plan(EXTRA, "--assume-consent", own=own)
    assert [move["pod"] for move in status["moves"]] == ["server-1", "job-1"]
    assert any("Consent was assumed" in warning for warning in status["warnings"])


def test_assumed_consent_does_not_lift_an_annotation():
    status = plan(EXTRA, "--assume-consent", annotations={names.DO_NOT_MOVE_ANNOTATION: "true"})
    assert ("server-1", "DoNotDisrupt") in [(one.get("pod"), one["reason"]) for one in status["blockers"]]


def test_assumed_consent_with_no_extra_moves_names_the_flag_that_is_missing():
    assert any("without --max-extra-moves" in warning for warning in plan("--assume-consent")["warnings"])


@pytest.mark.parametrize("command", ["drain n1", "drain n1 --dry-run=server", "defrag --free-nodes 1"])
def test_the_controller_cannot_be_asked_to_assume_consent(command, tmp_path):
    words = complaint(*command.split(), "--assume-consent", f"--kubeconfig={tmp_path / 'none'}")
    assert "--assume-consent needs --dry-run" in words

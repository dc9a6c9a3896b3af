from pathlib import Path

import pytest

from reberth.api import names
from reberth.manifests import install_objects
from reberth.sandbox.errors import RequestFailed
from tests.support import build

INSTALL = Path(__file__).parents[3] / "deploy" / "install.yaml"

BAD_SPECS = [
    ({}, "exactly one of nodeNames and nodeSelector"),
    ({"nodeNames": ["n1"], "nodeSelector": {"matchLabels": {"a": "b"}}}, "exactly one of"),
    ({"nodeNames": []}, "at least 1 items"),
    ({"nodeNames": [""]}, "at least 1 chars"),
    ({"nodeNames": ["n1", "n1"]}, "Duplicate value"),
    ({"nodeNames": ["n1"], "podReadyTimeout": "soon"}, "spec.podReadyTimeout"),
    ({"nodeNames": ["n1"], "dryrun": True}, "unknown field"),
    ({"nodeSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "In and NotIn need values"),
]


def test_install_file_applies_without_a_warning_and_its_pods_are_restricted(cluster):
    # A dry run passes validation and admission, and leaves the shared cluster without these Deployments.
    flags = ["--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors"]
    cluster.sandbox.controller.kill()
    [webhooks] = (item for item in install_objects() if item["kind"] == "MutatingWebhookConfiguration")
    cluster.delete(webhooks["kind"], names.WEBHOOK_CONFIGURATION)
    applied = cluster.sandbox.kubectl("apply", *flags, f"--filename={INSTALL}")
    assert len(applied.stdout.splitlines()) == len(install_objects())
    namespace = cluster.get("Namespace", names.DEFAULT_NAMESPACE)
    assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/warn"] == "restricted"


def test_bad_node_drains_are_rejected_with_the_cause_and_a_good_one_gets_defaults(cluster):
    def submit(spec):
        path = cluster.client.path("NodeDrain") + "?dryRun=All&fieldValidation=Strict"
        return cluster.client.request("POST", path, build.node_drain(**spec))["spec"]

    for spec, cause in BAD_SPECS:
        with pytest.raises(RequestFailed, match=cause):
            submit(spec)
    assert submit({"nodeNames": ["n1"]}).items() >= {"dryRun": False, "podReadyTimeout": "10m"}.items()

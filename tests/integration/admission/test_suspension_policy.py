"""The controller's account can suspend and resume the owners of gangs, and change nothing else of them."""

import json

from reberth.api import names
from tests.support import build

ACCOUNT = f"--as=system:serviceaccount:{names.DEFAULT_NAMESPACE}:{names.CONTROLLER_ACCOUNT}"
MARK = {"labels": {names.SUSPENDED_BY_LABEL: "a-drain"}}
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "paddlejobs.kubeflow.org"},
    "spec": {
        "group": "kubeflow.org",
        "scope": "Namespaced",
        "names": {"kind": "PaddleJob", "plural": "paddlejobs"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": ANYTHING}}
        ],
    },
}
OWNER = {"apiVersion": "kubeflow.org/v1", "kind": "PaddleJob", "metadata": {"name": "x"}, "spec": {"size": 2}}


def test_the_controller_changes_only_the_suspend_field_and_its_label(cluster):
    def allowed(kind, **patch):
        result = cluster.kubectl(
            "patch", kind, "x", "--type=merge", "-p", json.dumps(patch), ACCOUNT, check=False
        )
        assert not result.returncode or "Reberth may change only the suspend field" in result.stderr
        return not result.returncode

    cluster.create(build.job("x", fields={"suspend": True}))
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(DEFINITION))
    try:
        cluster.wait_for(
            lambda: not cluster.kubectl("create", "-f", "-", stdin=json.dumps(OWNER), check=False).returncode
        )
        assert allowed("paddlejob", metadata=MARK, spec={"runPolicy": {"suspend": True}})
        assert allowed("paddlejob", metadata={"labels": None}, spec={"runPolicy": {"suspend": False}})
        assert not allowed("paddlejob", spec={"runPolicy": {"backoffLimit": 1}})
        assert not allowed("paddlejob", spec={"size": None})
        assert not allowed("paddlejob", status={"phase": "Failed"})
    finally:
        cluster.kubectl("delete", "-f", "-", stdin=json.dumps(DEFINITION))
    assert not allowed("job", spec={"parallelism": 5})
    assert not allowed("job", metadata={"labels": {"team": "b"}})
    assert not allowed("job", metadata={"annotations": {"team": "b"}})
    assert allowed("job", metadata=MARK, spec={"suspend": False})
    assert allowed("job", spec={"suspend": True})
    cluster.kubectl("patch", "job", "x", "-p", json.dumps({"spec": {"parallelism": 5}}))

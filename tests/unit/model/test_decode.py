"""Pods that share a template are each decoded as they would be alone."""

import copy

import pytest

from reberth.api import names
from reberth.model import decode
from reberth.model.decode import pod_from_json

_CPU = {"requests": {"cpu": "1"}}
_ON_A_NODE = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "Exists"}]}]}
_POD = {
    "metadata": {"name": "web-1", "uid": "1", "resourceVersion": "7", "labels": {"app": "web"}},
    "spec": {
        "containers": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}],
        "volumes": [{"name": "kube-api-access-abcde", "projected": {"sources": []}}],
    },
    "status": {
        "startTime": "2026-01-01T00:00:00Z",
        "containerStatuses": [{"name": "main", "resources": _CPU}],
    },
}


@pytest.fixture(autouse=True)
def templates(monkeypatch):
    monkeypatch.setattr(decode, "_templates", {})
    return decode._templates


def pod(**parts):
    return {part: copy.deepcopy(fields) | parts.get(part, {}) for part, fields in _POD.items()}


@pytest.mark.parametrize(
    ("part", "key", "value", "field"),
    [
        ("metadata", "labels", {"sharedgpu/gpu_request": "0.5"}, "gpu_share"),
        ("metadata", "annotations", {"gpu-fraction": "0.5"}, "gpu_share"),
        ("metadata", "annotations", {names.DURATION_ANNOTATION: "1h"}, "started"),
        ("metadata", "deletionTimestamp", "2026-01-02T00:00:00Z", "terminating"),
        ("spec", "nodeName", "a", "node"),
        ("spec", "priority", 5, "priority"),
        ("spec", "overhead", {"cpu": "1"}, "requests"),
        ("spec", "tolerations", [{"operator": "Exists"}], "tolerations"),
        ("spec", "schedulingGates", [{"name": "wait"}], "gates"),
        ("spec", "resourceClaims", [{"name": "gpu", "resourceClaimName": "mine"}], "resource_claims"),
        ("spec", "volumes", [{"name": "tmp", "emptyDir": {}, "projected": None}], "volumes"),
        ("spec", "volumes", [{"projected": {"sources": [{"keyType": "MLDSA44"}]}}], "features"),
        (
            "spec",
            "affinity",
            {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": _ON_A_NODE}},
            "node_affinity",
        ),
        ("status", "phase", "Failed", "started"),
        ("status", "reason", "Evicted", "reason"),
        ("status", "nominatedNodeName", "a", "nominated"),
        ("status", "extendedResourceClaimStatus", {}, "has_extended_claim"),
        ("status", "conditions", [{"type": "Ready", "status": "True"}], "ready"),
        ("status", "conditions", [{"type": names.DETACHED_CONDITION, "status": "True"}], "surging"),
        ("status", "conditions", [{"type": "PodResizePending", "reason": "Infeasible"}], "requests"),
        (
            "status",
            "containerStatuses",
            [{"name": "main", "resources": {"requests": {"cpu": "4"}}}],
            "requests",
        ),
    ],
)
def test_a_pod_neither_takes_from_nor_gives_to_its_sibling(part, key, value, field, templates):
    odd = pod(**{part: {key: value}})
    plain_first, odd_second = pod_from_json(pod()), pod_from_json(odd)
    templates.clear()
    assert (pod_from_json(odd), pod_from_json(pod())) == (odd_second, plain_first)
    assert getattr(odd_second, field) != getattr(plain_first, field)


def test_what_differs_among_the_pods_of_a_real_workload_makes_no_new_template(templates):
    for n in map(str, range(3)):
        token = {"name": f"kube-api-access-{n}", "projected": {"sources": []}}
        disk = {"name": "data", "persistentVolumeClaim": {"claimName": f"data-{n}"}}
        mounting = _POD["spec"]["containers"][0] | {"volumeMounts": [{"name": token["name"]}]}
        found = pod_from_json(
            pod(
                metadata={"labels": {"apps.kubernetes.io/pod-index": n}, "annotations": {"cni/ip": n}},
                spec={"nodeName": n, "hostname": n, "containers": [mounting], "volumes": [token, disk]},
                status={"containerStatuses": [{"name": "main", "containerID": n, "resources": _CPU}]},
            )
        )
        assert found.volumes.claims == (f"data-{n}",)
    assert len(templates) == 1


def test_only_so_many_templates_are_kept(templates):
    for priority in range(decode._MOST_TEMPLATES + 10):
        assert pod_from_json(pod(spec={"priority": priority})).priority == priority
    assert len(templates) <= decode._MOST_TEMPLATES

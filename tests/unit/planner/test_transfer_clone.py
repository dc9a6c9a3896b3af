"""A clone is the original without its old life, in the target's context, and needs what it names."""

import copy

import pytest

from reberth.api import names
from reberth.api.member_cluster import CloneOverrides, NodeShape
from reberth.model.decode import pod_from_json
from reberth.model.ledger import Ledger
from reberth.model.node import NodeInfo
from reberth.placement.rules.node_affinity import selects
from reberth.planner.transfer.clone import add_node_requirement, clone_of, in_registry, names_job_among_others
from reberth.planner.transfer.models import cost_of, profile_and_affinity
from reberth.planner.transfer.quota import over_quota
from reberth.planner.transfer.references import references
from reberth.planner.transfer.unknowns import INDEX_LABEL, spec_blocker
from tests.support import build

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
OWN = {
    "job-name": "train",
    "batch.kubernetes.io/job-name": "train",
    "batch.kubernetes.io/controller-uid": "u1",
}


def stored(**keywords):
    fields = {"selector": {"matchLabels": OWN}, "manualSelector": True, "ttlSecondsAfterFinished": 5}
    job = build.job("train", namespace="ml", gpu=2, labels=OWN, fields=fields, **keywords)
    job["metadata"] |= {"uid": "u1", "resourceVersion": "7", "finalizers": ["a/b"], "ownerReferences": [{}]}
    return job | {"status": {"active": 1}}


def pod_of(job):
    return pod_from_json(job["spec"]["template"])


def ephemeral(size="10Gi", **spec):
    claim = {"spec": {"resources": {"requests": {"storage": size}}, **spec}}
    return {"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim}}


def test_a_clone_keeps_nothing_of_the_old_life_and_the_original_is_not_changed():
    job = stored(scheduler="reberth")
    tracking = ("meta.helm.sh/release-name", "helm.sh/hook", "argocd.argoproj.io/tracking-id")
    notes = (*tracking, "kubectl.kubernetes.io/last-applied-configuration", names.SUSPENDED_FOR_ANNOTATION)
    labels = (*OWN, "app.kubernetes.io/instance", "kustomize.toolkit.fluxcd.io/name", "nothelm.sh/a", "team")
    job["metadata"] |= {
        "labels": dict.fromkeys(labels, "x"),
        "annotations": dict.fromkeys((*notes, "why"), "x"),
    }
    before = copy.deepcopy(job)
    clone = clone_of(job, "local", CloneOverrides())
    assert job == before
    assert clone["metadata"] == {
        "namespace": "ml",
        "labels": {"nothelm.sh/a": "x", "team": "x"},
        "annotations": {"why": "x", names.CLONE_OF_ANNOTATION: "local/ml/train"},
    }
    fresh = build.job("train", gpu=2, scheduler="default-scheduler", fields={"suspend": True})
    assert clone["spec"] == fresh["spec"]
    assert "status" not in clone


def test_the_context_is_laid_over_every_container_and_volume():
    toleration = {"key": "spot", "operator": "Exists"}
    volumes = [ephemeral(storageClassName="old"), {"name": "model", "image": {"reference": "ghcr.io/a/m:1"}}]
    spec = {"initContainers": [{"name": "first", "image": "busybox"}], "volumes": volumes}
    job = stored(
        node_selector={"rack": "1", "pool": "own", "os": "linux"}, tolerations=[toleration], spec=spec
    )
    context = CloneOverrides(
        namespace="guests",
        storage_class="fast",
        node_selector={"rack": "", "pool": "cloud", "absent": ""},
        tolerations=[toleration, {"key": "gpu", "value": "yes"}],
        image_registry="m.io/team",
        scheduler_name="volcano",
    )
    clone = clone_of(job, "local", context)
    spec = clone["spec"]["template"]["spec"]
    assert (clone["metadata"]["namespace"], spec["schedulerName"]) == ("guests", "volcano")
    assert spec["nodeSelector"] == {"pool": "cloud", "os": "linux"}
    assert spec["tolerations"] == [toleration, {"key": "gpu", "operator": "Equal", "value": "yes"}]
    assert spec["volumes"][0] == ephemeral(storageClassName="fast")
    assert spec["volumes"][1]["image"]["reference"] == "m.io/team/a/m:1"
    images = [container["image"] for container in spec["initContainers"] + spec["containers"]]
    assert images == ["m.io/team/library/busybox", "m.io/team/stand-in"]


@pytest.mark.parametrize(
    ("image", "path"),
    [
        ("python:3.11", "library/python:3.11"),
        ("python@sha256:ab", "library/python@sha256:ab"),
        ("docker.io/python", "library/python"),
        ("index.docker.io/library/python", "library/python"),
        ("pytorch/pytorch:2.1", "pytorch/pytorch:2.1"),
        ("localhost/a", "a"),
        ("registry:5000/a/b:1@sha256:ab", "a/b:1@sha256:ab"),
        ("m.io:443/team/a", "a"),
    ],
)
def test_only_the_registry_of_an_image_is_replaced(image, path):
    assert in_registry(image, "m.io:443/team/") == f"m.io:443/team/{path}"


def test_rules_that_named_the_original_select_the_clones_pods_whatever_its_name():
    def term(operator, *values, key="job-name"):
        selector = {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}
        return {"topologyKey": "zone", "labelSelector": selector}

    apart = [term("In", "u1", key="batch.kubernetes.io/controller-uid"), term("In", "other")]
    apart += [term("NotIn", "train"), term("NotIn", "train", "other")]
    spread = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spec = {
        "affinity": {"podAntiAffinity": {REQUIRED: apart}},
        "topologySpreadConstraints": [spread | {"labelSelector": {"matchLabels": {"job-name": "train"}}}],
    }
    clone = clone_of(stored(spec=spec), "local", CloneOverrides())
    pod = pod_of(clone)
    rules = [*pod.spread, *pod.anti_affinity]

    def matched(labels):
        return [rule.selector.matches(labels) for rule in rules]

    assert matched({**pod.labels, "job-name": "train-1a2b3"}) == [True, True, False, False, False]
    assert matched({"job-name": "other"}) == [False, False, True, True, False]
    assert not names_job_among_others(clone, "train")
    apart.append(term("In", "train", "other"))
    assert names_job_among_others(clone_of(stored(spec=spec), "local", CloneOverrides()), "train")


def test_what_ties_or_hides_a_pods_place_is_a_blocker():
    by_index = {"topologyKey": "zone", "labelSelector": {"matchLabels": {INDEX_LABEL: "0"}}}
    specs = (
        {"nodeName": "n1"},
        {"schedulingGates": [{"name": "a/b"}]},
        {"resourceClaims": [{"name": "gpu"}]},
        {"affinity": {"podAffinity": {REQUIRED: [by_index]}}},
    )
    reasons = [spec_blocker(pod_of(stored(spec=spec))).reason for spec in specs]
    assert reasons == ["NamesANode", "Gated", "NotModelled", "NotModelled"]
    assert spec_blocker(pod_of(stored())) is None


def test_every_reference_is_found_but_the_optional_ones():
    def both(field, name, key="name"):
        return [{field: {key: name}}, {field: {key: "optional", "optional": True}}]

    variables = both("secretKeyRef", "s1") + both("configMapKeyRef", "c1")
    spec = {
        "serviceAccountName": "runner",
        "subdomain": "peers",
        "imagePullSecrets": [{"name": "s2"}],
        "containers": [{"env": [{"value": "1"}, *({"valueFrom": source} for source in variables)]}],
        "initContainers": [{"envFrom": both("secretRef", "s3") + both("configMapRef", "c2")}],
        "volumes": [
            *both("secret", "s4", "secretName"),
            *both("configMap", "c3"),
            {"projected": {"sources": both("secret", "s5") + both("configMap", "c4")}},
            {"name": "a", "csi": {"nodePublishSecretRef": {"name": "s6"}}},
            {"cephfs": {"secretRef": {"name": "s7"}}},
            {"persistentVolumeClaim": {"claimName": "data"}},
        ],
    }
    assert references(spec) == [
        *(("ConfigMap", f"c{n}") for n in range(1, 5)),
        ("PersistentVolumeClaim", "data"),
        *(("Secret", f"s{n}") for n in range(1, 8)),
        ("Service", "peers"),
        ("ServiceAccount", "runner"),
    ]
    assert references({"serviceAccountName": "default"}) == []


def test_a_profile_keeps_the_clone_off_models_that_are_there_or_can_be_added():
    def node(model, pool="a"):
        return NodeInfo(name=model, allocatable={}, labels={names.MODEL_LABEL: model, "pool": pool})

    terms = [{"matchExpressions": [{"key": "pool", "operator": "In", "values": ["a"]}]}, {}]
    spec = {"podSelector": {"matchLabels": {"job-name": "train"}}, "speeds": {"T4": 0, "A100": 2}}
    profiles = [{"kind": "GpuProfile", "metadata": {"name": "p"}, "spec": spec}]
    ledger = Ledger()
    ledger.put_node(node("Tesla-T4"))
    shape = NodeShape(labels={names.MODEL_LABEL: "NVIDIA-T4"}, allocatable={"cpu": 1}, max_nodes=1)
    nodes = [node("Tesla-T4"), node("NVIDIA-T4"), node("NVIDIA-A100"), node("NVIDIA-A100", "b")]
    for own, elsewhere in (
        ({}, True),
        ({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}, False),
    ):
        job = stored(spec=own)
        profile, required = profile_and_affinity(pod_of(job), profiles, ledger, [shape])
        clone = clone_of(job, "local", CloneOverrides())
        add_node_requirement(clone, required)
        assert [selects(pod_of(clone), one) for one in nodes] == [False, False, True, elsewhere]
        assert profile.name == "p"
    costs = {"A100": 2.0, "A100-80GB": 3.0, "unknown": 0.5}
    assert cost_of(2, ["NVIDIA-A100", "NVIDIA-A100-80GB", ""], costs) == 11
    assert cost_of(2, ["NVIDIA-A100", "NVIDIA-A10"], costs) is None


def test_a_quota_must_have_room_for_all_pods_their_claims_and_those_in_flight():
    job = stored(spec={"volumes": [ephemeral()], "activeDeadlineSeconds": 60})
    pod, spec, gpus = pod_of(job), job["spec"]["template"]["spec"], "requests.nvidia.com/gpu"

    def verdict(key, hard, unborn=(), scopes=()):
        status = {"hard": {key: hard}, "used": {key: "2"}}
        quota = {"metadata": {"name": "q"}, "spec": {"scopes": scopes}, "status": status}
        found = over_quota([pod] * 3, spec, [quota], unborn)
        return found and found.message

    assert verdict(gpus, "8") is verdict(gpus, "7", scopes=["NotTerminating"]) is None
    assert f"needs 6 of {gpus}, and the ResourceQuota q is at 2 of 7." in verdict(
        gpus, "7", (), ["Terminating"]
    )
    assert "2 of 9, with 2 more in flight" in verdict(gpus, "9", [pod])
    assert "needs 30Gi of requests.storage" in verdict("requests.storage", "25Gi")
    assert "needs 3 of pods" in verdict("pods", "4")

import pytest

from reberth.api import names
from reberth.manifests import multi_cluster_objects
from tests.support.chart import helm, render


def test_chart_passes_strict_lint():
    result = helm("lint", "--strict")
    assert result.returncode == 0, result.stdout + result.stderr


def test_chart_renders_the_same_every_time_and_holds_no_certificate():
    first, second = helm("template").stdout, helm("template").stdout
    assert first == second
    assert "kind: MutatingWebhookConfiguration" in first
    assert "caBundle:" not in first
    assert "kind: Secret" not in first


def test_webhook_fails_open_and_never_sees_system_pods_or_its_own_servers():
    objects = render("--namespace", "elsewhere")
    gate, probe, route = objects["MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION]["webhooks"]
    for entry in gate, probe, route:
        assert (entry["failurePolicy"], entry["timeoutSeconds"]) == ("Ignore", 2)
        service = entry["clientConfig"]["service"]
        assert (service["namespace"], service["name"]) == ("elsewhere", names.WEBHOOK_SERVICE)
    [skipped] = gate["namespaceSelector"]["matchExpressions"]
    assert (skipped["operator"], skipped["values"]) == ("NotIn", [*names.SYSTEM_NAMESPACES, "elsewhere"])
    assert route["namespaceSelector"]["matchExpressions"] == [skipped]
    assert probe["namespaceSelector"]["matchLabels"] == {"kubernetes.io/metadata.name": "elsewhere"}
    assert probe["objectSelector"]["matchExpressions"] == [{"key": names.PROBE_LABEL, "operator": "Exists"}]


@pytest.mark.parametrize(("off", "left"), [("controller", "scheduler"), ("scheduler", "controller")])
def test_either_half_can_be_turned_off(off, left):
    objects = render("--set", f"{off}.enabled=false")
    assert [name for kind, name in objects if kind == "Deployment"] == [f"reberth-{left}"]
    assert [name for _, name in objects if off in name] == []
    has_webhook = ("MutatingWebhookConfiguration", names.WEBHOOK_CONFIGURATION) in objects
    assert has_webhook == (left == "controller")


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("controller.replicas=0", "replicas"),
        ("controller.replcas=2", "replcas"),
        ("extender.strategy=tight", "strategy"),
        ("hold.priority=2000000000", "priority"),
        ("gpuResources={gpu}", "gpuResources"),
        ("hold.labels.team=a b", "team"),
        ("webhook.port=443", "port"),
    ],
)
def test_schema_rejects_a_bad_value_by_name(setting, named):
    result = helm("template", "--set", setting)
    assert result.returncode != 0
    assert "schema" in result.stderr
    assert named in result.stderr


def pod_spec(objects, name, kind="Deployment"):
    return objects[kind, f"reberth-{name}"]["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    ("cluster", "tag"),
    [
        ("v1.33.4-eks-1a2b3c", "v1.33.4"),
        ("v1.34.1-gke.1829001", "v1.34.1"),
        ("v1.34.2+k3s1", "v1.34.2"),
        ("1.34", "v1.34.0"),
    ],
)
def test_scheduler_image_has_the_version_of_the_cluster(cluster, tag):
    scheduler = pod_spec(render("--kube-version", cluster), "scheduler")["containers"][0]
    assert scheduler["image"] == f"registry.k8s.io/kube-scheduler:{tag}"


@pytest.mark.parametrize(("cluster", "has_dra"), [("v1.33.4", False), ("v1.34.1-gke.1829001", True)])
def test_pods_with_claims_are_routed_and_packed_only_where_the_scheduler_has_dra(cluster, has_dra):
    objects = render("--kube-version", cluster)
    assert ("resourceClaims" in str(objects["MutatingWebhookConfiguration", "reberth"])) == has_dra
    assert ("prioritize-claims" in str(objects["ConfigMap", "reberth-scheduler"])) == has_dra


def test_no_pod_is_routed_without_the_scheduler():
    webhooks = render("--set=scheduler.enabled=false")["MutatingWebhookConfiguration", "reberth"]["webhooks"]
    assert [entry["name"] for entry in webhooks] == ["gate.reberth.dev", "probe.reberth.dev"]


def test_every_image_can_come_from_a_mirror_that_needs_a_secret():
    digest = "sha256:" + "0" * 64
    objects = render(
        f"--set=image.repository=mirror/reberth,image.digest={digest},scheduler.image.repository=mirror/scheduler",
        "--set=hold.image=mirror/pause,hold.labels.team=ml,imagePullSecrets[0].name=login",
    )
    specs = [
        pod_spec(objects, "controller"),
        pod_spec(objects, "scheduler"),
        pod_spec(objects, "cleanup", "Job"),
    ]
    for spec in specs:
        assert spec["imagePullSecrets"] == [{"name": "login"}]
        assert all(container["image"].startswith("mirror/") for container in spec["containers"])
    [controller] = specs[0]["containers"]
    assert controller["image"].endswith(f"@{digest}")
    assert {"--hold-image=mirror/pause", "--hold-label=team=ml", "--hold-pull-secret=login"} <= {
        *controller["args"]
    }


def test_with_cert_manager_the_controller_mounts_its_certificate_and_may_touch_no_secret():
    objects = render("--namespace=home", "--set=webhook.certManager.enabled=true")
    certificate = objects["Certificate", "reberth-webhook"]["spec"]
    assert certificate["dnsNames"] == [f"{names.WEBHOOK_SERVICE}.home.svc"]
    assert ("Issuer", certificate["issuerRef"]["name"]) in objects
    annotations = objects["MutatingWebhookConfiguration", "reberth"]["metadata"]["annotations"]
    assert annotations == {"cert-manager.io/inject-ca-from": "home/reberth-webhook"}
    assert {"name": "tls", "secret": {"secretName": certificate["secretName"]}} in pod_spec(
        objects, "controller"
    )["volumes"]
    rules = [
        rule for kind in ("Role", "ClusterRole") for rule in objects[kind, "reberth-controller"]["rules"]
    ]
    assert not {"secrets", "mutatingwebhookconfigurations"} & {name for r in rules for name in r["resources"]}


def test_namespaced_users_get_only_the_namespaced_resources():
    roles = render("--set=multiCluster.enabled=true").values()
    aggregated = [role for role in roles if "aggregate-to" in str(role["metadata"].get("labels"))]
    resources = {name for role in aggregated for rule in role["rules"] for name in rule["resources"]}
    assert resources == {"gpuprofiles", "jobtransfers", "transferreviews"}


def test_multi_cluster_has_no_flag_and_no_right_until_it_is_enabled():
    unsafe = "--set=multiCluster.allowUnsafeKubeconfigs=true"
    off, on = render(unsafe), render(unsafe, "--set=multiCluster.enabled=true")
    assert ("CustomResourceDefinition", "memberclusters.reberth.dev") in off
    assert on.keys() - off.keys() == {(i["kind"], i["metadata"]["name"]) for i in multi_cluster_objects()}
    before, after = (set(pod_spec(objects, "controller")["containers"][0]["args"]) for objects in (off, on))
    assert after - before == {"--multi-cluster", "--allow-unsafe-kubeconfigs"}


def test_scheduler_gets_its_feature_gates_and_only_booleans():
    gates = ("--set", "scheduler.featureGates.VolumeLimitScaling=true,scheduler.featureGates.Other=false")
    scheduler = render(*gates)["Deployment", "reberth-scheduler"]["spec"]["template"]["spec"]["containers"][0]
    assert scheduler["args"][-2:] == [
        "--feature-gates=Other=false",
        "--feature-gates=VolumeLimitScaling=true",
    ]
    assert "featureGates" in helm("template", "--set", "scheduler.featureGates.Other=yes").stderr


def test_guard_is_on_unless_turned_off_and_then_takes_its_right_along():
    assert ("ValidatingAdmissionPolicyBinding", "reberth-guard") in render("--set", "drain.guard=null")
    assert "guard" not in helm("template", "--set", "drain.guard=false").stdout

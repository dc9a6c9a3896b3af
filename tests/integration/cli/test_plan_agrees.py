"""`reberth plan` on the real control plane: live, from a saved file, and beside `dryRun`."""

from reberth.views.saved.shapes import SAVE_COMMAND
from tests.support import build
from tests.support.cli import complaint, kubeconfig_through_proxy, planned


def agreed(cluster, folder, *flags, **spec):
    """The answer for n1, having checked that every way of asking gives it."""

    def essence(status):
        risks = [line for line in status["warnings"] if not line.startswith(("The file has", "This saves"))]
        return risks, [status.get(key) for key in ("phase", "nodes", "moves", "blockers", "optimal")]

    live = planned("n1", "--kubeconfig", kubeconfig_through_proxy(cluster, folder), *flags)
    assert {request.method for request in cluster.proxy.requests} == {"GET"}
    save = SAVE_COMMAND.partition(" > ")[0].split()[1:]
    for form in "json", "yaml":
        saved = cluster.kubectl(*save, "-o", form).stdout
        assert essence(planned("n1", "-f", "-", *flags, stdin=saved)) == essence(live)
    assert cluster.controller.running
    name = cluster.drain("n1", dryRun=True, **spec)
    assert essence(cluster.wait_drain(name)) == essence(live)
    cluster.delete("NodeDrain", name)
    return live


def test_all_agree_on_a_plan_with_budgets_volumes_and_affinity(cluster, tmp_path):
    for name, gpu, zone in ("n1", 8, "a"), ("n2", 2, "b"), ("n3", 4, "a"), ("n4", 8, "b"):
        cluster.node(name, gpu=gpu, zone=zone)
    apart = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    cluster.deployment("web", gpu=1, on=["n1", "n2"], spec={"affinity": affinity})
    cluster.stateful_set("db", gpu=4, on="n1", spec={"volumes": [cluster.volume("data", zone="a")]})
    cluster.job("train", gpu=1, on="n1")
    cluster.budget("web", min_available=1)

    status = agreed(cluster, tmp_path)

    targets = {move["workload"]: move["targetNode"] for move in status["moves"]}
    assert (targets["StatefulSet/db"], targets["Deployment/web"], len(targets)) == ("n3", "n4", 3)
    bare = planned("n1", "-f", "-", stdin=cluster.kubectl("get", "nodes,pods", "-A", "-o", "yaml").stdout)
    assert {move["workload"] for move in bare["moves"] if move["targetNode"]} == targets.keys()


def test_all_agree_on_a_refusal_and_on_a_partial_plan(cluster, tmp_path):
    cluster.nodes(n1=8, n2=3)
    for app, gpu in ("large", 4), ("guarded", 1), ("small", 1):
        cluster.deployment(app, gpu=gpu, on="n1")
    cluster.budget("guarded", min_available=1)
    cluster.pod("bare", on="n1")

    refused = agreed(cluster, tmp_path)
    reasons = {"InsufficientGPU", "DisruptionBudget", "NoController"}
    assert ({found["reason"] for found in refused["blockers"]}, refused["moves"]) == (reasons, [])

    partial = agreed(cluster, tmp_path, "--allow-partial", allowPartial=True)
    assert {found["reason"] for found in partial["blockers"]} == reasons
    assert [move["workload"] for move in partial["moves"]] == ["Deployment/small"]

    surging = agreed(cluster, tmp_path, "--move-strategy=SurgeFirst", moveStrategy="SurgeFirst")
    assert {found["reason"] for found in surging["blockers"]} == reasons - {"DisruptionBudget"}


def test_it_applies_the_pod_rules_of_an_installed_controller(cluster):
    cluster.nodes(n1=8, n2=8)
    cluster.pod("bare", on="n1")
    container = build.container(args=['--pod-rules=[{"action":"Skip"}]'])
    cluster.create(build.deployment("reberth-controller", replicas=0, spec={"containers": [container]}))
    status = planned("n1", "--kubeconfig", cluster.kubeconfig)
    assert [move["action"] for move in status["moves"]] == ["Skip"]


def test_it_names_the_permission_or_the_resource_that_is_missing(cluster, tmp_path):
    path = cluster.client.path("ServiceAccount", cluster.namespace, "default", "token")
    token = cluster.client.request("POST", path, {"spec": {}})["status"]["token"]
    nobody = cluster.sandbox.credentials.write_kubeconfig(tmp_path / "nobody", cluster.sandbox.url, token)
    assert "lacks the permission to list nodes across the" in complaint("plan", "n1", "--kubeconfig", nobody)

    proxied = kubeconfig_through_proxy(cluster, tmp_path)
    cluster.proxy.fail(404, "GET", "/nodedrains")
    assert "has no NodeDrain resource" in complaint("drain", "n1", "--kubeconfig", proxied)
    cluster.proxy.cut()
    assert "Cannot reach the API server" in complaint("plan", "n1", "--kubeconfig", proxied)

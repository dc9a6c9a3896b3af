"""`reberth report` on the real control plane."""

import json

from reberth.views.saved.shapes import SAVE_COMMAND
from tests.support.cli import complaint, kubeconfig_through_proxy, planned, reberth


def report(*arguments, stdin=None):
    result = reberth("report", "-o", "json", *arguments, stdin=stdin)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_report_reads_once_writes_nothing_and_agrees_with_plan(cluster, tmp_path):
    cluster.nodes(a=8, b=8, c=8, d=8)
    cluster.deployment("web", gpu=4, on=["a", "b"])
    cluster.deployment("large", gpu=8, on="c")
    cluster.stateful_set("db", gpu=5, on="d")
    cluster.budget("db", min_available=1)
    cluster.pod("train", gpu=8)
    cluster.wait_unschedulable("train")
    proxied = ["--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path)]

    found = report(*proxied)

    assert {request.method for request in cluster.proxy.requests} == {"GET"}
    paths = [request.path for request in cluster.proxy.requests]
    assert len(paths) == len(set(paths))
    assert [node["drainable"] for node in found["nodes"]] == [True, True, False, False]
    for node in found["nodes"]:
        status = planned(node["name"], *proxied)
        assert (node["restarts"], node["blockers"]) == (status["restarts"], status["blockers"])
    assert [change["kind"] for change in found["nodes"][3]["wayOut"]["changes"]] == ["LiftBudget", "AddNode"]
    starts = [start["name"] for start in found["defragWithConsent"]["starts"]]
    assert starts == [f"Pod {cluster.namespace}/train"]
    saved = cluster.kubectl(*SAVE_COMMAND.partition(" > ")[0].split()[1:]).stdout
    assert report("-f", "-", stdin=saved)["nodes"] == found["nodes"]


def test_empty_cluster_has_a_report_and_a_missing_permission_is_named(cluster, tmp_path):
    proxied = ["--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path)]
    assert report(*proxied)["nodes"] == []
    assert reberth("report", *proxied).stdout == "The cluster has no nodes.\n"

    path = cluster.client.path("ServiceAccount", cluster.namespace, "default", "token")
    token = cluster.client.request("POST", path, {"spec": {}})["status"]["token"]
    nobody = cluster.sandbox.credentials.write_kubeconfig(tmp_path / "nobody", cluster.sandbox.url, token)
    assert "lacks the permission to list nodes" in complaint("report", "--kubeconfig", nobody)


def test_report_goes_on_without_the_right_to_list_services(cluster, tmp_path):
    cluster.nodes(a=8, b=8)
    cluster.deployment("web", gpu=4, on="a")
    cluster.budget("web", min_available=1)
    proxied = ["--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path)]
    assert report("a", *proxied)["nodes"][0]["wayOut"]["flags"] == ["--move-strategy", "SurgeFirst"]

    cluster.proxy.fail(403, "GET", "/services", times=None)
    found = report("a", *proxied)

    assert [change["kind"] for change in found["nodes"][0]["wayOut"]["changes"]] == ["LiftBudget"]
    assert any("Not allowed to list Services" in warning for warning in found["warnings"])

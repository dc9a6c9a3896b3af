"""`reberth top`."""

import json

from reberth.api import names
from tests.integration.cli.calls import complaint, kubeconfig_through_proxy, reberth
from tests.support import build


def saved(*objects):
    return json.dumps({"kind": "List", "items": objects})


def top(*arguments, stdin=None):
    result = reberth("top", *arguments, stdin=stdin)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "json" in arguments else result.stdout


def reasons(report):
    return {found["pod"]: found["reason"] for found in report["waiting"]}


def test_top_only_reads_and_explains_the_pods_that_the_scheduler_refuses(cluster, tmp_path):
    cluster.nodes(a=8, b=8)
    cluster.pod("first", gpu=5, cpu=60, on="a")
    cluster.pod("second", gpu=6, on="b")
    apart = {"labelSelector": {}, "topologyKey": "kubernetes.io/hostname"}
    alone = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    refused = {
        "TooBig": {"gpu": 9},
        "ClusterFull": {"gpu": 6},
        "Fragmented": {"gpu": 4},
        "NodeResourcesFit": {"gpu": 3, "cpu": 8},
        "NodeAffinity": {"gpu": 1, "node_selector": {"pool": "none"}},
        "InterPodAffinity": {"gpu": 1, "spec": {"affinity": alone}},
        "VolumeBinding": {"gpu": 1, "spec": {"volumes": [cluster.volume("far", zone="elsewhere")]}},
    }
    others = {
        "Gated": {"gpu": 1, "spec": {"schedulingGates": [{"name": "example.com/quota"}]}},
        "Fits": {"gpu": 1, "scheduler": "absent"},
    }
    for reason, keywords in (refused | others).items():
        cluster.pod(reason.lower(), **keywords)
    cluster.pod("no-gpu", cpu=1000)
    for reason in refused:
        cluster.wait_unschedulable(reason.lower())

    report = top("-o", "json", "--kubeconfig", kubeconfig_through_proxy(cluster, tmp_path))

    assert reasons(report) == {reason.lower(): reason for reason in refused | others}
    [pool] = report["gpus"]
    assert [pool[key] for key in ("total", "used", "free", "stranded", "largestFit")] == [16, 11, 5, 5, 3]
    assert {request.method for request in cluster.proxy.requests} == {"GET"}
    everything = cluster.kubectl("get", "-A", "-o", "json", "no,po,ns,pvc,pv,csinodes").stdout
    assert top("-o", "json", "-f", "-", stdin=everything)["waiting"] == report["waiting"]


def test_holds_closed_nodes_and_other_kinds_of_gpu_are_counted_apart():
    hold = {"gpu": 2, "node": "a", "labels": {names.HOLD_LABEL: "x"}}
    stdin = saved(
        build.node("a", labels={"pool": "x"}),
        build.node("b", unschedulable=True),
        build.node("c", gpu=0, resources={"amd.com/gpu": 4}),
        build.node("d", gpu=6, pods=1),
        build.pod("hold", namespace=names.DEFAULT_NAMESPACE, **hold),
        build.pod("lookalike", **hold),
        build.pod("filler", node="d"),
        build.pod("whole", gpu=8),
    )

    text = top("-f", "-", stdin=stdin)

    assert "22 GPUs on 3 nodes: 2 used, 2 held, 10 free (10 stranded), 8 idle on closed nodes." in text
    assert "Largest pod that still fits: 4 GPUs." in text
    assert "Largest pod that still fits: 4 amd.com/gpu." in text
    assert "at most 6 on one. Where there is room, it does not tolerate a cordon (1 node)" in text
    chosen = top("-f", "-", "-l", "pool=x", "-o", "json", stdin=stdin)
    assert [node["name"] for pool in chosen["gpus"] for node in pool["nodes"]] == ["a"]
    assert reasons(chosen) == {"whole": "Fragmented"}


def test_thousand_nodes_fit_on_one_screen():
    nodes = [build.node(f"n{i:03}") for i in range(1000)]
    running = [build.pod(f"p{i}", gpu=1 + i % 8, node=f"n{i:03}") for i in range(1000)]
    stdin = saved(*nodes, *running, *(build.pod(f"w{i:03}", gpu=8) for i in range(500)))

    text = top("-f", "-", stdin=stdin)

    assert len(text.splitlines()) < 30
    assert "n000 and 124 more" in text
    assert "default/w000 and 499 more" in text
    assert len(top("-f", "-", "--all", stdin=stdin).splitlines()) > 1500


def test_bad_input_and_a_missing_cluster_get_one_line(tmp_path):
    stdin = saved(build.node("a"), build.pod("p"))
    assert "kubeconfig" in complaint("top")
    assert "No node matches pool=x" in complaint("top", "-f", "-", "-l", "pool=x", stdin=stdin)
    assert "not a label selector" in complaint("top", "-l", "=")
    assert "reads no cluster" in complaint("top", "-f", "-", "--context", "x")
    assert "Cannot read" in complaint("top", "-f", tmp_path / "absent")

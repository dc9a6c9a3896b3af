"""`reberth top`."""

from tests.support.cli import kubeconfig_through_proxy, top, waiting_reasons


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

    assert waiting_reasons(report) == {reason.lower(): reason for reason in refused | others}
    [pool] = report["gpus"]
    assert [pool[key] for key in ("total", "used", "free", "stranded", "largestFit")] == [16, 11, 5, 5, 3]
    assert {request.method for request in cluster.proxy.requests} == {"GET"}
    everything = cluster.kubectl("get", "-A", "-o", "json", "no,po,ns,pvc,pv,csinodes").stdout
    assert top("-o", "json", "-f", "-", stdin=everything)["waiting"] == report["waiting"]

"""The chart's `extender.cpuPods`, with its own scheduler configuration, flags and routing rule."""

import json

import yaml

from reberth.api import names
from tests.integration.extender.calls import wait_until_seen
from tests.support import build
from tests.support.chart import render
from tests.support.cli import reberth

OURS = names.SCHEDULER_NAME
ON = "--set=extender.cpuPods=true,extender.strategy=keep-whole"


def test_a_pod_with_no_gpu_lands_where_it_strands_none(cluster, tmp_path):
    objects, box = render(ON), cluster.sandbox
    specs = [item["spec"]["template"]["spec"] for (kind, _), item in objects.items() if kind == "Deployment"]
    assert not any("schedulerName" in spec for spec in specs)
    [args] = (each["args"] for spec in specs for each in spec["containers"] if each["name"] == "extender")
    [charted] = yaml.safe_load(objects["ConfigMap", "reberth-scheduler"]["data"]["config.yaml"])["extenders"]
    printed = yaml.safe_load(reberth("scheduler-config", "--cpu-pods", "--url", box.extender.url).stdout)
    assert printed["extenders"] == [charted | {"urlPrefix": box.extender.url}]

    config = json.loads(box.reberth_scheduler.kubeconfig.with_suffix(".json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"extenders": printed["extenders"]}))
    cluster.create(build.node("lean", gpu=8, cpu=96))
    cluster.create(build.node("rich", gpu=2, cpu=64))
    box.extender.restart(*(flag for flag in args if flag.startswith(("--strategy", "--cpu-pods"))))
    box.reberth_scheduler.restart(f"--config={tmp_path / 'config.json'}")
    wait_until_seen(cluster, "lean", "rich")
    cluster.pod("train", gpu=1, cpu=12, scheduler=OURS, wait=True)
    cluster.pod("ours", cpu=16, scheduler=OURS, wait=True)
    cluster.pod("theirs", cpu=16, wait=True)
    assert [cluster.where(name) for name in ("train", "ours", "theirs")] == [["rich"], ["rich"], ["lean"]]

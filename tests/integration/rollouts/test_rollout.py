"""A NodeRollout and `reberth roll` on the real control plane."""

import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import yaml

from reberth.api import names
from reberth.sandbox.errors import RequestFailed
from tests.integration.drain.scenes import cordoned
from tests.support import build
from tests.support.cli import PROGRAM, draining

EXAMPLE = Path(__file__).parents[3] / "examples" / "node-rollout.yaml"
NODES = ["n1", "n2", "n3"]


def pool(cluster, name="a"):
    for node in NODES:
        cluster.node(node, labels={"pool": name})


def status_of(cluster, name="roll"):
    return cluster.get("NodeRollout", name).get("status", {})


def wait_phase(cluster, phase, name="roll"):
    cluster.wait_for(
        lambda: status_of(cluster, name).get("phase") == phase, f"{name} to be {phase}", timeout=120
    )
    return status_of(cluster, name)


def ready_nodes(cluster):
    return [
        node["metadata"]["name"] for node in cluster.list("Node", labels=f"{names.MAINTENANCE_LABEL}=ready")
    ]


def answer(cluster, node, value="done"):
    cluster.kubectl("label", "node", node, f"{names.MAINTENANCE_LABEL}={value}", "--overwrite")


def rolling(cluster, folder, *arguments):
    return draining(folder, cluster.kubeconfig, "-l", "pool=a", *arguments, verb="roll")


def assert_clean(cluster):
    cluster.wait_for(lambda: not any(node["spec"] for node in cluster.list("Node")), "no taint or cordon")
    assert cluster.list("Node", labels=names.MAINTENANCE_LABEL) == []
    cluster.observer.assert_no_harm()


def test_the_command_stops_at_a_failure_and_goes_on_when_it_is_run_again(cluster, controller, tmp_path):
    pool(cluster)
    cluster.deployment("web", gpu=6, on=["n2", "n3"])
    cluster.budget("web", max_unavailable=1)
    log, broken = tmp_path / "log", tmp_path / "n2"
    broken.touch()
    script = (
        "--",
        "sh",
        "-c",
        f'echo "upgrading $1"; echo $REBERTH_NODE >> {log}; test ! -e {tmp_path}/$1',
        "sh",
    )

    with rolling(cluster, tmp_path, *script) as first:
        first.ends_with(1)
    assert "n2 | upgrading n2" in first.output
    assert ("n2  sh exited with 1" in first.output, [cordoned(cluster, n) for n in NODES]) == (
        True,
        [False, True, False],
    )
    broken.unlink()
    with rolling(cluster, tmp_path, "-o", "json", *script) as second:
        second.ends_with(0)

    assert log.read_text().split() == ["n1", "n2", "n2", "n3"]
    assert (json.loads(second.stdout)["restarts"], len(cluster.observer.evicted())) == (2, 2)
    assert len(cluster.wait_ready("web", 2)) == 2
    assert_clean(cluster)
    with rolling(cluster, tmp_path, *script) as third:
        third.ends_with(0)
    assert ("Nothing was done" in third.output, len(log.read_text().split())) == (True, 4)
    with rolling(cluster, tmp_path, "--name=again", "--max-unavailable=3", "--dry-run") as preview:
        preview.ends_with(0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP], ids=["Ctrl-C", "hang-up"])
def test_a_signal_lets_the_command_finish_and_pauses_and_a_time_out_ends_it(
    cluster, controller, tmp_path, ending
):
    pool(cluster)
    waits = ("--", "sh", "-c", f"echo begun; until test -e {tmp_path}/{{}}; do sleep 0.1; done")
    with rolling(cluster, tmp_path, "--name=roll", "--gangs=Restart", "--reason=kept", *waits) as first:
        first.wait_for("n1 | begun")
        first.process.send_signal(ending)
        first.wait_for("Pausing after this step")
        cluster.wait_for(lambda: cluster.get("NodeRollout", "roll")["spec"]["paused"])
        (tmp_path / "n1").touch()
        first.ends_with(1)
    assert (wait_phase(cluster, "Paused")["progress"], cordoned(cluster, "n1")) == ("1/3", False)

    with rolling(cluster, tmp_path, "--maintenance-timeout=1s", "--gangs=Refuse", *waits) as second:
        second.ends_with(1)

    options = cluster.get("NodeRollout", "roll")["spec"]["drain"]
    assert (options["gangs"], options["reason"]) == ("Refuse", "kept")
    assert "Going on with noderollout/roll" in second.output
    assert (status_of(cluster)["failure"]["reason"], cordoned(cluster, "n2")) == ("MaintenanceTimedOut", True)


@pytest.mark.parametrize("channel", [os.pipe, os.openpty], ids=["pipe", "terminal"])
def test_closed_output_lets_the_command_finish_and_pauses_a_rollout_written_as_yaml(
    cluster, controller, tmp_path, channel
):
    pool(cluster)
    cluster.create(build.node_rollout())
    script = f"touch {tmp_path}/begun; until test -e {tmp_path}/{{}}; do echo busy; sleep 0.1; done"
    reader, writer = channel()
    arguments = [f"--kubeconfig={cluster.kubeconfig}", "-l", "pool=a", "--", "sh", "-c", script]
    process = subprocess.Popen([*PROGRAM, "roll", *arguments], stdout=writer, stderr=writer)
    try:
        os.close(writer)
        cluster.wait_for((tmp_path / "begun").exists)
        os.close(reader)
        cluster.wait_for(lambda: cluster.get("NodeRollout", "roll")["spec"]["paused"])
        (tmp_path / "n1").touch()
        assert (wait_phase(cluster, "Paused")["progress"], len(cluster.list("NodeRollout"))) == ("1/3", 1)
        assert process.wait(60) != 0
    finally:
        (tmp_path / "n1").touch()
        process.kill()
        process.wait()


def test_a_job_that_could_not_spare_all_of_its_pods_is_waited_for_with_its_retry_unspent(cluster, controller):
    pool(cluster)
    cluster.job("batch", gpu=8, on=["n1", "n2"], backoff_limit=1, labels={names.MOVABLE_LABEL: "true"})
    cluster.create(build.node_rollout())
    cluster.wait_for(lambda: ready_nodes(cluster) == ["n3"])
    answer(cluster, "n3")

    assert {found["reason"] for found in wait_phase(cluster, "Waiting")["blockers"]} == {"JobWouldFail"}
    assert cluster.observer.evicted() == []

    cluster.patch("Job", "batch", {"spec": {"backoffLimit": 2}})
    cluster.wait_for(cluster.observer.evicted)


def test_example_pauses_a_gang_that_fills_its_pool_and_no_rival_takes_its_room(cluster, controller):
    pool(cluster, "a100")
    gang = {"labels": {names.GANG_LABEL: "train"}, "fields": {"completionMode": "Indexed"}}
    cluster.job("train", gpu=8, on=NODES, backoff_limit=0, **gang)
    cluster.pod("rival", gpu=8)
    cluster.pod("tolerant", gpu=8, tolerations=[{"operator": "Exists"}])
    rollout = yaml.safe_load(EXAMPLE.read_text())
    rollout["spec"]["window"] |= {"start": "00:00", "end": "00:00"}
    cluster.create(rollout)

    cluster.wait_for(lambda: ready_nodes(cluster) == NODES)
    assert (cluster.where(), cluster.holds()) == ([], [])
    cluster.create(build.daemon_set("driver", tolerations=[{"key": "node.kubernetes.io/unschedulable"}]))
    cluster.wait_ready("driver", 3)
    cluster.sandbox.controller.restart()
    for node in NODES:
        answer(cluster, node)

    assert wait_phase(cluster, "Succeeded", "driver-580")["restarts"] == 3
    assert (cluster.where("train"), cluster.get("Job", "train")["status"].get("failed", 0)) == (NODES, 0)
    assert_clean(cluster)


@pytest.mark.parametrize("scheduler", ["default-scheduler", names.SCHEDULER_NAME])
def test_new_pods_go_to_a_serviced_node_whichever_way_their_scheduler_packs(
    cluster, controller, extender, scheduler
):
    pool(cluster)
    cluster.pod("snug", gpu=5, on="n2")
    cluster.pod("small", cpu=1, on="n3")
    cluster.create(build.node_rollout())
    cluster.wait_for(lambda: ready_nodes(cluster) == ["n1"])
    cluster.patch("NodeRollout", "roll", {"spec": {"paused": True}})
    answer(cluster, "n1")
    wait_phase(cluster, "Paused")

    cluster.deployment("new", replicas=4, gpu=2, scheduler=scheduler)

    cluster.wait_ready("new", 4)
    assert Counter(cluster.where("new")) == {"n1": 4}
    cluster.pod("overflow", gpu=2, scheduler=scheduler, wait=True)
    cluster.kubectl("delete", "noderollout", "roll")
    assert_clean(cluster)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"nodeSelector": {}}, "would drain every node"),
        ({"maxUnavailable": 0}, "from 1 up"),
        ({"maxUnavailable": "8"}, "or a percentage"),
        ({"drain": {"dryRun": True}}, "set dryRun beside drain"),
        ({"drain": {"cordon": "External"}}, "leave out drain.cordon"),
        ({"maintenanceTimeout": "0s"}, "above zero"),
    ],
)
def test_the_api_server_refuses_a_spec_that_makes_no_sense(cluster, spec, words):
    with pytest.raises(RequestFailed, match=words):
        cluster.create(build.node_rollout(**spec))

"""`reberth cleanup` with transfers in flight, and no more rights than the chart's hook has."""

import re
import shlex
from concurrent.futures import ThreadPoolExecutor

from reberth.api import names
from reberth.sandbox.kubelet.behaviour import NodeFault
from tests.integration.cleanup import test_cleanup
from tests.integration.multi_cluster import scenes
from tests.support.cli import reberth

cleanup = test_cleanup.cleanup


def stop_controller(hub):
    hub.sandbox.controller.kill()
    hub.delete("Lease", names.CONTROLLER_LEASE, names.DEFAULT_NAMESPACE)


def suspended(cluster):
    return [job["metadata"]["name"] for job in cluster.list("Job") if job["spec"]["suspend"]]


def test_the_controller_withdraws_what_is_undecided_and_a_running_clone_stays(hub, remote, cleanup):
    remote.nodes(r1=4)
    scenes.join(hub, remote)
    hub.job("won", gpu=1)
    scenes.wait_phase(hub, scenes.transfer(hub, "won", name="won"), "Running")
    remote.sandbox.set_fault("r1", NodeFault.NEVER_STARTS)
    policy = {"apiVersion": names.API_VERSION, "kind": "BalancePolicy", "metadata": {"name": "p"}}
    hub.create(policy | {"spec": {"pendingFor": "0s"}})
    hub.job("undecided", gpu=1)
    remote.wait_for(lambda: remote.where("undecided"))

    with ThreadPoolExecutor() as pool:
        report = pool.submit(cleanup, "--stop-controller")
        hub.wait_for(lambda: suspended(hub) == ["won"] and len(hub.list("JobTransfer")) == 1)
        hub.wait_for(lambda: hub.get("BalancePolicy", "p")["status"]["conditions"][0]["reason"] == "Paused")
        stop_controller(hub)  # as its Deployment would

    steps = {(step["kind"], step["action"]) for step in report.result()["steps"]}
    assert steps >= {("JobTransfer", "cancel"), ("BalancePolicy", "end its pause")}
    assert not hub.get("BalancePolicy", "p")["metadata"].get("annotations")
    assert [(t["metadata"]["name"], t["status"]["phase"]) for t in hub.list("JobTransfer")] == [
        ("won", "Running")
    ]
    assert (suspended(hub), suspended(remote), remote.find("Job", "undecided")) == (["won"], [], None)


def test_with_no_controller_only_a_job_whose_clone_was_never_released_is_resumed(hub, remote, cleanup):
    remote.nodes(r1=4)
    remote.sandbox.set_fault("r1", NodeFault.NEVER_STARTS)
    proxy = scenes.join(hub, remote)
    for job, mode in ("competing", "Compete"), ("released", "StopOriginal"):
        hub.job(job, gpu=1)
        scenes.transfer(hub, job, name=job, mode=mode)
    remote.wait_for(lambda: len(remote.where()) == 2)
    hub.job("prepared", gpu=1)
    created = proxy.after_write(hub.sandbox.controller.kill, path="/jobs")
    scenes.transfer(hub, "prepared", name="prepared")
    created.wait()
    hub.wait_for(lambda: not hub.sandbox.controller.running)
    stop_controller(hub)
    assert (suspended(hub), suspended(remote)) == (["prepared", "released"], ["prepared"])

    left = {step["name"].partition("/")[2]: step["reason"] for step in cleanup(code=1)["left"]}
    assert (suspended(hub), hub.list("JobTransfer")) == (["competing", "released"], [])
    for job in suspended(hub):
        assert f"may run as cloud/{hub.namespace}/{job}. The original is left suspended" in left[job]
        assert hub.get("Job", job)["metadata"]["annotations"][names.UNSETTLED_ANNOTATION] == left[job]

    for command, where in re.findall(r"`kubectl (.*?)` in (\w+)", " ".join(left.values())):
        if not command.startswith("delete job "):  # that is for a clone that runs
            {"local": hub, "cloud": remote}[where].kubectl(*shlex.split(command))
    assert (suspended(hub), remote.list("Job")) == ([], [])
    assert cleanup()["steps"] == []


def test_a_cluster_with_no_crds_has_nothing_left(bare_sandboxes):
    result = reberth("cleanup", f"--kubeconfig={bare_sandboxes('remote').sandbox.kubeconfig}")
    assert (result.exit_code, result.output) == (0, "Nothing is left.\n")

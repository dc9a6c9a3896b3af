"""`reberth sandbox --fleet`, as a user meets it."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from reberth.sandbox.fleet.running import first_node_of
from tests.support.cli import PROGRAM, top

pytestmark = pytest.mark.control_plane


def test_the_fleet_runs_and_a_gang_runs_again_once_its_node_is_drained():
    def kubectl(*arguments, user="kubeconfig"):
        command = [paths["kubectl"], f"--kubeconfig={paths[user]}", f"--cache-dir={folder / 'cache'}"]
        return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=60).stdout

    def pods(*arguments):
        return json.loads(kubectl("get", "pods", "--all-namespaces", "--output=json", *arguments))["items"]

    start = [*PROGRAM, "sandbox", "--fleet", "--output=json"]
    with subprocess.Popen(start, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            paths = json.loads(sandbox.stdout.readline())
            folder, admin = Path(paths["kubeconfig"]).parent, f"--kubeconfig={paths['kubeconfig']}"
            assert Counter(pod["status"]["phase"] for pod in pods()) == {"Running": 74, "Pending": 7}
            assert "320 GPUs on 40 nodes: 288 used" in top(admin)
            assert "job.batch/sweep" in kubectl("get", "jobs", "--output=name", user="userKubeconfig")
            assert kubectl("auth", "can-i", "list", "nodes", user="userKubeconfig") == "no\n"

            node, before = first_node_of("vision"), pods("--selector=app=vision")
            drain = [*PROGRAM, "drain", node, admin, "--gangs=Restart", "--max-extra-moves=2"]
            subprocess.run(drain, check=True, timeout=120)

            after = pods("--selector=app=vision")
            assert [pod["status"]["phase"] for pod in after] == ["Running"] * 4
            assert not {pod["metadata"]["uid"] for pod in before} & {pod["metadata"]["uid"] for pod in after}
            assert node not in {pod["spec"]["nodeName"] for pod in after}
        finally:
            sandbox.terminate()
    assert sandbox.returncode == 0
    assert not folder.exists()

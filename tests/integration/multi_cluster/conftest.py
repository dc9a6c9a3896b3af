"""`hub` runs Reberth with --multi-cluster. `remote` and `third` are clusters with nothing of it."""

import subprocess
import sys
from contextlib import ExitStack
from functools import cache

import pytest

pytest.register_assert_rewrite("tests.integration.multi_cluster.scenes")

from reberth.sandbox.members import FLAG, admit_locally  # noqa: E402
from tests.integration.multi_cluster import scenes  # noqa: E402
from tests.integration.multi_cluster.users import Editor  # noqa: E402
from tests.support.cli import Running  # noqa: E402
from tests.support.cluster import Cluster  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402
from tests.support.shared import SharedSandbox  # noqa: E402


@pytest.fixture(scope="package")
def bare_sandboxes():
    """Takes a name, and gives a further control plane with nothing of Reberth. Idle ones cost too."""
    with ExitStack() as stack:
        yield cache(lambda _name: SharedSandbox(stack.enter_context(Sandbox(strict=True, bare=True))))


@pytest.fixture(scope="package")
def _multi_cluster(shared_sandbox):
    with shared_sandbox.multi_cluster():
        yield


@pytest.fixture
def hub(_multi_cluster, cluster):
    """Its controller is behind `hub.proxy`, and leads."""
    admit_locally(cluster.sandbox, cluster.namespace)
    cluster.proxy_controller(FLAG)
    scenes.wait_member(cluster, "local")
    cluster.proxy.requests.clear()
    return cluster


@pytest.fixture
def remote(hub, bare_sandboxes):
    cluster = Cluster(bare_sandboxes("remote"), hub.namespace)
    yield cluster
    cluster.close()


@pytest.fixture
def third(hub, bare_sandboxes):
    cluster = Cluster(bare_sandboxes("third"), hub.namespace)
    yield cluster
    cluster.close()


@pytest.fixture
def editor(hub, tmp_path):
    return Editor(hub, tmp_path)


@pytest.fixture
def transfer(user, tmp_path):
    """Starts `reberth transfer` as a process, with the kubeconfig that the module has as `user`."""
    processes = []

    def start(*arguments):
        out, err = (tmp_path / f"{stream}-{len(processes)}" for stream in ("stdout", "stderr"))
        command = [sys.executable, "-c", "from reberth.cli.main import main; main()", "transfer", *arguments]
        with out.open("w") as stdout, err.open("w") as stderr:
            processes.append(
                subprocess.Popen([*command, f"--kubeconfig={user}"], stdout=stdout, stderr=stderr)
            )
        return Running(processes[-1], out, err)

    yield start
    for process in processes:
        process.kill()
        process.wait()

"""Fixtures for tests on the real control plane. Each pytest process starts one, when a test first asks."""

import gc

import pytest

pytest.register_assert_rewrite("tests.support")

from reberth.sandbox.client import Client  # noqa: E402
from reberth.sandbox.control_plane import ControlPlane  # noqa: E402
from tests.support.cluster import Cluster  # noqa: E402
from tests.support.sampling import SampleDone  # noqa: E402
from tests.support.sandbox import Sandbox  # noqa: E402
from tests.support.shared import SharedSandbox  # noqa: E402

_CONTROL_PLANE_FIXTURES = {"shared_sandbox", "bare_sandboxes"}
_SLOW_FIRST = (
    "tests/browser/",
    "tests/integration/gangs/",
    "tests/integration/drain/test_crashes.py",
    "tests/integration/multi_cluster/",
    "tests/integration/drain/test_faults.py",
    "tests/integration/rollouts/",
    "tests/integration/sandbox/test_fleet.py",
    "tests/soak/test_soak.py",
    "tests/unit/simulation/test_mixed_gpus.py",
    "tests/compat/test_surface.py",
    "tests/unit/planner/",
    "tests/unit/placement/",
    "tests/unit/library/",
)
"""The slowest tests with a control plane, and then the slowest without."""
_LOGS = pytest.StashKey[dict]()


def _needs_control_plane(item):
    return item.get_closest_marker("control_plane") is not None


def _start_order(item):
    """Returns a sort key that leaves the quickest tests for last, so that the workers finish together."""
    slow = (place for place, path in enumerate(_SLOW_FIRST) if item.nodeid.startswith(path))
    return not _needs_control_plane(item), next(slow, len(_SLOW_FIRST))


def _worker_group(item):
    """Returns the name of the tests that stay on one worker: a file, or those that share member clusters."""
    together = item.path.parent.name == "multi_cluster" and item.path.stem != "test_faults"
    return "members" if together else item.nodeid.partition("::")[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks, groups and sorts the tests. Unit tests have no group, so any free worker takes them."""
    for item in items:
        if _CONTROL_PLANE_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.control_plane)
        if _needs_control_plane(item):
            item.add_marker(pytest.mark.xdist_group(_worker_group(item)))
    items.sort(key=_start_order)


def pytest_collection_finish():
    """Spares the garbage collector the imported modules, and runs it less often."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Fails an unmarked test that builds a control plane in this process, itself or through a fixture."""

    def refuse(*_, **__):
        pytest.fail("This test starts a control plane. Mark it with @pytest.mark.control_plane.")

    with pytest.MonkeyPatch.context() as patch:
        if not _needs_control_plane(item):
            patch.setattr(ControlPlane, "__init__", refuse)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call():
    try:
        return (yield)
    except SampleDone:
        return True


@pytest.fixture(autouse=True, scope="session")
def _no_real_cluster(tmp_path_factory):
    """A test that forgets to pass its kubeconfig must not find the developer's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(tmp_path_factory.getbasetemp() / "no-kubeconfig"))
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        patch.setenv("GOGC", "400")  # the control planes then take more memory, and less time
        yield


@pytest.fixture(scope="session")
def shared_sandbox():
    with Sandbox(extender=False, controller=False, strict=True) as sandbox:
        shared = SharedSandbox(sandbox)
        yield shared
        shared.controller_proxy.close()


@pytest.fixture
def cluster(shared_sandbox, request):
    logs = {process: process.log for process in shared_sandbox.sandbox.processes}
    request.node.stash[_LOGS] = {process: log.stat().st_size for process, log in logs.items() if log.exists()}
    cluster = Cluster(shared_sandbox)
    yield cluster
    cluster.close()


@pytest.fixture
def controller(cluster):
    return cluster.controller


@pytest.fixture
def extender(cluster):
    return cluster.extender


@pytest.fixture
def tenant(cluster):
    """The client of a user who may create and patch pods and ReplicaSets, in the test's namespace alone."""
    cluster.kubectl("create", "role", "tenant", "--verb=create,get,patch", "--resource=pods,replicasets.apps")
    account = f"--serviceaccount={cluster.namespace}:default"
    cluster.kubectl("create", "rolebinding", "tenant", "--role=tenant", account)
    token = cluster.kubectl("create", "token", "default").stdout.strip()
    client = Client(cluster.sandbox.url, token, cluster.sandbox.credentials.authority)
    yield client
    client.close()


@pytest.fixture
def proxy(cluster):
    return cluster.proxy


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    cluster = (getattr(item, "funcargs", None) or {}).get("cluster")
    if report.failed and call.when != "teardown" and isinstance(cluster, Cluster):
        box = cluster.sandbox
        if box.apiserver.running and not box.apiserver.paused:
            report.sections.append(("cluster", cluster.describe()))
        for name, other in item.funcargs.items():
            if isinstance(other, Cluster) and other is not cluster and not other.sandbox.apiserver.paused:
                report.sections.append((name, other.describe()))
        for process in box.processes:
            lines = 80 if process in (box.extender, *box.controllers) else 8
            if text := process.tail(lines, since=item.stash.get(_LOGS, {}).get(process, 0)):
                report.sections.append((f"log of {process.name}", text))
    return report

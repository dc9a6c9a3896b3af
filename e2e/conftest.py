"""The suite's options and fixtures. It installs the chart and drains nodes: give it a cluster to spare."""

from pathlib import Path

import pytest

from e2e import released
from e2e.cluster import GPUS, RealCluster, gpu_nodes
from e2e.connection import KubeconfigClient
from e2e.release import NAMESPACE, RESTRICTED, Release, split_image
from reberth.api import names
from reberth.kube.client.errors import ConfigError
from reberth.model.resources import GPU
from reberth.sandbox import binaries
from reberth.sandbox.errors import SandboxError
from reberth.sandbox.waiting import wait_for

DEFINITION = "CustomResourceDefinition"


def pytest_addoption(parser):
    group = parser.getgroup("e2e")
    group.addoption("--kubeconfig", help="The cluster to test. KUBECONFIG and ~/.kube are never read.")
    group.addoption("--image", help="Reberth's image, as repository:tag.")
    group.addoption("--released-image", help=f"The image of {released.COMMIT}, to test an upgrade from it.")
    group.addoption("--scheduler-image", help="kube-scheduler's image, if not the chart's default.")
    group.addoption("--pause-image", default="registry.k8s.io/pause:3.10", help="For holds and test pods.")


def pytest_configure(config):
    options = config.option
    if options.help or options.collectonly:
        return
    if not (options.kubeconfig and options.image):
        raise pytest.UsageError("Give --kubeconfig= and --image=, or run `make e2e` or `make e2e-kind`.")
    if not Path(options.kubeconfig).is_file():
        raise pytest.UsageError(f"There is no kubeconfig at {options.kubeconfig}.")
    try:
        for image in filter(None, (options.image, options.released_image, options.scheduler_image)):
            split_image(image)
    except ValueError as error:
        raise pytest.UsageError(error) from error


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.timeout(900))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when == "call":
        report.sections.append(("Reberth's logs", item.funcargs["release"].logs()))
    return report


def reberth_definitions(client):
    return [
        found["metadata"]["name"]
        for found in client.list(DEFINITION)
        if found["spec"]["group"] == names.GROUP
    ]


def remove_with_definitions(client, release):
    if release.installed:
        release.uninstall()
    for name in reberth_definitions(client):
        client.delete(DEFINITION, name)
    wait_for(lambda: not reberth_definitions(client), "Reberth's CRDs to go")


@pytest.fixture(scope="session")
def client(pytestconfig):
    try:
        client = KubeconfigClient(pytestconfig.option.kubeconfig)
        taken = reberth_definitions(client) or client.find("Namespace", NAMESPACE)
    except (ConfigError, SandboxError) as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
    if taken:
        message = f"{client.url} has Reberth's CRDs or the namespace {NAMESPACE}. Use a cluster with neither."
        pytest.exit(message, pytest.ExitCode.USAGE_ERROR)
    yield client
    client.close()


@pytest.fixture(scope="session")
def node_names(client):
    def enough():
        found = gpu_nodes(client)
        assert len(found) >= 3, f"only {found}"
        return found[:3]

    return wait_for(enough, f"three untainted nodes with {GPUS} or more {GPU}, all free")


@pytest.fixture(scope="session")
def chart(pytestconfig, client, node_names):
    release = Release(client, binaries.find(), pytestconfig.option)
    client.create(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": RESTRICTED}}
    )
    yield release
    remove_with_definitions(client, release)
    client.delete("Namespace", NAMESPACE)


@pytest.fixture
def last_release(pytestconfig, client, chart, tmp_path):
    """The last release, installed with its own chart, CRDs and image. Name it before `cluster`."""
    if not released.extract(tmp_path):
        pytest.skip(f"git has no commit {released.COMMIT} here. Fetch the whole history.")
    if not (image := pytestconfig.option.released_image):
        pytest.skip(f"Give --released-image=, built from the commit {released.COMMIT}.")
    remove_with_definitions(client, chart)
    chart.install_from(tmp_path / "charts/reberth", image)
    yield chart
    chart.uninstall()


@pytest.fixture
def release(chart):
    """Installed, with every replica Ready."""
    if not chart.installed:
        chart.install()
    chart.leader()
    return chart


@pytest.fixture
def cluster(pytestconfig, client, node_names, release):
    cluster = RealCluster(client, node_names, pytestconfig.option.pause_image)
    yield cluster
    cluster.close()

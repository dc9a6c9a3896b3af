from functools import partial

import pytest

from reberth.sandbox import evictions
from tests.support.drainers import KubectlDrain


@pytest.fixture
def intercept(cluster):
    """Starts the controller with the webhook for evictions, and any further flags."""
    return partial(evictions.intercept_evictions, cluster.sandbox)


@pytest.fixture
def kubectl_drain(cluster):
    box = cluster.sandbox
    return partial(KubectlDrain, box.binaries.kubectl, box.kubeconfig, box.folder)

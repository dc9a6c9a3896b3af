import pytest

from tests.support.fake.cluster import FakeCluster


@pytest.fixture
def fake():
    with FakeCluster() as cluster:
        yield cluster

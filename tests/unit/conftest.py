import pytest


@pytest.fixture
def fake():
    """Imported late, so that a run of other tests does not load the controller."""
    from tests.support.fake.cluster import FakeCluster

    with FakeCluster() as cluster:
        yield cluster

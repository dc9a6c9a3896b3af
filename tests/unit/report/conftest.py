import pytest

from tests.support.gangs.fleet import fleet_objects


@pytest.fixture(scope="package")
def fleet():
    return fleet_objects()

import pytest


@pytest.fixture(autouse=True)
def _no_controller(request):
    """One that is left from another test would sweep away the fences that these tests put up."""
    if "cluster" in request.fixturenames:
        request.getfixturevalue("cluster").sandbox.controller.kill()

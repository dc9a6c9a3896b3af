"""A pod with no controller is kept in a Secret until it exists again."""

import pytest

from reberth.api.kinds import POD, SECRET
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.support.fake.scenes import empty_n1, two_nodes


@pytest.fixture
def drain(fake):
    two_nodes(fake, build.pod("web", gpu=2))
    fake.controller.settings = {"may_recreate": True}
    return empty_n1(fake, unmanagedPods="Recreate", timeout="2s")


def is_recreation(request):
    creates = (request.method, request.kind, request.namespace, request.name) == (
        "POST",
        POD,
        "default",
        None,
    )
    return request.is_write and creates


def test_pod_is_created_again_on_its_held_room(fake, drain):
    assert fake.finish(drain)["phase"] == "Succeeded"
    assert (fake.nodes_of("web"), fake.server.list(SECRET)) == (["n2"], [])


def test_pod_that_cannot_be_created_stays_stored_until_it_can(fake, drain):
    denial = fake.faults.fail(is_recreation, 403)
    status = fake.finish(drain)
    assert status["failure"]["reason"] == "RecreateFailed"
    assert "is kept in the Secret" in status["warnings"][-1]
    denial.end()
    fake.run_until(lambda: fake.pods("web") and not fake.server.list(SECRET), within=5)


def test_stored_pod_outlives_a_failed_successor_of_its_name(fake, drain):
    fake.reach(drain, "Evicting")
    fake.delete(fake.server.get(POD, "web"), grace=0)
    fake.kubelets.set_status(fake.add(build.pod("web")), "Failed")
    status = fake.finish(drain)
    assert status["failure"]["reason"] == "RecreateFailed"
    assert "another pod has taken its name" in status["warnings"][-1]
    assert len(fake.server.list(SECRET)) == 1


def test_pod_that_its_user_deletes_after_a_refused_eviction_stays_deleted(fake, drain):
    refusing = fake.faults.fail(is_eviction, 429)
    fake.run_until(lambda: refusing.hits and not fake.server.list(SECRET))
    fake.delete(fake.server.get(POD, "web"))
    assert fake.finish(drain)["moves"][0]["state"] == "NoReplacementNeeded"
    assert fake.pods("web") == []

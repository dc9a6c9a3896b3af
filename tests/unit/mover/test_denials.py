"""Writes that a policy denies: found by a dry run before anything is touched, or met on the way."""

import pytest

from reberth.api.kinds import NODE, POD
from tests.support.fake.scenes import empty_n1, two_nodes

WRITES = {
    "cordon": ("PATCH", NODE, None),
    "hold": ("POST", POD, None),
    "eviction": ("POST", POD, "eviction"),
    "toleration": ("PATCH", POD, None),
    "nomination": ("PATCH", POD, "status"),
}


def deny(fake, write, **limit):
    return fake.faults.fail(lambda r: (r.method, r.kind, r.subresource) == WRITES[write], 403, **limit)


@pytest.mark.parametrize("write", ["cordon", "hold", "eviction", "toleration"])
def test_drain_is_refused_if_a_dry_run_is_denied(fake, write):
    two_nodes(fake)
    deny(fake, write)
    status = fake.finish(empty_n1(fake))
    assert (status["phase"], status["blockers"][0]["reason"]) == ("Refused", "Denied")
    assert write in status["message"]
    assert [request for request in fake.requests if request.is_write and request.kind in (NODE, POD)] == []


def test_move_fails_if_its_hand_over_is_denied(fake):
    two_nodes(fake)
    drain = empty_n1(fake)
    fake.run_until(fake.evicted)
    deny(fake, "toleration", times=1)
    status = fake.finish(drain)
    assert (status["phase"], status["failure"]["reason"]) == ("Failed", "Denied")
    fake.run(1)
    assert fake.marks() == set()


def test_replacement_lands_on_its_room_though_its_nomination_is_denied(fake):
    two_nodes(fake)
    denial = deny(fake, "nomination")
    assert fake.finish(empty_n1(fake))["phase"] == "Succeeded"
    assert (len(denial.hits), fake.nodes_of("web")) == (1, ["n2"])

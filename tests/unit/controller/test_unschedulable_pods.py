"""No pod is moved to make room for one that would not be scheduled even then."""

import pytest

from tests.support import build
from tests.support.fake.scenes import custom_resource, two_nodes

TRIED = {"status": {"conditions": [{"type": "PodScheduled", "status": "False"}]}}


def room_for_big(fake, name):
    wanted = {"namespace": "default", "name": "big"}
    return fake.finish(fake.add(custom_resource("Defrag", name, makeRoomFor=wanted)))


@pytest.mark.parametrize(
    ("keywords", "cause", "way_out"),
    [
        (
            {"spec": {"schedulingGates": [{"name": "example.com/quota"}]}},
            "has the scheduling gate example.com/quota",
            {"spec": {"schedulingGates": None}},
        ),
        ({"scheduler": "absent"}, "names the scheduler absent, which has not tried it", TRIED),
    ],
)
def test_a_pod_that_no_scheduler_would_take_is_refused_until_one_would(fake, keywords, cause, way_out):
    two_nodes(fake)
    big = fake.add(build.pod("big", gpu=8, **keywords))
    status = room_for_big(fake, "first")
    assert (status["phase"], status["blockers"][0]["reason"]) == ("Refused", "NotScheduled")
    assert (cause in status["message"], fake.evicted(), fake.marks()) == (True, [], set())

    fake.patch(big, way_out)
    assert room_for_big(fake, "second")["phase"] == "Succeeded"


def test_a_pod_whose_gang_does_not_fit_is_refused_and_nodes_can_be_freed_instead(fake):
    two_nodes(fake)
    fake.add(
        *(build.pod(name, gpu=8, labels={"scheduling.x-k8s.io/pod-group": "g"}) for name in ("big", "twin"))
    )
    assert "needs room for 2 pods (16 GPUs)" in room_for_big(fake, "first")["message"]
    assert fake.evicted() == []
    fake.scheduler.only_node = "n2"
    assert fake.finish(fake.add(custom_resource("Defrag", "second", freeNodes=1)))["phase"] == "Succeeded"

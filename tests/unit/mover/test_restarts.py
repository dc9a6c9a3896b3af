"""The controller can die after any write, and the next one finishes the work."""

import pytest

from reberth.api.kinds import EVENT
from tests.support import build
from tests.support.fake.cluster import FakeCluster
from tests.support.fake.scenes import empty_n1, two_nodes

CASES = {
    "evict": (None, {}),
    "surge": (None, {"moveStrategy": "SurgeFirst"}),
    "recreate": (build.pod("web", gpu=2), {"unmanagedPods": "Recreate"}),
    "defrag": (None, {"kind": "Defrag"}),
}


def run_with_a_restart(case, after):
    """Restarts after that many writes, before the reply comes. False if the run needed fewer."""
    workload, spec = CASES[case]
    with FakeCluster() as fake:
        two_nodes(fake, workload)
        fake.controller.settings = {"may_recreate": bool(workload)}
        writes = []

        def is_due(request):
            if request.is_write and request.kind != EVENT:
                writes.append(request)
            return len(writes) == after

        fault = fake.faults.lose_reply(is_due, then=fake.controller.restart)
        resource = empty_n1(fake, timeout="1m", **spec)
        status = fake.finish(resource)
        fake.run_until(lambda: not fake.live(resource)["metadata"].get("finalizers"))
        outcome = status["phase"], fake.nodes_of("web"), len(fake.evicted()), fake.marks()
        assert outcome == ("Succeeded", ["n2"], 1, set() if case == "defrag" else {"cordon n1"}), fault.hits
        return bool(fault.hits)


@pytest.mark.parametrize("case", CASES)
def test_move_ends_the_same_after_a_restart_at_any_write(case):
    writes = 1
    while run_with_a_restart(case, writes):
        writes += 1
    assert writes > 15

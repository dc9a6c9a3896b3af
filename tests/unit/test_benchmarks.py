"""The benchmarks' replayed cluster serves what the servers ask for."""

import pytest

from benchmarks import scale
from benchmarks.support import fleet
from benchmarks.support.replay import replaying


@pytest.mark.parametrize(("program", "dra"), [("extender", True), ("controller", None)])
def test_server_gets_ready_on_the_replay(program, dra, tmp_path):
    with replaying(500, 3000, dra=dra) as replay:
        assert scale.start(program, replay, tmp_path).peak > 0
        assert replay.pods_watched.is_set()


def test_a_fleet_too_small_for_its_replicas_is_refused():
    with pytest.raises(ValueError, match="50 nodes have no room for 90 replicas"):
        fleet.workloads(50, 1500)

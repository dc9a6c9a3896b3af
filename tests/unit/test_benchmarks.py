"""The benchmarks' replayed cluster still serves what the servers ask for."""

import pytest

from benchmarks import scale
from benchmarks.support.replay import replaying


@pytest.mark.parametrize(("program", "dra"), [("extender", True), ("controller", None)])
def test_server_gets_ready_on_the_replay(program, dra, tmp_path):
    with replaying(50, 1500, dra=dra) as replay:
        assert scale.start(program, replay, tmp_path).peak > 0
        assert replay.pods_watched.is_set()

"""The fleet of `reberth sandbox --fleet` as values: its size, its layout, and why its other pods wait."""

from collections import Counter

import pytest

from reberth.sandbox.fleet import mix
from reberth.sandbox.fleet.member_clusters import member
from reberth.sandbox.fleet.running import layout
from tests.support.cli import reberth


def free_gpus(pool):
    free = Counter({node["metadata"]["name"]: mix.GPUS_PER_NODE for node in mix.nodes(pool, mix.POOLS[pool])})
    for workload, nodes in layout().items():
        free.subtract(nodes * workload.gpu if workload.pool == pool else ())
    return list(free.values())


def test_the_layout_leaves_16_gpus_of_each_pool_free_and_no_node_empty():
    assert sum(map(len, layout().values())) == 74
    for pool in mix.POOLS:
        free = free_gpus(pool)
        assert sum(free) == 16
        assert 0 <= min(free) <= max(free) < mix.GPUS_PER_NODE


@pytest.mark.parametrize("workload", mix.WAITING, ids=lambda workload: workload.name)
def test_no_node_has_room_for_a_pod_that_should_wait(workload):
    assert max(free_gpus(workload.pool)) < workload.gpu


def test_one_job_fits_in_every_member_and_the_other_only_where_a_token_is_needed():
    jobs = [workload for workload in mix.WAITING if workload.team == mix.BATCH]
    for each in map(member, range(2, 9)):
        fitting = [job.name for job in jobs if job.pods * job.gpu <= each.nodes * mix.GPUS_PER_NODE]
        assert fitting == (["sweep"] if each.lists_namespace else ["sweep", "ablation"])


@pytest.mark.parametrize("option", ["--nodes=4", "--gpus=8", "--dra-nodes=1"])
def test_the_fleet_takes_no_option_for_nodes(option):
    result = reberth("sandbox", "--fleet", option)

    assert result.exit_code == 2
    assert "--fleet has its own nodes" in result.stderr

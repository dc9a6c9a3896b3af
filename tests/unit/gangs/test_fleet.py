"""Drains of a cluster with a production mix, in which most GPUs run gangs and no node is free."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from reberth.api.defrag import DefragSpec
from reberth.api.nodedrain import NodeDrainSpec
from reberth.placement.snapshot import Snapshot
from reberth.planner.defrag import plan_defrag
from reberth.planner.drain import plan_drain
from reberth.planner.request import defrag_request, drain_request
from reberth.planner.result import Infeasible, Plan
from reberth.views.saved.cluster import read_saved
from tests.support.cli import planned
from tests.support.gangs import fleet
from tests.support.sampling import seeds
from tests.unit.planner.shifting import clock


@pytest.fixture(scope="module")
def objects():
    return fleet.fleet_objects()


@pytest.fixture
def saved(objects, tmp_path):
    def save(seed):
        path = tmp_path / "fleet.json"
        path.write_text(json.dumps(fleet.laid_out(objects, seed, spread=seed % 2 == 0)))
        return str(path)

    return save


def drain(cluster, *nodes):
    spec = NodeDrainSpec(node_names=list(nodes), gangs="Restart", max_extra_moves=8, pod_rules=fleet.RULES)
    request = replace(drain_request(nodes, spec), assume_consent=True)
    return plan_drain(Snapshot(cluster.ledger, cluster.objects), request, clock(2_000))


def nodes_of(cluster, app):
    return sorted(pod.node for pod in cluster.ledger.pods.values() if pod.labels["app"] == app)


def test_every_node_of_every_layout_has_a_plan_whose_extra_moves_are_proven_fewest(saved):
    for seed in seeds(6):
        cluster = read_saved([saved(seed)])
        for node in fleet.NODES:
            plan = drain(cluster, node)
            assert isinstance(plan, Plan), (seed, node, plan)
            assert plan.optimal is not False, (seed, node)
            gpus = Counter()
            for pod in cluster.ledger.pods.values():
                target = next((move.target for move in plan.moves if move.pod.uid == pod.uid), pod.node)
                gpus[target] += cluster.ledger.gpus(pod.requests)
            assert node not in gpus
            assert max(gpus.values()) == 8


def test_the_command_restarts_a_job_of_eight_nodes_and_the_pods_of_one_other_node(saved):
    cluster = read_saved([path := saved(0)])
    flags = (
        "--gangs=Restart",
        "--max-extra-moves=8",
        "--assume-consent",
        f"--pod-rules={json.dumps(fleet.RULES)}",
    )
    status = planned(nodes_of(cluster, "pretrain")[0], "-f", path, *flags)
    members = [move for move in status["moves"] if move.get("gang") == "PyTorchJob/pretrain"]
    assert len(members) == 8
    assert (status["restarts"], status["optimal"]) == (9, True)


def test_more_nodes_than_their_pool_has_free_are_refused_though_the_other_pool_has_room(saved):
    cluster = read_saved([saved(0)])
    answer = drain(cluster, *(nodes_of(cluster, app)[0] for app in ("pretrain", "vision", "experts")))
    assert isinstance(answer, Infeasible)


def test_freeing_more_nodes_than_their_pool_has_gpus_free_is_ruled_out(saved):
    cluster = read_saved([saved(0)])
    spec = DefragSpec(
        free_nodes=3, node_selector={"matchLabels": {"pool": "h100"}}, gangs="Restart", max_moves=30
    )
    request = replace(defrag_request(spec), assume_consent=True)
    answer = plan_defrag(Snapshot(cluster.ledger, cluster.objects), request, clock(20_000))
    assert isinstance(answer, Infeasible)

"""The churn simulation, and its command."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from reberth.model.node import NodeInfo
from reberth.placement.rules.all_rules import misfit
from reberth.placement.scoring import strategies
from reberth.placement.scoring.keep_whole import Mix
from reberth.placement.scoring.strategies import STRATEGIES, SparingGpus
from reberth.simulation import workload
from reberth.simulation.churn import LIMIT, compare, replay
from reberth.simulation.cluster import Cluster
from reberth.simulation.policies import POLICIES, PlacementPolicy, Rescue, default_scoring, most_allocated
from reberth.simulation.workload import WARM_UP, Arrival, Size, Workload
from tests.support.cli import reberth

SMALL = replace(workload.synthetic(), nodes=workload.synthetic().nodes[::5])


def gpus_only(nodes, pods):
    named = [NodeInfo(name=f"n{i}", allocatable=Size(0, 0, gpus).resources()) for i, gpus in enumerate(nodes)]
    return Workload("test", named, [Size(0, 0, gpus) for gpus in pods])


def test_one_gpu_pods_are_refused_as_erlangs_formula_says_whatever_the_policy():
    blocked = 1
    for servers in range(1, 9):
        blocked = 8 * blocked / (servers + 8 * blocked)
    outcomes = compare(gpus_only([4, 2, 2], [1]), list(POLICIES.values()), range(100), load=1).outcomes
    assert all(outcome.runs == outcomes[LIMIT].runs for outcome in outcomes.values())
    assert outcomes[LIMIT].refused == pytest.approx(blocked, abs=0.04)


def test_a_seed_has_the_same_gpu_pods_with_or_without_the_others():
    alone, mixed = SMALL.arrivals(3, 0.98), SMALL.arrivals(3, 0.98, cpu_pods=True)
    assert alone == [arrival for arrival in mixed if arrival.size.gpu] != mixed
    assert alone != SMALL.arrivals(4, 0.98)


@pytest.mark.parametrize("name", ["best-fit", "spread", "keep-whole", "default-scoring", "most-allocated"])
def test_the_shortcuts_choose_what_a_look_at_every_node_would(name, monkeypatch):
    monkeypatch.setattr(strategies, "recent_mix", Mix.of)  # or the two looks could see different mixes
    cluster, chosen = Cluster(SMALL), []
    quick = POLICIES[name].start(cluster)

    def slow(pod, size):
        if name in STRATEGIES:
            return SparingGpus(STRATEGIES[name]).choose(cluster.ledger, pod)
        cost = default_scoring if name == "default-scoring" else most_allocated
        slots = [slot for slot in cluster.ledger.slots.values() if not misfit(pod, slot)]
        costs = [(cost(Size.of(s.node.allocatable), Size.of(s.free), size), s.node.name) for s in slots]
        return min(costs, default=(0, None))[1]

    def both(pod, size):
        chosen.append(slow(pod, size))
        assert quick(pod, size) == chosen[-1]
        return chosen[-1]

    replay(cluster, SMALL.arrivals(0, 1.1, cpu_pods=True), PlacementPolicy(name, lambda _: both), "policy")
    assert set(chosen) == {None, *cluster.capacity}


def test_a_rescue_moves_pods_is_counted_and_may_not_overfill_a_node():
    arrivals = [Arrival(WARM_UP + i, 99, Size(0, 0, gpus)) for i, gpus in enumerate([1, 1, 2])]

    def run(rescue):
        cluster = Cluster(gpus_only([2, 2], [1, 2]))
        tally = replay(cluster, arrivals, replace(POLICIES["spread"], rescue=lambda ledger, pod: rescue))
        return tally.gpus_refused, tally.rescued, tally.moves, set(cluster.ledger.pods_on("n1"))

    assert run(None) == (2, 0, 0, {"1"})
    assert run(Rescue([("1", "n0")], "n1")) == (0, 1, 1, {"2"})
    with pytest.raises(ValueError, match="pod 2 on n1, but it needs 2 GPUs"):
        run(Rescue([], "n1"))


def test_without_a_trace_the_command_says_so_and_its_table_json_and_plot_agree(tmp_path):
    command = ("simulate", "churn", "--seeds=1", "--policy=best-fit", "--policy=default-scoring")
    text, data = reberth(*command, f"--plot={tmp_path / 'p.svg'}"), reberth(*command, "-o", "json")
    assert "synthetic workload" in text.stderr
    [result] = json.loads(data.stdout)["workloads"]
    refused = {policy["name"]: policy["refused"] for policy in result["policies"]}
    assert refused["default-scoring"] > refused["best-fit"] > refused[LIMIT] > 0
    drawn = "".join(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())
    assert all(f"{share:.2%}" in text.stdout and f"{share:.2%}" in drawn for share in refused.values())


@pytest.mark.parametrize(
    ("flag", "gpus", "complaint"),
    [
        ("--policy=tight", 8, "no policy 'tight'"),
        ("--load=98", 8, "give 0.98"),
        ("--load=nan", 8, "above 0"),
        ("--plot=plot.png", 8, ".svg file"),
        ("--list=other", 8, "openb_pod_list_other.csv does not exist"),
        ("--seeds=1", 0, "none of the 1 nodes has a GPU"),
        ("--seeds=1", 10**9, "Use fewer nodes"),
    ],
)
def test_bad_input_is_named_before_anything_runs(tmp_path, flag, gpus, complaint):
    (tmp_path / "openb_node_list_gpu_node.csv").write_text(f"sn,cpu_milli,memory_mib,gpu\nn,9,9,{gpus}\n")
    (tmp_path / "openb_pod_list_default.csv").write_text("name,cpu_milli,memory_mib,num_gpu\np,1,1,1\n")
    result = reberth("simulate", "churn", str(tmp_path), flag)
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint in result.stderr

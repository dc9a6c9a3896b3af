"""The plan of a rollout: against brute force, on a production mix, and under the rules between pods."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from msgspec import structs

from reberth.api import names
from reberth.api.nodedrain import NodeDrainOptions
from reberth.model.decode import node_from_json
from reberth.model.resources import GPU
from reberth.placement.snapshot import Snapshot
from reberth.planner.request import request_to_empty
from reberth.planner.rollout import forecast
from reberth.planner.rollout.plan import plan_rollout
from reberth.planner.rollout.result import RolloutLimits
from reberth.views.saved.cluster import read_saved
from tests.support import build
from tests.support.gangs import fleet
from tests.support.sampling import seeds
from tests.unit.gangs.drain_scene import HOST, GangScene, placed
from tests.unit.rollouts.brute_force import best_cost, random_pool


def rolled(scene, most=1, *, pausing=False, nodes=None, expired=lambda: False, **options):
    """Returns the plan for the nodes, by default all, once a replay has shown its steps to be possible."""
    nodes = tuple(nodes or scene.ledger.slots)
    request = request_to_empty(nodes, NodeDrainOptions.model_validate({"gangs": "Restart", **options}))
    snapshot, limits = Snapshot(scene.ledger, scene.objects), RolloutLimits(most, pausing)
    plan = plan_rollout(snapshot, replace(request, assume_consent=True), limits, expired, compare=True)
    assert sorted(node for step in plan.steps for node in step.nodes) == sorted(nodes)
    replay(scene.ledger, plan, most)
    return plan


def replay(ledger, plan, most):
    where = {uid: pod.node for uid, pod in ledger.pods.items()}
    for step in plan.steps:
        assert len(step.nodes) <= most
        if step.blocked or step.targets is None:
            return
        taken = Counter()
        for uid, node in [
            *where.items(),
            *(pair for pair in step.targets.items() if pair[1] != where[pair[0]]),
        ]:
            taken[node] += ledger.pods[uid].requests.get(GPU, 0)
        assert all(gpus <= ledger.slots[node].node.allocatable[GPU] for node, gpus in taken.items())
        paused = {uid for uid, node in step.targets.items() if node == where[uid]}
        assert bool(paused) == bool(step.paused_gangs)
        where |= step.targets
        assert {uid for uid, node in where.items() if node in step.nodes} == paused


def scene_of(pool):
    scene, units = GangScene(), {}
    for node, size in enumerate(pool.sizes):
        scene.nodes(f"n{node}", gpu=size)
    for node, gpus, gang in pool.pods:
        units.setdefault((f"w{gang}", gpus), []).append(f"n{node}")
    for (name, gpus), on in units.items():
        scene.gang(name, on, gpu=gpus) if on[1:] else scene.deployment(name, on, gpu=gpus)
    return scene


@pytest.mark.parametrize(("cases", "nodes", "pods"), [(200, 4, 6), (50, 5, 5)])
def test_a_small_pool_gets_as_few_restarts_and_then_steps_as_brute_force_finds(cases, nodes, pods):
    outcomes = Counter()
    for seed in seeds(cases):
        pool = random_pool(seed, nodes, pods)
        pending = [f"n{node}" for node in range(len(pool.sizes) - pool.serviced)]
        plan = rolled(scene_of(pool), pool.most_at_once, pausing=pool.pausing, nodes=pending)
        best = best_cost(pool)
        assert (None if plan.blockers else (plan.restarts.total(), len(plan.steps))) == best, (seed, pool)
        assert plan.optimal == (best is not None), seed
        outcomes[best and best[0] > plan.pods.total()] += 1
    assert min(outcomes[each] for each in (None, False, True)) >= 3


@pytest.fixture(scope="module")
def fleet_objects():
    return fleet.fleet_objects()


def saved_fleet(objects, seed, folder):
    (path := folder / "fleet.json").write_text(
        json.dumps(fleet.laid_out(objects, seed, spread=seed % 2 == 0))
    )
    return read_saved([str(path)])


def test_every_layout_of_the_production_mix_is_rolled_with_few_second_restarts(fleet_objects, tmp_path):
    for seed in seeds(30):
        saved = saved_fleet(fleet_objects, seed, tmp_path)
        paused, waited = (
            rolled(saved, 8, pausing=p, maxExtraMoves=8, podRules=fleet.RULES) for p in (True, False)
        )
        assert (paused.pods.total(), paused.blockers, waited.blockers) == (74, {}, {}), seed
        assert (paused.restarts.total() <= 80, waited.restarts.total() <= 116) == (True, True), seed
        assert paused.restarts["PyTorchJob default/pretrain"] == 8
        assert paused.drain_loop["PyTorchJob default/pretrain"] >= 64


def test_steps_that_the_drain_planner_has_no_time_to_check_are_possible_too(
    fleet_objects, tmp_path, monkeypatch
):
    saved = saved_fleet(fleet_objects, 0, tmp_path)
    checked = rolled(saved, 8, podRules=fleet.RULES)
    monkeypatch.setattr(forecast, "_ASKED_NODES", 0)
    assert rolled(saved, 8, podRules=fleet.RULES).restarts == checked.restarts
    assert not rolled(saved, 8, podRules=fleet.RULES, expired=lambda: True).blockers


def test_a_gang_of_g_with_s_spare_nodes_restarts_g_over_s_times_in_a_pool_too_large_to_search():
    scene = GangScene(*(f"n{n:02}" for n in range(20)))
    scene.gang("train", [f"n{n:02}" for n in range(17)])
    assert [rolled(scene, most).restarts.total() for most in (1, 3, 20)] == [6 * 17] * 3
    assert [rolled(scene, most, pausing=True).restarts.total() for most in (6, 14)] == [2 * 17, 17]


def test_a_gang_that_has_room_is_moved_and_not_paused_where_that_costs_no_step():
    scene = GangScene("a1", "a2", "a3", "a4")
    scene.gang("train", ["a1", "a2"])
    assert [step.paused_gangs for step in rolled(scene, 2, pausing=True).steps] == [(), ()]


def test_a_gang_that_shares_a_rack_goes_to_another_as_a_whole():
    scene = GangScene("a1", "a2", "b1", "c1", "c2")
    scene.gang("train", ["a1", "a2"], spec=placed("train", together=["rack"]))
    plan = rolled(scene, nodes=["a1", "a2"])
    assert (sorted(plan.steps[0].targets.values()), plan.restarts.total()) == (["c1", "c2"], 2)


def test_replicas_that_must_be_apart_never_share_a_node():
    scene = GangScene(*(f"n{n:02}" for n in range(16)))
    scene.deployment("web", [f"n{n:02}" for n in range(15)], gpu=1, spec=placed("web", apart=[HOST]))
    plan = rolled(scene, 4)
    assert (plan.restarts.total(), len({n for step in plan.steps for n in step.targets.values()})) == (15, 15)


@pytest.mark.parametrize(("retries", "blocked"), [(1, ["a1", "a2"]), (2, [])])
def test_a_jobs_retries_must_last_for_all_of_its_pods_in_the_pool(retries, blocked):
    scene = GangScene("a1", "a2", "b1")
    scene.numbered(build.job("batch", replicas=2, backoff_limit=retries, gpu=1), ["a1", "a2"])
    plan = rolled(scene, nodes=["a1", "a2"])
    assert (list(plan.blockers), plan.optimal) == (blocked, not blocked)
    assert [found.reason for found in plan.distinct_blockers] == ["JobWouldFail"] * len(blocked)


@pytest.mark.parametrize("others", [0, 12], ids=["searched", "greedy"])
@pytest.mark.parametrize(
    ("fields", "restarts"),
    [({"backoffLimit": 2}, 2), ({"backoffLimit": 1}, 1), ({"backoffLimitPerIndex": 1}, 1)],
)
def test_a_jobs_pod_is_not_the_one_to_move_twice_if_it_has_one_retry(others, fields, restarts):
    full = [f"b{number}" for number in range(others)]
    scene = GangScene("a1", "a2", "a3", *full)
    scene.numbered(build.job("batch", gpu=2, fields=fields), ["a1"])
    scene.deployment("web", ["a2", "a3"], gpu=5)
    scene.deployment("api", ["a2", "a3"], gpu=1)
    scene.deployment("large", full, gpu=8)
    plan = rolled(scene)
    assert (plan.blockers, plan.restarts["Job ml/batch"]) == ({}, restarts)


def test_nodes_with_pods_that_may_not_move_come_last_and_their_other_pods_are_counted():
    scene = GangScene("a1", "a2", "a3", "a4")
    scene.pod("bare", on="a1", gpu=1)
    scene.deployment("web", ["a1", "a3"], gpu=2)
    scene.deployment("only", ["a2"], gpu=2)
    scene.add(build.budget("only", min_available=1))
    scene.ledger.put_node(node_from_json({**build.node("a5"), "status": {}}))

    plan = rolled(scene)

    assert [(step.nodes, step.blocked) for step in plan.steps[:2]] == [(("a4",), False), (("a3",), False)]
    reasons = {node: found.reason for node, (found,) in plan.blockers.items()}
    assert reasons == {"a1": "NoController", "a2": "DisruptionBudget", "a5": "NodeNotReady"}
    assert (all(step.blocked for step in plan.steps[2:]), plan.restarts) == (True, {"Deployment ml/web": 2})


def test_a_node_outside_the_pool_that_may_not_last_is_used_only_if_nothing_else_will_do():
    scene = GangScene("a1")
    scene.deployment("web", ["a1"], gpu=8)
    scene.nodes("x1", labels={"nvidia.com/mig.config.state": "pending"})
    assert "x1 is having its MIG layout changed" in rolled(scene, nodes=["a1"]).warnings[0]
    scene.nodes("x2")
    assert list(rolled(scene, nodes=["a1"]).steps[0].targets.values()) == ["x2"]


@pytest.mark.parametrize("field", ["required", "preferred"])
def test_pods_go_to_the_targets_that_the_options_name(field):
    scene = GangScene("a1", "b1", "c1")
    scene.deployment("web", ["a1"], gpu=2)
    plan = rolled(scene, nodes=["a1"], targets={field: {"matchLabels": {"rack": "c"}}})
    assert list(plan.steps[0].targets.values()) == ["c1"]


def test_a_full_pool_is_rolled_if_pods_with_no_room_may_be_evicted():
    scene = GangScene("a1", "a2")
    scene.deployment("web", ["a1", "a2"], gpu=8, labels={names.MOVABLE_LABEL: "true"})
    assert rolled(scene).lacking_room == {"a1", "a2"}
    plan = rolled(scene, whenBlocked="Evict")
    assert (plan.blockers, plan.restarts.total()) == ({}, 2)


MANY = [f"n{n:02}" for n in range(30)]


@pytest.mark.parametrize("odd", ["cordoned", "7 GPUs"])
def test_the_only_spare_node_is_not_spent_on_one_that_gives_no_room_back(odd):
    scene = GangScene(*MANY)
    node = scene.ledger.slots["n05"].node
    fields = {"unschedulable": True} if odd == "cordoned" else {"allocatable": {**node.allocatable, GPU: 7}}
    scene.ledger.put_node(structs.replace(node, **fields))
    scene.deployment("small", ["n05"], gpu=4)
    scene.deployment("whole", MANY[:5] + MANY[6:-1], gpu=8)
    plan = rolled(scene)
    assert (plan.blockers, plan.restarts) == ({}, plan.pods)


def test_a_small_pod_is_kept_out_of_the_one_rack_that_gangs_can_move_to():
    scene = GangScene(*(f"{rack}{n}" for rack in "abcd" for n in range(4)), "x0")
    scene.deployment("small", ["a0"], gpu=1)
    for rack in "bcd":
        scene.gang(rack, [f"{rack}{n}" for n in range(4)], spec=placed(rack, together=["rack"]))
    plan = rolled(scene, 4)
    assert (plan.blockers, plan.restarts) == ({}, plan.pods)


def test_gangs_that_each_have_a_rack_with_a_spare_node_are_rolled_side_by_side():
    scene = GangScene(*(f"{rack}{n}" for rack in "abcd" for n in range(5)))
    for rack in "abcd":
        scene.gang(rack, [f"{rack}{n}" for n in range(4)], spec=placed(rack, together=["rack"]))
    assert len(rolled(scene, 4).steps) == 5


def test_large_pods_go_first_where_small_ones_can_then_fill_the_gaps():
    scene = GangScene(*MANY[:25])
    scene.gang("train", MANY[:8])
    scene.deployment("five", MANY[8:16], gpu=5)
    scene.deployment("three", MANY[16:24], gpu=3)
    assert rolled(scene, 8).restarts.total() == 24


def test_an_extra_move_spares_a_gang_its_second_restart():
    scene = GangScene("a1", "a2", "a3", "a4", "x1", "x2", "x3", "x4", "x5")
    scene.gang("train", ["a1", "a2", "a3", "a4"])
    scene.deployment("web", ["x4", "x5"], gpu=4)
    pool = ["a1", "a2", "a3", "a4"]
    assert [rolled(scene, 4, nodes=pool, maxExtraMoves=most).restarts.total() for most in (0, 8)] == [8, 5]


def test_gpu_pods_that_stay_during_the_maintenance_are_warned_of():
    scene = GangScene("a1", "a2")
    scene.deployment("db", ["a1"], gpu=1)
    for options in {"podSelector": {"matchLabels": {"app": "web"}}}, {"podRules": [{"action": "Skip"}]}:
        request = request_to_empty(("a1",), NodeDrainOptions.model_validate(options))
        plan = plan_rollout(Snapshot(scene.ledger, scene.objects), request, RolloutLimits(), lambda: False)
        assert "leaves 1 GPU pod running during the maintenance, such as ml/db-0 on a1" in plan.warnings[0]


def test_a_step_with_more_pods_than_one_drain_takes_is_halved():
    nodes = [f"a{number}" for number in range(10)]
    scene = GangScene(*nodes, *(f"b{number}" for number in range(10)))
    scene.deployment("web", nodes * 101, gpu=0, cpu="10m", memory="1Mi")
    assert [len(step.nodes) for step in rolled(scene, 10, nodes=nodes).steps] == [5, 5]


def test_smaller_steps_are_taken_where_full_ones_would_leave_nodes_with_no_room():
    scene = GangScene()
    for number in range(15):
        scene.nodes(
            f"n{number}", gpu=4 if number in (6, 11, 13) else 8, labels={"rack": "baaabaabbaabbab"[number]}
        )
    scene.ledger.put_node(
        node_from_json({**build.node("n3", labels={"rack": "a"}), "spec": {"unschedulable": True}})
    )
    for name, gpus, on in ("w0", 4, [12, 2, 8]), ("w1", 8, [9, 1]), ("w6", 2, [11, 13, 8]):
        scene.gang(name, [f"n{number}" for number in on], gpu=gpus)
    scene.deployment("large", ["n10", "n0", "n14", "n3", "n5", "n4", "n7"], gpu=8)
    scene.deployment("half", ["n2", "n12"], gpu=4)
    scene.deployment("small", ["n8"], gpu=2, node_selector={"rack": "b"})
    assert rolled(scene, 3, pausing=True).blockers == {}


def test_allowing_pauses_costs_no_restart_where_the_search_runs_out_of_work():
    scene = GangScene("n1", "n2", "n3", "n4")
    scene.nodes("n0", gpu=4)
    scene.gang("w0", ["n3", "n0", "n2", "n1"], gpu=1, labels={"kueue.x-k8s.io/queue-name": "main"})
    scene.gang("w2", ["n4", "n3"], gpu=1)
    scene.gang("w4", ["n4", "n4", "n2"], gpu=1)
    scene.gang("w5", ["n2", "n1", "n4"], gpu=2)
    assert rolled(scene, 3, pausing=True).restarts.total() <= rolled(scene, 3).restarts.total()


def test_advice_names_every_cordoned_node_and_what_it_gains_and_each_blocker_stands_once():
    nodes = ["a1", "a2", "a3", "a4"]
    scene = GangScene(*nodes)
    scene.gang("train", nodes, gpu=8)
    for name in nodes:
        scene.ledger.put_node(node_from_json({**build.node(name), "spec": {"unschedulable": True}}))
    plan = rolled(scene, 4, pausing=True)
    assert "To empty 4 more nodes" in plan.warnings[0]
    assert "`kubectl uncordon a1 a2 a3 a4`" in plan.warnings[0]
    assert len(plan.distinct_blockers) == 4


@pytest.mark.parametrize(("most", "advice"), [(3, "To save 6 restarts"), (1, "maxUnavailable to 3")])
def test_a_pause_is_advised_with_the_restarts_that_it_saves(most, advice):
    scene = GangScene("a1", "a2", "a3", "a4")
    scene.gang("train", ["a1", "a2", "a3"], gpu=8)
    assert advice in rolled(scene, most).warnings[0]


def test_no_pause_is_advised_that_would_save_nothing():
    scene = GangScene("n0", "n2", "n4")
    scene.nodes("n1", "n3", gpu=4)
    scene.deployment("web", ["n2"], gpu=1)
    scene.gang("wide", ["n2", "n3", "n1", "n4"], gpu=1)
    scene.gang("train", ["n4", "n0"], gpu=4)
    plan = rolled(scene, 2)
    assert (plan.restarts["PyTorchJob ml/train"], [w for w in plan.warnings if "one go" in w]) == (4, [])

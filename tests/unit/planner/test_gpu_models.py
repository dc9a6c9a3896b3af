"""No plan uses a model of GPU that a pod cannot run on, and none slows a pod without need."""

import itertools
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from reberth.api import names
from reberth.model.resources import GPU
from reberth.placement.waiting import causes
from reberth.planner.drain import plan_drain
from reberth.planner.recheck import recheck
from reberth.planner.result import Infeasible, Plan
from tests.unit.planner import options, shifting
from tests.unit.planner import small_worlds as small
from tests.unit.planner.shifting import movable
from tests.unit.planner.small_worlds import pod

MODELS = ("T4", "V100", "A100", "H100")


def node(name, model, gpu=8, **fields):
    plain = small.node(name, gpu, **fields)
    return replace(plain, labels={**plain.labels, names.MODEL_LABEL: f"NVIDIA-{model}"})


def profile(app, **speeds):
    spec = {"podSelector": {"matchLabels": {"app": app}}, "speeds": speeds}
    return {"kind": "GpuProfile", "metadata": {"name": app, "namespace": "ml"}, "spec": spec}


TRAIN = profile("train", T4=0, V100=1, A100=2, H100=4)


def drain(nodes, pods, spec=None, profiles=(TRAIN,), looks=10**9):
    snapshot = shifting.snapshot_of(nodes, pods, profiles)
    return plan_drain(snapshot, options.request_for(nodes, spec or {}), shifting.clock(looks))


def targets(plan):
    return {move.pod.name: move.target for move in plan.moves}


def test_a_refusal_names_the_profile_and_spares_pods_without_gpus_and_models_not_listed():
    nodes = [node("s", "A100"), node("t4", "T4"), node("full", "H100", 1)]
    pods = [pod("train-0", "s", 2), pod("train-cpu", "s", 0), pod("other", "s", 2)]
    (blocker,) = drain(nodes, pods).blockers
    assert (blocker.pod, blocker.reason) == ("train-0", "GpuModel")
    assert blocker.message == (
        "can go to no node that has room: it has speed 0 on NVIDIA-T4 in the GpuProfile ml/train (1 node). "
        "Add or free a node of another model, or correct the profile."
    )
    assert targets(drain(nodes[:2], pods, options.PARTIAL)) == {"train-cpu": "t4", "other": "t4"}
    assert targets(drain([*nodes, node("new", "B200")], pods))["train-0"] == "new"


@pytest.mark.parametrize("spec", [{}, options.PARTIAL])
def test_one_pod_that_must_slow_down_takes_no_other_along(spec):
    nodes = [node("s", "A100"), node("wide", "V100", 5), node("tight", "V100", 2), node("x-same", "A100", 2)]
    pods = [pod("train-0", "s", 3), pod("train-1", "s", 2), *([pod("huge", "s", 9)] if spec else [])]
    assert "x-same" not in targets(drain(nodes, pods, spec, profiles=())).values()
    plan = drain(nodes, pods, spec)
    assert targets(plan) == {"train-0": "wide", "train-1": "x-same"}
    assert plan.warnings == [
        "ml/train-0 goes from NVIDIA-A100 to NVIDIA-V100, which is slower by the GpuProfile ml/train."
    ]


@pytest.mark.parametrize(("wish", "target"), [("H100,A100,V100", "h"), ("V100,A100", "v"), (",", "v")])
def test_a_preference_stands_in_for_a_profile(wish, target):
    nodes = [node("s", "A100"), node("v", "V100", 1), node("h", "H100")]
    assert targets(drain(nodes, [pod("p", "s", annotations={names.PREFERENCE_ANNOTATION: wish})])) == {
        "p": target
    }


def test_speed_yields_to_preferred_nodes_to_fewest_nodes_and_to_the_clock():
    source, pods = node("s", "A100"), [pod("train-0", "s", 2), pod("train-1", "s", 2)]
    slow, fast = node("a-slow", "V100", 4), [node("h1", "H100", 2), node("h2", "H100", 2)]

    def used(nodes, spec):
        plan = drain([source, *nodes], pods, spec)
        return set(targets(plan).values()), plan.optimal, len(plan.warnings)

    assert used([options.upgraded(slow), *fast], options.PREFERRED) == ({"a-slow"}, None, 1)
    assert used([slow, *fast], options.FEWEST) == ({"a-slow"}, True, 1)
    assert used([slow, *fast, node("h3", "H100", 4)], options.FEWEST) == ({"h3"}, True, 0)
    assert set(targets(drain([source, slow, node("h", "H100")], pods, looks=0)).values()) == {"a-slow"}


def test_a_zone_that_it_cannot_run_in_is_no_domain_of_its_spread():
    nodes = [node("s", "A100", zone="a"), node("a", "A100", zone="a"), node("b", "T4", zone="b")]
    pods = [pod(f"train-{on}", on, spread=small.spread("train")) for on in "sa"]
    assert targets(drain(nodes, pods)) == {"train-s": "a"}


def test_a_profile_that_changes_stops_the_eviction_and_an_old_bar_does_not():
    nodes, old = [node("s", "A100"), node("t", "T4")], pod("train-0", "s")
    old = shifting.snapshot_of(nodes, [old], [TRAIN]).models.with_model_affinity(old)
    (move,) = drain(nodes, [old], profiles=()).moves
    hold = small.hold(old, "t")
    snapshot = shifting.snapshot_of(nodes, [old, hold], [TRAIN])
    assert "speed 0 on NVIDIA-T4" in recheck(snapshot, small.request_for(nodes), move.to_status(), hold)


def test_waiting_pods_that_differ_only_in_their_profile_get_their_own_causes():
    snapshot = shifting.snapshot_of([node("t", "T4")], [pod("train-0"), pod("other")], [TRAIN])
    found = {pod.name: cause.reason for pod, cause in causes(snapshot.ledger, snapshot.objects)}
    assert found == {"train-0": "GpuModel", "other": "Fits"}


def test_shifts_spare_a_pod_at_no_cost_in_moves_or_proof():
    nodes = [node("a", "A100"), node("t4", "T4", 2), node("v", "V100", 2), node("x", "H100", 3)]
    pods = [pod("fixed", "a", 2), movable("train-0", "a", 2)]
    big = pod("big", None, 6)
    plan = shifting.defrag(nodes, [*pods, big], objects=[TRAIN])
    assert (targets(plan), plan.optimal, plan.warnings) == ({"train-0": "x"}, True, [])
    plan = shifting.drain([*nodes, node("s", "A100")], [*pods, pod("big", "s", 6)], objects=[TRAIN])
    assert (targets(plan), plan.optimal) == ({"train-0": "x", "big": "a"}, True)

    # The faster node could be had for one more move.
    plan = shifting.defrag(nodes, [*pods, movable("small", "x", 2), big], objects=[TRAIN])
    assert (targets(plan), plan.optimal, len(plan.warnings)) == ({"train-0": "v"}, True, 1)
    refusal = shifting.defrag(nodes, [*pods, big], objects=[profile("big", A100=0, H100=0, T4=0, V100=0)])
    assert refusal.blockers[0].reason == "GpuModel"


def random_case(seed):
    rng = random.Random(seed)
    speeds = {app: {m: rng.choice([0, 1, 2, 3]) for m in MODELS} for app in "abc"}
    models = {name: rng.choice(MODELS) for name in ("s1", "s2", "n1", "n2", "n3", "n4")}
    nodes = [node(name, model, 16 if name[0] == "s" else rng.randint(2, 6)) for name, model in models.items()]

    def speed(one, on):
        return speeds[one.labels["app"]][models[on]]

    return rng, nodes, [profile(app, **known) for app, known in speeds.items()], speed


def test_drains_agree_with_brute_force_and_no_slowed_pod_could_be_spared():
    outcomes = Counter()
    for seed in range(150):
        rng, nodes, profiles, speed = random_case(seed)
        apart = {"anti_affinity": small.term("a")} if seed % 3 == 0 else {}
        pods = [
            pod(f"{app}-{i}", rng.choice(["s1", "s2"]), rng.randint(1, 3), **(apart if app == "a" else {}))
            for i, app in enumerate(rng.choices("abc", k=4))
        ]
        room = {one.name: one.allocatable[GPU] for one in nodes[2:]}
        slowed = {}
        for places in itertools.product(room, repeat=len(pods)):
            pairs = list(zip(pods, places, strict=True))
            lonely = [on for one, on in pairs if one.anti_affinity]
            if len(set(lonely)) == len(lonely) and all(
                speed(one, on) and sum(p.requests[GPU] for p, at in pairs if at == on) <= room[on]
                for one, on in pairs
            ):
                slowed[places] = {one.name for one, on in pairs if speed(one, on) < speed(one, one.node)}

        answer = drain(nodes, pods, profiles=profiles)
        assert isinstance(answer, Plan if slowed else Infeasible), seed
        if slowed:
            chosen = slowed[tuple(targets(answer)[one.name] for one in pods)]
            assert not any(other < chosen for other in slowed.values()), seed
            assert {one.name for one in pods if one.key in " ".join(answer.warnings)} == chosen, seed
        outcomes[bool(slowed), bool(answer.warnings) if slowed else None] += 1
    assert len(outcomes) == 3
    assert min(outcomes.values()) > 15


def test_defrags_take_as_few_moves_as_brute_force(monkeypatch):
    snapshot_of, moved = small.snapshot_of, 0
    for seed in range(120):
        rng, nodes, profiles, speed = random_case(seed)
        nodes, big = nodes[2:], pod("big", None, 4, app="a")
        pods = [movable(f"{rng.choice('abc')}-{n.name}", n.name, rng.randint(1, 2)) for n in nodes]

        def profiled(nodes, pods, profiles=profiles):
            snapshot = snapshot_of(nodes, pods)
            for one in profiles:
                snapshot.objects.add(one)
            return snapshot

        def fits(state, nodes=nodes, big=big):
            return any(profiled(nodes, state).misfit(big, one.name) is None for one in nodes)

        monkeypatch.setattr(small, "snapshot_of", profiled)
        best, answer = shifting.cheapest(nodes, pods, 2, fits), shifting.defrag(nodes, [*pods, big], most=2)
        assert (shifting.cost(answer) if isinstance(answer, Plan) else None) == best, seed
        if best:
            assert answer.optimal, seed
            assert speed(big, *answer.cleared), seed
            assert all(speed(move.pod, move.target) for move in answer.moves), seed
            moved += bool(answer.moves)
    assert moved > 10

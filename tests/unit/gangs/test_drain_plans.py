"""A drain's plan has all of a gang or none of it."""

import pytest

from reberth.api import names
from reberth.api.moves import Move
from reberth.planner.result import Infeasible
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.gangs.drain_scene import CLIQUE, HOST, REQUIRED, GangScene, placed
from tests.unit.planner.shifting import clock
from tests.unit.planner.workloads import rule

KEEP = {"annotations": {names.DO_NOT_MOVE_ANNOTATION: "true"}}
ODD = {"labels": {"odd": "yes"}}
IS_ODD = {"selector": {"matchLabels": ODD["labels"]}}
IN_ONE_RACK = placed("t", together=["rack"])
FIRST_MOVES = {"t-0": "a4", "t-1": "a2", "t-2": "a3"}


def three(*spare, **keywords):
    """The gang `t` fills a1 to a3."""
    scene = GangScene("a1", "a2", "a3", *(spare or ["a4"]))
    scene.gang("t", ["a1", "a2", "a3"], **keywords)
    return scene


def labelled_job(scene, name, on, *, whole=True, **keywords):
    """A Job whose pods are a gang. Unless `whole`, a further pod keeps it from being suspended."""
    job = scene.numbered(gangs.job(name, size=len(on), gang=name, gpu=8, **keywords), on)
    if not whole:
        scene.pod(f"{name}-outsider", job, on=on[0], gpu=0)


def test_the_default_refuses_and_names_the_gang_its_size_and_the_option():
    found = three().drain("a1", gangs=None)
    assert found.reasons == {"t-0": "PodGroup"}
    for words in ("PyTorchJob ml/t (3 pods, 24 GPUs)", "gangs: Restart (--gangs Restart)", "gangs: Wait"):
        assert words in found.text


def test_the_refusal_says_what_else_a_restart_needs():
    scratch = {"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}}
    text = three(own={2: scratch}).drain("a1", gangs=None).text
    assert "t-2 would lose the data in its emptyDir data" in text
    assert "Restart) and deleteEmptyDirData" in text


def test_wait_waits_only_for_the_members_on_the_drained_nodes():
    assert three().drain("a1", "a2", gangs="Wait").targets == {"t-0": "Wait", "t-1": "Wait"}


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"gangs": None, **rule("Move")},
        {"gangs": "Wait", **rule("Move", **IS_ODD)},
        {"gangs": "Wait", "state": {"wait_is_over": True}},
        {"gangs": None, **rule("Wait"), "state": {"wait_is_over": True}},
        {"moveStrategy": "SurgeFirst"},
        rule("Evict", **IS_ODD),
    ],
    ids=str,
)
def test_a_restart_moves_the_drained_member_and_keeps_the_others_in_place(spec):
    found = three(own={2: ODD}).drain("a1", **spec)
    assert found.targets == FIRST_MOVES
    assert {(m.gang.name, m.wave, m.sequence, m.surge) for m in found.moves} == {
        ("PyTorchJob/t", 0, None, False)
    }
    assert "exits with 0" not in found.warnings


@pytest.mark.parametrize(
    ("own", "spec", "reason"),
    [
        (KEEP, {}, "DoNotDisrupt"),
        (ODD, rule("Refuse", **IS_ODD), "RefusedByRule"),
        (ODD, rule("Skip", **IS_ODD), "RefusedByRule"),
        (ODD, rule("Wait", **IS_ODD), "RefusedByRule"),
        ({"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}}, {}, "EmptyDirData"),
        ({"annotations": {"gpu-fraction": "0.5"}}, {}, "NotModelled"),
    ],
)
def test_a_member_on_another_node_blocks_the_gang_and_is_named(own, spec, reason):
    found = three(own={2: own}).drain("a1", **spec)
    assert found.reasons == {"t-0": reason}
    assert "restarts with PyTorchJob ml/t, whose pod t-2" in found.text


def test_a_move_rule_overrides_the_annotation_only_of_the_members_that_it_matches():
    scene = three(own={1: KEEP, 2: ODD})
    assert scene.drain("a1", **rule("Move", **IS_ODD)).reasons == {"t-0": "DoNotDisrupt"}
    assert scene.drain("a1", **rule("Move")).targets == FIRST_MOVES


def test_a_bare_member_needs_recreate():
    scene, mark = GangScene("a1", "a2", "a3"), {"labels": {names.GANG_LABEL: "g"}, "gpu": 8}
    scene.deployment("web", on=["a1"], **mark)
    scene.pod("bare", on="a2", **mark)
    assert scene.drain("a1", unmanagedPods="Delete").reasons == {"web-0": "NoController"}
    found = scene.drain("a1", unmanagedPods="Recreate", state={"may_recreate": True})
    assert [(m.action, m.target) for m in found.moves] == [("Move", "a3"), ("Recreate", "a2")]


def test_a_member_that_the_pod_selector_leaves_out_leaves_the_drained_node_too():
    found = three("a4", "a5", own={0: ODD}).drain("a1", "a2", podSelector=IS_ODD["selector"])
    assert sorted(found.targets.values()) == ["a3", "a4", "a5"]


def test_an_evict_rule_evicts_one_member_with_a_warning():
    found = three().drain("a1", **rule("Evict"))
    assert found.targets == {"t-0": "Evict"}
    assert "evicts members of PyTorchJob ml/t" in found.warnings


def test_a_missing_member_is_warned_of():
    assert "has 3 of its 4 pods on nodes" in three(size=4).drain("a1").warnings


def test_a_jobs_backoff_limit_counts_all_evicted_members_and_no_suspended_one():
    suspended, evicted = GangScene("a1", "a2", "a3", "a4"), GangScene("a1", "a2", "a3", "a4")
    labelled_job(suspended, "t", ["a1", "a2", "a3"], backoff_limit=0)
    labelled_job(evicted, "t", ["a2", "a1", "a3"], backoff_limit=2, whole=False)
    found = suspended.drain("a1")
    assert (found.targets, found.warnings) == (FIRST_MOVES, "")
    assert evicted.drain("a1").reasons == {"t-1": "JobWouldFail"}


def test_too_many_pods_counts_all_members():
    scene = GangScene("a1", "a2", "a3", pods=2000)
    for name in "tu":
        scene.gang(name, ["a1", *["a2"] * 500], gpu=0)
    for spec in ({}, {"allowPartial": True}):
        assert "With their gangs, 1002 pods would restart" in scene.drain("a1", **spec).text


@pytest.mark.parametrize(("least", "goes"), [(0, True), (1, False)])
def test_a_budget_must_spare_all_members_at_once(least, goes):
    scene = three()
    scene.add(build.budget("t", min_available=least))
    assert scene.drain("a1").reasons == ({} if goes else {"t-0": "DisruptionBudget"})


@pytest.mark.parametrize(
    ("most", "goes"), [(1, False), (2, False), ("50%", False), (3, True), ("100%", True)]
)
def test_max_unavailable_counts_from_the_gangs_pods_though_its_owner_has_no_replicas(most, goes):
    scene = three()
    scene.add(build.budget("t", max_unavailable=most))
    assert scene.drain("a1").reasons == ({} if goes else {"t-0": "DisruptionBudget"})


def test_gangs_under_one_budget_take_turns():
    scene = GangScene("a1", "a2", "a3", gpu=16)
    for name in "tu":
        scene.gang(name, ["a1", "a2"], **ODD)
    scene.add(build.budget("both", min_available=2, fields=IS_ODD))
    moves = scene.drain("a1").moves
    assert [move.gang.name[-1] for move in moves] in (list("ttuu"), list("uutt"))
    assert len({move.sequence for move in moves} - {None}) == 1


def test_an_ordered_stateful_set_has_no_sequence_inside_a_gang():
    scene = GangScene("a1", "a2", "a3", "a4")
    body = build.stateful_set("t", replicas=2, gpu=8, labels={names.GANG_LABEL: "t"})
    scene.numbered(body, ["a1", "a2"])
    assert [move.sequence for move in scene.drain("a1", "a2").moves] == [None, None]


def test_a_quota_is_checked_for_members_in_place():
    scene = three()
    hard = {"requests.nvidia.com/gpu": "16"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": hard}}
    scene.add(quota, hard=hard, used={"requests.nvidia.com/gpu": "24"})
    assert scene.drain("a1").reasons == {"t-0": "ReplacementQuota"}


@pytest.mark.parametrize(
    "change",
    [
        {"unschedulable": True},
        {"taints": [{"key": "broken", "effect": "NoSchedule"}]},
        {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]},
        {"gpu": 7},
    ],
    ids=str,
)
def test_a_member_that_could_not_come_back_moves_too(change):
    scene = three()
    scene.nodes("a2", **change)
    found = scene.drain("a1")
    assert set(found.reasons.values()) == {"InsufficientGPU"}
    scene.nodes("a5")
    assert sorted(scene.drain("a1").targets.values()) == ["a3", "a4", "a5"]


def test_a_member_whose_replacement_is_larger_moves_too():
    scene = GangScene("a1", "a2", "a3", "a4")
    owner = scene.add(build.stateful_set("t", replicas=2, gpu=3, labels={names.GANG_LABEL: "t"}))
    for index in range(2):
        scene.pod(f"t-{index}", owner, on=f"a{index + 1}", gpu=2, labels={names.GANG_LABEL: "t"})
    targets = scene.drain("a1").targets
    assert targets["t-1"] != "a2"


@pytest.mark.parametrize(
    "state", [{"to_be_drained": {"a2": "x", "a3": "y"}}, {"avoid": frozenset({"a2", "a3"})}]
)
@pytest.mark.parametrize("spare", [1, 2, 3])
def test_members_leave_the_nodes_that_are_drained_next_as_far_as_there_is_room(state, spare):
    spares = [f"b{index}" for index in range(spare)]
    found = three(*spares).drain("a1", state=state)
    assert sorted(found.targets.values()) == ["a2", "a3"][spare - 1 :] + spares


def test_a_moved_member_stays_in_its_rack_though_another_fits_better():
    scene = three("b1", spec=IN_ONE_RACK)
    scene.nodes("a4", gpu=16)
    assert scene.drain("a1", targets={"preferred": {"matchLabels": {"rack": "b"}}}).targets == FIRST_MOVES


@pytest.mark.parametrize("spec", [{}, {"objective": "FewestNodes"}, {"allowPartial": True}], ids=str)
def test_the_whole_gang_changes_rack_if_its_own_is_full(spec):
    scene = three("b1", "b2", "c1", "c2", "c3", spec=IN_ONE_RACK)
    assert sorted(scene.drain("a1", **spec).targets.values()) == ["c1", "c2", "c3"]


def test_the_blocker_says_which_rack_lacks_what():
    scene = three("b1", "b2", spec=IN_ONE_RACK)
    found = scene.drain("a1")
    assert found.reasons == {"t-0": "InsufficientGPU"}
    assert "In rack=a it needs 8 GPUs" in found.text
    assert "No other rack takes all 3; b has room for 2" in found.text


def test_extra_moves_make_room_in_another_rack():
    scene = three("b1", "b2", "b3", spec=IN_ONE_RACK)
    scene.nodes("c1", gpu=2)
    scene.deployment("web", on=["b3"], gpu=2, labels={names.MOVABLE_LABEL: "true"})
    found = scene.drain("a1", maxExtraMoves=1)
    assert sorted(found.targets.values()) == ["b1", "b2", "b3", "c1"]
    assert [move.wave for move in found.moves] == [0, 1, 1, 1]


def test_with_extra_moves_a_later_wave_gets_the_room_that_a_gang_leaves_in_its_rack():
    scene = three("b1", "b2", "b3", "a0", spec=IN_ONE_RACK)
    scene.deployment("web", on=["a0"], gpu=8)
    assert scene.drain("a0", "a1").reasons
    found = scene.drain("a0", "a1", maxExtraMoves=1)
    assert [(m.target[0], m.wave) for m in found.moves] == [("b", 0), ("b", 0), ("b", 0), ("a", 1)]
    assert found.answer.optimal


def crowded(scene, rack, nodes, sizes, **keywords):
    """Adds a rack in which each node runs lone pods of these sizes."""
    for node in (f"{rack}{n}" for n in range(nodes)):
        scene.nodes(node)
        for index, gpu in enumerate(sizes):
            scene.deployment(f"{node}-{index}", on=[node], gpu=gpu, **keywords)


@pytest.mark.parametrize("with_a_spare_rack", [False, True])
def test_racks_that_take_too_many_moves_are_ruled_out_without_a_long_search(with_a_spare_rack):
    own = [f"a{n}" for n in range(6)]
    scene = GangScene(*own)
    scene.gang("t", own, spec=IN_ONE_RACK)
    for rack in "bcdefghijk":
        crowded(scene, rack, 6, (1, 2))
    if with_a_spare_rack:
        crowded(scene, "z", 6, (4,))
    found = scene.drain("a0", maxExtraMoves=8, state={"assume_consent": True}, expired=clock(300))
    assert (len(found.moves), found.reasons.get("t-0")) == (
        (12, None) if with_a_spare_rack else (0, "InsufficientGPU")
    )


def test_the_moves_that_separate_pools_take_are_added_up():
    drained = [f"{rack}9" for rack in "abcdef"]
    scene = GangScene(*drained)
    for node in drained:
        crowded(scene, node[0], 4, (2, 3), node_selector={"rack": node[0]})
        scene.deployment(f"big-{node}", on=[node], gpu=8, node_selector={"rack": node[0]})
    found = scene.drain(*drained, maxExtraMoves=11, state={"assume_consent": True}, expired=clock(500))
    assert isinstance(found.answer, Infeasible)


@pytest.mark.parametrize(
    ("nodes", "outlook"),
    [
        (["a1"], "PyTorchJob ml/t would restart whole: 3 pods."),
        (["a1", "a2"], "the drain would be blocked: ml/t-1"),
    ],
)
def test_a_wait_says_what_would_follow_it(nodes, outlook):
    found = three().drain(*nodes, gangs="Wait", waitTimeout="12h", onWaitTimeout="Move")
    assert set(found.targets.values()) == {"Wait"}
    assert f"If waitTimeout ran out now, {outlook}" in found.warnings


def test_what_would_follow_a_wait_counts_the_room_that_the_other_pods_take_first():
    scene = three("a0", "a4")
    scene.deployment("web", on=["a0"], gpu=1)
    wait = {"gangs": "Wait", "waitTimeout": "12h", "onWaitTimeout": "Move"}
    assert (
        "would be blocked: ml/t-0 needs 8 GPUs; the most free on one node is 7"
        in scene.drain("a0", "a1", **wait).warnings
    )


def test_a_gang_with_one_pod_a_node_is_told_of_the_lack_of_room_and_not_of_time():
    scene = GangScene("a1", "a2", "a3", "a4", gpu=4)
    scene.gang("t", ["a1", "a2", "a3"], gpu=2, spec=placed("t", apart=[HOST]))
    scene.deployment("web", on=["a4"], gpu=3)
    assert scene.drain("a1", maxExtraMoves=2).reasons["t-0"] in ("InterPodAffinity", "InsufficientGPU")


def test_members_that_share_a_clique_keep_sharing_one():
    scene = GangScene()
    for name in ("a1", "a2", "b1", "c1", "c2"):
        scene.nodes(name, labels={CLIQUE: name[0]})
    scene.gang("t", ["a1", "a2", "a2"], own={2: {"gpu": 0}})
    assert scene.drain("a1").targets == {"t-0": "c1", "t-1": "c2", "t-2": "a2"}


def test_members_in_several_cliques_are_tied_to_none():
    scene = GangScene()
    for name in ("a1", "b1", "c1"):
        scene.nodes(name, labels={CLIQUE: name[0]})
    scene.gang("t", ["a1", "b1"])
    assert scene.drain("a1").targets == {"t-0": "c1", "t-1": "b1"}


def test_a_job_with_an_exclusive_rack_takes_one_that_no_other_job_has():
    scene = GangScene("a1", "a2", "b1", "b2", "b3", "b4", "c1", "c2", "c3")
    job_set = scene.add(gangs.job_set("t", size=2, jobs=2, exclusive="rack", gpu=8))
    for rack in "ab":
        job, key = scene.add(gangs.job(f"t-{rack}", gpu=8), job_set), {"job-key": rack}
        others = [
            {"key": "job-key", "operator": "Exists"},
            {"key": "job-key", "operator": "NotIn", "values": [rack]},
        ]
        affinity = {
            "podAffinity": {REQUIRED: [{"topologyKey": "rack", "labelSelector": {"matchLabels": key}}]},
            "podAntiAffinity": {
                REQUIRED: [{"topologyKey": "rack", "labelSelector": {"matchExpressions": others}}]
            },
        }
        scene.pod(f"{rack}-leader", job, on=f"{rack}1", gpu=8, labels=key, spec={"affinity": affinity})
        scene.pod(f"{rack}-follower", job, on=f"{rack}2", gpu=8, labels=key, node_selector={"rack": rack})
    assert "b has room for 2, but pod affinity" in scene.drain("a2", "c1", "c2").text
    racks = {pod: node[0] for pod, node in scene.drain("a2").targets.items()}
    assert racks == {"a-leader": "c", "a-follower": "c", "b-leader": "b", "b-follower": "b"}


def test_old_members_are_no_obstacle_to_each_others_replacements():
    scene = GangScene("a1", "b1")
    scene.nodes("a2", gpu=4)
    scene.nodes("b2")
    scene.gang("t", ["a1", "b1"], spec=placed("t", apart=["rack", HOST]), own={1: {"gpu": 4}})
    found = scene.drain("a1", "b1")
    assert found.targets == {"t-0": "b2", "t-1": "a2"}
    assert {move.sequence for move in found.moves} == {None}


def test_a_partial_drain_takes_no_half_of_a_gang():
    scene = three()
    scene.nodes("a2", gpu=10)
    scene.deployment("web", on=["a2"], gpu=2)
    found = scene.drain("a1", "a2", allowPartial=True)
    assert found.targets == {"web-0": "a4"}
    assert found.reasons.keys() == {"t-0", "t-1"}
    assert {move.pod.name for move in found.answer.unplaced} == {"t-0", "t-1"}


def test_a_partial_drain_leaves_a_gang_that_a_budget_keeps():
    scene = three("a4", "a5")
    scene.add(build.budget("t", min_available=1))
    scene.deployment("web", on=["a1"])
    found = scene.drain("a1", "a2", allowPartial=True)
    assert list(found.targets) == ["web-0"]
    assert found.reasons == {"t-0": "DisruptionBudget", "t-1": "DisruptionBudget"}


def test_preemption_never_takes_a_member():
    scene = GangScene("a1", "a2", "a3")
    scene.gang("t", ["a2", "a3"], spec={"priority": -1})
    scene.deployment("web", on=["a1"], gpu=8)
    found = scene.drain("a1", preemptNegativePriority=True)
    assert found.reasons == {"web-0": "InsufficientGPU", "t-0": "PodGroup", "t-1": "PodGroup"}
    assert scene.drain("a2", preemptNegativePriority=True).reasons["t-0"] == "InsufficientGPU"


def test_a_gang_is_not_restarted_twice_nor_by_two_plans():
    scene = three()
    assert "restarted once" in scene.drain("a1", state={"restarted_gangs": {"ml/PyTorchJob/t"}}).text
    theirs = Move(namespace="ml", pod="t-2", uid="gone", source_node="a3", gang="PyTorchJob/t")
    assert "another plan moves" in scene.drain("a1", state={"unfinished_moves": (theirs,)}).text
    waited_for = Move(namespace="ml", pod="t-2", uid="Pod-t-2", source_node="a3", action="Wait")
    state = {"unfinished_moves": (waited_for,), "pinned": frozenset({"Pod-t-2"})}
    assert scene.drain("a1", state=state).targets == FIRST_MOVES

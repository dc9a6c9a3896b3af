"""Drains, Defrags and rollouts of pods that claim their devices."""

import pytest

from reberth.api import names
from reberth.sandbox import dra as nvidia
from tests.support import build, dra
from tests.unit.dra.scene import H100, IS_H100, NVIDIA, Saved, gpus, mig

MOVABLE, GANG = {names.MOVABLE_LABEL: "true"}, {names.GANG_LABEL: "train"}


@pytest.fixture
def saved():
    cluster = Saved()
    cluster.node("source", 8, product=H100)
    return cluster


def unlike(node):
    return [nvidia.gpu(node, 0, product=H100), nvidia.gpu(node, 1)]


def test_a_pod_goes_to_the_tightest_node_whose_devices_its_selector_matches(saved):
    saved.pod("train", "source", gpus(0, 1), dra.request(count=2, selector=IS_H100))
    saved.node("a100", 2)
    saved.node("roomy", 8, product=H100)
    saved.node("tight", 3, product=H100)
    saved.node("plugin", plugin=2)
    assert saved.targets("source") == {"train": "tight"}


def test_the_blocker_counts_only_the_nodes_that_the_selector_allows(saved):
    saved.pod("train", "source", gpus(0, 1), dra.request(count=2, selector=IS_H100))
    saved.node("a100", 8)
    assert saved.blockers("source")["train"][0] == "DynamicResources"
    saved.node("small", 1, product=H100)
    reason, message = saved.blockers("source")["train"]
    assert reason == "InsufficientGPU"
    assert "needs 2 GPUs; the most free on a node that it may use is 1 (small)" in message


def test_two_pods_never_count_on_the_one_device_that_suits_both(saved):
    for name, minor in (("a", 0), ("b", 1)):
        saved.pod(name, "source", gpus(minor), dra.request(selector=IS_H100))
    saved.node("mixed", devices=unlike("mixed"))
    assert [reason for reason, _ in saved.blockers("source").values()] == ["DynamicResources"]
    saved.node("other", devices=unlike("other"))
    assert set(saved.targets("source").values()) == {"mixed", "other"}


def test_all_takes_a_whole_node_so_that_no_other_pod_joins_it(saved):
    saved.pod("small", "source", gpus(0))
    saved.node("second", 2)
    saved.pod("whole", "second", gpus(0, 1), dra.request(count="All"))
    saved.node("eight", 8)
    assert saved.blockers("source", "second")
    saved.node("used", 4)
    saved.pod("resident", "used", gpus(3))
    assert saved.targets("source", "second") == {"whole": "eight", "small": "used"}


def test_a_later_alternative_is_counted_at_its_own_size(saved):
    choices = dra.request("big", selector=IS_H100), dra.request("small", 3)
    for name, minor in (("a", 0), ("b", 1)):
        saved.pod(name, "source", gpus(minor), dra.first_available("gpu", *choices))
    saved.node("five", 5)
    assert saved.blockers("source")
    saved.node("three", 3)
    assert set(saved.targets("source").values()) == {"five", "three"}


def test_match_attribute_needs_free_devices_that_agree(saved):
    saved.pod("pair", "source", gpus(0, 1), constraints=[dra.match(nvidia.PCIE_ROOT)])
    for node, taken in (("split", gpus(0, 2)), ("paired", gpus(0, 1))):
        saved.node(node, 4 + (node == "paired"))
        saved.pod(f"on-{node}", node, taken)
    assert saved.targets("source") == {"pair": "paired"}


def test_a_mig_device_in_use_rules_out_its_whole_gpu(saved):
    saved.pod("whole", "source", gpus(0))
    [cut] = saved.node("cut", slices=nvidia.dynamic_mig_slices("cut", 1))
    saved.pod("slice", "cut", [cut["spec"]["devices"][-1]["name"]], mig("1g.5gb"))
    assert saved.blockers("source")["whole"][0] == "DynamicResources"


def test_an_extra_move_waits_for_the_very_device_that_another_pod_frees(saved):
    saved.pod("picky", "source", gpus(0), dra.request(selector=IS_H100))
    saved.node("mixed", devices=unlike("mixed"))
    saved.pod("any", "mixed", gpus(0), labels=MOVABLE)
    saved.node("a100", 1)
    moves = saved.run("plan", "source", "--max-extra-moves", "1")["moves"]
    assert [(m["pod"], m["targetNode"], m.get("wave")) for m in moves] == [
        ("any", "a100", None),
        ("picky", "mixed", 1),
    ]


def test_a_device_that_a_claim_has_without_a_pod_is_not_free(saved):
    saved.pod("web", "source", gpus(0))
    saved.node("target", 1)
    saved.objects.append(
        dra.claim("kept", namespace="ml") | {"status": {"allocation": dra.allocation("target", "gpu-0")}}
    )
    assert saved.blockers("source")["web"][0] == "InsufficientGPU"


def test_a_taint_rule_that_names_one_uuid_taints_that_device_alone(saved):
    saved.pod("web", "source", gpus(0, 1))
    for node, count in (("sick", 2), ("sound", 3)):
        saved.node(node, count)
    selector = {"cel": {"expression": f"{NVIDIA}.uuid == '{nvidia.gpu_uuid('sick', 1)}'"}}
    saved.objects.append(dra.taint_rule("xid", dra.taint(), selectors=[selector]))
    assert saved.targets("source") == {"web": "sound"}


def test_a_waiting_pod_of_higher_priority_is_no_threat_since_nothing_preempts_for_devices(saved):
    saved.pod("web", "source", gpus(0))
    saved.node("target", 1)
    apart = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/os"}
    saved.pod("urgent", None, (), dra.request(selector=f"!{IS_H100}"))
    urgent = next(
        obj for obj in saved.objects if obj["kind"] == "Pod" and obj["metadata"]["name"] == "urgent"
    )
    urgent["spec"] |= {
        "priority": 9,
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
    }
    assert saved.targets("source") == {"web": "target"}


def test_a_quota_of_devices_that_is_below_its_use_blocks_the_move(saved):
    saved.pod("web", "source", gpus(0, 1))
    saved.node("target", 2)
    key = f"{nvidia.GPU_CLASS}.deviceclass.resource.k8s.io/devices"
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": build.metadata("gpus", "ml")}
    saved.objects.append(
        quota | {"spec": {"hard": {key: "1"}}, "status": {"hard": {key: "1"}, "used": {key: "2"}}}
    )
    reason, message = saved.blockers("source")["web"]
    assert (reason, "Raise the quota to 2" in message) == ("ReplacementQuota", True)


def test_a_defrag_frees_a_node_and_a_rollout_moves_each_pod_once():
    saved = Saved()
    for node in ("a", "b", "c"):
        saved.node(node, 4)
        saved.pod(f"on-{node}", node, gpus(0, 1), labels=MOVABLE)
    assert len(saved.run("defrag", "--free-nodes", "1", "--dry-run")["moves"]) == 1
    rollout = saved.run("roll", "-l", "kubernetes.io/os=linux", "--dry-run")
    assert (rollout["pods"], len(rollout["steps"])) == (3, 3)
    assert rollout["restarts"] <= 4


ENDLESS = "[0,1,2,3,4,5,6,7,8,9].all(a, " * 6 + "true" + ")" * 6


def with_request(**fields):
    request = dra.request()
    request["exactly"] |= fields
    return request


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        (dra.request(selector=f"{NVIDIA}.index == 0"), "selector that fails on gpu-0"),
        (dra.request(selector="device.driver =="), "selector that Reberth cannot compile"),
        (dra.request(selector=ENDLESS), "selector that is too costly"),
        (dra.request(device_class="compute-domain-default-channel.nvidia.com"), "ComputeDomain"),
        (dra.request(device_class="gone.example.com"), "DeviceClass gone.example.com does not exist"),
        (dra.request(admin_access=True), "admin access"),
        (with_request(capacity={"requests": {"memory": "10Gi"}}), "consumable capacity"),
        (with_request(nearTo="cpu"), "unknown field `nearTo`"),
    ],
)
def test_what_is_not_modelled_blocks_its_own_pod_only(saved, request_, says):
    saved.pod("odd", "source", gpus(0), request_)
    saved.pod("plain", "source", gpus(1))
    saved.node("target", 8)
    status = saved.run("plan", "source", "--allow-partial")
    [blocker] = status["blockers"]
    assert (blocker["pod"], blocker["reason"], [m["pod"] for m in status["moves"]]) == (
        "odd",
        "NotModelled",
        ["plain"],
    )
    assert says in blocker["message"]


def test_devices_that_are_shared_by_capacity_or_reachable_from_any_node_are_not_guessed_at():
    saved = Saved()
    for node in ("source", "target"):
        saved.node(node, devices=[nvidia.gpu(node, 0) | {"allowMultipleAllocations": True}])
    saved.pod("web", "source", gpus(0))
    assert "shared by capacity" in saved.blockers("source")["web"][1]
    remote = nvidia.resource_slice("fabric", [nvidia.gpu("fabric", 0)])
    remote["spec"] |= {"nodeName": None, "allNodes": True}
    saved.objects.append(remote)
    assert saved.blockers("source")["web"] == ("NotModelled", saved.blockers("source")["web"][1])
    assert "not tied to one node" in saved.blockers("source")["web"][1]


@pytest.mark.parametrize("other", ["any", "zany"])
def test_no_pod_arrives_a_wave_before_one_whose_device_it_could_take(saved, other):
    saved.pod(other, "source", gpus(0))
    saved.pod("picky", "source", gpus(1), dra.request(selector=IS_H100))
    saved.node("mixed", devices=unlike("mixed"))
    saved.pod("resident", "mixed", gpus(1), labels=MOVABLE)
    saved.node("spare", 1)
    saved.objects[-2]["spec"] = {"taints": [{"key": "residents", "effect": "NoSchedule"}]}
    resident = next(obj for obj in saved.objects if obj["metadata"]["name"] == "resident")
    resident["spec"]["tolerations"] = [{"key": "residents", "operator": "Exists"}]
    waves = {
        m["pod"]: m.get("wave", 0) for m in saved.run("plan", "source", "--max-extra-moves", "1")["moves"]
    }
    assert waves["picky"] <= waves[other] == 1


def test_a_neighbours_claim_that_can_never_be_allocated_keeps_no_pod_off_its_node(saved):
    saved.pod("web", "source", gpus(0))
    saved.node("target", 8)
    saved.pod("odd", "target", (), dra.request(selector="device.driver =="))
    assert saved.targets("source") == {"web": "target"}


def test_a_defrag_does_not_count_on_tainted_devices():
    saved = Saved()
    for node in "abcde":
        saved.node(node, devices=[nvidia.gpu(node, 0), nvidia.gpu(node, 1, taints=[dra.taint()])])
        saved.pod(f"on-{node}", node, gpus(0), labels=MOVABLE)
    saved.pod("waiting")
    assert saved.run("defrag", "--for", "ml/waiting", "--dry-run")["blockers"][0]["reason"] == "NotEnoughFree"


def gang_in_cliques(saved, **cliques):
    for node, clique in cliques.items():
        saved.label(node, "nvidia.com/gpu.clique", clique)
    return saved.run("plan", "source", "--gangs=Restart", "--max-extra-moves=2")["moves"]


def test_a_member_that_leaves_another_node_with_its_gang_is_counted_there_once(saved):
    saved.node("own", 5)
    saved.node("far", 6)
    saved.pod("m0", "source", gpus(0, 1, 2), labels=GANG)
    saved.pod("m1", "own", gpus(0, 1, 2), labels=GANG)
    saved.pod("solo", "source", gpus(3, 4))

    moves = gang_in_cliques(saved, source="x", own="x", far="y")

    assert {move["pod"]: (move["targetNode"], move.get("wave")) for move in moves} == {
        "m0": ("far", None),
        "m1": ("far", None),
        "solo": ("own", None),
    }


def test_the_very_device_of_such_a_member_is_free_only_a_wave_later(saved):
    saved.node("own", devices=[*unlike("own"), nvidia.gpu("own", 2), nvidia.gpu("own", 3)])
    saved.node("far", 5)
    saved.pod("m0", "source", gpus(0, 1, 2, 3), labels=GANG)
    saved.pod("m1", "own", gpus(0), labels=GANG)
    saved.pod("picky", "source", gpus(4), dra.request(selector=IS_H100))

    moves = gang_in_cliques(saved, source="x", own="x", far="y")

    assert [(move["targetNode"], move.get("wave")) for move in moves if move["pod"] == "picky"] == [
        ("own", 1)
    ]


def test_a_claim_that_leaves_the_kind_of_gpu_open_keeps_off_a_model_of_speed_0(saved):
    saved.pod("train", "source", gpus(0), dra.first_available("gpu", dra.request("whole"), mig("3g.20gb")))
    saved.node("l4", 2, product=nvidia.L4)
    saved.label("l4", names.MODEL_LABEL, "L4")
    profile = {"apiVersion": names.API_VERSION, "kind": "GpuProfile", "metadata": build.metadata("p", "ml")}
    saved.objects.append(profile | {"spec": {"podSelector": {}, "speeds": {"H100": 1, "L4": 0}}})
    assert saved.blockers("source")["train"][0] == "GpuModel"


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda claim: claim["metadata"].update(deletionTimestamp="2026-01-01T00:00:00Z"), "being deleted"),
        (lambda claim: claim["status"]["reservedFor"][0].update(resource="podgroups"), "keeps its devices"),
    ],
)
def test_a_claim_by_name_that_the_replacement_could_not_use_blocks_the_move(saved, change, says):
    saved.node("target", 1)
    pod, claim = saved.plain("web", "source", spec=dra.uses(claims=["c"])), dra.claim("c", namespace="ml")
    claim["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    claim["status"] = {"allocation": dra.allocation("source", "gpu-0"), "reservedFor": [dra.consumer(pod)]}
    saved.objects.append(claim)
    assert saved.targets("source") == {"web": "target"}

    change(claim)

    reason, message = saved.blockers("source")["web"]
    assert (reason, says in message) == ("NotModelled", True)


def test_tainted_devices_are_not_called_free(saved):
    saved.pod("web", "source", gpus(*range(8)))
    saved.pod("waiting", None, (), dra.request(count=3))
    for node in "ab":
        saved.node(node, devices=[nvidia.gpu(node, 0), nvidia.gpu(node, 1, taints=[dra.taint()])])

    assert "the most free on one node is 1 (a)" in saved.blockers("source")["web"][1]
    assert [pod["reason"] for pod in saved.run("top")["waiting"]] == ["ClusterFull"]

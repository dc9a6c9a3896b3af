"""What the ledger, `top`, the metrics and saved files make of DRA's objects."""

import json
import random
import re

import pytest

from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.dra import selectors
from reberth.model.dra.objects import dra_object_from_json
from reberth.model.ledger import Ledger
from reberth.model.resources import GPU
from reberth.sandbox import dra as nvidia
from reberth.serving.collectors import cluster_metrics
from tests.support import cli, dra
from tests.unit.dra.scene import H100, IS_H100, NVIDIA, Saved, gpus, mig


def put(ledger, obj):
    if obj["kind"] == "Node":
        ledger.put_node(node_from_json(obj))
    elif obj["kind"] == "Pod":
        ledger.put_pod(pod_from_json(obj))
    else:
        ledger.put_dra(dra_object_from_json(obj))


def remove(ledger, obj):
    if obj["kind"] == "Node":
        ledger.remove_node(obj["metadata"]["name"])
    elif obj["kind"] == "Pod":
        ledger.remove_pod(obj["metadata"]["uid"])
    else:
        ledger.remove_dra(dra_object_from_json(obj).uid)


def ledger_of(objects):
    ledger = Ledger()
    for obj in objects:
        put(ledger, obj)
    return ledger


def state(ledger):
    rooms = {
        name: ({k: n for k, n in s.free.items() if n}, s.taken, s.node.allocatable)
        for name, s in ledger.slots.items()
    }
    index = {free: list(nodes) for free, nodes in ledger.by_free().items()}
    return rooms, index, {uid: pod.requests for uid, pod in ledger.pods.items()}, ledger.dra.unallocated


def varied():
    saved = Saved(extended_resource=True)
    saved.node("a", 4)
    saved.node("plugin", plugin=2)
    cut, _ = saved.node("cut", slices=nvidia.dynamic_mig_slices("cut", 2))
    saved.pod("two", "a", gpus(0, 1))
    saved.pod("starting", "a")
    saved.pod("slice", "cut", [cut["spec"]["devices"][-1]["name"]], mig("1g.5gb"))
    saved.pod("waiting", None, (), dra.request(count=3))
    saved.plain("extended", "cut", gpu=1)
    saved.plain("classic", "plugin", gpu=1)
    kept = {"status": {"allocation": dra.allocation("a", "gpu-3")}}
    saved.objects += [dra.claim("kept", namespace="ml") | kept, dra.taint_rule("all", dra.taint(), pool="a")]
    return saved.objects


@pytest.mark.parametrize("seed", range(25))
def test_the_ledger_ends_the_same_in_whatever_order_objects_come_and_go(seed):
    dice, objects, ledger = random.Random(seed), varied(), Ledger()
    for _ in range(80):
        dice.choice([put, put, remove])(ledger, dice.choice(objects))
    for obj in dice.sample(objects, len(objects)):
        put(ledger, obj)
    assert state(ledger) == state(ledger_of(objects))
    assert (ledger.slots["a"].free[GPU], ledger.pods["waiting"].requests[GPU]) == (0, 3)


def test_a_pods_devices_are_free_once_it_has_gone_and_a_copy_does_not_notice():
    ledger = ledger_of(varied())
    copy, before = ledger.copy(), state(ledger)
    pod = ledger.remove_pod("two")
    assert (ledger.slots["a"].free[GPU], state(copy)) == (2, before)
    ledger.put_pod(pod)
    assert state(ledger) == before


def test_a_pod_that_has_ended_keeps_the_devices_of_an_extended_resource_until_it_or_its_claim_goes():
    saved = Saved(extended_resource=True)
    saved.node("a", 4)
    for name, minor in (("deleted", 0), ("freed", 1)):
        saved.extended(name, "a", gpus(minor))
    saved.pod("claiming", "a", gpus(2))
    ledger = ledger_of(saved.objects)

    for name in ("deleted", "freed", "claiming"):
        saved.find("Pod", name)["status"]["phase"] = "Succeeded"
        put(ledger, saved.find("Pod", name))
    assert (ledger.slots["a"].free[GPU], state(ledger)) == (2, state(ledger_of(saved.objects)))

    ledger.remove_pod("deleted")
    remove(ledger, saved.find("ResourceClaim", "freed-gpu"))
    assert ledger.slots["a"].free[GPU] == 4


def test_nodes_that_differ_only_in_uuids_share_a_layout():
    saved = Saved()
    for node in "abc":
        saved.node(node, 8 if node < "c" else 4)
    assert sorted(ledger_of(saved.objects).dra.inventory.layouts.values()) == [1, 2]


def test_a_pool_counts_only_while_its_latest_generation_is_complete():
    saved = Saved()
    saved.node("a", 4)
    ledger = ledger_of(saved.objects)
    halves = [
        nvidia.resource_slice("a", [nvidia.gpu("a", n)], generation=2, index=n, slice_count=2) for n in (0, 1)
    ]
    totals = []
    for half in halves:
        put(ledger, half)
        totals.append(ledger.slots["a"].node.allocatable.get(GPU, 0))
    assert totals == [0, 2]


def test_gpus_that_a_device_plugin_advertises_too_are_counted_once():
    saved = Saved()
    saved.node("both", 4, plugin=4)
    saved.pod("claiming", "both", gpus(0))
    saved.plain("classic", "both", gpu=2)
    [pool] = saved.run("top")["gpus"]
    assert (pool["total"], pool["used"], pool["free"]) == (4, 3, 1)


def test_top_and_the_metrics_count_no_device_as_free_that_is_tainted_or_cut_up():
    saved = Saved()
    saved.node("sick", devices=[nvidia.gpu("sick", 0, taints=[dra.taint()]), nvidia.gpu("sick", 1)])
    cut, _ = saved.node("cut", slices=nvidia.dynamic_mig_slices("cut", 2))
    saved.pod("slice", "cut", [cut["spec"]["devices"][-1]["name"]], mig("1g.5gb"))
    saved.pod("big", None, (), dra.request(count=2))

    report = saved.run("top")

    counts = {
        pool["resource"]: [pool[key] for key in ("total", "used", "free", "closed")]
        for pool in report["gpus"]
    }
    assert counts[GPU] == [4, 0, 2, 2]
    assert counts["nvidia.com/mig-device"][:2] == [14, 1]
    assert [(pod["pod"], pod["gpus"], pod["reason"]) for pod in report["waiting"]] == [
        ("big", {GPU: 2}, "DynamicResources")
    ]
    samples = next(cluster_metrics(ledger_of(saved.objects), "reberth-system")).samples
    assert {s.labels["state"]: s.value for s in samples if s.labels["resource"] == GPU} == {
        "used": 0,
        "held": 0,
        "free": 2,
        "closed": 2,
    }


@pytest.fixture
def saved():
    cluster = Saved()
    for node in ("source", "target"):
        cluster.node(node, 2)
    cluster.pod("web", "source", gpus(0))
    return cluster


@pytest.mark.parametrize(
    ("kinds", "lack"),
    [
        (["ResourceSlice"], "no resourceslices"),
        (["DeviceClass"], "no deviceclasses"),
        (["ResourceClaim"], "no resourceclaims"),
    ],
)
def test_a_file_that_lacks_a_kind_counts_no_device_and_says_how_to_save_it(saved, kinds, lack):
    saved.without(*kinds)
    status = saved.run("plan", "source")
    assert [(found["reason"], lack in found["message"]) for found in status["blockers"]] == [
        ("NotModelled", True)
    ]
    assert any(lack in warning and "kubectl get" in warning for warning in status["warnings"])


def test_a_file_that_lacks_one_running_pods_claim_and_its_template_counts_no_device(saved):
    saved.pod("other", "source", gpus(1))
    for kind, name in (("ResourceClaim", "other-gpu"), ("ResourceClaimTemplate", "other")):
        saved.objects.remove(saved.find(kind, name))
    reason, message = saved.blockers("source")["web"]
    assert (reason, "no ResourceClaim for ml/other" in message) == ("NotModelled", True)


def test_a_file_without_templates_takes_them_from_the_claims(saved):
    saved.without("ResourceClaimTemplate")
    assert saved.targets("source") == {"web": "target"}


def test_a_malformed_slice_is_named(saved):
    [broken] = saved.node("broken", 1)
    broken["spec"]["devices"][0]["name"] = 7
    complaint = cli.complaint("top", "-f", "-", stdin=json.dumps({"kind": "List", "items": saved.objects}))
    assert f"ResourceSlice {broken['metadata']['name']}" in complaint
    assert "name" in complaint.partition("Expected `str`")[2]


def test_top_draws_a_shared_claims_devices_as_used_and_lists_a_pod_that_takes_either_kind():
    saved = Saved()
    saved.node("a", 2)
    saved.node("cut", devices=nvidia.static_mig("cut", 0, ["3g.20gb"]))
    saved.objects.append(
        dra.claim("kept", namespace="ml") | {"status": {"allocation": dra.allocation("a", *gpus(0, 1))}}
    )
    saved.pod(
        "either", None, (), dra.first_available("gpu", dra.request("whole"), mig("1g.5gb") | {"name": "part"})
    )

    screen = cli.reberth("top", "-f", "-", stdin=json.dumps({"kind": "List", "items": saved.objects})).stdout

    assert re.search(r"^a .* 2 used +0 held +0 free", screen, re.MULTILINE)
    assert "ml/either" in screen


def test_a_claim_is_counted_as_a_gpu_whatever_further_classes_there_are():
    saved = Saved(extended_resource=True)
    second = nvidia.device_class("h100", IS_H100)
    second["spec"]["extendedResourceName"] = "example.com/h100"
    sound = nvidia.device_class("sound", f"device.driver == '{nvidia.DRIVER}'")
    sound["spec"]["selectors"].append({"cel": {"expression": f"{NVIDIA}.uuid != 'GPU-broken'"}})
    saved.objects += [second, sound]
    saved.pod("any", None, (), dra.request(count=2))
    saved.pod("sound", None, (), dra.request(count=2, device_class="sound"))
    ledger = ledger_of(saved.objects)
    for node, product in (("new", H100), ("old", nvidia.A100)):
        for one in nvidia.resource_slices(node, 2, product=product):
            put(ledger, one)
    assert [pod.requests.get("nvidia.com/gpu") for pod in ledger.waiting.values()] == [2, 2]


def test_like_gpus_are_judged_once_although_their_nodes_differ_in_another_device(monkeypatch):
    monkeypatch.setattr(selectors, "_MOST_COST", 100)
    saved = Saved()
    for number in range(20):
        nic = dra.nic(0, speed=number)
        saved.node(f"n{number}", 2)
        saved.objects.append(nvidia.resource_slice(f"n{number}", [nic], driver=dra.NIC_DRIVER))
    layouts, matcher = ledger_of(saved.objects).dra.inventory.layouts, selectors.Matcher()
    selector = f"{NVIDIA}.productName.contains('A100')"

    assert [matcher.matching([selector], layout, among=0b11) for layout in layouts] == [0b11] * 20


def test_a_selector_that_was_too_costly_for_one_plan_is_tried_again(monkeypatch):
    saved = Saved()
    saved.node("n1", 8)
    [layout] = ledger_of(saved.objects).dra.inventory.layouts
    selector = f"{NVIDIA}.productName.endsWith('not evaluated before')"
    monkeypatch.setattr(selectors, "_MOST_COST", 1)
    with pytest.raises(selectors.SelectorError, match="too many devices"):
        selectors.Matcher().matching([selector], layout)

    monkeypatch.undo()

    assert selectors.Matcher().matching([selector], layout) == 0

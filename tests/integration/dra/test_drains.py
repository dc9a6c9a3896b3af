"""Pods that claim their GPUs are moved with their devices held, on a cluster with 1.34's default gates."""

import itertools
import json
import os
import re

import pytest

from reberth.sandbox.dra import claim_template, gpu, resource_slice
from tests.integration.defrag import scenes as defrags
from tests.integration.dra import scenes
from tests.integration.drain import scenes as drains
from tests.support import dra
from tests.support.cli import reberth
from tests.support.gangs import build as gangs

EVERY_WRITE = bool(os.environ.get("REBERTH_EVERY_WRITE"))
TOLERANT = {"tolerations": [{"operator": "Exists"}]}


@pytest.mark.parametrize("rivals", [{}, TOLERANT], ids=["plain", "tolerating everything"])
def test_the_tight_drain_succeeds_past_rivals_of_another_scheduler(cluster, extender, rivals):
    source, targets = scenes.tight_cluster(cluster)
    name, held = drains.pause_before_eviction(cluster, source)
    assert len(scenes.hold_claims(cluster)) == 5
    keywords = {"replicas": 6, "scheduler": "reberth", "node_selector": {"target": "x"}, **rivals}
    scenes.claiming(cluster, "rival", wait=False, **keywords)
    cluster.wait_unschedulable("rival", 6)
    held.release()

    scenes.assert_landed_as_planned(cluster.wait_drain(name))
    devices = [device for app in drains.SIZES for device in scenes.devices_of(cluster, f"x-{app}")]
    assert sorted(devices) == [f"{node}/gpu-{minor}" for node in targets for minor in range(6)]
    assert cluster.where("rival") == []
    scenes.assert_clean(cluster)


def kills():
    """Yields the arguments of `proxy.after_write` for each round. `make dra-faults` tries every write."""
    for nth in itertools.count(1) if EVERY_WRITE else ():
        others = re.compile(rf"webhookconf|/nodes/(?!p{nth}-)")  # earlier guards are lifted in the background
        yield nth, {"nth": nth, "where": lambda request, others=others: not others.search(request.path)}
    # Before a hold's claim is allocated, and between its deallocation and the hold's end.
    for number, (nth, path) in enumerate([(1, r"/resourceclaims\?"), (6, r"/resourceclaims/.*/status")]):
        yield number, {"nth": nth, "where": lambda request, path=path: re.search(path, request.path)}


@pytest.mark.timeout(3600)
def test_the_tight_drain_survives_a_kill_and_leaves_no_claim(cluster, extender):
    flags = ("--lease-seconds=3",)
    proxy, controller = drains.behind_proxy(cluster, *flags), cluster.sandbox.controller
    for number, moment in kills():
        pool = f"p{number}"
        source, targets = scenes.tight_cluster(cluster, pool)
        kill, rivals = proxy.after_write(controller.kill, **moment), []
        name = cluster.drain(source, targets={"required": {"matchLabels": {"pool": pool}}})

        def is_over(name=name, pool=pool, rivals=rivals):
            drain = cluster.get("NodeDrain", name)
            if not rivals and drains.conditions(drain.get("status", {})).get("Reserved") == "True":
                keywords = {"replicas": 2, "scheduler": "reberth", "node_selector": {"target": pool}}
                rivals.append(scenes.claiming(cluster, f"{pool}-rival", wait=False, **keywords))
            return drain.get("status", {}).get("finishedAt") and not drain["metadata"].get("finalizers")

        cluster.wait_for(lambda: is_over() or not controller.running, f"round {number}")
        kill.release()
        if kill.hits:
            cluster.wait_for(lambda: not controller.running)
            controller.start(*flags, via=proxy.url)
            cluster.wait_for(is_over, f"round {number}")

        status = drains.status_of(cluster, name)
        assert (status["phase"], drains.states(status)) == ("Succeeded", ["Done"] * 5), (kill.hits, status)
        assert {move["landedOn"] for move in status["moves"]} == set(targets), kill.hits
        assert (cluster.where(f"{pool}-rival"), scenes.hold_claims(cluster)) == ([], []), kill.hits
        assert cluster.observer.leftovers() == [], kill.hits
        if not kill.hits:
            assert number > 60, "the chosen writes were not all seen"
            break
        cluster.delete("Deployment", f"{pool}-rival")
    assert len(cluster.observer.evicted()) == 5 * (number + (not EVERY_WRITE))
    cluster.observer.assert_no_harm()


def test_each_pod_gets_the_one_of_unlike_devices_that_the_plan_kept_for_it(cluster, controller):
    """Left to a scheduler, `any` would take the H100, which is listed first, and `picky` would find none."""
    cluster.dra_node("source", 2, product=scenes.H100)
    scenes.claiming(cluster, "any")
    scenes.claiming(cluster, "picky", selector=scenes.IS_H100)
    mixed = [gpu("mixed", 0, product=scenes.H100), gpu("mixed", 1)]
    cluster.dra_node("mixed", slices=[resource_slice("mixed", mixed)])

    scenes.assert_landed_as_planned(drains.drain(cluster, "source"))
    assert [scenes.devices_of(cluster, app) for app in ("picky", "any")] == [["mixed/gpu-0"], ["mixed/gpu-1"]]
    scenes.assert_clean(cluster)


def test_a_claim_by_name_moves_with_its_one_pod_and_blocks_when_shared(cluster, controller):
    cluster.dra_node("source", 2)
    for name in ("own", "shared"):
        cluster.create(dra.claim(name))
        cluster.deployment(name, spec=dra.uses(claims=[name]), replicas=1 + (name == "shared"), wait=True)
    cluster.dra_node("target", 2)

    status = drains.drain(cluster, "source", allowPartial=True)

    assert (status["phase"], cluster.where("own")) == ("PartiallyDrained", ["target"]), status
    assert [blocker["reason"] for blocker in status["blockers"]] == ["NotModelled"] * 2
    assert "shares the DRA ResourceClaim shared among 2 pods" in status["blockers"][0]["message"]
    scenes.assert_clean(cluster)


def test_a_gang_keeps_the_devices_of_members_that_restart_in_place(cluster, controller):
    for node in ("source", "own"):
        cluster.dra_node(node, 4, labels={"role": node})
    cluster.create(claim_template("four", 4))
    job = gangs.job("train", gang="train", gpu=0)
    job["spec"]["template"]["spec"] |= dra.uses("four")
    cluster.workload(job, wait=True)
    scenes.claiming(cluster, "rival", wait=False, node_selector={"role": "own"}, **TOLERANT)
    cluster.wait_unschedulable("rival")
    cluster.dra_node("target", 4)

    scenes.assert_landed_as_planned(drains.drain(cluster, "source", gangs="Restart"))
    assert (cluster.where("train"), cluster.where("rival")) == (["own", "target"], [])
    scenes.assert_clean(cluster)


def test_a_defrag_makes_room_for_a_pod_that_claims_a_whole_node(cluster, controller):
    cluster.dra_node("b", 4)
    scenes.claiming(cluster, "small", labels=defrags.MOVABLE)
    cluster.dra_node("a", 5)
    scenes.claiming(cluster, "large", 4)
    cluster.create(dra.template("all", dra.request(count="All")))
    cluster.pod("big", spec=dra.uses("all"))
    cluster.wait_unschedulable("big")

    defrags.wait_phase(cluster, defrags.defrag(cluster, room_for="big"), "Succeeded")

    assert scenes.devices_of(cluster, "big") == [f"b/gpu-{minor}" for minor in range(4)]
    scenes.assert_clean(cluster)


def test_provision_asks_for_a_node_with_the_devices(cluster, controller):
    cluster.dra_node("source", 2)
    scenes.claiming(cluster, "train", 2, selector=scenes.IS_A100)
    cluster.dra_node("other-model", 2, product=scenes.H100)
    name = cluster.drain("source", capacity="Provision")
    cluster.wait_for(lambda: scenes.hold_claims(cluster))
    cluster.wait_for(lambda: "cannot allocate" in json.dumps(cluster.holds()))

    cluster.dra_node("new", 2)

    assert cluster.wait_drain(name)["phase"] == "Succeeded"
    assert scenes.devices_of(cluster, "train") == ["new/gpu-0", "new/gpu-1"]
    cluster.wait_for(lambda: not scenes.hold_claims(cluster))


def test_top_and_plan_say_the_same_of_the_cluster_and_of_its_saved_file(cluster, tmp_path):
    source, targets = scenes.tight_cluster(cluster)
    kinds = "no,po,deploy,rs,deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates"
    (saved := tmp_path / "cluster.yaml").write_text(cluster.kubectl("get", "-A", "-oyaml", kinds).stdout)

    for where in (("--kubeconfig", str(cluster.sandbox.kubeconfig)), ("-f", str(saved))):
        [pool] = json.loads(reberth("top", "-ojson", *where).stdout)["gpus"]
        assert (pool["resource"], pool["total"], pool["used"]) == ("nvidia.com/gpu", 44, 12)
        plan = json.loads(reberth("plan", source, "-ojson", *where).stdout)
        assert {move["targetNode"] for move in plan["moves"]} == set(targets)


def test_without_the_right_to_read_claims_other_pods_move_as_before(cluster):
    cluster.dra_node("source", 2, gpu=2)
    scenes.claiming(cluster, "claiming")
    cluster.deployment("plain", gpu=1, on="source")
    cluster.node("target", gpu=2)
    drains.behind_proxy(cluster)
    denial = cluster.proxy.fail(403, "GET", "/resourceclaims", times=None)
    cluster.sandbox.controller.kill()
    cluster.sandbox.controller.start(via=cluster.proxy.url)

    [blocker] = drains.drain(cluster, "source", allowPartial=True)["blockers"]

    assert blocker["reason"] == "NotModelled"
    assert "may not list and watch resourceclaims" in blocker["message"]
    assert cluster.where("plain") == ["target"]

    cluster.dra_node("devices", 1)
    denial.release()
    assert drains.drain(cluster, "source", name="again", whenBlocked="Wait")["phase"] == "Succeeded"
    assert cluster.where("claiming") == ["devices"]

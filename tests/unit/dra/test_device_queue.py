"""Pods get a node's devices one at a time, and none takes another's, however a hand-over is interrupted."""

import pytest

from reberth.api.kinds import POD, RESOURCE_SLICE
from reberth.model.objects import dig
from reberth.sandbox import dra as nvidia
from reberth.sandbox.operators.scheduler import AllOrNoneScheduler
from tests.support import build, dra
from tests.support.gangs import build as gangs
from tests.unit.dra.scene import H100, IS_H100, NVIDIA


def like_nodes(fake, gpus):
    fake.add(*nvidia.device_classes(), nvidia.claim_template("one"))
    for node in ("n1", "n2"):
        fake.add(build.node(node, gpu=0), *nvidia.resource_slices(node, gpus))


def any_arrives_later(fake, source="n1", after=3):
    """Only the first of n2's two devices suits `picky`. `any` is replaced some seconds after its eviction."""
    fake.add(*nvidia.device_classes(), nvidia.claim_template("any"))
    fake.add(nvidia.claim_template("picky", selector=IS_H100))
    for node in {"n1", source}:
        count = 2 if source == "n1" else 1
        fake.add(build.node(node, gpu=0), *nvidia.resource_slices(node, count, product=H100))
    fake.place(build.stateful_set("any", spec=dra.uses("any"), stop_delay=after), source)
    fake.place(build.deployment("picky", spec=dra.uses("picky")), "n1")
    devices = [nvidia.gpu("n2", 0, product=H100), nvidia.gpu("n2", 1)]
    fake.add(build.node("n2", gpu=0), nvidia.resource_slice("n2", devices))


def ungates(app):
    def match(request):
        is_ungate = request.is_write and "schedulingGates" in dig(request.body, "spec", default=())
        return is_ungate and request.kind == POD and request.name.startswith(app)

    return match


def without_slices(fake, node, seconds):
    [published] = fake.server.list(RESOURCE_SLICE, fields=f"spec.nodeName={node}")
    fake.delete(published)
    fake.run(seconds)
    fake.add(published | {"metadata": {"name": "again"}})


def is_gated(fake, app):
    return [bool(pod["spec"].get("schedulingGates")) for pod in fake.pods(app)]


def assert_both_run_on_n2(fake, *drains):
    assert {fake.finish(drain)["phase"] for drain in drains} == {"Succeeded"}
    assert (fake.nodes_of("any"), fake.nodes_of("picky")) == (["n2"], ["n2"])


def test_two_replacements_are_not_given_devices_of_one_node_at_once(fake):
    like_nodes(fake, 2)
    fake.place(build.deployment("web", replicas=2, spec=dra.uses("one")), "n1")
    fake.scheduler.pause()

    drain = fake.add(build.node_drain("n1"))
    fake.reach(drain, "HandingOver")
    fake.run(5)

    assert sorted(is_gated(fake, "web")) == [False, True]
    assert "waits for its turn at the devices of n2" in fake.status(drain)["message"]


def test_a_pod_whose_hold_was_released_goes_first_after_a_crash(fake):
    any_arrives_later(fake)
    crash = fake.faults.lose_reply(
        lambda r: r.method == "DELETE" and r.kind == POD and r.name.startswith("hold-picky"),
        then=fake.controller.kill,
    )
    drain = fake.add(build.node_drain("n1"))
    fake.run_until(lambda: crash.hits)
    fake.run(15)

    fake.controller.start()

    assert_both_run_on_n2(fake, drain)


@pytest.mark.parametrize("source", ["n1", "n3"], ids=["in its own drain", "in another drain"])
def test_no_pod_takes_the_device_of_one_that_cannot_be_ungated_yet(fake, source):
    any_arrives_later(fake, source)
    errors = fake.faults.fail(ungates("picky"), 500)
    drains = [fake.add(build.node_drain("n1"))]
    fake.run_until(lambda: errors.hits)
    if source != "n1":
        drains.append(fake.add(build.node_drain(source)))
    fake.run(8)

    errors.end()

    assert_both_run_on_n2(fake, *drains)


def test_no_pod_takes_the_device_of_a_replacement_that_is_deleted_in_its_hand_over(fake):
    any_arrives_later(fake)
    fake.scheduler.pause()
    drain = fake.add(build.node_drain("n1"))
    fake.run_until(lambda: len(fake.evicted()) == 2 and is_gated(fake, "picky") == [False])
    fake.run(5)

    fake.delete(fake.pods("picky")[0], grace=0)
    fake.scheduler.resume()

    assert_both_run_on_n2(fake, drain)


@pytest.mark.parametrize(("selector", "waits"), [(None, 10), (IS_H100, 70)], ids=["alike", "unlike"])
def test_a_gang_that_is_not_bound_keeps_other_pods_waiting_for_a_while(fake, monkeypatch, selector, waits):
    fake.add(*nvidia.device_classes(), nvidia.claim_template("one"))
    fake.add(nvidia.claim_template("member", selector=selector))
    fake.add(build.node("n1", gpu=0), *nvidia.resource_slices("n1", 3, product=H100))
    fake.place(gangs.pytorch_job("train", size=2, all_or_none=True, spec=dra.uses("member")), ["n1", "n1"])
    fake.place(build.stateful_set("web", stop_delay=5, spec=dra.uses("one")), "n1")
    devices = [nvidia.gpu("n2", 0, product=H100), nvidia.gpu("n2", 1, product=H100), nvidia.gpu("n2", 2)]
    fake.add(build.node("n2", gpu=0), nvidia.resource_slice("n2", devices))
    fake.run(2)
    monkeypatch.setattr(AllOrNoneScheduler, "reconcile", lambda *_: None)

    fake.add(build.node_drain("n1", gangs="Restart"))
    fake.run(waits)
    assert fake.nodes_of("web") != ["n2"]

    fake.run(30)
    assert fake.nodes_of("web") == ["n2"]


def test_two_drains_that_reach_the_fence_together_look_at_the_queue_again(fake):
    any_arrives_later(fake, "n3", after=25)
    [old] = fake.pods("any")
    fake.owners.pause()
    drains = [fake.add(build.node_drain(node)) for node in ("n1", "n3")]
    fake.run_until(lambda: len(fake.evicted()) == 2)
    fake.run(5)
    error = fake.faults.fail(ungates("picky"), 500, times=1)

    fake.owners.resume()
    fake.run(0.1)
    fake.delete(old, grace=0)

    assert_both_run_on_n2(fake, *drains)
    assert error.hits


@pytest.mark.parametrize(("failing", "sound"), ["ab", "ba"])
def test_a_pod_whose_hand_over_keeps_failing_lets_others_pass(fake, failing, sound):
    like_nodes(fake, 2)
    fake.place(build.deployment(failing, spec=dra.uses("one")), "n1")
    fake.place(build.stateful_set(sound, spec=dra.uses("one"), stop_delay=3), "n1")
    fake.faults.fail(ungates(failing), 500)

    fake.add(build.node_drain("n1"))
    fake.run(20)

    assert fake.nodes_of(sound) == ["n2"]


@pytest.mark.parametrize(("stuck", "late"), ["ab", "ba"])
def test_gangs_that_have_each_missed_a_turn_take_turns(fake, monkeypatch, stuck, late):
    like_nodes(fake, 4)
    for name in "ab":
        fake.place(gangs.pytorch_job(name, size=2, all_or_none=True, spec=dra.uses("one")), ["n1", "n1"])
    fake.run(2)
    bind, began = AllOrNoneScheduler.reconcile, fake.loop.time()

    def bind_late(scheduler, pods):
        if pods[0]["metadata"]["name"].startswith(late) and fake.loop.time() > began + 45:
            bind(scheduler, pods)

    monkeypatch.setattr(AllOrNoneScheduler, "reconcile", bind_late)
    fake.add(build.node_drain("n1", gangs="Restart"))
    fake.run(100)

    assert (fake.nodes_of(late), "n2" in fake.nodes_of(stuck)) == (["n2", "n2"], False)


def test_two_gangs_that_are_each_let_onto_one_node_do_not_wait_for_each_other(fake):
    fake.add(*nvidia.device_classes(), build.node("n1", gpu=0), *nvidia.resource_slices("n1", 8))
    for name, shunned, stop_delay in (("a", "B", 6), ("b", "A", 2)):
        fake.add(nvidia.claim_template(name, 2, selector=f"{NVIDIA}.productName != '{shunned}'"))
        job = gangs.pytorch_job(name, size=2, all_or_none=True, spec=dra.uses(name), stop_delay=stop_delay)
        fake.place(job, ["n1", "n1"])
    for node in ("n2", "n3"):
        devices = [nvidia.gpu(node, minor, product=product) for minor, product in enumerate("AXXB")]
        fake.add(build.node(node, gpu=0), nvidia.resource_slice(node, devices))
    fake.run(2)
    drain = fake.add(build.node_drain("n1", gangs="Restart"))
    fake.run_until(lambda: [move["state"] for move in fake.moves(drain)] == ["Evicting"] * 4)

    without_slices(fake, "n3", 12)
    fake.run(35)

    assert fake.status(drain)["phase"] == "Succeeded"


def test_a_cancel_waits_no_longer_for_pods_without_claims_that_arrive_one_by_one(fake):
    fake.add(build.node("n1", gpu=3), build.node("n2", gpu=3))
    for number in (1, 2, 3):
        fake.place(build.stateful_set(f"db{number}", gpu=1, stop_delay=9 * number), "n1")
    drain = fake.add(build.node_drain("n1"))
    fake.run_until(lambda: len(fake.evicted()) == 3)

    fake.delete(drain)
    fake.run(17)

    assert fake.live(drain) is None


def test_a_cancel_waits_for_a_queue_that_moves(fake):
    like_nodes(fake, 40)
    fake.place(build.deployment("web", replicas=40, spec=dra.uses("one")), "n1")
    drain = fake.add(build.node_drain("n1"))
    fake.run_until(lambda: len(fake.evicted()) == 40)

    fake.delete(drain)
    fake.run_until(lambda: fake.live(drain) is None)

    assert [move.get("landedOn") for move in fake.moves(drain)] == ["n2"] * 40


def test_a_pod_waits_for_missing_slices_also_once_its_hold_has_gone(fake):
    like_nodes(fake, 1)
    fake.place(build.deployment("web", spec=dra.uses("one")), "n1")
    error = fake.faults.fail(ungates("web"), 500, times=1)
    drain = fake.add(build.node_drain("n1"))
    fake.run_until(lambda: error.hits)

    without_slices(fake, "n2", 5)

    status = fake.finish(drain)
    assert (status["phase"], status["warnings"]) == ("Succeeded", [])

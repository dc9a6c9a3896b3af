"""whenNoRoom: Pause stops a gang while its nodes are serviced, and always starts it again."""

import itertools

import pytest

from reberth.api import names
from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.cluster import FakeCluster
from tests.support.fake.scenes import clean_up
from tests.support.gangs import build as gangs
from tests.support.sampling import SAMPLING
from tests.unit.gangs.restart_scene import is_suspended
from tests.unit.rollouts.scene import (
    NODES,
    RESTART,
    Tool,
    cordoned,
    full_gang,
    label,
    labelled,
    pausing,
    pool,
    reach_phase,
    starts,
)


def add_rivals(fake):
    fake.add(build.pod("rival", gpu=8), build.pod("tolerant", gpu=8, tolerations=[{"operator": "Exists"}]))


@pytest.mark.parametrize("builder", [gangs.pytorch_job, gangs.job_set, gangs.ray_cluster, gangs.ray_job])
@pytest.mark.parametrize("all_or_none", [False, True])
def test_a_gang_that_fills_its_pool_restarts_once_and_keeps_its_room_from_rivals(fake, builder, all_or_none):
    owner = full_gang(fake, builder, all_or_none=all_or_none)
    add_rivals(fake)
    tool = Tool(fake, seconds=300)

    status = fake.finish(pausing(fake, drain={**RESTART, "podReadyTimeout": "1m"}), 400)

    assert (status["phase"], status["restarts"], len(status["steps"])) == ("Succeeded", 3, 1)
    assert (fake.nodes_of("train"), starts(fake, "train"), tool.problems) == (NODES, 6, [])
    fake.run(10)
    assert (is_suspended(fake, owner), fake.operators.failures(owner), fake.marks()) == (False, 0, set())


def test_under_wait_the_same_gang_is_never_stopped_and_the_way_out_works(fake):
    full_gang(fake)
    Tool(fake)
    rollout = fake.add(build.node_rollout(drain=RESTART))
    status = reach_phase(fake, rollout, "Waiting")
    assert "set whenNoRoom to Pause and set maxUnavailable to 3" in status["warnings"][0]
    assert starts(fake, "train") == 3

    fake.patch(rollout, {"spec": {"whenNoRoom": "Pause", "maxUnavailable": 3}})

    assert fake.finish(rollout)["restarts"] == 3


def test_a_gang_that_is_larger_than_a_step_is_paused_once_for_each(fake):
    full_gang(fake)
    tool = Tool(fake)
    status = fake.finish(pausing(fake, maxUnavailable=2), 120)
    assert (status["restarts"], starts(fake, "train"), tool.most_cordoned, tool.problems) == (6, 9, 2, [])


def test_a_gang_whose_pods_must_be_evicted_is_not_paused(fake):
    full_gang(fake, gangs.leader_worker_set)
    reach_phase(fake, pausing(fake), "Waiting")
    assert starts(fake, "train") == 3


def test_a_gang_is_stopped_only_once_the_other_pods_of_its_nodes_have_moved(fake):
    pool(fake, 2)
    fake.add(build.node("other", gpu=2))
    owner = fake.place(gangs.pytorch_job("train", gpu=6), ["n1", "n2"])
    fake.place(build.deployment("web", gpu=2, stop_delay=30), "n1")
    tool, rollout = Tool(fake), pausing(fake)
    fake.run_until(lambda: is_suspended(fake, owner))
    assert fake.nodes_of("web") == ["other"]
    assert (fake.finish(rollout)["restarts"], tool.problems) == (3, [])


def test_each_gang_of_a_step_starts_as_soon_as_its_own_nodes_are_done(fake):
    pool(fake, 4)
    for name, nodes in (("quick", ["n1", "n2"]), ("slow", ["n3", "n4"])):
        fake.place(gangs.pytorch_job(name, gpu=8), nodes)
    Tool(fake, n4=None)
    rollout = pausing(fake, maxUnavailable=4)
    fake.run_until(lambda: starts(fake, "quick") == 4)
    assert (fake.nodes_of("slow"), cordoned(fake)) == ([], ["n3", "n4"])
    label(fake, "n4", "done")
    assert fake.finish(rollout)["phase"] == "Succeeded"


def test_two_gangs_that_a_budget_cannot_spare_together_are_paused_in_turn(fake):
    pool(fake, 4)
    for name, nodes in (("a", ["n1", "n2"]), ("b", ["n3", "n4"])):
        fake.place(gangs.pytorch_job(name, gpu=8, labels={"team": "x"}), nodes)
    fake.add(build.budget("team", min_available=2, fields={"selector": {"matchLabels": {"team": "x"}}}))
    tool = Tool(fake)
    status = fake.finish(pausing(fake, maxUnavailable=4), 120)
    assert (len(status["steps"]), status["restarts"], tool.most_cordoned) == (2, 4, 2)


def test_a_pod_that_names_a_node_can_run_there_during_the_pause(fake):
    full_gang(fake)
    pausing(fake)
    fake.run_until(lambda: labelled(fake) == NODES)
    here = {"kubernetes.io/hostname": "n2"}
    fake.add(build.pod("burn-in", gpu=8, node_selector=here, tolerations=[{"operator": "Exists"}]))
    fake.run_until(lambda: fake.nodes_of("burn-in") == ["n2"])


@pytest.mark.parametrize("answer", ["failed", None])
def test_after_a_failure_the_gang_starts_wherever_it_fits(fake, answer):
    owner = full_gang(fake)
    Tool(fake, n2=answer)
    rollout = pausing(fake, maintenanceTimeout="30s")
    fake.run_until(lambda: labelled(fake))
    fake.add(build.node("spare"))

    assert fake.finish(rollout)["phase"] == "Failed"

    assert not is_suspended(fake, owner)
    fake.run(30)
    assert (fake.nodes_of("train"), fake.marks()) == (["n1", "n3", "spare"], {"cordon n2", "maintenance n2"})


def test_a_member_with_nowhere_to_go_gets_its_own_node_once_a_retry_has_serviced_that(fake):
    full_gang(fake)
    tool, rollout = Tool(fake, n2="failed"), pausing(fake)
    fake.finish(rollout)
    fake.run(30)
    assert fake.nodes_of("train") == ["", "n1", "n3"]
    del tool.answers["n2"]

    fake.patch(rollout, {"spec": {"retries": 1}})

    assert (reach_phase(fake, rollout, "Succeeded")["restarts"], fake.nodes_of("train")) == (3, NODES)


@pytest.mark.parametrize("suffix", ["", "-new"])
def test_a_paused_gang_starts_on_the_nodes_that_replace_its_own(fake, suffix):
    full_gang(fake)
    add_rivals(fake)

    def replace(name):
        fake.server.delete(NODE, name)
        fake.server.create(build.node(name + suffix, gpu=0, labels={"pool": "a"}))
        gpus = {"status": {"allocatable": {"nvidia.com/gpu": "8"}}}
        fake.loop.call_later(10, lambda: fake.server.patch(NODE, name + suffix, gpus, subresource="status"))

    Tool(fake, **dict.fromkeys(NODES, replace))
    fake.delete(fake.pods("tolerant")[0])  # a new node has no guard

    assert fake.finish(pausing(fake), 120)["phase"] == "Succeeded"

    fake.run(10)
    assert (fake.nodes_of("train"), fake.marks()) == ([name + suffix for name in NODES], set())


def test_a_gang_that_is_deleted_during_its_pause_does_not_hold_the_rollout_up(fake):
    owner = full_gang(fake)
    Tool(fake, seconds=20)
    rollout = pausing(fake)
    fake.run_until(lambda: labelled(fake))
    fake.delete(owner)
    assert fake.finish(rollout)["phase"] == "Succeeded"
    fake.run(10)
    assert fake.marks() == set()


def after_each_write():
    """Yields a cluster whose rollout is stopped one write later each time."""
    for nth in itertools.count(1, 9 if SAMPLING else 1):
        with FakeCluster() as fake:
            pool(fake, 4)
            owner = fake.place(gangs.pytorch_job("train", size=2, gpu=8, stop_delay=1), ["n1", "n2"])
            fake.place(build.deployment("web", replicas=2, gpu=4), ["n3", "n4"])
            tool, rollout = Tool(fake), pausing(fake)
            if (write := fake.run_to_write(nth, rollout)) is None:
                assert nth > 80
                return
            yield fake, owner, tool, rollout, write


def test_a_rollout_ends_the_same_with_the_controller_killed_after_any_write():
    for fake, owner, tool, rollout, write in after_each_write():
        fake.controller.kill()
        fake.run(3)
        fake.controller.start()

        status = fake.finish(rollout, 120)

        fake.run(10)
        assert (status["phase"], status["restarts"], tool.problems) == ("Succeeded", 5, []), write
        assert sorted(tool.serviced) == ["n1", "n2", "n3", "n4"], write
        assert (starts(fake, "train"), starts(fake, "web"), fake.operators.failures(owner)) == (4, 5, 0), (
            write
        )
        assert (fake.marks(), tool.most_cordoned) == (set(), 3), write


@pytest.mark.parametrize("uninstall", [False, True])
def test_a_rollout_that_is_cancelled_at_any_write_leaves_closed_only_what_may_be_in_maintenance(uninstall):
    for fake, owner, tool, rollout, write in after_each_write():
        if uninstall:
            fake.controller.kill()
            clean_up(fake)
        else:
            fake.delete(rollout)
        fake.run_until(lambda fake=fake, rollout=rollout: fake.live(rollout) is None, 120)
        fake.run(10)

        assert (is_suspended(fake, owner), tool.problems, labelled(fake)) == (False, [], []), write
        assert {mark.split()[0] for mark in fake.marks()} <= {"cordon", "maintenance"}, write
        assert set(cordoned(fake)) <= set(tool.serviced), write
        for node in cordoned(fake):
            fake.server.patch(NODE, node, {"spec": {"unschedulable": None}})
        fake.run_until(lambda fake=fake: len(set(fake.nodes_of("train")) - {""}) == 2)


def test_a_gang_is_not_paused_on_a_node_that_somebody_else_keeps_cordoned(fake):
    full_gang(fake)
    fake.server.patch(NODE, "n2", {"spec": {"unschedulable": True}})
    Tool(fake)
    rollout = pausing(fake)
    fake.run(60)
    assert (fake.status(rollout)["phase"], starts(fake, "train")) == ("Waiting", 3)
    assert "kubectl uncordon n2" in fake.status(rollout)["warnings"][0]

    fake.server.patch(NODE, "n2", {"spec": {"unschedulable": None}})

    assert fake.finish(rollout)["restarts"] == 3


def test_a_rollout_does_not_succeed_while_a_gang_that_it_paused_has_no_room(fake):
    full_gang(fake)
    tool, rollout = Tool(fake, n2="failed"), pausing(fake, drain={**RESTART, "podReadyTimeout": "20s"})
    fake.finish(rollout)
    fake.run(60)
    del tool.answers["n2"]
    label(fake, "n2", "done")
    rival = fake.add(build.pod("rival", gpu=8, node="n2"))

    fake.patch(rollout, {"spec": {"retries": 1}})

    assert "PyTorchJob default/train has had no room" in reach_phase(fake, rollout, "Waiting")["message"]
    fake.delete(rival)
    reach_phase(fake, rollout, "Succeeded")
    assert fake.nodes_of("train") == NODES


def test_no_gang_is_stopped_if_the_nodes_may_not_be_labelled(fake):
    full_gang(fake)
    fake.faults.fail(
        lambda request: request.kind == NODE and names.MAINTENANCE_LABEL in str(request.body), 403
    )
    assert "It cannot go on" in reach_phase(fake, pausing(fake), "Waiting")["message"]
    fake.run(60)
    assert fake.nodes_of("train") == NODES

"""A NodeRollout on the fake cluster: its steps, what it waits for, and how a user steers it."""

import pytest

from reberth.api import names
from reberth.api.base import timestamp
from reberth.api.kinds import NODE, NODE_DRAIN
from tests.support import build
from tests.support.gangs import build as gangs
from tests.unit.rollouts.scene import (
    RESTART,
    Tool,
    cordoned,
    labelled,
    pool,
    reach_phase,
    servers,
    starts,
    states,
)


def test_every_node_is_serviced_once_and_only_the_first_nodes_pod_restarts_twice(fake):
    servers(fake)
    tool, rollout = Tool(fake), fake.add(build.node_rollout())

    status = fake.finish(rollout, 120)

    assert status["message"] == "Serviced 3 nodes in 3 steps, with 4 restarts for 3 pods"
    assert (sorted(tool.serviced), tool.problems, tool.most_cordoned) == (["n1", "n2", "n3"], [], 1)
    assert (starts(fake, "web"), starts(fake, "api")) == (5, 2)
    assert [step["nodes"] for step in status["steps"]] == [[node] for node in tool.serviced]
    fake.run(10)
    assert (fake.marks(), fake.live(rollout)["metadata"].get("finalizers")) == (set(), [])


def test_a_gang_with_room_restarts_once_although_its_nodes_go_one_at_a_time(fake):
    pool(fake, 6)
    fake.place(gangs.pytorch_job("train", size=3, gpu=8), ["n1", "n2", "n3"])
    tool, rollout = Tool(fake), fake.add(build.node_rollout(drain=RESTART))

    status = fake.finish(rollout, 200)

    assert (status["phase"], status["restarts"], starts(fake, "train")) == ("Succeeded", 3, 6)
    assert (tool.problems, tool.most_cordoned) == ([], 1)


def test_under_wait_a_gang_runs_whole_during_every_maintenance(fake):
    pool(fake, 4)
    fake.place(gangs.pytorch_job("train", size=3, gpu=8), ["n1", "n2", "n3"])
    running = []

    def note(node):
        running.append(len(fake.nodes_of("train")))
        fake.server.patch(NODE, node, {"metadata": {"labels": {names.MAINTENANCE_LABEL: "done"}}})

    Tool(fake, **dict.fromkeys(("n1", "n2", "n3", "n4"), note))
    status = fake.finish(fake.add(build.node_rollout(drain=RESTART, maxUnavailable=4)), 200)

    assert (status["restarts"], running) == (9, [3, 3, 3, 3])


def test_a_new_pod_goes_to_a_serviced_node_and_one_that_cannot_is_planned_for(fake):
    pool(fake, 3)
    fake.place(build.deployment("web", gpu=6), "n2")
    tool, rollout = Tool(fake, seconds=20), fake.add(build.node_rollout())
    fake.run_until(lambda: labelled(fake) == ["n1"])
    fake.add(build.deployment("early", gpu=4))
    fake.run_until(lambda: states(fake, rollout)["n1"] == "Done" and "n1" not in cordoned(fake))
    fake.add(build.deployment("late", gpu=1))

    status = fake.finish(rollout, 200)

    assert (status["phase"], tool.problems) == ("Succeeded", [])
    assert [starts(fake, app) for app in ("web", "early", "late")] == [2, 2, 1]


def test_a_pod_that_may_not_move_is_waited_for_last_and_named(fake):
    pool(fake, 3)
    bare = fake.place(build.pod("notebook", gpu=1), "n1")
    tool, rollout = Tool(fake), fake.add(build.node_rollout())

    status = reach_phase(fake, rollout, "Waiting")

    assert tool.serviced == ["n2", "n3"]
    assert [(found["pod"], found["reason"]) for found in status["blockers"]] == [("notebook", "NoController")]
    assert "default/notebook has no controller" in status["message"]
    assert cordoned(fake) == ["n1"]
    fake.delete(bare)
    assert (fake.finish(rollout)["phase"], tool.problems, fake.evicted()) == ("Succeeded", [], [])


def test_a_node_that_comes_free_goes_before_one_that_is_cordoned_and_still_waited_for(fake):
    pool(fake, 2)
    fake.place(build.pod("first", gpu=1), "n1")
    second = fake.place(build.pod("second", gpu=1), "n2")
    tool, rollout = Tool(fake), fake.add(build.node_rollout())
    reach_phase(fake, rollout, "Waiting")

    fake.delete(second)

    fake.run_until(lambda: states(fake, rollout)["n2"] == "Done" and cordoned(fake) == ["n1"])
    assert (tool.serviced, tool.most_cordoned) == (["n2"], 1)


def test_a_full_pool_with_a_queue_is_rolled_as_its_jobs_end(fake):
    pool(fake, 2)
    jobs = [fake.place(build.job(f"job{n}", gpu=8), f"n{n}") for n in (1, 2)]
    fake.add(build.job("queued", gpu=8))
    tool, rollout = Tool(fake), fake.add(build.node_rollout())
    assert reach_phase(fake, rollout, "Waiting")["blockers"][0]["reason"] == "InsufficientGPU"

    for job, pod in zip(jobs, (*fake.pods("job1"), *fake.pods("job2")), strict=True):
        fake.delete(job)
        fake.delete(pod)
        fake.run(30)

    assert (fake.finish(rollout)["restarts"], tool.serviced, starts(fake, "queued")) == (0, ["n1", "n2"], 1)


@pytest.mark.parametrize(("then", "phase"), [("Fail", "Failed"), ("Move", "Succeeded")])
def test_the_wait_for_a_gang_ends_after_wait_timeout(fake, then, phase):
    pool(fake, 4)
    fake.place(gangs.pytorch_job("train", size=2, gpu=8), ["n1", "n2"])
    Tool(fake)
    rollout = fake.add(
        build.node_rollout(drain={"gangs": "Wait", "waitTimeout": "1m", "onWaitTimeout": then})
    )
    assert reach_phase(fake, rollout, "Waiting")["blockers"][0]["reason"] == "LeftToEnd"
    fake.run(55)
    assert starts(fake, "train") == 2

    assert fake.finish(rollout)["phase"] == phase

    fake.run(10)
    assert (starts(fake, "train"), fake.marks()) == (4 if then == "Move" else 2, set())


def test_extra_moves_free_a_first_node_where_nothing_fits(fake):
    pool(fake, 2)
    fake.place(build.deployment("big", replicas=2, gpu=8), ["n1", "n2"])
    fake.add(build.node("x1"), build.node("x2"))
    fake.place(
        build.deployment("small", replicas=2, gpu=4, labels={names.MOVABLE_LABEL: "true"}), ["x1", "x2"]
    )
    tool = Tool(fake)

    status = fake.finish(fake.add(build.node_rollout(drain={"maxExtraMoves": 1})), 200)

    assert (status["phase"], status["restarts"], tool.problems) == ("Succeeded", 3, [])


def test_a_pause_takes_effect_after_the_step_and_a_resume_goes_on(fake):
    servers(fake)
    tool, rollout = Tool(fake), fake.add(build.node_rollout())
    fake.run_until(lambda: labelled(fake))

    fake.patch(rollout, {"spec": {"paused": True}})

    assert reach_phase(fake, rollout, "Paused")["progress"] == "1/3"
    fake.run(120)
    assert (len(tool.serviced), cordoned(fake)) == (1, [])
    fake.patch(rollout, {"spec": {"paused": False}})
    assert fake.finish(rollout, 120)["restarts"] == 4


def test_a_step_starts_only_in_the_window_and_runs_past_its_end(fake):
    pool(fake, 2)
    start, end = (timestamp(fake.loop.now() + seconds)[11:16] for seconds in (120, 180))
    tool = Tool(fake, seconds=90)
    rollout = fake.add(build.node_rollout(window={"start": start, "end": end}))
    assert f"It opens at {start} UTC" in reach_phase(fake, rollout, "Waiting")["message"]

    fake.run(400)

    assert (tool.serviced, states(fake, rollout), cordoned(fake)) == (
        ["n1"],
        {"n1": "Done", "n2": "Pending"},
        [],
    )


def test_a_dry_run_touches_nothing_and_can_then_be_started(fake):
    servers(fake)
    Tool(fake)
    rollout = fake.add(build.node_rollout(dryRun=True))

    preview = reach_phase(fake, rollout, "Previewed")

    assert (preview["pods"], preview["restarts"], len(preview["steps"]), preview["optimal"]) == (
        3,
        4,
        3,
        True,
    )
    assert [one["name"] for one in preview["workloads"]] == [
        "Deployment default/web",
        "Deployment default/api",
    ]
    assert {r.kind.kind for r in fake.requests if r.is_write} <= {"NodeRollout", "Event"}
    fake.patch(rollout, {"spec": {"dryRun": False}})
    status = fake.finish(rollout, 120)
    assert (status["restarts"], status["workloads"]) == (4, [])


def test_a_selector_that_matches_nothing_is_refused(fake):
    pool(fake, 1)
    status = fake.finish(fake.add(build.node_rollout(pool="b")))
    assert (status["phase"], status["blockers"][0]["reason"]) == ("Refused", "NodeNotFound")


def test_a_second_rollout_of_a_node_waits_for_the_first(fake):
    pool(fake, 2)
    tool = Tool(fake)
    first, second = fake.add(build.node_rollout("first")), fake.add(build.node_rollout("second"))

    assert "NodeRollout first has yet to service n1" in reach_phase(fake, second, "Waiting")["message"]

    assert [fake.finish(one)["phase"] for one in (first, second)] == ["Succeeded"] * 2
    assert (tool.serviced, tool.most_cordoned) == (["n1", "n2", "n1", "n2"], 1)


def test_a_step_keeps_to_the_clusters_cap_on_draining_nodes(fake):
    fake.controller.settings["max_draining_nodes"] = 2
    pool(fake, 4)
    tool = Tool(fake)
    status = fake.finish(fake.add(build.node_rollout(maxUnavailable="100%")))
    assert (len(status["steps"]), tool.most_cordoned) == (2, 2)


def test_somebody_elses_cordon_stays_and_a_node_that_was_deleted_is_skipped(fake):
    pool(fake, 3)
    fake.server.patch(NODE, "n2", {"spec": {"unschedulable": True}})
    Tool(fake)
    rollout = fake.add(build.node_rollout())
    fake.run_until(lambda: labelled(fake))
    fake.server.delete(NODE, "n3")

    message = fake.finish(rollout)["message"]

    assert "Skipped n3, which was deleted before its turn. Somebody else's cordon stays on n2" in message
    assert cordoned(fake) == ["n2"]


def test_a_node_whose_drain_is_denied_is_named_and_tried_again_ever_more_rarely(fake):
    pool(fake, 3)
    fake.place(build.deployment("web", gpu=4), "n1")
    denial = fake.faults.fail(lambda request: request.subresource == "eviction", 403)
    tool, rollout = Tool(fake), fake.add(build.node_rollout())
    fake.run(300)

    status = reach_phase(fake, rollout, "Waiting")

    assert (tool.serviced, status["blockers"][0]["reason"], len(status["steps"])) == (
        ["n2", "n3"],
        "Denied",
        3,
    )
    assert (len(denial.hits) < 10, len(fake.server.list(NODE_DRAIN))) == (True, 2)
    denial.end()
    assert fake.finish(rollout, 400)["phase"] == "Succeeded"


def test_a_write_that_is_denied_is_reported_and_does_not_spin(fake):
    pool(fake, 1)
    denial = fake.faults.fail(lambda request: request.is_write and request.kind == NODE_DRAIN, 403)
    Tool(fake)
    rollout = fake.add(build.node_rollout())
    fake.run(100)
    assert (fake.status(rollout)["message"].startswith("It cannot go on"), len(denial.hits) < 6) == (
        True,
        True,
    )
    denial.end()
    assert fake.finish(rollout)["phase"] == "Succeeded"


def test_finished_drains_get_their_time_to_live_and_the_rollout_keeps_the_record(fake):
    servers(fake)
    Tool(fake)
    rollout = fake.add(build.node_rollout(drain={"ttlSecondsAfterFinished": 0}))
    fake.finish(rollout, 120)
    fake.run(5)
    assert (fake.server.list(NODE_DRAIN), [step["restarts"] for step in fake.status(rollout)["steps"]]) == (
        [],
        [1, 1, 2],
    )


def asking_for_a_node(fake, **drain):
    pool(fake, 2)
    fake.place(build.deployment("web", replicas=2, gpu=8), ["n1", "n2"])
    Tool(fake)
    rollout = fake.add(build.node_rollout(drain={"capacity": "Provision", **drain}))
    fake.run_until(lambda: "hold None" in fake.marks())
    return rollout


def test_a_full_pool_asks_an_autoscaler_for_one_node_and_rolls_through_its_room(fake):
    rollout = asking_for_a_node(fake)
    assert reach_phase(fake, rollout, "Waiting")["message"].startswith("Step 1 of 2: NodeDrain roll-1-")
    fake.add(build.node("new"))
    assert fake.finish(rollout)["restarts"] == 2


def test_a_drain_that_waits_for_an_autoscaler_gives_way_to_new_options(fake):
    rollout = asking_for_a_node(fake)
    fake.patch(rollout, {"spec": {"drain": {"capacity": "Existing", "whenBlocked": "Evict"}}})
    assert fake.finish(rollout)["phase"] == "Succeeded"


def test_the_wait_for_an_autoscaler_ends_after_wait_timeout(fake):
    assert fake.finish(asking_for_a_node(fake, waitTimeout="30s"), 45)["failure"]["reason"] == "WaitTimedOut"

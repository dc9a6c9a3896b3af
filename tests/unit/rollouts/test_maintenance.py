"""What a rollout makes of each answer to `ready`: done, failed, none, or a new node."""

import pytest

from reberth.api import names
from reberth.api.kinds import NODE, NODE_DRAIN
from reberth.model.resources import GPU
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from tests.support import build
from tests.support.fake.faults import is_status_write
from tests.support.fake.scenes import custom_resource
from tests.unit.rollouts.scene import Tool, cordoned, label, labelled, pool, reach_phase, servers, states


def set_node(fake, name, *, gpus=8, ready=True):
    status = {"allocatable": {GPU: str(gpus)}, "conditions": [{"type": "Ready", "status": str(ready)}]}
    fake.server.patch(NODE, name, {"status": status}, subresource="status")


def first_is_ready(fake, **spec):
    pool(fake, 2)
    rollout = fake.add(build.node_rollout(**spec))
    fake.run_until(lambda: labelled(fake) == ["n1"])
    return rollout


@pytest.mark.parametrize(
    ("fault", "words"), [({"gpus": 7}, "has 7 of its 8 GPUs"), ({"ready": False}, "is not Ready")]
)
def test_a_node_that_is_done_stays_closed_until_it_is_ready_with_all_its_gpus(fake, fault, words):
    rollout = first_is_ready(fake)
    set_node(fake, "n1", **fault)
    label(fake, "n1", "done")
    fake.run(60)
    assert (cordoned(fake), fake.status(rollout)["message"]) == (["n1"], f"Step 1 of 2: n1 {words}")

    set_node(fake, "n1")

    fake.run_until(lambda: cordoned(fake) == ["n2"])


def test_a_label_that_is_left_from_before_is_no_answer(fake):
    pool(fake, 1)
    label(fake, "n1", "done")
    rollout = fake.add(build.node_rollout())
    fake.run(30)
    assert (labelled(fake), states(fake, rollout)) == (["n1"], {"n1": "Maintenance"})


def test_a_misspelt_answer_is_named(fake):
    rollout = first_is_ready(fake)
    label(fake, "n1", "Done")
    fake.run_until(lambda: "n1 has 'Done' in the label" in fake.status(rollout)["message"])


def test_a_node_that_the_tool_uncordons_too_soon_is_cordoned_again(fake):
    first_is_ready(fake)
    fake.server.patch(NODE, "n1", {"spec": {"unschedulable": None}})
    fake.run_until(lambda: cordoned(fake) == ["n1"], 2)
    label(fake, "n1", "done")
    fake.run_until(lambda: cordoned(fake) == ["n2"])


@pytest.mark.parametrize(
    ("answer", "reason"), [("failed", "MaintenanceFailed"), (None, "MaintenanceTimedOut")]
)
def test_a_failure_or_a_time_out_stops_the_rollout_with_that_node_cordoned(fake, answer, reason):
    servers(fake)
    tool = Tool(fake, n3=answer)
    rollout = fake.add(build.node_rollout(maintenanceTimeout="30s"))

    status = fake.finish(rollout, 120)
    fake.run(60)

    assert (status["phase"], status["failure"]["reason"], tool.serviced) == ("Failed", reason, ["n1", "n3"])
    assert fake.marks() == {"cordon n3", "maintenance n3"}


@pytest.mark.parametrize(
    ("label_first", "asked_again", "state"),
    [(None, True, "Done"), ("done", False, "Done"), ("skip", False, "Skipped")],
)
def test_raising_retries_goes_on_and_asks_again_unless_the_node_was_dealt_with(
    fake, label_first, asked_again, state
):
    servers(fake)
    fake.add(build.node("spare"))
    tool = Tool(fake, n1="failed")
    rollout = fake.add(build.node_rollout())
    fake.finish(rollout, 120)
    del tool.answers["n1"]
    if label_first:
        label(fake, "n1", label_first)
    fake.run(30)
    assert fake.status(rollout)["phase"] == "Failed"

    fake.patch(rollout, {"spec": {"retries": 1}})

    reach_phase(fake, rollout, "Succeeded")
    assert (tool.serviced.count("n1"), states(fake, rollout)["n1"]) == (1 + asked_again, state)
    assert (cordoned(fake), tool.problems) == (["n1"] * (state == "Skipped"), [])


def test_a_failed_node_that_was_opened_by_hand_is_emptied_again_before_it_is_asked_for(fake):
    pool(fake, 2)
    tool, rollout = Tool(fake, n1="failed"), fake.add(build.node_rollout())
    fake.finish(rollout)
    del tool.answers["n1"]
    fake.server.patch(NODE, "n1", {"spec": {"unschedulable": None}})
    fake.place(build.deployment("web", gpu=1), "n1")

    fake.patch(rollout, {"spec": {"retries": 1}})

    reach_phase(fake, rollout, "Succeeded")
    assert (tool.serviced, tool.problems, cordoned(fake)) == (["n1", "n2", "n1"], [], [])


def test_a_new_rollout_takes_over_the_node_that_a_deleted_one_left_cordoned(fake):
    first = first_is_ready(fake)
    fake.delete(first)
    fake.run_until(lambda: fake.live(first) is None)
    assert fake.marks() == {"cordon n1"}
    fake.run_until(lambda: any("kubectl uncordon n1" in event["message"] for event in fake.server.events))

    Tool(fake)

    assert fake.finish(fake.add(build.node_rollout("second")))["phase"] == "Succeeded"
    assert fake.marks() == set()


@pytest.mark.parametrize("name", ["n1", "new"])
def test_a_node_that_is_replaced_counts_as_done_once_its_replacement_has_its_gpus(fake, name):
    rollout = first_is_ready(fake)
    fake.server.delete(NODE, "n1")
    fake.add(build.node("stranger", labels={"pool": "b"}))
    fake.run(20)
    assert "no new node has its name" in fake.status(rollout)["message"]
    fake.add(build.node(name, gpu=0, labels={"pool": "a"}))
    fake.run(20)
    assert (labelled(fake), cordoned(fake)) == ([], [name])

    set_node(fake, name)

    fake.run_until(lambda: labelled(fake) == cordoned(fake) == ["n2"])
    assert (
        fake.status(rollout)["nodes"][0].items() >= {"name": name, "replaces": "n1", "state": "Done"}.items()
    )


def test_a_node_that_is_deleted_and_never_replaced_times_out_and_is_skipped_on_a_retry(fake):
    rollout = first_is_ready(fake, maintenanceTimeout="30s")
    fake.server.delete(NODE, "n1")
    assert fake.finish(rollout)["failure"]["reason"] == "MaintenanceTimedOut"
    Tool(fake)
    fake.patch(rollout, {"spec": {"retries": 1}})
    assert "Skipped n1, which was deleted" in reach_phase(fake, rollout, "Succeeded")["message"]


def test_a_replacement_that_never_turns_ready_fails_the_rollout_before_any_maintenance(fake):
    pool(fake, 1)
    fake.add(build.node("other"))
    web = fake.place(build.deployment("web", gpu=4), "n1")
    fake.kubelets.behaviour = PodBehaviour(never_ready=True)
    tool, rollout = Tool(fake), fake.add(build.node_rollout(drain={"podReadyTimeout": "20s"}))

    status = fake.finish(rollout)

    assert (status["phase"], status["failure"]["reason"], tool.serviced) == (
        "Failed",
        "ReplacementNotReady",
        [],
    )
    assert (status["restarts"], status["steps"][0]["calledOff"], cordoned(fake)) == (1, True, [])
    assert web["metadata"]["name"] in status["message"]


def test_deleting_a_steps_drain_fails_the_rollout(fake):
    pool(fake, 1)
    fake.add(build.node("other"))
    fake.place(build.deployment("web", gpu=4, stop_delay=20), "n1")
    rollout = fake.add(build.node_rollout())
    fake.run_until(fake.evicted)
    fake.delete(fake.server.list(NODE_DRAIN)[0])
    assert fake.finish(rollout)["failure"]["reason"] == "Cancelled"


def test_a_repair_policy_leaves_a_node_alone_while_it_is_serviced(fake):
    rollout = first_is_ready(fake)
    trigger = {"condition": {"type": "Ready", "status": "False"}}
    fake.add(custom_resource("RepairPolicy", "repair", triggers=[trigger], maxUnhealthy=2))
    set_node(fake, "n1", ready=False)
    fake.run(120)
    assert len(fake.server.list(NODE_DRAIN)) == 1
    label(fake, "n1", "failed")
    fake.finish(rollout)
    fake.run_until(lambda: names.UNHEALTHY_LABEL in fake.server.get(NODE, "n1")["metadata"]["labels"])


def test_a_failed_node_with_a_pod_on_it_is_not_asked_for_again_until_that_has_gone(fake):
    pool(fake, 1)
    tool, rollout = Tool(fake, n1="failed"), fake.add(build.node_rollout())
    fake.finish(rollout)
    del tool.answers["n1"]
    debugger = fake.add(build.pod("debugger", gpu=1, node="n1"))

    fake.patch(rollout, {"spec": {"retries": 1}})

    fake.run_until(lambda: "n1 runs default/debugger" in fake.status(rollout)["message"])
    assert (fake.status(rollout)["phase"], tool.serviced, cordoned(fake)) == ("Failed", ["n1"], ["n1"])
    fake.delete(debugger, grace=0)
    fake.patch(rollout, {"spec": {"retries": 2}})
    reach_phase(fake, rollout, "Succeeded")


def test_a_node_that_a_pod_comes_to_after_its_drain_is_planned_again_and_ends_open(fake):
    pool(fake, 2)
    tool, intruders = Tool(fake), []

    def intrude(request):
        intruders.append(fake.server.create(build.pod("intruder", gpu=1, node="n2")))
        return request.send_to(fake.server)

    fake.faults.intercept(lambda r: is_status_write(r) and "Maintenance" in str(r.body), intrude, times=1)
    rollout = fake.add(build.node_rollout(maxUnavailable=2))
    reach_phase(fake, rollout, "Waiting")
    fake.delete(intruders[0])

    status = fake.finish(rollout)

    assert ([step["nodes"] for step in status["steps"]], tool.problems, cordoned(fake)) == (
        [["n1"], ["n2"]],
        [],
        [],
    )


def test_a_drain_that_has_succeeded_may_be_deleted_during_the_maintenance(fake):
    rollout = first_is_ready(fake)
    fake.run(1)
    fake.delete(fake.server.list(NODE_DRAIN)[0])
    fake.run(5)
    Tool(fake)
    label(fake, "n1", "done")
    assert (fake.finish(rollout)["phase"], cordoned(fake)) == ("Succeeded", [])


def test_a_node_that_joined_before_the_maintenance_began_is_no_replacement(fake):
    rollout = first_is_ready(fake)
    fake.add(build.node("autoscaled", labels={"pool": "a"}))
    fake.run(5)
    label(fake, "n1", "done")
    fake.run_until(lambda: labelled(fake) == ["n2"])
    fake.server.delete(NODE, "n2")
    fake.run(30)
    assert states(fake, rollout) == {"n1": "Done", "n2": "Verifying"}


def test_a_node_that_timed_out_loses_its_request_once_somebody_opens_it(fake):
    fake.finish(first_is_ready(fake, maintenanceTimeout="10s"))
    fake.run(5)
    fake.server.patch(NODE, "n1", {"spec": {"unschedulable": None}})
    fake.run_until(lambda: labelled(fake) == [], 5)


def test_a_rollout_that_is_deleted_by_force_leaves_no_taint_and_no_request(fake):
    rollout = first_is_ready(fake)
    fake.controller.kill()
    fake.patch(rollout, {"metadata": {"finalizers": None}})
    fake.delete(rollout)
    fake.controller.start()
    fake.run_until(lambda: fake.marks() == {"cordon n1"})

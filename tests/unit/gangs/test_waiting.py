"""A Defrag makes room for all of a waiting gang and hands it over whole, or moves nothing."""

import pytest

from reberth.api.kinds import DEFRAG, JOB, NODE
from reberth.api.names import GANG_LABEL, GUARD_ALLOWS_ANNOTATION
from tests.support import build
from tests.support.fake.scenes import custom_resource
from tests.support.gangs import build as gangs
from tests.unit.gangs.waiting_scene import CONSENT, RACK, defrag_for, fragmented, waits

KINDS = [
    (gangs.pytorch_job, "PyTorchJob"),
    (gangs.job_set, "JobSet"),
    (gangs.train_job, "TrainJob"),
    (gangs.leader_worker_set, "LeaderWorkerSet"),
    (gangs.ray_cluster, "RayCluster"),
    (gangs.ray_job, "RayJob"),
    (gangs.volcano_job, "Job"),
    (gangs.job, "job"),
    (gangs.labelled, "Gang"),
]


def runs_whole(fake, status, size=2):
    assert status["phase"] == "Succeeded", status["message"]
    assert fake.nodes_of("train") == [node["name"] for node in status["nodes"]]
    assert len(status["nodes"]) == size
    assert fake.marks() == set()


def add_rivals(fake):
    fake.add(build.deployment("rival", replicas=2, gpu=8, tolerations=[{"operator": "Exists"}]))


@pytest.mark.parametrize(("builder", "kind"), KINDS)
def test_a_defrag_for_an_owner_gets_all_of_its_pods_bound_while_rivals_wait(fake, builder, kind):
    fragmented(fake)
    add_rivals(fake)
    waits(fake, builder("train", size=2, gpu=8))
    runs_whole(fake, fake.finish(defrag_for(fake, kind)))
    assert (len(fake.evicted()), fake.nodes_of("rival")) == (2, ["", ""])


@pytest.mark.parametrize("tolerations", [None, [{"operator": "Exists"}]])
def test_a_defrag_for_one_member_serves_a_scheduler_that_binds_all_or_none(fake, tolerations):
    fragmented(fake, "a" * 6)
    add_rivals(fake)
    waits(fake, gangs.pytorch_job("train", size=3, gpu=8, all_or_none=True, tolerations=tolerations))
    status = fake.finish(defrag_for(fake, None, "train-worker-1"))
    runs_whole(fake, status, 3)
    assert status["message"].startswith("All pods of PyTorchJob default/train have nodes; 3 pods moved")


def test_nothing_moves_if_there_is_room_for_only_some(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=3, gpu=8))
    status = fake.finish(defrag_for(fake, None, "train-master-0"))
    assert (status["phase"], fake.evicted(), fake.marks()) == ("Refused", [], set())
    assert "needs room for 3 pods (24 GPUs)" in status["message"]


def test_a_node_that_was_free_is_kept_from_a_rival_that_comes_during_the_moves(fake):
    fragmented(fake, "aa")
    fake.add(build.node("n3"))
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, all_or_none=True))
    defrag = defrag_for(fake, "PyTorchJob")
    fake.reach(defrag, "Held")
    add_rivals(fake)
    runs_whole(fake, fake.finish(defrag))
    assert (len(fake.evicted()), fake.nodes_of("rival")) == (1, ["", ""])


def test_a_member_that_is_bound_stays_and_the_rest_join_it(fake):
    fragmented(fake, "aa")
    fake.add(build.node("n3"))
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, labels=CONSENT))
    status = fake.finish(defrag_for(fake, None, "train-master-0", gangs="Restart"))
    assert status["phase"] == "Succeeded"
    assert fake.nodes_of("train") == [status["nodes"][0]["name"], "n3"]
    assert set(fake.operators.starts("train").values()) == {1}


@pytest.mark.parametrize(("builder", "kind"), [KINDS[1], KINDS[3]])
def test_followers_that_appear_after_their_leader_is_bound_find_room_in_its_rack(fake, builder, kind):
    fragmented(fake, "abbbac")
    add_rivals(fake)
    waits(fake, builder("train", size=3, gpu=8, exclusive=RACK))
    assert len(fake.pods("train")) == 1
    runs_whole(fake, fake.finish(defrag_for(fake, kind)), 3)
    assert fake.nodes_of("train") == ["n2", "n3", "n4"]


def test_each_job_of_a_job_set_gets_a_rack_of_its_own(fake):
    fragmented(fake, "abcdefab")
    waits(fake, gangs.job_set("train", size=2, jobs=2, gpu=8, exclusive=RACK))
    runs_whole(fake, fake.finish(defrag_for(fake, "JobSet")), 4)
    assert fake.nodes_of("train") == ["n1", "n2", "n7", "n8"]


def test_each_guard_lists_only_the_member_that_its_node_is_for(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, all_or_none=True))
    defrag = defrag_for(fake, "PyTorchJob")
    fake.operators.pause()
    fake.run_until(lambda: all(pod["spec"].get("tolerations") for pod in fake.pods("train")))
    for pod in fake.pods("train"):
        node, meta = fake.server.get(NODE, pod["status"]["nominatedNodeName"]), pod["metadata"]
        assert (
            node["metadata"]["annotations"][GUARD_ALLOWS_ANNOTATION]
            == f"default/{meta['name']}={meta['uid']}"
        )
    assert fake.status(defrag)["message"] == "Handing 2 nodes to PyTorchJob default/train: 0 of 2 pods bound"


def test_it_fails_and_opens_the_nodes_if_the_scheduler_binds_none(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, all_or_none=True))
    fake.operators.pause()
    status = fake.finish(defrag_for(fake, "PyTorchJob"), within=120)
    assert (status["phase"], status["blockers"][0]["reason"], fake.marks()) == (
        "Failed",
        "NotScheduled",
        set(),
    )


def test_it_does_not_succeed_while_followers_are_missing(fake):
    fragmented(fake)
    waits(fake, gangs.leader_worker_set("train", size=2, gpu=8, exclusive=RACK))
    fake.operators.pause()
    status = fake.finish(defrag_for(fake, "LeaderWorkerSet"), within=120)
    assert (status["phase"], fake.marks()) == ("Failed", set())
    assert "1 more pod did not appear" in status["message"]


def test_it_is_refused_if_a_ready_leader_has_no_followers(fake):
    fragmented(fake, "aa")
    fake.add(build.node("n3", labels={RACK: "a"}), gangs.leader_worker_set("train", gpu=8, exclusive=RACK))
    fake.run_until(lambda: fake.pods("train"))
    fake.operators.pause()
    fake.run(2)
    status = fake.finish(defrag_for(fake, "LeaderWorkerSet"))
    assert (status["phase"], fake.evicted()) == ("Refused", [])
    assert "has 1 of its 2 pods, all Ready" in status["message"]


def bare_gang(**keywords):
    labels = {GANG_LABEL: "train", "app": "train"}
    return [build.pod(f"train-{rank}", gpu=8, labels=labels, **keywords) for rank in range(2)]


def test_it_succeeds_once_the_members_run(fake):
    fragmented(fake)
    waits(fake, bare_gang(start_delay=5))
    runs_whole(fake, fake.finish(defrag_for(fake, None, "train-1")))
    assert [pod["status"]["phase"] for pod in fake.pods("train")] == ["Running", "Running"]


def test_every_member_is_read_though_only_their_job_shows_that_they_are_a_gang(fake):
    fragmented(fake)
    waits(fake, gangs.job("train", gpu=8, fields={"scheduling": {"schedulingPolicy": {"gang": {}}}}))
    [first, second] = fake.pods("train")
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": "second-only"}}
    fake.patch(second, {"spec": {"volumes": [claim]}})
    fake.finish(defrag_for(fake, None, first["metadata"]["name"]))
    assert "second-only" in {request.name for request in fake.requests}


def test_it_warns_of_members_that_are_slow_to_start(fake):
    fragmented(fake)
    waits(fake, bare_gang(start_delay=600))
    status = fake.finish(defrag_for(fake, "Gang"))
    runs_whole(fake, status)
    assert status["warnings"][0].startswith("2 pods of Gang default/train had not started 30 s after")


def test_it_fails_if_a_kubelet_rejects_a_member(fake):
    fragmented(fake, "aa")
    fake.add(build.node("n3", fault="broken-gpus", unschedulable=True))
    waits(fake, bare_gang())
    fake.scheduler.only_node = "n1"
    fake.patch(fake.server.get(NODE, "n3"), {"spec": {"unschedulable": False}})
    defrag = defrag_for(fake, None, "train-0")
    fake.reach(defrag, "Held")
    fake.scheduler.only_node = None
    status = fake.finish(defrag)
    assert (status["phase"], fake.marks()) == ("Failed", set())
    assert "was bound to n3, and failed there with UnexpectedAdmissionError" in status["message"]


def test_the_gang_gets_its_room_though_the_member_that_was_named_is_replaced(fake):
    fragmented(fake)
    waits(fake, gangs.job("train", gpu=8, gang="train", backoff_limit=6))
    named = fake.pods("train")[0]
    defrag = defrag_for(fake, None, named["metadata"]["name"])
    fake.run_until(fake.evicted)
    fake.delete(named, grace=0)
    runs_whole(fake, fake.finish(defrag))


@pytest.mark.parametrize("restart", [False, True])
def test_no_more_pods_move_once_a_gang_with_followers_to_come_is_deleted(fake, restart):
    nodes = [f"n{number}" for number in range(4)]
    fake.add(*(build.node(name, labels={RACK: "a"}) for name in nodes))
    fake.place(build.deployment("web", replicas=4, gpu=4, labels=CONSENT), nodes)
    fake.add(build.budget("web", max_unavailable=1), build.pod("other", gpu=9))
    job_set = waits(fake, gangs.job_set("train", size=2, gpu=8, exclusive=RACK))
    defrag = defrag_for(fake, "JobSet")
    fake.run_until(fake.evicted)
    for body in job_set, *fake.server.list(JOB), *fake.pods("train"):
        fake.delete(body, grace=0)
    if restart:
        fake.controller.restart()
    status = fake.finish(defrag)
    assert (status["phase"], len(fake.evicted()), fake.marks()) == ("Failed", 1, set())


def test_no_nomination_is_left_if_it_is_deleted_while_the_controller_is_down(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, all_or_none=True))
    fake.operators.pause()
    defrag = defrag_for(fake, "PyTorchJob")

    def nominations():
        return [pod["status"].get("nominatedNodeName") for pod in fake.pods("train")]

    fake.run_until(lambda: all(nominations()))
    fake.controller.kill()
    fake.delete(defrag)
    fake.controller.start()
    fake.run_until(lambda: fake.live(defrag) is None)
    assert (nominations(), fake.marks()) == ([None, None], set())


def test_deleting_it_during_the_hand_over_opens_the_nodes(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, all_or_none=True))
    fake.operators.pause()
    defrag = defrag_for(fake, "PyTorchJob")
    fake.run_until(lambda: fake.status(defrag).get("message", "").startswith("Handing"))
    fake.delete(defrag)
    fake.run_until(lambda: fake.live(defrag) is None, within=5)
    assert fake.marks() == set()


@pytest.mark.parametrize("keywords", [{"exclusive": RACK}, {"all_or_none": True}])
@pytest.mark.parametrize("every", [2, 3, 5])
def test_the_gang_gets_its_room_though_the_controller_keeps_restarting(fake, keywords, every):
    fragmented(fake)
    add_rivals(fake)
    waits(fake, gangs.job_set("train", size=2, gpu=8, **keywords))
    defrag, seen = defrag_for(fake, "JobSet"), set()

    def state():
        status = fake.status(defrag)
        moves = tuple(move["state"] for move in status.get("moves", ()))
        members = tuple(
            (len(p["spec"].get("tolerations", ())) > 0, "nodeName" in p["spec"]) for p in fake.pods("train")
        )
        return status.get("phase"), moves, members, frozenset(fake.marks())

    while not fake.status(defrag).get("finishedAt"):
        fake.run_until(lambda: state() not in seen)
        seen.add(state())
        if len(seen) % every == 0:
            fake.controller.restart()
    runs_whole(fake, fake.status(defrag))
    assert (len(fake.evicted()), fake.nodes_of("rival")) == (2, ["", ""])


def test_only_the_nodes_of_a_selector_are_freed(fake):
    fragmented(fake, "aab")
    fake.add(build.node("n4"))
    defrag = custom_resource("Defrag", "free", freeNodes=1, nodeSelector={"matchLabels": {RACK: "b"}})
    assert fake.finish(fake.add(defrag))["message"].startswith("Freed n3; 1 pod moved")


def policy(fake, **spec):
    return fake.add(custom_resource("DefragPolicy", "always", pendingFor="1s", **spec))


def test_a_policy_creates_one_defrag_for_a_gang_and_lets_the_gang_rest_as_one(fake):
    fragmented(fake, "a" * 8)
    waits(fake, gangs.job_set("train", size=2, jobs=2, gpu=8, all_or_none=True))
    created = policy(fake)
    fake.run_until(lambda: all(fake.nodes_of("train")))
    fake.run(20)
    [defrag], [past] = fake.server.list(DEFRAG), fake.status(created)["recent"]
    assert defrag["spec"]["reason"] == "JobSet default/train has waited for over 1s"
    assert (past["phase"], past["moves"]) == ("Succeeded", 4)
    assert [key for key in past["workloads"] if "train" in key] == ["default/JobSet/train"]


def test_a_policy_moves_nothing_for_a_gang_that_takes_more_than_its_limit(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8))
    created = policy(fake, maxMoves=1)
    fake.run(20)
    message = fake.status(created)["message"]
    assert message.startswith("No moves make room for PyTorchJob default/train")
    assert ("more)" in message, fake.server.list(DEFRAG)) == (False, [])


def test_a_policy_backs_off_from_all_members_after_a_defrag_for_one_has_failed(fake):
    fragmented(fake)
    waits(fake, gangs.pytorch_job("train", size=2, gpu=8, all_or_none=True))
    fake.operators.pause()
    created = policy(fake)
    fake.run_until(lambda: "did not place PyTorchJob" in fake.status(created).get("message", ""), within=120)
    fake.run(30)
    assert len(fake.server.list(DEFRAG)) == 1

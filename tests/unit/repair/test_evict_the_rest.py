"""`whenBlocked: Evict`: what has room is moved, and what has none is evicted, within its protections."""

from reberth.api import names
from tests.support import build
from tests.support.gangs import build as gangs


def full_cluster(fake, *workloads):
    """Puts the workloads on n1. n2 has four GPUs."""
    fake.add(build.node("n1", gpu=16), build.node("n2", gpu=4))
    for workload in workloads:
        fake.place(workload, "n1")


def drain(fake, **spec):
    return fake.finish(fake.add(build.node_drain("n1", whenBlocked="Evict", **spec)), within=120)


def test_pod_with_no_room_is_evicted_and_takes_none_that_is_held(fake):
    urgent = build.deployment("urgent", gpu=4, spec={"priority": 10})
    full_cluster(fake, urgent, build.deployment("small", gpu=1), build.deployment("large", gpu=8))

    status = drain(fake)

    assert (status["phase"], status["message"]) == (
        "Succeeded",
        "n1 is drained and cordoned; 1 pod moved, 2 evicted",
    )
    assert [fake.nodes_of(app) for app in ("urgent", "small", "large")] == [["n2"], [""], [""]]
    assert sum("is evicted with no room held: it needs" in warning for warning in status["warnings"]) == 2


def test_pod_that_may_not_be_moved_stays(fake):
    kept = build.deployment("kept", gpu=8, annotations={names.DO_NOT_MOVE_ANNOTATION: "true"})
    full_cluster(fake, kept, build.pod("bare", gpu=1), build.deployment("large", gpu=6))

    status = drain(fake)

    assert [found["reason"] for found in status["blockers"]] == ["NoController", "DoNotDisrupt"]
    assert (status["phase"], len(fake.evicted()), fake.nodes_of("large")) == ("PartiallyDrained", 1, [""])


def test_budget_is_spent_on_the_moves_first_and_keeps_what_it_cannot_spare(fake):
    full_cluster(fake, build.deployment("web", gpu=4, replicas=3))
    fake.add(build.budget("web", max_unavailable=1))

    status = drain(fake)

    assert [(move["action"], move["state"]) for move in status["moves"]] == [
        ("Move", "Done"),
        ("Evict", "Done"),
    ]
    assert (status["phase"], fake.nodes_of("web")) == ("PartiallyDrained", ["", "n1", "n2"])
    assert "Nor is it evicted" in status["blockers"][0]["message"]


def test_gang_with_no_room_loses_its_member_only_if_it_may_be_restarted(fake):
    fake.add(build.node("n1"), build.node("n2"))
    fields = {"completionMode": "Indexed"}
    job = build.job("train", gpu=8, replicas=2, labels={names.GANG_LABEL: "train"}, fields=fields)
    fake.place(job, ["n1", "n2"])
    assert drain(fake)["blockers"][0]["reason"] == "PodGroup"

    status = drain(fake, name="again", gangs="Restart")

    assert (status["phase"], len(fake.evicted())) == ("Succeeded", 1)
    assert any("The plan evicts members of" in warning for warning in status["warnings"])


def test_pod_that_is_not_modelled_is_evicted(fake):
    claim = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}
    full_cluster(fake, build.deployment("dra", spec=claim))

    status = drain(fake)

    assert [(move["action"], move["state"]) for move in status["moves"]] == [("Evict", "Done")]
    assert any("is evicted with no room held" in warning for warning in status["warnings"])


def test_job_loses_no_more_pods_than_it_survives(fake):
    full_cluster(fake, build.job("batch", gpu=8, replicas=2, backoff_limit=1))

    status = drain(fake)

    assert (status["phase"], len(fake.evicted())) == ("PartiallyDrained", 1)


def test_bare_pod_that_was_to_be_created_again_is_not_lost(fake):
    fake.controller.settings = {"may_recreate": True}
    full_cluster(fake, build.pod("bare", gpu=8))

    assert (drain(fake, unmanagedPods="Recreate")["phase"], fake.evicted()) == ("PartiallyDrained", [])


def test_autoscaler_has_until_the_wait_is_over(fake):
    full_cluster(fake, build.deployment("large", gpu=16))
    waiting = fake.add(build.node_drain("n1", whenBlocked="Evict", capacity="Provision", waitTimeout="1m"))

    fake.run(55)
    assert (fake.status(waiting)["phase"], fake.evicted(), "hold None" in fake.marks()) == (
        "Waiting",
        [],
        True,
    )

    assert (fake.finish(waiting)["phase"], len(fake.evicted())) == ("Succeeded", 1)
    assert fake.marks() == {"cordon n1"}


def test_leader_with_no_room_is_evicted_although_its_workers_have_another_owner(fake):
    fake.add(build.node("n1"), build.node("n2"))
    fake.place(gangs.leader_worker_set("serve", size=2, gpu=8), ["n1", "n2"])
    fake.run(2)
    status = drain(fake, gangs="Restart")
    assert (status["phase"], [move["action"] for move in status["moves"]]) == ("Succeeded", ["Evict"])

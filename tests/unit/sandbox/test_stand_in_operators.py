"""The stand-in operators punish what the real ones punish, so that tests of gangs prove something."""

import pytest

from reberth.api.kinds import POD
from tests.support import build
from tests.support.fake.server import is_terminating
from tests.support.gangs import build as gangs

NODES = ["n1", "n2", "n3"]
SUSPENDED_BY = {
    gangs.pytorch_job: "runPolicy.suspend",
    gangs.tf_job: "runPolicy.suspend",
    gangs.mpi_job: "runPolicy.suspend",
    gangs.job: "suspend",
    gangs.job_set: "suspend",
    gangs.train_job: "suspend",
    gangs.ray_cluster: "suspend",
    gangs.ray_job: "suspend",
    gangs.simulation: "control.paused",
}


def start(fake, builder, **keywords):
    fake.add(*(build.node(f"n{n}", labels={"rack": "a" if n < 4 else "b"}) for n in range(1, 7)))
    return fake.place(builder("train", size=3, gpu=8, **keywords), NODES)


def suspend(fake, owner, value, field="suspend"):
    for key in reversed(field.split(".")):
        value = {key: value}
    fake.patch(owner, {"spec": value})
    fake.run(2)


def evict(fake, node, **options):
    (pod,) = fake.server.list(POD, fields=f"spec.nodeName={node}")
    fake.server.evict(pod["metadata"]["name"], **options)


def starts(fake):
    return sorted(fake.operators.starts("train").values())


@pytest.mark.parametrize("builder", SUSPENDED_BY)
def test_suspension_restarts_every_member_and_counts_no_failure(fake, builder):
    owner = start(fake, builder)
    suspend(fake, owner, True, SUSPENDED_BY[builder])
    assert fake.server.list(POD) == []
    suspend(fake, owner, False, SUSPENDED_BY[builder])
    assert (starts(fake), fake.operators.failures(owner)) == ([2, 2, 2], 0)


@pytest.mark.parametrize("builder", [*SUSPENDED_BY, gangs.leader_worker_set, gangs.labelled])
def test_eviction_of_one_member_counts_as_a_failure(fake, builder):
    owner = start(fake, builder)
    evict(fake, "n2")
    fake.run(2)
    assert fake.operators.failures(owner) > 0


@pytest.mark.parametrize(("propagation", "stopping"), [("Background", 1), ("Foreground", 3)])
def test_workers_stop_with_their_leader_only_if_it_is_evicted_in_the_foreground(fake, propagation, stopping):
    owner = start(fake, gangs.leader_worker_set, stop_delay=5)
    evict(fake, "n1", propagation=propagation)
    fake.run(1)
    assert sum(map(is_terminating, fake.server.list(POD))) == stopping
    fake.run(15)
    assert (starts(fake), fake.operators.failures(owner)) == ([2, 2, 2], 0)


@pytest.mark.parametrize("builder", [gangs.job_set, gangs.leader_worker_set])
def test_followers_appear_once_their_leader_is_bound_and_select_its_rack(fake, builder):
    fake.add(builder("train", size=2, gpu=8, exclusive="rack"))
    fake.run(2)
    assert fake.nodes_of("train") == [""]
    fake.add(*(build.node(name, labels={"rack": "a"}) for name in NODES))
    fake.run(2)
    assert [pod["spec"].get("nodeSelector") for pod in fake.pods("train")] == [None, {"rack": "a"}]


def test_gang_scheduler_binds_nothing_until_all_members_fit(fake):
    fake.add(build.node("n1"), build.node("n2", taints=[{"key": "busy", "effect": "NoSchedule"}]))
    fake.add(gangs.pytorch_job("train", gpu=8, all_or_none=True))
    fake.run(2)
    assert fake.nodes_of("train") == ["", ""]
    fake.add(build.node("n3"))
    fake.run(2)
    assert fake.nodes_of("train") == ["n1", "n3"]


def test_ray_job_resumes_with_a_new_cluster(fake):
    job = start(fake, gangs.ray_job)
    first = fake.status(job)["rayClusterName"]
    suspend(fake, job, True)
    suspend(fake, job, False)
    assert fake.status(job)["rayClusterName"] != first


def test_ray_job_that_keeps_its_cluster_is_failed_by_a_suspension(fake):
    job = start(fake, gangs.ray_job, shuts_down=False)
    suspend(fake, job, True)
    assert fake.status(job)["jobDeploymentStatus"] == "ValidationFailed"


@pytest.mark.parametrize(("action", "retries", "started"), [(None, 0, [1, 1, 2]), ("RestartJob", 1, [2] * 3)])
def test_volcano_follows_its_policy_for_an_eviction(fake, action, retries, started):
    job = start(fake, gangs.volcano_job, on_eviction=action)
    evict(fake, "n2")
    fake.run(2)
    assert (fake.status(job).get("retryCount", 0), starts(fake)) == (retries, started)


def test_kueue_undoes_a_suspension(fake):
    job = start(fake, gangs.job, queue="main")
    suspend(fake, job, True)
    assert fake.live(job)["spec"]["suspend"] is False


def test_kueue_gates_a_pod_group_until_it_is_whole(fake):
    group = gangs.kueue_pod_group("train", size=2)
    group["spec"]["replicas"] = 1
    fake.add(build.node("n1"), group)
    fake.run(2)
    assert fake.nodes_of("train") == [""]
    fake.patch(
        fake.live({**group, "metadata": {"name": "train", "namespace": "default"}}), {"spec": {"replicas": 2}}
    )
    fake.run(2)
    assert fake.nodes_of("train") == ["n1", "n1"]

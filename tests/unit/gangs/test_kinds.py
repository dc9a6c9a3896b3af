"""Who is in a gang, how each member is stopped, and what rules a restart out, for each kind of owner."""

import pytest

from reberth.api import names
from reberth.api.gang_kinds import DescribedKind
from reberth.api.moves import Action
from reberth.api.workload_ref import WorkloadRef
from reberth.planner.result import PlannedMove
from reberth.workloads.gangs.index import GangIndex
from reberth.workloads.gangs.kinds.described import add_descriptions
from reberth.workloads.gangs.outcome import outcome_of
from reberth.workloads.owners import belongs_to, keeps_pod_names, workloads_of
from tests.support import build
from tests.unit.planner.workloads import Workloads

LWS, QUEUE = "leaderworkerset.sigs.k8s.io/", {"kueue.x-k8s.io/queue-name": "main"}
EXCLUSIVE = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
GANG, COSCHEDULED = {names.GANG_LABEL: "run"}, {"scheduling.x-k8s.io/pod-group": "run"}
VERSIONS = {
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "TrainJob": "trainer.kubeflow.org/v1alpha1",
    "MPIJob": "kubeflow.org/v2beta1",
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
    "RayService": "ray.io/v1",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    "Job": "batch.volcano.sh/v1alpha1",
    "PodGroup": "scheduling.k8s.io/v1beta1",
    "Run": "example.com/v1",
}


class Site(Workloads):
    def owner(self, kind, name="x", above=None, *, meta=(), status=(), version=None, **spec):
        version = version or VERSIONS.get(kind, "kubeflow.org/v1")
        body = {"apiVersion": version, "kind": kind, "metadata": {"name": name, **dict(meta)}, "spec": spec}
        return self.add(body, above, **dict(status))

    def job(self, name, above=None, *, pods=2, meta=(), **keywords):
        body = build.job(name, replicas=pods, **keywords)
        body["metadata"].update(meta)
        job = self.add(body, above)
        for index in range(pods):
            self.pod(f"{name}-{index}", job)
        return job

    def pytorch_job(self, above=None, kind="PyTorchJob", policy="OnFailure", **keywords):
        roles = {"Master": {"restartPolicy": policy}, "Worker": {"replicas": 2, "restartPolicy": policy}}
        job = self.owner(kind, above=above, pytorchReplicaSpecs=roles, **keywords)
        for name in "x-master-0", "x-worker-0":
            self.pod(name, job)
        return job

    def job_set(self, above=None, *, jobs=2, job=(), **keywords):
        replicated = [{"name": "w", "replicas": jobs, "template": {"spec": {"parallelism": 2}}}]
        job_set = self.owner("JobSet", above=above, replicatedJobs=replicated, **keywords)
        for index in range(jobs):
            self.job(f"x-w-{index}", job_set, **{"backoff_limit": 0, **dict(job)})
        return job_set

    def ray_cluster(self, name="x", above=None):
        cluster = self.owner("RayCluster", name, above, workerGroupSpecs=[{"replicas": 1, "numOfHosts": 2}])
        for role in "head", "worker":
            self.pod(f"{name}-{role}", cluster)

    def leader_worker_set(self, above=None, **keywords):
        lws = self.owner("LeaderWorkerSet", above=above, leaderWorkerTemplate={"size": 2}, **keywords)
        leaders = self.add(build.stateful_set("x", replicas=2), lws)
        for group in "01":
            labels = {f"{LWS}name": "x", f"{LWS}group-index": group}
            leader = self.pod(f"x-{group}", leaders, labels={**labels, f"{LWS}worker-index": "0"})
            workers = self.add(build.stateful_set(f"x-{group}"), {**leader, "apiVersion": "v1"})
            self.pod(f"x-{group}-1", workers, labels={**labels, f"{LWS}worker-index": "1"})

    def gang(self, name=None):
        """The gang of the pod of that name, or of the first pod."""
        pod = next(pod for pod in self.ledger.pods.values() if name in (None, pod.name))
        return GangIndex(self.ledger, self.objects).of(pod)


@pytest.fixture
def site():
    return Site()


def stops(gang):
    return {pod.name: str(gang.stops[pod.uid]) for pod in gang.members}


def owners(gang):
    return {str(owner): owner.suspend_field for owner in gang.owners}


@pytest.mark.parametrize(
    "kind", ["PyTorchJob", "TFJob", "JAXJob", "MXJob", "PaddleJob", "XGBoostJob", "MPIJob"]
)
def test_a_training_job_is_suspended_in_the_version_that_its_pods_name(site, kind):
    site.pytorch_job(kind=kind, policy="Never", version="kubeflow.org/v1")
    gang = site.gang()
    assert (gang.name, gang.size, gang.objection) == (f"{kind}/x", 3, None)
    assert owners(gang) == {f"{kind} x": "spec.runPolicy.suspend"}
    assert gang.owners[0].api_kind.path("ml") == f"/apis/kubeflow.org/v1/namespaces/ml/{kind.lower()}s"
    assert keeps_pod_names(workloads_of(gang.members[0])[0])


def test_only_the_top_owner_of_a_train_job_is_suspended(site):
    site.job_set(site.owner("TrainJob"))
    gang = site.gang()
    assert (gang.name, gang.size, owners(gang)) == ("TrainJob/x", 4, {"TrainJob x": "spec.suspend"})
    assert (list(stops(gang).values()), gang.objection) == (["Suspend"] * 4, None)


def test_a_job_sets_size_leaves_out_jobs_that_have_ended_or_wait_for_one_to(site):
    after = [{"name": "w", "status": "Complete"}]
    job_set = site.job_set(jobs=1)
    job_set["spec"]["replicatedJobs"] += [{"name": "load"}, {"name": "export", "dependsOn": after}]
    assert site.gang().size == 3
    site.add(build.job("x-load-0"), job_set, conditions=[{"type": "Complete", "status": "True"}])
    assert site.gang().size == 2


def test_each_job_of_a_job_set_has_a_domain_of_its_own_and_starts_leader_first(site):
    site.job_set(meta={"annotations": EXCLUSIVE}, job={"labels": COSCHEDULED})
    gang = site.gang()
    assert [(key, len(uids)) for key, uids in gang.colocated] == [("rack", 2), ("rack", 2)]
    assert (gang.topology_keys, gang.all_or_none) == ((), False)
    single = Site()
    single.job_set(jobs=1, job={"annotations": EXCLUSIVE})
    assert single.gang().topology_keys == ("rack",)


def test_an_mpi_jobs_launcher_is_a_member(site):
    job = site.owner("MPIJob", mpiReplicaSpecs={"Launcher": {}, "Worker": {"replicas": 1}})
    site.job("x-launcher", job, pods=1)
    site.pod("x-worker-0", job)
    assert stops(site.gang()) == {"x-launcher-0": "Suspend", "x-worker-0": "Suspend"}


def test_a_ray_jobs_submitter_is_a_member_and_its_next_cluster_replaces_this_one(site):
    job = site.owner("RayJob", shutdownAfterJobFinishes=True)
    site.ray_cluster("x-b4kq7", job)
    site.job("x", job, pods=1)
    gang = site.gang()
    assert (gang.name, gang.size, owners(gang)) == ("RayJob/x", 4, {"RayJob x": "spec.suspend"})
    assert gang.warnings == ("RayJob ml/x gets a new cluster, and runs its entry point from the start.",)
    moves = [PlannedMove(pod, Action.MOVE, gang=gang).to_status() for pod in gang.members]
    assert [move.workload for move in moves] == ["Job/x", "RayJob/x", "RayJob/x"]
    later = Site()
    own = {"x-zz9pl", "x-raycluster-zz9pl", "x-cluster-2", "x"}
    for name in *own, "y-zz9pl", "x-2-zz9pl":
        later.ray_cluster(name)
    found = {pod.owner.name for pod in later.ledger.pods.values() if belongs_to(pod, moves[1].workload_ref)}
    assert found == own


def test_a_ray_cluster_by_itself_is_its_own_workload_and_a_job_that_selects_it_is_no_member(site):
    site.ray_cluster("x-b4kq7")
    site.job("x", site.owner("RayJob", clusterSelector={"ray.io/cluster": "x-b4kq7"}), pods=1)
    gang = site.gang()
    assert (owners(gang), len(gang.members), site.gang("x-0")) == (
        {"RayCluster x-b4kq7": "spec.suspend"},
        2,
        None,
    )
    assert workloads_of(gang.members[0]) == [WorkloadRef("ml", "ray.io", "RayCluster", "x-b4kq7")]


def test_a_ray_services_cluster_is_evicted_since_a_suspension_may_be_undone(site):
    site.ray_cluster(above=site.owner("RayService"))
    assert (set(stops(site.gang()).values()), site.gang().objection) == ({"Evict"}, None)


def test_each_group_of_a_leader_worker_set_goes_with_its_leader(site):
    site.leader_worker_set(meta={"annotations": {f"{LWS}exclusive-topology": "rack"}})
    gang = site.gang("x-1-1")
    assert (gang.name, gang.size, gang.topology_keys) == ("LeaderWorkerSet/x-1", 2, ("rack",))
    assert stops(gang) == {"x-1": "EvictLeader", "x-1-1": "WithLeader"}
    assert (owners(gang), gang.objection) == ({"LeaderWorkerSet x": None}, None)


@pytest.mark.parametrize(
    ("of_task", "of_job", "refused"),
    [
        ([], [], False),
        ([], [{"event": "PodFailed", "action": "RestartJob"}], False),
        ([], [{"events": ["PodFailed", "PodEvicted"], "action": "RestartJob"}], True),
        ([{"event": "*", "action": "AbortJob"}], [], True),
    ],
)
def test_volcanos_job_is_evicted_unless_a_policy_answers_that(site, of_task, of_job, refused):
    site.pod("x-0", site.owner("Job", tasks=[{"replicas": 2, "policies": of_task}], policies=of_job))
    gang = site.gang()
    assert (gang.name, stops(gang), bool(gang.objection)) == ("VolcanoJob/x", {"x-0": "Evict"}, refused)


def test_a_plain_job_is_a_gang_only_if_something_says_so(site):
    site.job("plain")
    site.job("alone", pods=1, labels=COSCHEDULED)
    site.job("marked", labels={"scheduling.x-k8s.io/pod-group": "g"}, backoff_limit=0)
    assert (site.gang("plain-0"), site.gang("alone-0")) == (None, None)
    gang = site.gang("marked-0")
    assert (gang.name, owners(gang), gang.all_or_none) == ("PodGroup/g", {"Job marked": "spec.suspend"}, True)


@pytest.mark.parametrize("policy", ["Parallel", "OrderedReady"])
def test_pods_that_are_created_one_after_another_are_not_bound_together(site, policy):
    site.numbered(
        build.stateful_set("x", labels=COSCHEDULED, fields={"podManagementPolicy": policy}), on="ss"
    )
    assert site.gang().all_or_none == (policy == "Parallel")


@pytest.mark.parametrize("ignores", [True, False])
def test_kueues_job_is_evicted_only_if_it_counts_no_failure(site, ignores):
    site.job("x", meta={"labels": QUEUE}, ignore_disruption=ignores, fields={"completionMode": "Indexed"})
    gang = site.gang()
    assert (gang.name, owners(gang), gang.all_or_none) == ("Job/x", {"Job x": None}, False)
    assert (gang.objection is None) == ignores


def test_kueues_job_with_no_indexes_is_no_gang(site):
    site.job("x", meta={"labels": QUEUE})
    assert site.gang() is None


@pytest.mark.parametrize(
    ("rule", "backoff_limit", "expected"),
    [
        ({}, 0, "Move"),
        ({}, 6, "JobWouldFail"),
        ({"action": "RestartJobSet"}, 0, "JobWouldFail"),
        ({"onJobFailureReasons": ["PodFailurePolicy"]}, 0, "JobWouldFail"),
        ({"targetReplicatedJobs": ["other"]}, 0, "JobWouldFail"),
    ],
)
def test_kueues_job_set_is_evicted_if_that_ends_in_a_free_restart(site, rule, backoff_limit, expected):
    policy = {"rules": [{"action": "RestartJobSetAndIgnoreMaxRestarts", **rule}]}
    site.job_set(meta={"labels": QUEUE}, failurePolicy=policy, job={"backoff_limit": backoff_limit})
    assert set(site.plan(gangs="Restart").outcomes.values()) == {expected}


def test_a_label_joins_owners_and_suspends_those_that_it_has_whole(site):
    site.job("whole", labels=GANG, backoff_limit=0)
    site.deployment("store", labels=GANG)
    site.pod("part-2", site.job("part", ignore_disruption=True), labels=GANG)
    site.pod("x-worker-1", site.pytorch_job(), labels=GANG)
    gang = site.gang("x-master-0")
    assert (gang.name, gang.size, gang.objection, site.gang("part-0")) == ("Gang/run", 7, None, None)
    assert {name for name, stop in stops(gang).items() if stop == "Evict"} == {"store-0", "part-2"}
    assert owners(gang) == {
        "Job whole": "spec.suspend",
        "PyTorchJob x": "spec.runPolicy.suspend",
        "Job part": None,
        "Deployment store": None,
    }


def test_a_native_group_gives_its_size_and_topology_and_a_basic_one_is_no_gang(site):
    site.deployment("x", on="ss", spec={"schedulingGroup": {"podGroupName": "g"}})
    assert (site.gang().size, site.gang().all_or_none) == (2, True)
    rack = {"topology": [{"key": "rack"}]}
    site.owner("PodGroup", "g", schedulingPolicy={"gang": {"minCount": 3}}, schedulingConstraints=rack)
    assert (site.gang().size, site.gang().topology_keys) == (3, ("rack",))
    site.owner("PodGroup", "g", schedulingPolicy={"basic": {}})
    assert site.gang() is None


@pytest.mark.parametrize("below", [Site.job_set, Site.pytorch_job, Site.leader_worker_set])
def test_a_described_kind_is_suspended_whatever_stands_below_it(site, below):
    below(site, site.owner("Run"))
    assert "Suspend" not in stops(site.gang()).values()
    add_descriptions(site.objects, [DescribedKind("example.com/v1", "Run", "runs", "spec.paused")])
    gang = site.gang()
    assert (gang.name, owners(gang), gang.objection) == ("Run/x", {"Run x": "spec.paused"}, None)
    assert list(stops(gang).values()) == ["Suspend"] * len(site.ledger.pods)


def test_an_owner_that_only_creates_the_job_does_not_keep_it_from_being_suspended(site):
    site.pytorch_job(site.owner("Trial"), runPolicy={"activeDeadlineSeconds": 600})
    assert owners(site.gang()) == {"PyTorchJob x": "spec.runPolicy.suspend"}
    assert "activeDeadlineSeconds start again" in site.plan(gangs="Restart").warnings


@pytest.mark.parametrize(
    ("keywords", "reason", "words"),
    [
        ({"meta": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}, "WouldNotBeReplaced", "x is deleted"),
        ({"runPolicy": {"suspend": True}}, "WouldNotBeReplaced", "suspended already"),
        (
            {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}},
            "WouldNotBeReplaced",
            "succeeded",
        ),
        ({"runPolicy": {"managedBy": "example.com/other"}}, "UnknownOwner", "managed by example.com/other"),
    ],
)
def test_an_owner_that_would_not_start_the_gang_again_objects(site, keywords, reason, words):
    site.pytorch_job(**keywords)
    assert (site.gang().objection.reason, words in site.gang().objection.message) == (reason, True)


def test_an_owner_that_was_looked_for_is_deleted_and_any_other_is_unread(site):
    job = Site().pytorch_job()
    for name in "ab":
        site.pod(name, job)
    assert site.gang().objection.reason == "OwnerNotReadable"
    site.objects.note_search("pytorchjobs.kubeflow.org", "ml", "x")
    assert site.gang().objection.reason == "WouldNotBeReplaced"


@pytest.mark.parametrize("label", ["ray.io/cluster", "spark-app-selector", "training.kubeflow.org/job-name"])
def test_a_lone_pod_that_holds_a_runs_state_is_a_gang(site, label):
    site.pod("p", labels={label: "x"})
    assert site.gang().size == 1


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (
            {"conditions": [{"type": "Suspended", "status": "True"}, {"type": "Failed", "status": "False"}]},
            None,
        ),
        ({"conditions": [{"type": "Completed", "status": "True"}]}, "Succeeded"),
        ({"terminalState": "Failed"}, "Failed"),
        ({"jobDeploymentStatus": "Suspended", "jobStatus": "STOPPED"}, None),
        ({"jobDeploymentStatus": "ValidationFailed"}, "Failed"),
        ({"state": {"phase": "Completed"}, "conditions": [{"status": "Running"}]}, "Succeeded"),
        ({"state": "ready", "conditions": "none"}, None),
    ],
)
def test_an_outcome_is_read_from_any_kinds_status(status, expected):
    assert outcome_of({"status": status}) == expected

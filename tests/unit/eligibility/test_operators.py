"""Which pods of other operators move, which stay protected, and that each way out leads to a plan."""

import pytest

from reberth.model.decode import pod_from_json
from tests.support import build
from tests.unit.planner.workloads import Workloads, foreign, rule

ROLLOUT = foreign("Rollout", "argoproj.io/v1alpha1")
LWS = "leaderworkerset.sigs.k8s.io/"
KUEUE = "kueue.x-k8s.io/pod-group-name"

GROUP_MARKS = [
    {"annotations": {"scheduling.k8s.io/group-name": "g"}},
    {"annotations": {"pod-group-name": "g"}},
    {"annotations": {"yunikorn.apache.org/task-group-name": "g"}},
    {"annotations": {KUEUE: "g"}},
    {"labels": {KUEUE: "g"}},
    {"labels": {"scheduling.x-k8s.io/pod-group": "g"}},
    {"spec": {"schedulingGroup": {"podGroupName": "g"}}},
    {"spec": {"workloadRef": {"name": "w", "podGroup": "g"}}},
]


def replica_set(name, **keywords):
    return {**build.deployment(name, **keywords), "kind": "ReplicaSet"}


def training_job(workloads, kind="PyTorchJob", *, policy="OnFailure", workers=0, read=True, **run_policy):
    """Adds the job's master alone, as if its workers had yet to be created."""
    roles = {"Master": {"restartPolicy": policy}, "Worker": {"replicas": workers, "restartPolicy": policy}}
    job = foreign(kind, "kubeflow.org/v1")
    job["spec"] = {"pytorchReplicaSpecs": roles, "runPolicy": run_policy}
    labels, on_pod = {"training.kubeflow.org/job-name": "x"}, policy.replace("ExitCode", "Never")
    workloads.pod("p", workloads.add(job) if read else job, labels=labels, spec={"restartPolicy": on_pod})
    return workloads


@pytest.mark.parametrize(
    ("workload", "operator"),
    [
        (replica_set("p"), ROLLOUT),
        (build.stateful_set("p"), foreign("Prometheus", "monitoring.coreos.com/v1")),
        (build.stateful_set("p"), foreign("Workspace", "kaito.sh/v1beta1")),
        (build.job("p"), foreign("Trial", "kubeflow.org/v1beta1")),
    ],
)
def test_a_pod_that_a_built_in_controller_replaces_moves_whatever_stands_above(workload, operator):
    workloads = Workloads()
    workloads.pod("p-0", workloads.add(workload, operator))
    assert workloads.plan().outcomes == {"p-0": "Move"}


def test_an_operators_deployment_surges_and_a_rollouts_replica_set_does_not():
    workloads = Workloads()
    served = workloads.add(build.deployment("chat"), foreign("InferenceService", "serving.kserve.io/v1beta1"))
    workloads.pod("chat-0", workloads.replica_set(served, "v1"))
    workloads.pod("ranker-0", workloads.add(replica_set("ranker-v1"), ROLLOUT))
    workloads.deployment("queued", labels={KUEUE: "g"})
    found = workloads.plan(moveStrategy="SurgeFirst")
    assert {move.pod.name: move.surge for move in found.moves} == {
        "chat-0": True,
        "queued-0": False,
        "ranker-0": False,
    }
    assert "ReplicaSet ranker-v1 is evicted first" in found.warnings
    assert "Kueue allows its group no further pod" in found.warnings


def test_a_pod_whose_replica_set_is_gone_is_not_moved_for_the_operator_above():
    workloads = Workloads()
    dying = replica_set("ranker")
    dying["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    workloads.pod("p", workloads.add(dying, ROLLOUT))
    assert workloads.outcome() == "WouldNotBeReplaced"


@pytest.mark.parametrize(
    ("operator", "labels"),
    [
        (foreign("Notebook", "kubeflow.org/v1"), {}),
        (foreign("Workspace", "kubeflow.org/v1beta1"), {}),
        (foreign("JupyterServer", "amalthea.dev/v1alpha1"), {}),
        (foreign("InteractiveWorkload", "run.ai/v2alpha1"), {}),
        (None, {"notebook-name": "nb"}),
        (None, {"controller.devfile.io/devworkspace_id": "w"}),
    ],
)
def test_a_notebook_stays_protected_and_is_not_to_be_waited_for(operator, labels):
    workloads = Workloads()
    workloads.pod("nb-0", workloads.add(build.stateful_set("nb", labels=labels), operator))
    found = workloads.plan()
    assert found.outcomes == {"nb-0": "UnknownOwner"}
    assert "is a notebook" in found.text
    assert "Wait" not in found.text
    assert workloads.plan(**rule("Move")).outcomes == {"nb-0": "Move"}


def test_a_jupyterhub_server_is_named_as_a_notebook_even_if_safe_to_evict():
    workloads, safe = Workloads(), {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
    workloads.pod("p", labels={"component": "singleuser-server"}, annotations=safe)
    assert "is a notebook (component=singleuser-server) with no controller" in workloads.plan().text
    assert workloads.plan(unmanagedPods="Delete").outcomes == {"p": "Evict"}


@pytest.mark.parametrize("mark", GROUP_MARKS, ids=str)
def test_a_group_blocks_only_while_it_has_another_member(mark):
    workloads = Workloads()
    workloads.deployment("web", **mark)
    workloads.pod("done", on="a", phase="Succeeded", **mark)
    assert workloads.plan().outcomes == {"web-0": "Move"}
    workloads.deployment("peer", on="a", **mark)
    found = workloads.plan()
    assert found.outcomes == {"web-0": "PodGroup"}
    assert "Wait" not in found.text
    assert workloads.plan(**rule("Move")).targets == {"web-0": "a", "peer-0": "a"}


@pytest.mark.parametrize(
    "workload",
    [
        build.stateful_set("p", replicas=2, annotations={KUEUE: "g"}),
        build.stateful_set("p", annotations={KUEUE: "g", "kueue.x-k8s.io/pod-group-total-count": "2"}),
        build.stateful_set("p", labels={f"{LWS}name": "m"}, annotations={f"{LWS}size": "2"}),
        build.job("p", replicas=4, labels={"jobset.sigs.k8s.io/jobset-name": "j"}),
    ],
)
def test_a_gang_whose_other_members_are_missing_is_still_a_gang(workload):
    workloads = Workloads()
    workloads.pod("p-0", workloads.add(workload))
    assert workloads.outcome() == "PodGroup"


def test_each_replica_of_a_leader_worker_set_is_a_group_of_its_own():
    workloads = Workloads()
    leaders = build.stateful_set("m", replicas=2, labels={f"{LWS}name": "m"})
    workloads.add(leaders, foreign("LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1"))
    for index in "01":
        workloads.pod(f"m-{index}", leaders, labels={f"{LWS}name": "m", f"{LWS}group-index": index})
    assert workloads.outcome() == "Move"
    workloads.pod("m-1-1", on="a", labels={f"{LWS}name": "m", f"{LWS}group-index": "1"})
    assert workloads.plan().outcomes == {"m-1": "PodGroup"}


def test_replicas_that_a_workload_ref_keys_apart_are_in_different_groups():
    def group(key):
        reference = {"name": "w", "podGroup": "g", "podGroupReplicaKey": key}
        return pod_from_json(build.pod("p", spec={"workloadRef": reference})).scheduling_group

    assert group("0") == group("0") != group("1")


def test_the_group_that_volcano_makes_for_replicas_is_a_gang_only_with_a_minimum():
    workloads = Workloads()
    web = workloads.add(replica_set("web", replicas=2))
    automatic = {"scheduling.k8s.io/group-name": f"podgroup-{web['metadata']['uid']}"}
    for name in "ab":
        workloads.pod(name, web, annotations=automatic)
    assert workloads.outcome() == "Move"
    web["metadata"]["annotations"] = {"scheduling.volcano.sh/group-min-member": "2"}
    assert workloads.outcome() == "PodGroup"


def test_pods_that_an_operator_runs_as_one_job_stay_protected_without_any_mark():
    workloads = Workloads()
    workloads.pod("p-0", workloads.add(build.stateful_set("p"), foreign("MPIJob", "kubeflow.org/v1")))
    found = workloads.plan()
    assert found.outcomes == {"p-0": "UnknownOwner"}
    assert "Wait, to let it end, or Move" in found.text
    assert workloads.plan(**rule("Wait")).outcomes == {"p-0": "Wait"}


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({}, "Move"),
        ({"kind": "TFJob", "policy": "Always"}, "Move"),
        ({"policy": "ExitCode", "backoffLimit": 3}, "Move"),
        ({"read": False}, "Move"),
        ({"policy": "Never"}, "JobWouldFail"),
        ({"backoffLimit": 0}, "JobWouldFail"),
        ({"policy": "ExitCode", "read": False}, "UnknownOwner"),
        ({"workers": 1}, "PodGroup"),
    ],
    ids=str,
)
def test_a_training_job_of_one_pod_moves_if_it_survives_the_eviction(job, expected):
    workloads = training_job(Workloads(), **job)
    found = workloads.plan()
    assert found.outcomes == {"p": expected}
    assert ("starts its moved pods afresh" in found.warnings) == (expected == "Move")
    assert ("says Wait" in found.text) == (expected != "Move")
    assert workloads.plan(**rule("Wait")).outcomes == {"p": "Wait"}
    vouched = workloads.plan(**rule("Move")).outcomes["p"]
    assert vouched == ("JobWouldFail" if expected == "JobWouldFail" else "Move")


@pytest.mark.parametrize(
    ("workload", "obstacle", "advice"),
    [
        (
            build.job("p", replicas=2, backoff_limit=0, labels={KUEUE: "g"}),
            "JobWouldFail",
            "Evict, which fails its job",
        ),
        (
            build.stateful_set("p", replicas=2, annotations={KUEUE: "g", "gpu-fraction": "0.5"}),
            "NotModelled",
            "Evict, since a move would be refused (NotModelled)",
        ),
    ],
)
def test_move_is_not_advised_where_a_move_would_be_refused(workload, obstacle, advice):
    workloads = Workloads()
    workloads.pod("p-0", workloads.add(workload))
    assert advice in workloads.plan().text
    assert workloads.plan(**rule("Move")).outcomes == {"p-0": obstacle}
    assert workloads.plan(**rule("Evict")).outcomes == {"p-0": "Evict"}


def test_a_wait_for_a_pod_that_never_ends_is_warned_of():
    workloads = Workloads()
    workloads.deployment("server")
    workloads.numbered(build.job("batch"))
    warnings = workloads.judge(podRules=[{"action": "Wait"}]).warnings
    assert "ml/server-0 is left to end, but its restartPolicy is Always" in warnings
    assert "batch" not in warnings

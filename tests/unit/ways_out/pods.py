"""Blockers of a pod that may not be moved, or may not surge."""

from tests.support import build
from tests.unit.ways_out.scene import (
    ZONE,
    Case,
    add,
    add_node,
    anti_affinity,
    delete,
    disk,
    is_empty,
    mounts,
    new_pods,
    once,
    option,
    other_operators,
    patch,
    patch_pods,
    place,
    quota,
    remove_pods_on,
    resource,
    roll_out,
    rule,
    scale,
    set_ready,
    setting,
    spread,
    until,
    web,
)

KEEP = "karpenter.sh/do-not-disrupt"
MAY_LOSE = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
GROUP = {"scheduling.x-k8s.io/pod-group": "train"}
KUEUE_GROUP = {"kueue.x-k8s.io/pod-group-name": "train"}  # which keeps a Job from being suspended
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
DEVICE_CLAIM = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}
HASH = {"pod-template-hash": "5d8f"}

RECREATE = [setting(may_recreate=True), option(unmanagedPods="Recreate")]
SURGE = option(moveStrategy="SurgeFirst")
EVICT_FIRST = {"moveStrategy: EvictFirst": option(moveStrategy="EvictFirst")}
WAIT_OR_MOVE = {"Wait": rule("Wait"), "Move": rule("Move")}


def selects(node_selector):
    return patch("Deployment", "web", spec={"template": {"spec": {"nodeSelector": node_selector}}})


ROLLING = [web(), selects({ZONE: "a"})]
END_ROLLOUT = {
    "Finish": roll_out,
    "pause": patch("Deployment", "web", spec={"paused": True}),
    "undo": selects(None),
}


def training_job(restart_policy="OnFailure", **run_policy):
    """Runs a PyTorchJob of one pod on n1. Like its operator, creates that pod again after an eviction."""
    spec = {"pytorchReplicaSpecs": {"Master": {"restartPolicy": restart_policy}}, "runPolicy": run_policy}

    def step(scene):
        job = scene.fake.add(resource("kubeflow.org/v1", "PyTorchJob", "web", spec=spec))
        owner = {"apiVersion": job["apiVersion"], "kind": job["kind"], "name": "web", "controller": True}
        pod = build.pod("web", gpu=2, spec={"restartPolicy": restart_policy})
        pod["metadata"]["ownerReferences"] = [owner | {"uid": job["metadata"]["uid"]}]
        scene.do([place(pod), once(lambda fake: fake.evicted() and is_empty(fake), add(pod))])

    return step


def leave_detached(scene):
    """Runs a surge whose replacement does not turn Ready, and which so leaves the old pod serving."""
    scene.do([SURGE, new_pods(never_ready=True)])
    assert scene.run()["failure"]["reason"] == "ReplacementNotReady"
    scene.do([option(moveStrategy="EvictFirst"), new_pods()])


CASES = [
    Case(
        "RefusedByRule",
        "every pod",
        [web(), rule("Refuse")],
        {"Remove the pod": remove_pods_on("n1"), "put another rule first": rule("Move")},
    ),
    Case(
        "DoNotDisrupt",
        "annotated",
        [web(build.job, annotations={KEEP: "true"})],
        {"Remove that": patch_pods("web", metadata={"annotations": {KEEP: None}}), **WAIT_OR_MOVE},
    ),
    Case("PodGroup", "two workers", [web(build.job, replicas=2, labels=GROUP)], WAIT_OR_MOVE),
    Case(
        "PodGroup",
        "a move would fail the Job",
        [web(build.job, replicas=2, labels=KUEUE_GROUP, backoff_limit=0)],
        {"says Wait": rule("Wait"), "Evict, which fails": rule("Evict")},
    ),
    Case(
        "UnknownOwner",
        "an operator's servers",
        [web(other_operators)],
        {"says Move": rule("Move"), "say Evict": rule("Evict"), "or Skip": rule("Skip")},
    ),
    Case(
        "UnknownOwner",
        "an operator's batch pods",
        [web(other_operators, spec={"restartPolicy": "OnFailure"})],
        WAIT_OR_MOVE,
    ),
    Case(
        "UnknownOwner",
        "a notebook",
        [web(build.stateful_set, labels={"notebook-name": "web"})],
        {"Have its user stop it": scale("StatefulSet", 0), "says Move": rule("Move")},
    ),
    Case(
        "NotModelled",
        "a share of a GPU",
        [web(gpu=0, annotations={"gpu-fraction": "0.5"})],
        {"by hand": remove_pods_on("n1"), "says Evict": rule("Evict"), "or Skip": rule("Skip")},
    ),
    Case(
        "NotModelled",
        "a shared disk",
        [disk("data"), web(replicas=2, spec=mounts("data")), add(build.budget("web", max_unavailable=1))],
        {
            "Relax the budget": patch("PodDisruptionBudget", "web", spec={"maxUnavailable": 2}),
            "scaling to 1 replica": scale("Deployment", 1),
        },
    ),
    Case(
        "NoController",
        "bare",
        [web(build.pod)],
        {"unmanagedPods to Recreate": RECREATE, "or Delete": option(unmanagedPods="Delete")},
    ),
    Case("NoController", "under a Move rule", [web(build.pod), rule("Move")], {"to Recreate": RECREATE}),
    Case(
        "RecreateNotAllowed",
        "by default",
        [web(build.pod), option(unmanagedPods="Recreate")],
        {"drain.allowRecreate": setting(may_recreate=True)},
    ),
    Case(
        "EmptyDirData",
        "on disk",
        [web(spec=SCRATCH)],
        {
            "deleteEmptyDirData": option(deleteEmptyDirData=True),
            "in a pod rule": rule("Move", deleteEmptyDirData=True),
            MAY_LOSE: patch_pods("web", metadata={"annotations": {MAY_LOSE: "scratch"}}),
        },
    ),
    Case(
        "WouldNotBeReplaced",
        "its owner is deleted",
        [web(build.stateful_set), delete("StatefulSet", "web")],
        {"Let the pod go": remove_pods_on("n1"), "says Evict": rule("Evict")},
    ),
    Case(
        "WouldNotBeReplaced",
        "a work queue",
        [web(build.job, fields={"completions": None}), patch("Job", "web", status={"succeeded": 1})],
        {"says Wait": rule("Wait"), "or Evict": rule("Evict")},
    ),
    Case(
        "JobWouldFail",
        "no retries",
        [web(build.job, backoff_limit=0)],
        {
            "says Wait": rule("Wait"),
            "raise its backoffLimit": patch("Job", "web", spec={"backoffLimit": 1}),
            "ignore DisruptionTarget": web(build.job, backoff_limit=0, ignore_disruption=True),
        },
    ),
    Case(
        "JobWouldFail",
        "a training job with no retries",
        [training_job(backoffLimit=0)],
        {
            "says Wait": rule("Wait"),
            "raise that limit": patch("PyTorchJob", "web", spec={"runPolicy": {"backoffLimit": 1}}),
        },
    ),
    Case(
        "JobWouldFail",
        "a training job that never restarts",
        [training_job("Never")],
        {
            "says Wait": rule("Wait"),
            "restartPolicy to OnFailure": patch(
                "PyTorchJob", "web", spec={"pytorchReplicaSpecs": {"Master": {"restartPolicy": "OnFailure"}}}
            ),
        },
    ),
    Case("PinnedByNodeName", "in the template", [web(spec={"nodeName": "n1"})], {"Take that out": web()}),
    Case("RolloutInProgress", "to other nodes", ROLLING, END_ROLLOUT),
    Case(
        "LowerPodNotReady",
        "web-0 is down",
        [place(build.stateful_set("web"), "n2"), scale("StatefulSet", 2, "n1"), set_ready(False, "n2")],
        {"Fix web-0": set_ready(True, "n2")},
    ),
    Case(
        "NotModelled",
        "a ResourceClaim",
        [web(spec=DEVICE_CLAIM)],
        {"by hand": remove_pods_on("n1"), "says Evict": rule("Evict"), "or Skip": rule("Skip")},
    ),
    Case(
        "NotModelled",
        "a shared disk in a partial drain",
        [disk("data"), web(replicas=2, spec=mounts("data")), option(allowPartial=True)],
        {"Drain without it": option(allowPartial=False), "scaling to 1 replica": scale("Deployment", 1)},
    ),
    Case("RolloutInProgress", "in a surge", [*ROLLING, SURGE], END_ROLLOUT),
    Case(
        "SurgeRecreateStrategy",
        "no overlap",
        [web(), patch("Deployment", "web", spec={"strategy": {"type": "Recreate"}}), SURGE],
        {
            "Change that": patch("Deployment", "web", spec={"strategy": {"type": "RollingUpdate"}}),
            **EVICT_FIRST,
        },
    ),
    Case(
        "SurgeSingleNodeVolume",
        "ReadWriteOnce",
        [disk("data"), web(spec=mounts("data")), SURGE],
        {
            "ReadWriteMany": [disk("nfs", access="ReadWriteMany"), web(spec=mounts("nfs"))],
            "ReadOnlyMany": [disk("nfs", access="ReadOnlyMany"), web(spec=mounts("nfs"))],
            **EVICT_FIRST,
        },
    ),
    Case(
        "SurgeSelectorOnHash",
        "a Service",
        [web(), add(resource("v1", "Service", "web", spec={"selector": {"app": "web", **HASH}})), SURGE],
        {
            "out of the selector": patch("Service", "web", spec={"selector": dict.fromkeys(HASH)}),
            **EVICT_FIRST,
        },
    ),
    Case(
        "SurgeQuota",
        "2 of 2 pods",
        [web(), quota(2), SURGE],
        {"Raise the quota": quota(3), **EVICT_FIRST},
    ),
    Case(
        "SurgeAffinity",
        "one a zone",
        [web(spec=anti_affinity(ZONE)), SURGE],
        {"Add room in a domain": add_node(zone="b"), **EVICT_FIRST},
    ),
    Case(
        "SurgeSpread",
        "the other zone is full",
        [add_node("full", zone="b", gpu=0), web(spec=spread()), SURGE],
        {"Add room in a domain": add_node(zone="b"), **EVICT_FIRST},
    ),
    Case(
        "SurgeUnfinished",
        "its replacement is down",
        [web(), leave_detached],
        {
            "Get those pods Ready": [set_ready(True, "n2"), until(is_empty)],
            "says Wait": rule("Wait"),
            "or Evict": rule("Evict"),
        },
    ),
]

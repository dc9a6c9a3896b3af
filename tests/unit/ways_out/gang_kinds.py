"""Blockers of a gang whose owner, or Kueue, rules a restart out."""

import json

from reberth.api.gang_kinds import read_gang_kinds
from reberth.api.kinds import POD
from reberth.sandbox.operators import kueue
from tests.support import build
from tests.support.gangs import build as gangs
from tests.support.gangs import custom
from tests.unit.ways_out.scene import Case, fail, option, remove_pods_on, rule, setting, stop_failing

EVICT = {"Evict": rule("Evict")}
WAIT_OR_EVICT = {"says Wait": rule("Wait"), **EVICT}
TOPOLOGY = {"kueue.x-k8s.io/podset-required-topology": "rack"}
FAILED = {"conditions": [{"type": "Failed", "status": "True"}]}
ON_FAILURE = {"policies": [{"event": "PodFailed", "action": "RestartJob"}]}


def gang(builder, **keywords):
    """Runs a gang of two on n1, in the place of any that there is, and asks for its restart."""

    def step(scene):
        if old := vars(scene).get("owner"):
            scene.fake.delete(old, grace=0)
            for pod in scene.fake.pods("train"):
                scene.fake.delete(pod, grace=0)
            scene.fake.run(2)
        scene.owner = scene.fake.place(builder("train", **{"size": 2, "gpu": 1, **keywords}), ["n1", "n1"])
        scene.fake.run(2)
        scene.do(option(gangs="Restart"))

    return step


def change(**changes):
    return lambda scene: scene.fake.patch(scene.owner, changes)


def stop_operators(scene):
    scene.fake.operators.pause()


def delete_all(scene):
    scene.fake.delete(scene.owner, grace=0)
    scene.do(remove_pods_on("n1"))


def bare_pods(**keywords):
    def step(scene):
        for name in "ab":
            scene.fake.add(build.pod(name, gpu=1, node="n1", spec={"restartPolicy": "Never"}, **keywords))
        scene.do(option(gangs="Restart"))

    return step


def as_ray_job_is(state):
    def step(scene):
        scene.fake.operators.pause()
        scene.do(change(status={"jobDeploymentStatus": state}))
        if state == "Running":
            scene.fake.operators.resume()

    return step


def is_owner(request):
    return request.kind.kind == "PyTorchJob"


def label_pods(scene):
    for pod in scene.fake.server.list(POD, fields="spec.nodeName=n1"):
        scene.fake.patch(pod, {"metadata": {"labels": {"reberth.dev/gang": "train"}}})


def serve_gpus_through_dra(scene):
    status = {"extendedResourceClaimStatus": {"resourceClaimName": "gpus", "requestMappings": []}}
    for pod in scene.fake.server.list(POD, fields="spec.nodeName=n1"):
        scene.fake.patch(pod, {"status": status})


DESCRIBE = setting(gang_kinds=read_gang_kinds(json.dumps([custom.DESCRIPTION])))

CASES = [
    Case("KueueTopology", "a rack", [gang(gangs.job, queue="main", annotations=TOPOLOGY)], WAIT_OR_EVICT),
    Case(
        "OwnerNotReadable",
        "no permission",
        [gang(gangs.pytorch_job), fail(is_owner, 403)],
        {"Grant get and list on pytorchjobs.kubeflow.org": stop_failing, **WAIT_OR_EVICT},
    ),
    Case(
        "JobWouldFail",
        "a Job under Kueue",
        [gang(gangs.job, queue="main", backoff_limit=6)],
        {"{action: Ignore": gang(gangs.job, queue="main", ignore_disruption=True), **WAIT_OR_EVICT},
    ),
    Case(
        "JobWouldFail",
        "a PyTorchJob under Kueue that never restarts",
        [gang(gangs.pytorch_job, queue="main", restart_policy="Never")],
        {"restartPolicy to OnFailure": gang(gangs.pytorch_job, queue="main")},
    ),
    Case(
        "JobWouldFail",
        "a PyTorchJob under Kueue with no retries",
        [gang(gangs.pytorch_job, queue="main"), change(spec={"runPolicy": {"backoffLimit": 0}})],
        {"Raise that limit": change(spec={"runPolicy": {"backoffLimit": 3}})},
    ),
    Case("JobWouldFail", "an MPIJob under Kueue", [gang(gangs.mpi_job, queue="main")], WAIT_OR_EVICT),
    Case(
        "JobWouldFail",
        "a RayJob that keeps its cluster",
        [gang(gangs.ray_job, shuts_down=False)],
        {"shutdownAfterJobFinishes to true": change(spec={"shutdownAfterJobFinishes": True}), **EVICT},
    ),
    Case(
        "JobWouldFail",
        "Volcano counts a retry",
        [gang(gangs.volcano_job, on_eviction="RestartJob")],
        {"PodFailed alone": gang(gangs.volcano_job, fields=ON_FAILURE), **WAIT_OR_EVICT},
    ),
    Case(
        "NotModelled",
        "Volcano's network topology",
        [gang(gangs.volcano_job, fields={"networkTopology": {"highestTierAllowed": 1}})],
        {"mode: soft": gang(gangs.volcano_job, fields={"networkTopology": {"mode": "soft"}})},
    ),
    Case(
        "NotModelled",
        "a LeaderWorkerSet whose devices would never be freed",
        [gang(gangs.leader_worker_set), serve_gpus_through_dra],
        {**EVICT, "or Skip": rule("Skip")},
    ),
    Case(
        "UnknownOwner",
        "a kind that is not described",
        [gang(gangs.simulation), label_pods],
        {"drain.gangKinds": DESCRIBE, **EVICT},
    ),
    Case(
        "WouldNotBeReplaced",
        "a suspended owner",
        [gang(gangs.pytorch_job), stop_operators, change(spec={"runPolicy": {"suspend": True}})],
        {"once its pods are gone": remove_pods_on("n1"), **WAIT_OR_EVICT},
    ),
    Case(
        "WouldNotBeReplaced",
        "a failed owner",
        [gang(gangs.pytorch_job), stop_operators, change(status=FAILED)],
        {"Delete it": delete_all, **EVICT},
    ),
    Case(
        "WouldNotBeReplaced",
        "a RayJob between two tries",
        [gang(gangs.ray_job), as_ray_job_is("Retrying")],
        {"once it is Running": as_ray_job_is("Running")},
    ),
    Case(
        "WouldNotBeReplaced",
        "a RayCluster under Kueue that gets no second head",
        [
            gang(gangs.ray_cluster, queue="main"),
            change(metadata={"annotations": {"ray.io/disable-provisioned-head-restart": "true"}}),
        ],
        {"Remove that": change(metadata={"annotations": {"ray.io/disable-provisioned-head-restart": None}})},
    ),
    Case("WouldNotBeReplaced", "Spark", [bare_pods(labels={"spark-app-selector": "etl"})], WAIT_OR_EVICT),
    Case(
        "WouldNotBeReplaced",
        "Kueue's plain pods",
        [bare_pods(labels={kueue.GROUP: "train"}, annotations={kueue.GROUP_SIZE: "2"})],
        WAIT_OR_EVICT,
    ),
]

"""Builds gangs from keywords. Each has `size` pods, labelled app=`name`; the leader is created first.

All take `namespace`, `fields` for the owner's own spec, `queue` to put it under Kueue, `all_or_none=True`
for the gang scheduler, and the keywords of `reberth.sandbox.builders.template`.
"""

from collections.abc import Callable
from typing import Any

from reberth.api.kinds import Kind
from reberth.sandbox import builders
from reberth.sandbox.client import Json
from reberth.sandbox.operators import jobset, kubeflow, kueue, ray, scheduler
from reberth.sandbox.operators import leader_worker_set as lws
from reberth.sandbox.operators.base import BUILT, with_metadata, with_spec


def pytorch_job(name: str, *, size: int = 2, restart_policy: str = "OnFailure", **keywords: Any) -> Json:
    """Returns a PyTorchJob of one master, and `size` - 1 workers."""
    pod, owner = template_and_owner(name, size, **keywords)
    roles = replica_specs(pod, {"Master": 1, "Worker": size - 1}, restartPolicy=restart_policy)
    return owner(kubeflow.PYTORCH_JOB, pytorchReplicaSpecs=roles, runPolicy={"suspend": False})


def job_set(
    name: str,
    *,
    size: int = 2,
    jobs: int = 1,
    exclusive: str | None = None,
    backoff_limit: int = 0,
    **keywords: Any,
) -> Json:
    """Returns a JobSet of `jobs` Jobs of `size` pods. Each gets one value of the node label `exclusive`."""
    pod, owner = template_and_owner(name, size * jobs, **keywords)
    group = {
        "name": "node",
        "replicas": jobs,
        "template": {"spec": indexed_job_spec(pod, size, backoff_limit)},
    }
    body = owner(jobset.JOB_SET, replicatedJobs=[group], suspend=False)
    return with_metadata(body, None, {jobset.EXCLUSIVE: exclusive} if exclusive else None)


def leader_worker_set(
    name: str, *, size: int = 2, groups: int = 1, exclusive: str | None = None, **keywords: Any
) -> Json:
    """Returns a LeaderWorkerSet of `groups` groups of `size` pods. Leaders are created before any worker."""
    pod, owner = template_and_owner(name, size, **keywords)
    group = {"size": size, "restartPolicy": "RecreateGroupOnPodRestart", "workerTemplate": pod}
    body = owner(lws.LEADER_WORKER_SET, replicas=groups, leaderWorkerTemplate=group)
    return with_metadata(body, None, {lws.EXCLUSIVE: exclusive} if exclusive else None)


def ray_cluster(name: str, *, size: int = 2, **keywords: Any) -> Json:
    pod, owner = template_and_owner(name, size, **keywords)
    return owner(ray.RAY_CLUSTER, **ray_cluster_spec(pod, size))


def template_and_owner(
    name: str,
    size: int,
    *,
    namespace: str | None = None,
    fields: Json | None = None,
    queue: str | None = None,
    all_or_none: bool = False,
    **keywords: Any,
) -> tuple[Json, Callable[..., Json]]:
    """Returns the pods' template, and a function that makes their owner from its kind and spec."""
    pod = builders.template(name, **keywords)
    if all_or_none:
        pod = with_metadata(pod, {scheduler.GROUP_LABEL: name, scheduler.SIZE_LABEL: str(size)})
        pod = with_spec(pod, schedulerName=scheduler.SCHEDULERS[0])

    def owner(kind: Kind, **spec: Any) -> Json:
        meta = builders.metadata(name, namespace) | ({"labels": {kueue.QUEUE: queue}} if queue else {})
        meta["annotations"] = dict(BUILT)
        spec |= fields or {}
        return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": meta, "spec": spec}

    return pod, owner


def replica_specs(pod: Json, counts: dict[str, int], **fields: Any) -> Json:
    return {role: {"replicas": count, "template": pod, **fields} for role, count in counts.items() if count}


def indexed_job_spec(pod: Json, size: int, backoff_limit: int) -> Json:
    spec = {"parallelism": size, "completions": size, "completionMode": "Indexed"}
    return {**spec, "backoffLimit": backoff_limit, "template": with_spec(pod, restartPolicy="Never")}


def ray_cluster_spec(pod: Json, size: int) -> Json:
    workers = {"groupName": "gpu", "replicas": size - 1, "template": pod}
    return {"headGroupSpec": {"template": pod}, "workerGroupSpecs": [workers]}

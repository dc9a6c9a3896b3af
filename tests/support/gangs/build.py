"""Gangs from keywords. Each has `size` pods, labelled app=`name`; the leader or master is created first.

All builders take `namespace`, `fields` for the owner's own spec, `queue` to put it under Kueue,
`all_or_none=True` for the gang scheduler, and the keywords of `tools.builders.template`.
Those that return a list give several objects: `fake.place` takes that too, and returns the last.
"""

from reberth.api import names
from reberth.api.kinds import JOB
from tests.support import build
from tests.support.gangs import custom, jobset, kubeflow, kueue, ray, scheduler, volcano
from tests.support.gangs import leader_worker_set as lws
from tests.support.gangs.base import BUILT, with_metadata, with_spec


def pytorch_job(name, *, size=2, restart_policy="OnFailure", **keywords):
    """One master, and `size` - 1 workers."""
    pod, owner = _parts(name, size, **keywords)
    roles = _roles(pod, {"Master": 1, "Worker": size - 1}, restartPolicy=restart_policy)
    return owner(kubeflow.PYTORCH_JOB, pytorchReplicaSpecs=roles, runPolicy={"suspend": False})


def tf_job(name, *, size=2, **keywords):
    """One chief, and `size` - 1 workers. It has no runPolicy."""
    pod, owner = _parts(name, size, **keywords)
    roles = _roles(pod, {"Chief": 1, "Worker": size - 1}, restartPolicy="OnFailure")
    return owner(kubeflow.TF_JOB, tfReplicaSpecs=roles)


def mpi_job(name, *, size=3, **keywords):
    """`size` - 1 workers, and then a launcher, which needs no GPU."""
    pod, owner = _parts(name, size, **keywords)
    launcher = with_spec(pod, containers=[build.container(cpu=1)])
    roles = _roles(pod, {"Worker": size - 1}) | _roles(launcher, {"Launcher": 1})
    return owner(kubeflow.MPI_JOB, mpiReplicaSpecs=roles, runPolicy={"suspend": False})


def job_set(name, *, size=2, jobs=1, exclusive=None, backoff_limit=0, **keywords):
    """`jobs` Jobs of `size` pods each. `exclusive` is a node label, of which each Job gets one value."""
    pod, owner = _parts(name, size * jobs, **keywords)
    group = {"name": "node", "replicas": jobs, "template": {"spec": _job_spec(pod, size, backoff_limit)}}
    body = owner(jobset.JOB_SET, replicatedJobs=[group], suspend=False)
    return with_metadata(body, None, exclusive and {jobset.EXCLUSIVE: exclusive})


def train_job(name, *, size=2, **keywords):
    """A TrainingRuntime, and the TrainJob that uses it."""
    pod, owner = _parts(name, size, **keywords)
    group = {"name": "node", "template": {"spec": {"template": with_spec(pod, restartPolicy="OnFailure")}}}
    runtime = owner(jobset.TRAINING_RUNTIME, template={"spec": {"replicatedJobs": [group]}})
    reference = {"name": name, "kind": "TrainingRuntime"}
    return [runtime, owner(jobset.TRAIN_JOB, runtimeRef=reference, trainer={"numNodes": size}, suspend=False)]


def leader_worker_set(name, *, size=2, groups=1, exclusive=None, **keywords):
    """`groups` groups of `size` pods each. All leaders are created before any worker."""
    pod, owner = _parts(name, size, **keywords)
    group = {"size": size, "restartPolicy": "RecreateGroupOnPodRestart", "workerTemplate": pod}
    body = owner(lws.LEADER_WORKER_SET, replicas=groups, leaderWorkerTemplate=group)
    return with_metadata(body, None, exclusive and {lws.EXCLUSIVE: exclusive})


def ray_cluster(name, *, size=2, **keywords):
    pod, owner = _parts(name, size, **keywords)
    return owner(ray.RAY_CLUSTER, **_ray_spec(pod, size))


def ray_job(name, *, size=2, shuts_down=True, **keywords):
    pod, owner = _parts(name, size, **keywords)
    spec = {"shutdownAfterJobFinishes": shuts_down, "submissionMode": "HTTPMode"}
    return owner(ray.RAY_JOB, rayClusterSpec=_ray_spec(pod, size), **spec)


def volcano_job(name, *, size=2, on_eviction=None, **keywords):
    """`on_eviction` is the action of a policy for PodEvicted. It always uses the gang scheduler."""
    pod, owner = _parts(name, size, **keywords)
    task = {"name": "worker", "replicas": size, "template": with_spec(pod, restartPolicy="Never")}
    policies = [{"event": "PodEvicted", "action": on_eviction}] if on_eviction else []
    spec = {"schedulerName": "volcano", "minAvailable": size, "maxRetry": 3, "policies": policies}
    return owner(volcano.VOLCANO_JOB, tasks=[task], **spec)


def simulation(name, *, size=2, **keywords):
    """A made-up kind."""
    pod, owner = _parts(name, size, **keywords)
    return owner(custom.SIMULATION, ranks=size, template=pod)


def job(name, *, size=2, gang=None, backoff_limit=0, ignore_disruption=False, **keywords):
    """An Indexed Job, whose pods are labelled as the gang `gang` if that is given."""
    pod, owner = _parts(name, size, **keywords)
    spec = _job_spec(with_metadata(pod, gang and {names.GANG_LABEL: gang}), size, backoff_limit)
    if ignore_disruption:
        spec["podFailurePolicy"] = build.job(name, ignore_disruption=True)["spec"]["podFailurePolicy"]
    return owner(JOB, **spec)


def labelled(name, *, size=3, **keywords):
    """A Job of `size` - 1 pods, and a StatefulSet of one, which only reberth.dev/gang ties together."""
    workers = job(name, size=size - 1, gang=name, **keywords)
    pod, _ = _parts(name, size, **keywords)
    pod = with_metadata(pod, {names.GANG_LABEL: name, "role": "store"})
    return [_stateful_set(f"{name}-store", pod, 1, keywords.get("namespace")), workers]


def kueue_pod_group(name, *, size=2, **keywords):
    """A StatefulSet whose pods are one of Kueue's pod groups."""
    pod, _ = _parts(name, size, **keywords)
    pod = with_metadata(pod, {kueue.GROUP: name, kueue.QUEUE: "main"}, {kueue.GROUP_SIZE: str(size)})
    return _stateful_set(name, pod, size, keywords.get("namespace"))


def native_group(name, *, size=2, **keywords):
    """A PodGroup, and a StatefulSet whose pods name it. An API server older than 1.36 has neither field."""
    pod, _ = _parts(name, size, **keywords)
    pod = with_spec(pod, schedulingGroup={"podGroupName": name})
    pods = _stateful_set(name, pod, size, keywords.get("namespace"))
    group = {"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroup", "metadata": pods["metadata"]}
    return [{**group, "spec": {"schedulingPolicy": {"gang": {"minCount": size}}}}, pods]


def _parts(name, size, *, namespace=None, fields=None, queue=None, all_or_none=False, **keywords):
    """Returns the pods' template, and a function that makes their owner from its kind and spec."""
    pod = build.template(name, **keywords)
    if all_or_none:
        pod = with_metadata(pod, {scheduler.GROUP_LABEL: name, scheduler.SIZE_LABEL: str(size)})
        pod = with_spec(pod, schedulerName=scheduler.SCHEDULERS[0])

    def owner(kind, **spec):
        meta = build.metadata(name, namespace) | ({"labels": {kueue.QUEUE: queue}} if queue else {})
        meta["annotations"] = dict(BUILT)
        spec |= fields or {}
        return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": meta, "spec": spec}

    return pod, owner


def _roles(pod, counts, **fields):
    return {role: {"replicas": count, "template": pod, **fields} for role, count in counts.items() if count}


def _job_spec(pod, size, backoff_limit):
    spec = {"parallelism": size, "completions": size, "completionMode": "Indexed"}
    return {**spec, "backoffLimit": backoff_limit, "template": with_spec(pod, restartPolicy="Never")}


def _ray_spec(pod, size):
    workers = {"groupName": "gpu", "replicas": size - 1, "template": pod}
    return {"headGroupSpec": {"template": pod}, "workerGroupSpecs": [workers]}


def _stateful_set(name, pod, replicas, namespace):
    fields = {"template": pod, "selector": {"matchLabels": pod["metadata"]["labels"]}}
    fields["podManagementPolicy"] = "Parallel"
    return with_metadata(
        build.stateful_set(name, replicas=replicas, namespace=namespace, fields=fields), None, BUILT
    )

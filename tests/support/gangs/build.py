"""Gangs of every kind from keywords: those of `reberth.sandbox.operators.gang_builders`, and more like them.

Those that return a list give several objects: `fake.place` takes that too, and returns the last.
"""

from reberth.api import names
from reberth.api.kinds import JOB
from reberth.sandbox.operators import jobset, kubeflow, kueue, ray, volcano
from reberth.sandbox.operators.base import BUILT, with_metadata, with_spec
from reberth.sandbox.operators.gang_builders import (
    indexed_job_spec,
    job_set,
    leader_worker_set,
    pytorch_job,
    ray_cluster,
    ray_cluster_spec,
    replica_specs,
    template_and_owner,
)
from tests.support import build
from tests.support.gangs import custom

__all__ = [
    "job",
    "job_set",
    "kueue_pod_group",
    "labelled",
    "leader_worker_set",
    "mpi_job",
    "native_group",
    "pytorch_job",
    "ray_cluster",
    "ray_job",
    "simulation",
    "tf_job",
    "train_job",
    "volcano_job",
]


def tf_job(name, *, size=2, **keywords):
    """One chief, and `size` - 1 workers. It has no runPolicy."""
    pod, owner = template_and_owner(name, size, **keywords)
    roles = replica_specs(pod, {"Chief": 1, "Worker": size - 1}, restartPolicy="OnFailure")
    return owner(kubeflow.TF_JOB, tfReplicaSpecs=roles)


def mpi_job(name, *, size=3, **keywords):
    """`size` - 1 workers, and then a launcher, which needs no GPU."""
    pod, owner = template_and_owner(name, size, **keywords)
    launcher = with_spec(pod, containers=[build.container(cpu=1)])
    roles = replica_specs(pod, {"Worker": size - 1}) | replica_specs(launcher, {"Launcher": 1})
    return owner(kubeflow.MPI_JOB, mpiReplicaSpecs=roles, runPolicy={"suspend": False})


def train_job(name, *, size=2, **keywords):
    """A TrainingRuntime, and the TrainJob that uses it."""
    pod, owner = template_and_owner(name, size, **keywords)
    group = {"name": "node", "template": {"spec": {"template": with_spec(pod, restartPolicy="OnFailure")}}}
    runtime = owner(jobset.TRAINING_RUNTIME, template={"spec": {"replicatedJobs": [group]}})
    reference = {"name": name, "kind": "TrainingRuntime"}
    return [runtime, owner(jobset.TRAIN_JOB, runtimeRef=reference, trainer={"numNodes": size}, suspend=False)]


def ray_job(name, *, size=2, shuts_down=True, **keywords):
    pod, owner = template_and_owner(name, size, **keywords)
    spec = {"shutdownAfterJobFinishes": shuts_down, "submissionMode": "HTTPMode"}
    return owner(ray.RAY_JOB, rayClusterSpec=ray_cluster_spec(pod, size), **spec)


def volcano_job(name, *, size=2, on_eviction=None, **keywords):
    """`on_eviction` is the action of a policy for PodEvicted. It always uses the gang scheduler."""
    pod, owner = template_and_owner(name, size, **keywords)
    task = {"name": "worker", "replicas": size, "template": with_spec(pod, restartPolicy="Never")}
    policies = [{"event": "PodEvicted", "action": on_eviction}] if on_eviction else []
    spec = {"schedulerName": "volcano", "minAvailable": size, "maxRetry": 3, "policies": policies}
    return owner(volcano.VOLCANO_JOB, tasks=[task], **spec)


def simulation(name, *, size=2, **keywords):
    """A made-up kind."""
    pod, owner = template_and_owner(name, size, **keywords)
    return owner(custom.SIMULATION, ranks=size, template=pod)


def job(name, *, size=2, gang=None, backoff_limit=0, ignore_disruption=False, **keywords):
    """An Indexed Job, whose pods are labelled as the gang `gang` if that is given."""
    pod, owner = template_and_owner(name, size, **keywords)
    spec = indexed_job_spec(with_metadata(pod, gang and {names.GANG_LABEL: gang}), size, backoff_limit)
    if ignore_disruption:
        spec["podFailurePolicy"] = build.job(name, ignore_disruption=True)["spec"]["podFailurePolicy"]
    return owner(JOB, **spec)


def labelled(name, *, size=3, **keywords):
    """A Job of `size` - 1 pods, and a StatefulSet of one, which only reberth.dev/gang ties together."""
    workers = job(name, size=size - 1, gang=name, **keywords)
    pod, _ = template_and_owner(name, size, **keywords)
    pod = with_metadata(pod, {names.GANG_LABEL: name, "role": "store"})
    return [_stateful_set(f"{name}-store", pod, 1, keywords.get("namespace")), workers]


def kueue_pod_group(name, *, size=2, **keywords):
    """A StatefulSet whose pods are one of Kueue's pod groups."""
    pod, _ = template_and_owner(name, size, **keywords)
    pod = with_metadata(pod, {kueue.GROUP: name, kueue.QUEUE: "main"}, {kueue.GROUP_SIZE: str(size)})
    return _stateful_set(name, pod, size, keywords.get("namespace"))


def native_group(name, *, size=2, **keywords):
    """A PodGroup, and a StatefulSet whose pods name it. An API server older than 1.36 has neither field."""
    pod, _ = template_and_owner(name, size, **keywords)
    pod = with_spec(pod, schedulingGroup={"podGroupName": name})
    pods = _stateful_set(name, pod, size, keywords.get("namespace"))
    group = {"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroup", "metadata": pods["metadata"]}
    return [{**group, "spec": {"schedulingPolicy": {"gang": {"minCount": size}}}}, pods]


def _stateful_set(name, pod, replicas, namespace):
    fields = {"template": pod, "selector": {"matchLabels": pod["metadata"]["labels"]}}
    fields["podManagementPolicy"] = "Parallel"
    return with_metadata(
        build.stateful_set(name, replicas=replicas, namespace=namespace, fields=fields), None, BUILT
    )

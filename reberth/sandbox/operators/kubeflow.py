"""Stand-ins for Kubeflow's training operator and its MPI operator. Both reuse their pods' names."""

from collections.abc import Iterator

from reberth.api.kinds import JOB, POD, Kind
from reberth.model.objects import dig
from reberth.sandbox.client import Json
from reberth.sandbox.kubelet.admission import has_ended
from reberth.sandbox.operators.base import (
    Operator,
    has_failed,
    name_of,
    prefixed,
    uid_of,
    with_metadata,
    with_spec,
)

PYTORCH_JOB = Kind("kubeflow.org/v1", "PyTorchJob", "pytorchjobs")
TF_JOB = Kind("kubeflow.org/v1", "TFJob", "tfjobs")
MPI_JOB = Kind("kubeflow.org/v2beta1", "MPIJob", "mpijobs")
_PREFIX = "training.kubeflow.org/"


class TrainingOperator(Operator):
    """Replaces a lost pod alone. That counts if its peers run on, and is fatal under restartPolicy Never."""

    kinds = (PYTORCH_JOB, TF_JOB)

    def reconcile(self, job: Json) -> None:
        lost, policy = self.losses(job), job["spec"].get("runPolicy", {})
        if has_failed(job):
            return
        if policy.get("suspend"):
            self.delete(self.children(job))
            self.set_condition(job, "Suspended")
            return
        if any(pod["spec"]["restartPolicy"] == "Never" and "nodeName" in pod["spec"] for pod in lost):
            self.fail(job)
            return
        if self.crashes_peers(job, lost):
            self.failures[uid_of(job)] += 1
            if self.failures[uid_of(job)] >= policy.get("backoffLimit", float("inf")):
                self.set_condition(job, "Failed")
                return
        self.delete(filter(has_ended, self.children(job)))
        self.create_missing(job, POD, dict(self._pods(job)))
        self.set_condition(job, "Running")

    def _pods(self, job: Json) -> Iterator[tuple[str, Json]]:
        roles = next(value for key, value in job["spec"].items() if key.endswith("ReplicaSpecs"))
        for role, spec in roles.items():
            template = with_spec(spec["template"], restartPolicy=spec.get("restartPolicy", "OnFailure"))
            for index in range(spec.get("replicas", 1)):
                labels = {"job-name": name_of(job), "replica-type": role.lower(), "replica-index": index}
                labels["operator-name"] = f"{job['kind'].lower()}-controller"
                if role in ("Master", "Chief"):
                    labels["job-role"] = "master"
                name = f"{name_of(job)}-{role.lower()}-{index}"
                yield name, with_metadata(template, prefixed(_PREFIX, labels))


class MpiOperator(Operator):
    """Runs the workers itself, and the launcher through a Job. A lost worker fails the launcher's run."""

    kinds = (MPI_JOB,)

    def reconcile(self, job: Json) -> None:
        lost, launchers = self.losses(job), self.children(job, JOB)
        suspended = dig(job, "spec", "runPolicy", "suspend", default=False)
        if any(map(has_failed, launchers)):
            self.set_condition(job, "Failed")
            return
        if suspended:
            self.delete(self.children(job))
        else:
            self.failures[uid_of(job)] += self.crashes_peers(job, lost)
            count = job["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"]
            workers = {f"{name_of(job)}-worker-{n}": self._pod(job, "Worker", n) for n in range(count)}
            self.create_missing(job, POD, workers)
        launcher = {"spec": {"suspend": suspended, "template": self._pod(job, "Launcher")}}
        self.create_missing(job, JOB, {f"{name_of(job)}-launcher": launcher})
        for launcher in launchers:
            self.set_suspend(launcher, suspended)
        self.set_condition(job, "Suspended" if suspended else "Running")

    def _pod(self, job: Json, role: str, index: int | None = None) -> Json:
        labels: Json = {"job-name": name_of(job), "job-role": role.lower(), "operator-name": "mpi-operator"}
        labels |= {} if index is None else {"replica-index": index}
        template = with_metadata(job["spec"]["mpiReplicaSpecs"][role]["template"], prefixed(_PREFIX, labels))
        return with_spec(template, restartPolicy="Never" if role == "Worker" else "OnFailure")

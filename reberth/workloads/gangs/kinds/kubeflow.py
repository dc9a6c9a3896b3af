"""Kubeflow's PyTorchJob and its siblings, and the MPIJob.

Their operators create a missing pod again under its name, but may first see the old one as Failed.
"""

from collections.abc import Iterable, Sequence

from reberth.api.kinds import JOB, Kind
from reberth.api.reasons import Reason
from reberth.model.objects import Json, Objects, count_at, dig
from reberth.model.pod import Owner, PodInfo
from reberth.workloads.base import Objection, OwnerLink
from reberth.workloads.gangs.kinds.base import GangKind, Member, Obstacle


class TrainingJob(GangKind):
    suspend_field, keeps_pod_names = "spec.runPolicy.suspend", True
    controllers = ("kubeflow.org/training-operator", "kubeflow.org/mpi-operator")

    def __init__(self, kind: str, api_version: str = "kubeflow.org/v1") -> None:
        self.kind = Kind(api_version, kind, f"{kind.lower()}s")

    def size(self, body: Json, objects: Objects) -> int:
        return sum(map(_replicas, _roles(body)))

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        if (failure := _why_eviction_fails(link.body, members[0].pod)) is None:
            return None
        cause, remedy = failure
        return Obstacle(Reason.JOB_WOULD_FAIL, f"an eviction fails {link}, as {cause}", remedy)

    def warnings(self, body: Json, *, suspended: bool) -> Iterable[str]:
        if not suspended and any(role.get("restartPolicy") == "ExitCode" for role in _roles(body)):
            yield "fails if an evicted pod exits with a code from 1 to 127, as its restartPolicy is ExitCode"


class MPIJob(TrainingJob):
    """In `v2beta1` a Job runs the launcher. In the training operator's `v1` that is a pod like the rest."""

    def __init__(self, api_version: str = "kubeflow.org/v2beta1") -> None:
        super().__init__("MPIJob", api_version)

    def children(self, body: Json) -> Iterable[tuple[Kind, str | None]]:
        return [(JOB, f"{body['metadata']['name']}-launcher")]

    def eviction_obstacle(self, link: OwnerLink, members: Sequence[Member]) -> Obstacle | None:
        cause = f"{link} counts the loss of its launcher as a failure, whatever its policy"
        return Obstacle(Reason.JOB_WOULD_FAIL, cause)

    def starts_in_stages(self, body: Json) -> bool:
        return bool(dig(body, "spec", "launcherCreationPolicy") == "WaitForWorkersReady")


TRAINING_JOBS = tuple(map(TrainingJob, ("JAXJob", "MXJob", "PaddleJob", "PyTorchJob", "TFJob", "XGBoostJob")))


def is_training_job(owner: Owner | None) -> bool:
    """True for a PyTorchJob or a sibling. Unlike an MPIJob, it may have just one pod."""
    kinds = (each.kind for each in TRAINING_JOBS)
    return owner is not None and any((kind.group, kind.kind) == (owner.group, owner.kind) for kind in kinds)


def lone_pod_objection(link: OwnerLink, pod: PodInfo) -> Objection | None:
    """Returns why evicting the only pod of a training job would fail that."""
    alone = is_training_job(link.owner) and sum(map(_replicas, _roles(link.body))) == 1
    if not (alone and (failure := _why_eviction_fails(link.body, pod))):
        return None
    cause, remedy = failure
    way_out = f"Add a pod rule that says Wait, or {remedy[0].lower()}{remedy[1:]}."
    return Objection(pod, Reason.JOB_WOULD_FAIL, f"would fail {link} if evicted: {cause}. {way_out}")


def _why_eviction_fails(job: Json | None, pod: PodInfo) -> tuple[str, str] | None:
    """Returns the cause, and the change that removes it."""
    for role in filter(_replicas, _roles(job)):
        if (role.get("restartPolicy") or pod.restart_policy) == "Never":
            return "its restartPolicy is Never", "Set the job's restartPolicy to OnFailure"
    if dig(job, "spec", "runPolicy", "backoffLimit") == 0:
        return "its runPolicy.backoffLimit is 0", "Raise that limit"
    return None


def _roles(job: Json | None) -> list[Json]:
    """Returns the specs of the job's masters, workers and so on. Each kind has its own field for them."""
    fields = (value for key, value in dig(job, "spec", default={}).items() if key.endswith("ReplicaSpecs"))
    roles = (role for field in fields if isinstance(field, dict) for role in field.values())
    return [role for role in roles if isinstance(role, dict)]


def _replicas(role: Json) -> int:
    return count_at(role, "replicas", default=1)

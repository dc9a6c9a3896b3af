"""Matches an owner as a user names it, such as `jobset/train`, against what a pod says of its owners."""

from collections.abc import Iterator

from reberth.api import names
from reberth.model.pod import PodInfo
from reberth.workloads.owners import workloads_of

_KINDS = (
    *("Pod", "Job", "Deployment", "ReplicaSet", "StatefulSet", "Gang", "PodGroup", "Workload"),
    *("JobSet", "TrainJob", "LeaderWorkerSet", "RayCluster", "RayJob"),
    *("PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob", "MXJob"),
)
_SHORT_NAMES = {
    "deploy": "Deployment",
    "rs": "ReplicaSet",
    "sts": "StatefulSet",
    "lws": "LeaderWorkerSet",
    "vcjob": "Job",
}
_NAMING_LABELS = {
    "jobset.sigs.k8s.io/jobset-name": "JobSet",
    "leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet",
    "ray.io/cluster": "RayCluster",
    names.GANG_LABEL: "Gang",
}


def known_kind(word: str) -> str | None:
    """Returns the kind that the word stands for, in any case, singular, plural or short, or None."""
    return _SHORT_NAMES.get(word.lower()) or next((kind for kind in _KINDS if _spells(word, kind)), None)


def is_kind(word: str, kind: str) -> bool:
    return _spells(word, kind) or _SHORT_NAMES.get(word.lower()) == kind


def owners_named_by(pod: PodInfo) -> Iterator[tuple[str, str]]:
    """Yields the kind and name of each owner that the pod's own reference and labels show."""
    if pod.owner:
        yield from ((workload.kind, workload.name) for workload in workloads_of(pod))
    yield from ((kind, pod.labels[key]) for key, kind in _NAMING_LABELS.items() if key in pod.labels)


def _spells(word: str, kind: str) -> bool:
    return word.lower() in (kind.lower(), f"{kind.lower()}s", f"{kind.lower()}es")

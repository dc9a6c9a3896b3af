"""Reads which place a member has in its gang, so that its replacement can be told from the others'."""

from reberth.model.pod import PodInfo

_ROLE_LABELS = (
    "batch.kubernetes.io/job-completion-index",
    "training.kubeflow.org/job-role",
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/replica-index",
    "leaderworkerset.sigs.k8s.io/worker-index",
    "ray.io/node-type",
    "ray.io/group",
    "volcano.sh/task-spec",
    "volcano.sh/task-index",
)


def role_of(pod: PodInfo) -> str | None:
    """Returns words such as `worker/3`. Members of one workload with the same role are interchangeable."""
    return "/".join(dict.fromkeys(pod.labels[key] for key in _ROLE_LABELS if key in pod.labels)) or None

"""Pods that could be moved, but whose owners may not survive it. A Move rule overrides each of these."""

from collections.abc import Sequence

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.planner.eligibility.owners import Link
from reberth.planner.result import blocker

_GROUP_LABELS = (
    "scheduling.x-k8s.io/pod-group",
    "pod-group.scheduling.sigs.k8s.io",
    "pod-group.scheduling.sigs.k8s.io/name",
    "volcano.sh/job-name",
    "kueue.x-k8s.io/pod-group-name",
    "ray.io/cluster",
    "training.kubeflow.org/job-name",
    "jobset.sigs.k8s.io/jobset-name",
    "leaderworkerset.sigs.k8s.io/name",
    "spark-app-selector",
)
# `reberth.model.decode` keeps only the annotations that it lists.
_GROUP_ANNOTATIONS = (
    "scheduling.k8s.io/group-name",
    "scheduling.volcano.sh/group-name",
    "pod-group-name",
    "gang.scheduling.koordinator.sh/name",
    "yunikorn.apache.org/task-group-name",
)
# Each with the one value that permits a move, so that a misspelt "true" still protects its pod.
_PERMITS = {
    names.DO_NOT_MOVE_ANNOTATION: "false",
    "karpenter.sh/do-not-disrupt": "false",
    "karpenter.sh/do-not-evict": "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
}
_WAY_OUT = "Add a pod rule: Wait for it to end, or Move it all the same."


def caution(pod: PodInfo, chain: Sequence[Link]) -> Blocker | None:
    for key, permit in _PERMITS.items():
        if (value := pod.annotations.get(key, permit)).lower() != permit:
            message = (
                f"is annotated {key}={value[:40]}. Remove that, or add a pod rule that says Wait or Move."
            )
            return blocker(pod, Reason.DO_NOT_DISRUPT, message)
    for keys, marks in ((_GROUP_LABELS, pod.labels), (_GROUP_ANNOTATIONS, pod.annotations)):
        for key in keys:
            if group := marks.get(key):
                message = f"is in a group ({key}={group[:63]}) that may fail without it. {_WAY_OUT}"
                return blocker(pod, Reason.POD_GROUP, message)
    for link in chain:
        if not link.built_in:
            message = f"is run by {link} ({link.owner.api_version}), which may not replace it. "
            return blocker(pod, Reason.UNKNOWN_OWNER, message + _WAY_OUT)
    return None

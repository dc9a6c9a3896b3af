"""Refuses pods that could be moved, but whose owners may not survive it. A Move rule overrides each check."""

from collections.abc import Sequence

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.pod import PodInfo
from reberth.planner.result import blocker
from reberth.workloads.base import Link
from reberth.workloads.gangs import gang_of

# Each with the one value that permits a move, so that a misspelt "true" still protects its pod.
_PERMITS = {
    names.DO_NOT_MOVE_ANNOTATION: "false",
    "karpenter.sh/do-not-disrupt": "false",
    "karpenter.sh/do-not-evict": "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
}
_WAY_OUT = "Add a pod rule: Wait for it to end, or Move it all the same."


def protection_of(pod: PodInfo, chain: Sequence[Link]) -> Blocker | None:
    """Returns a blocker if the pod is annotated to stay, is in a gang, or has an owner of an unknown kind."""
    if annotated := do_not_disrupt(pod):
        return annotated
    if gang := gang_of(pod):
        message = f"is in a group ({gang.key}={gang.name[:63]}) that may fail without it. {_WAY_OUT}"
        return blocker(pod, Reason.POD_GROUP, message)
    for link in chain:
        if link.adapter is None:
            message = f"is run by {link} ({link.owner.api_version}), which may not replace it. "
            return blocker(pod, Reason.UNKNOWN_OWNER, message + _WAY_OUT)
    return None


def do_not_disrupt(pod: PodInfo) -> Blocker | None:
    """Returns a blocker if one of the pod's annotations forbids disrupting it."""
    for key, permit in _PERMITS.items():
        if (value := pod.annotations.get(key, permit)).lower() != permit:
            message = (
                f"is annotated {key}={value[:40]}. Remove that, or add a pod rule that says Wait or Move."
            )
            return blocker(pod, Reason.DO_NOT_DISRUPT, message)
    return None

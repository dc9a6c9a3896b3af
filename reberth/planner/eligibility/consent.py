"""Finds the pods that consent to being moved for others, and those that are protected from any move.

A protected pod could be moved, but its owner may not survive it. A Move rule overrides each protection.
"""

from collections.abc import Collection, Sequence

from reberth.api import names
from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo
from reberth.planner.result import blocker
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs import gang_of

# Each with the one value that permits a move, so that a misspelt "true" still protects its pod.
_PERMITS = {
    names.DO_NOT_MOVE_ANNOTATION: "false",
    "karpenter.sh/do-not-disrupt": "false",
    "karpenter.sh/do-not-evict": "false",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
}
_WAY_OUT = "Add a pod rule: Wait for it to end, or Move it all the same."


def consents(pod: PodInfo, movable_namespaces: Collection[str]) -> bool:
    """True if the pod, or failing a label of its own its namespace, is labelled as movable."""
    own = pod.labels.get(names.MOVABLE_LABEL)
    return pod.namespace in movable_namespaces if own is None else own == "true"


def movable_in(objects: Objects) -> set[str]:
    """Returns the namespaces that are labelled as movable."""
    label = "metadata", "labels", names.MOVABLE_LABEL
    return {name for name, body in objects.all("Namespace").items() if dig(body, *label) == "true"}


def consenting(ledger: Ledger, movable_namespaces: Collection[str]) -> list[PodInfo]:
    pods = (pod for slot in ledger.slots.values() for pod in slot.pods.values())
    return [pod for pod in pods if not pod.terminating and consents(pod, movable_namespaces)]


def protection_of(pod: PodInfo, chain: Sequence[OwnerLink]) -> Blocker | None:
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
            way_out = "Remove that, or add a pod rule that says Wait or Move."
            return blocker(pod, Reason.DO_NOT_DISRUPT, f"is annotated {key}={value[:40]}. {way_out}")
    return None

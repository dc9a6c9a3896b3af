"""Finds the pods that consent, by the `movable` label, to being moved to make room for others."""

from collections.abc import Collection

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects, dig
from reberth.model.pod import PodInfo


def consents(pod: PodInfo, movable_namespaces: Collection[str]) -> bool:
    """True if the pod, or failing a label of its own its namespace, is labelled as movable."""
    own = pod.labels.get(names.MOVABLE_LABEL)
    return pod.namespace in movable_namespaces if own is None else own == "true"


def movable_in(objects: Objects) -> set[str]:
    namespaces = objects.all("Namespace").items()
    return {
        name for name, body in namespaces if dig(body, "metadata", "labels", names.MOVABLE_LABEL) == "true"
    }


def consenting(ledger: Ledger, movable_namespaces: Collection[str]) -> list[PodInfo]:
    pods = (pod for slot in ledger.slots.values() for pod in slot.pods.values())
    return [pod for pod in pods if not pod.terminating and consents(pod, movable_namespaces)]

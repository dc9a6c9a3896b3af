"""Finds the pods that consent to being moved to make room for others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from reberth.api import names
from reberth.model.ledger import Ledger
from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.planner.request import PlanRequest

ALWAYS = "always"
"""The label's value with which a pod also moves for a pod of lower priority."""
_CONSENTING = ("true", ALWAYS)


@dataclass(frozen=True)
class Consent:
    """Reads the label `reberth.dev/movable`. A pod's own comes before its namespace's."""

    namespaces: Mapping[str, str]
    """The label of each namespace that consents."""
    assumed: bool = False
    """If true, every pod counts as labelled `always`."""

    def given(self, pod: PodInfo, priority: int | None = None) -> bool:
        """True if the pod may be moved for a pod of this priority. None leaves priority aside."""
        if (label := ALWAYS if self.assumed else pod.labels.get(names.MOVABLE_LABEL)) is None:
            label = self.namespaces.get(pod.namespace)
        return label == ALWAYS or (label == "true" and (priority is None or pod.priority <= priority))

    def pods(self, ledger: Ledger) -> list[PodInfo]:
        """Returns the running pods that consent, whatever their priority."""
        pods = (pod for slot in ledger.slots.values() for pod in slot.pods.values())
        return [pod for pod in pods if not pod.terminating and self.given(pod)]


def consent_in(objects: Objects, request: PlanRequest) -> Consent:
    return Consent(movable_among(objects.all("Namespace").values()), request.assume_consent)


def movable_among(namespaces: Iterable[Json]) -> dict[str, str]:
    """Returns the namespaces that are labelled as movable, each with the label's value."""
    labels = {n["metadata"]["name"]: dig(n, "metadata", "labels", names.MOVABLE_LABEL) for n in namespaces}
    return {name: label for name, label in labels.items() if label in _CONSENTING}

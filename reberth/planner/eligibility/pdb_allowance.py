"""Works out what a PodDisruptionBudget allows as the disruption controller does, since its status lags."""

from collections.abc import Sequence
from dataclasses import dataclass

from reberth.model.objects import Json, Objects, dig
from reberth.model.pod import PodInfo
from reberth.workloads.owners import chain_of


@dataclass(frozen=True)
class Allowance:
    healthy: int
    """How many pods are Ready now."""
    possible: int
    """How many would be Ready if all went well."""
    desired: int
    broken: str | None = None
    """Why it allows nothing, however many are Ready."""


def allowance_of(budget: Json, pods: Sequence[PodInfo], objects: Objects) -> Allowance:
    """Returns how many pods the PodDisruptionBudget has and wants. `pods` are all that it selects."""
    spec = budget["spec"]
    observed = dig(budget, "status", "observedGeneration", default=0) >= budget["metadata"].get(
        "generation", 0
    )
    status = (budget.get("status") or {}) if observed else {}
    live = [pod for pod in pods if not pod.terminating and not pod.finished]
    # Either view can be the one that is behind, and the Eviction API has the last word anyway.
    healthy = max(sum(pod.ready for pod in live), status.get("currentHealthy", 0))
    scale = _scale(live, objects)
    expected = (status.get("expectedPods") or len(live)) if scale is None else scale
    possible = max(healthy, expected, len(live))

    least, most = spec.get("minAvailable"), spec.get("maxUnavailable")
    if isinstance(least, int):
        return Allowance(healthy, possible, least)
    if least is None and most is None:
        return Allowance(healthy, possible, 0, "it sets neither minAvailable nor maxUnavailable")
    if failure := _sync_failure(budget):
        return Allowance(healthy, possible, 0, f"Kubernetes cannot work it out ({failure})")
    if expected == 0 or any(pod.owner and pod.owner.group == "batch" for pod in live):
        why = "only a whole number in minAvailable works for pods whose controller has no replica count"
        return Allowance(healthy, possible, 0, why)
    desired = _amount(least, expected) if most is None else max(expected - _amount(most, expected), 0)
    return Allowance(healthy, possible, desired)


def _scale(pods: Sequence[PodInfo], objects: Objects) -> int | None:
    """Returns the replicas that the pods' controllers want, if all of those are at hand."""
    replicas = {}
    for pod in {pod.owner: pod for pod in pods if pod.owner}.values():
        top = chain_of(pod, objects)[-1]
        if top.body is None:
            return None
        replicas[top.owner.uid] = dig(top.body, "spec", "replicas", default=1)
    return sum(replicas.values())


def _amount(value: int | str, total: int) -> int:
    """Returns a number as it is, or a percentage of `total`, rounded up."""
    return value if isinstance(value, int) else -(-int(value.removesuffix("%")) * total // 100)


def _sync_failure(budget: Json) -> str | None:
    conditions = dig(budget, "status", "conditions", default=[])
    return next((c.get("message", "SyncFailed") for c in conditions if c.get("reason") == "SyncFailed"), None)

"""Finds what would keep a waiting pod from being scheduled, however much room were made for it."""

from reberth.api import names
from reberth.api.base import epoch
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.gangs import gangs_in

_JUST_CREATED = 30.0


def why_not_scheduled(pod: PodInfo, snapshot: Snapshot, now: float) -> str | None:
    """Returns the cause and the way out, as words to follow the pod's name, or None."""
    if pod.gates == (names.GATE,):
        return "is gated by Reberth while a pod of its workload moves. Try again once that is done."
    if pod.gates:
        gates = ", ".join(gate for gate in pod.gates if gate != names.GATE)
        return f"has the scheduling gate {gates}, so room would not help. Try again once that is lifted."
    if _has_no_scheduler(pod, snapshot, now) and not _may_be_passed_over(pod, snapshot):
        return (
            f"names the scheduler {pod.scheduler}, which has not tried it, and has placed no pod. "
            "Start that scheduler, or correct schedulerName."
        )
    return None


def _may_be_passed_over(pod: PodInfo, snapshot: Snapshot) -> bool:
    """True if its scheduler may bind all or none, and so leave no trace on a gang that does not fit."""
    if pod.scheduler == names.SCHEDULER_NAME or (gang := gangs_in(snapshot).of(pod)) is None:
        return False
    return gang.all_or_none or names.GANG_LABEL in pod.labels or "gang" in pod.scheduler


def _has_no_scheduler(pod: PodInfo, snapshot: Snapshot, now: float) -> bool:
    """True if nothing shows that the pod's scheduler runs: one that has tried a pod sets PodScheduled."""
    manifest = snapshot.objects.get("Pod", pod.name, pod.namespace)
    if manifest is None or not pod.created or pod.scheduler in ("", "default-scheduler"):
        return False
    if pod.scheduler == names.SCHEDULER_NAME and now < epoch(pod.created) + _JUST_CREATED:
        return False
    if any(
        found.get("type") == "PodScheduled" for found in dig(manifest, "status", "conditions", default=())
    ):
        return False
    return not any(other.node and other.scheduler == pod.scheduler for other in snapshot.ledger.pods.values())

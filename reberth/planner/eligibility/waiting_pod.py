"""Finds what would keep a waiting pod from being scheduled, however much room were made for it."""

from reberth.api import names
from reberth.api.base import epoch
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.workloads.gangs.marks import gang_mark, groups_of, is_gang_scheduled
from reberth.workloads.owners import chain_of

_JUST_CREATED = 30.0


def why_not_scheduled(pod: PodInfo, snapshot: Snapshot, now: float) -> str | None:
    """Returns the cause and the way out, as words to follow the pod's name, or None."""
    if pod.gates == (names.GATE,):
        return "is gated by Reberth while a pod of its workload moves. Try again once that is done."
    if pod.gates:
        gates = ", ".join(gate for gate in pod.gates if gate != names.GATE)
        return f"has the scheduling gate {gates}, so room would not help. Try again once that is lifted."
    if _has_no_scheduler(pod, snapshot, now):
        return (
            f"names the scheduler {pod.scheduler}, which has not tried it, and has placed no pod. "
            "Start that scheduler, or correct schedulerName."
        )
    if pod.scheduling_group or is_gang_scheduled(pod.labels, pod.annotations):
        return _waits_for_group(pod, snapshot)
    return None


def _waits_for_group(pod: PodInfo, snapshot: Snapshot) -> str | None:
    """Returns the cause if no pod of the gang has started, and others of it wait too."""
    if (group := gang_mark(pod, chain_of(pod, snapshot.objects), snapshot.ledger)) is None:
        return None
    others = (p for p in snapshot.ledger.pods_in(pod.namespace).values() if p.uid != pod.uid)
    members = [p for p in others if not (p.finished or p.terminating) and group in groups_of(p)]
    if not members or any(member.node for member in members):
        return None
    return (
        f"is scheduled only together with its group ({group.key}={group.name[:63]}), of which "
        f"{len(members) + 1} pods wait. Use freeNodes to make room for them all."
    )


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

"""Finds the pods that could be moved, but whose owner or user may not survive it. A Move rule overrides."""

from collections.abc import Sequence
from typing import NamedTuple

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.model.objects import dig
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.eligibility.annotations import permission_of, prohibition_of
from reberth.planner.eligibility.gangs import gangs_in
from reberth.planner.result import blocker
from reberth.workloads.base import OwnerLink
from reberth.workloads.gangs.kinds.kubeflow import is_training_job
from reberth.workloads.gangs.marks import groups_of
from reberth.workloads.notebooks import notebook_mark
from reberth.workloads.owners import ends_by_itself

# With any kind whose name ends in Job, these run their pods as one. A Pod owns a LeaderWorkerSet's workers.
_RUN_AS_ONE = ("JobSet", "LeaderWorkerSet", "Pod", "RoleBasedGroup")


class Protection(NamedTuple):
    reason: Reason
    cause: str
    """It reads on from the pod's name."""
    remedy: str = ""
    """What lifts it, other than a pod rule."""

    def as_blocker(self, pod: PodInfo, chain: Sequence[OwnerLink], obstacle: str | None) -> Blocker:
        """Words the ways out. `obstacle` is the reason that would block the pod under a Move rule, if any."""
        actions = "Move, to restart it elsewhere all the same"
        if obstacle == Reason.JOB_WOULD_FAIL:
            actions = "Evict, which fails its job"
        elif obstacle:
            actions = f"Evict, since a move would be refused ({obstacle})"
        if ends_by_itself(pod, chain):
            actions = f"Wait, to let it end, or {actions}"
        add = f"{self.remedy}, or add" if self.remedy else "Add"
        return blocker(pod, self.reason, f"{self.cause}. {add} a pod rule that says {actions}.")


def protection_of(
    pod: PodInfo, chain: Sequence[OwnerLink], snapshot: Snapshot, now: float
) -> Protection | None:
    """Returns why the pod is not moved unless a rule says so: an annotation, a gang, or its owner."""
    if forbidden := prohibition_of(pod, now):
        remedy = "Try again then, remove that" if forbidden.until else "Remove that"
        return Protection(Reason.DO_NOT_DISRUPT, str(forbidden), remedy)
    if gang := gangs_in(snapshot).of(pod):
        return Protection(Reason.POD_GROUP, f"is in {gang.title}, which may fail without it")
    if chain and (mark := notebook_mark(pod, chain)):
        cause = f"is a notebook ({mark}), and a restart loses what its user has in memory"
        return Protection(Reason.UNKNOWN_OWNER, cause, "Have its user stop it")
    if chain and not _vouched_for(pod, chain) and (doubt := _doubt_about_owner(pod, chain)):
        return Protection(Reason.UNKNOWN_OWNER, doubt)
    return None


def _vouched_for(pod: PodInfo, chain: Sequence[OwnerLink]) -> bool:
    """True if an annotation lets the pod move. None shows that an operator runs a one-off task again."""
    return bool(permission_of(pod)) and not (chain[0].adapter is None and ends_by_itself(pod, chain))


def _doubt_about_owner(pod: PodInfo, chain: Sequence[OwnerLink]) -> str | None:
    """Returns why another operator may not get over the eviction of this pod, which is in no gang."""
    own, top = chain[0], chain[-1]
    if top.adapter:
        return None
    run_by = f"is run by {top} ({top.owner.api_version})"
    if is_training_job(own.owner):
        if own.body:
            return None
        if pod.restart_policy == "Never":  # as under the job's ExitCode too
            return f"{run_by}, which Reberth could not read, and which fails if its restartPolicy is Never"
    elif own.adapter is None:
        return f"{run_by}, which may not replace it"
    # The pod will be replaced. What is left to doubt is whether others depend on it.
    as_one = top.owner.kind in _RUN_AS_ONE or top.owner.kind.endswith("Job")
    in_parallel = dig(own.body, "spec", "parallelism", default=1) != 1
    known_to_be_alone = any(groups_of(pod))
    if (as_one or in_parallel) and not known_to_be_alone:
        return f"{run_by}, whose other pods may fail without it"
    return None

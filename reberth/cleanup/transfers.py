"""Ends a JobTransfer with no controller to withdraw it, and so with no sight of any other cluster.

Starting is stored before a clone is released. In an earlier phase the original can therefore be resumed;
from then on only somebody who looks at the target can tell.
"""

import logging
from collections.abc import Callable

from reberth.actions.finalizer import set_finalizer
from reberth.api import names
from reberth.api.job_transfer import DECIDED, JobTransfer, TransferPhase
from reberth.api.kinds import JOB, JOB_TRANSFER, POD
from reberth.api.member_cluster import LOCAL
from reberth.cleanup import by_hand
from reberth.cleanup.by_hand import ByHand
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import ApiError
from reberth.model.decode import pod_from_json
from reberth.model.objects import controller_of, dig
from reberth.planner.transfer import jobs

log = logging.getLogger(__name__)


def is_undecided(transfer: Json) -> bool:
    return dig(transfer, "status", "phase") not in DECIDED


async def withdraw(api: Api, body: Json) -> None:
    """Deletes an undecided JobTransfer and sees to its Job. `body` was read under the controller's Lease."""
    transfer = JobTransfer.model_validate(body)
    meta, phase = transfer.metadata, transfer.status.phase
    # First, so that a controller that comes back to a cleanup that was broken off releases no clone.
    await api.delete(JOB_TRANSFER, meta.name, meta.namespace, uid=meta.uid)
    rest = ""
    if phase == TransferPhase.PREPARING:
        rest = await _take_back(api, transfer)
    elif phase not in (None, TransferPhase.PENDING):
        rest = await _leave(api, transfer)
    await set_finalizer(api, JOB_TRANSFER, body["metadata"], False)
    if rest:
        raise ByHand(rest)


async def _take_back(api: Api, transfer: JobTransfer) -> str:
    def resume(job: Json) -> Json | None:
        ours = dig(job, "metadata", "annotations", names.SUSPENDED_FOR_ANNOTATION) == transfer.metadata.uid
        return by_hand.RESUMPTION.copy() if ours else None

    resumed = await _edit_original(api, transfer, resume)
    return by_hand.never_released(transfer, resumed=resumed)


async def _leave(api: Api, transfer: JobTransfer) -> str:
    """Suspends an original that still waits, since its clone may run, and annotates it with what to do."""
    meta, spec = transfer.metadata, transfer.spec
    listed = await api.list(POD, meta.namespace) if spec.from_cluster == LOCAL else []
    own = [pod for pod in listed if (by := controller_of(pod)) and by.uid == transfer.status.job_uid]
    advice = by_hand.lost(transfer, "The original is gone.")

    def suspend(job: Json) -> Json | None:
        nonlocal advice
        marks = dig(job, "metadata", "annotations", default={})
        waits = jobs.is_waiting(job, map(pod_from_json, own))
        if (winner := marks.get(names.RUNS_ON_ANNOTATION)) and winner != by_hand.clone_path(transfer):
            advice = by_hand.lost(transfer, f"Another clone has started, as {winner}.")
        elif waits or jobs.is_suspended(job):
            advice = by_hand.in_doubt(transfer, "The original is left suspended.")
        else:
            advice = by_hand.lost(transfer, "The original has started.")
        earlier = marks.get(names.UNSETTLED_ANNOTATION, "")  # of a competing clone, or an earlier try
        note = {names.UNSETTLED_ANNOTATION: earlier if advice in earlier else f"{earlier}\n{advice}".strip()}
        return {"metadata": {"annotations": note}, "spec": {"suspend": True} if waits else {}}

    if not await _edit_original(api, transfer, suspend):
        advice = by_hand.out_of_reach(transfer)
        log.warning(advice)  # nothing in the cluster will say so, and a cleanup that fails has no report
    return advice


async def _edit_original(api: Api, transfer: JobTransfer, change: Callable[[Json], Json | None]) -> bool:
    """Edits the original Job. Returns False if it is in another cluster, or may not be changed."""
    spec = transfer.spec
    if spec.from_cluster != LOCAL:
        return False
    try:
        await edit(api, JOB, spec.job, transfer.metadata.namespace, change, uid=transfer.status.job_uid)
    except ApiError as error:
        if error.temporary:
            raise
        return False
    return True

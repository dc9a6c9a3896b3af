"""Withdraws a JobTransfer while the controller is stopped, using only the local cluster.

No clone is unsuspended before the phase Starting, so until then the original Job can safely be resumed. Later
only somebody who looks at the target cluster can tell, and is given advice on what to do.
"""

import json
import logging
import shlex
from collections.abc import Callable

from reberth.actions.finalizer import set_finalizer
from reberth.api import names
from reberth.api.job_transfer import DECIDED, JobTransfer, Mode, TransferPhase
from reberth.api.kinds import JOB, JOB_TRANSFER, POD
from reberth.api.member_cluster import LOCAL
from reberth.kube.client.api import Api, Json
from reberth.kube.client.edit import edit
from reberth.kube.client.errors import ApiError
from reberth.model.decode import pod_from_json
from reberth.model.objects import controller_of, dig
from reberth.planner.transfer import jobs

log = logging.getLogger(__name__)
_RESUMPTION: Json = {
    "metadata": {"annotations": {names.SUSPENDED_FOR_ANNOTATION: None, names.UNSETTLED_ANNOTATION: None}},
    "spec": {"suspend": False},
}


class ByHand(Exception):
    """Raised when the rest of a step is left to a person. Its text says what to do."""


def is_undecided(transfer: Json) -> bool:
    return dig(transfer, "status", "phase") not in DECIDED


async def withdraw(api: Api, body: Json) -> None:
    """Deletes a JobTransfer in flight, and resumes or suspends its Job. Raises ByHand with what is left.

    `body` must have been read under the controller's Lease.
    """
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
        return _RESUMPTION.copy() if ours else None

    resumed = await _edit_original(api, transfer, resume)
    return _advice_if_unreleased(transfer, resumed=resumed)


async def _leave(api: Api, transfer: JobTransfer) -> str:
    """Suspends the original Job if it still waits, as its clone may run. Annotates and returns advice."""
    meta, spec = transfer.metadata, transfer.spec
    listed = await api.list(POD, meta.namespace) if spec.from_cluster == LOCAL else []
    own = [pod for pod in listed if (by := controller_of(pod)) and by.uid == transfer.status.job_uid]
    advice = _advice_if_lost(transfer, "The original is gone.")

    def suspend(job: Json) -> Json | None:
        nonlocal advice
        marks = dig(job, "metadata", "annotations", default={})
        waits = jobs.is_waiting(job, map(pod_from_json, own))
        if (winner := marks.get(names.RUNS_ON_ANNOTATION)) and winner != _clone_path(transfer):
            advice = _advice_if_lost(transfer, f"Another clone has started, as {winner}.")
        elif waits or jobs.is_suspended(job):
            advice = _advice_if_in_doubt(transfer, "The original is left suspended.")
        else:
            advice = _advice_if_lost(transfer, "The original has started.")
        earlier = marks.get(names.UNSETTLED_ANNOTATION, "")  # of a competing clone, or an earlier try
        note = {names.UNSETTLED_ANNOTATION: earlier if advice in earlier else f"{earlier}\n{advice}".strip()}
        return {"metadata": {"annotations": note}, "spec": {"suspend": True} if waits else {}}

    if not await _edit_original(api, transfer, suspend):
        advice = _advice_if_out_of_reach(transfer)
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


def _clone_path(transfer: JobTransfer) -> str:
    clone, cluster = transfer.status.clone, transfer.spec.to_cluster
    return f"{cluster}/{clone.namespace}/{clone.name}" if clone else cluster


def _advice_if_unreleased(transfer: JobTransfer, *, resumed: bool) -> str:
    state = "is free to start" if resumed else f"may be suspended. To resume it: {_resume(transfer)}"
    return (
        f"No clone ran. The Job {_job(transfer)} {state}. "
        f"A suspended clone may be left as {_clone_path(transfer)}. To delete it: {_delete_clone(transfer)}."
    )


def _advice_if_in_doubt(transfer: JobTransfer, state: str) -> str:
    rivals = ", unless another clone of it may run" if transfer.spec.mode == Mode.COMPETE else ""
    return (
        f"{_may_run(transfer)} {state} Look: {_on_clone(transfer, 'get')}. "
        f"If the clone runs or has completed, delete the original: {_on_original(transfer, 'delete')}. "
        f"Otherwise delete the clone: {_delete_clone(transfer)}. "
        f"Then resume the original{rivals}: {_resume(transfer)}."
    )


def _advice_if_out_of_reach(transfer: JobTransfer) -> str:
    waits = transfer.spec.mode == Mode.COMPETE
    state = "is not suspended, so both may run" if waits else "is left suspended"
    return _advice_if_in_doubt(transfer, f"The original is out of reach, and {state}.")


def _advice_if_lost(transfer: JobTransfer, why: str) -> str:
    return f"{_may_run(transfer)} {why} To delete the clone: {_delete_clone(transfer)}."


def _job(transfer: JobTransfer) -> str:
    return f"{transfer.metadata.namespace}/{transfer.spec.job}"


def _may_run(transfer: JobTransfer) -> str:
    return f"A clone of the Job {_job(transfer)} may run as {_clone_path(transfer)}."


def _resume(transfer: JobTransfer) -> str:
    patch = json.dumps(_RESUMPTION, separators=(",", ":"))
    return _on_original(transfer, "patch", "--type=merge", "-p", patch)


def _delete_clone(transfer: JobTransfer) -> str:
    return _on_clone(transfer, "delete", "--cascade=foreground")


def _on_original(transfer: JobTransfer, verb: str, *more: str) -> str:
    spec = transfer.spec
    return _kubectl(spec.from_cluster, verb, "job", spec.job, "-n", transfer.metadata.namespace, *more)


def _on_clone(transfer: JobTransfer, verb: str, *more: str) -> str:
    """Returns a kubectl command on the clone. It goes by label, as another Job may have taken the name."""
    clone, label = transfer.status.clone, f"{names.CLONE_LABEL}={transfer.metadata.uid}"
    scope = ("-n", clone.namespace) if clone else ("-A",)
    return _kubectl(transfer.spec.to_cluster, verb, "jobs", *scope, "-l", label, *more)


def _kubectl(cluster: str, *arguments: str) -> str:
    return f"`kubectl {shlex.join(arguments)}` in {cluster}"

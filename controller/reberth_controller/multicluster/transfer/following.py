"""A transfer once it is decided: the clone is only read."""

import time

from reberth.api.base import timestamp
from reberth.api.job_transfer import TransferPhase as Phase
from reberth.kube.client.api import Json
from reberth.model.objects import dig
from reberth.planner.transfer import jobs
from reberth_controller.multicluster.transfer.clone import Remote
from reberth_controller.multicluster.transfer.original import Original
from reberth_controller.multicluster.transfer.record import TransferRecord
from reberth_controller.multicluster.transfer.side import Trouble


async def follow(record: TransferRecord, remote: Remote) -> bool:
    """Returns whether to wait for a change."""
    if (job := await remote.find()) is None:
        return clone_deleted(record)
    if (end := jobs.ending(job)) is None:
        state = "is suspended" if jobs.is_suspended(job) else "runs"
        record.status.message = f"The Job {state} as {record.clone_path}{_progress(job)}."
        return True
    if end["type"] == "Complete":
        record.enter(Phase.SUCCEEDED, f"The Job has completed as {record.clone_path}.")
    else:
        message = f"The Job has failed as {record.clone_path}: {end.get('message') or 'no reason given'}"
        record.enter(Phase.FAILED, message, end.get("reason") or "Failed")
    return False


async def conclude(record: TransferRecord, original: Original, remote: Remote) -> bool:
    """The clone gets the original's time to live only now, or it could go before its result is read."""
    status = record.status
    if status.started_at and status.reason != "CloneDeleted":
        try:
            ttl = dig(await original.find(), "spec", "ttlSecondsAfterFinished")
            if ttl is not None and (job := await remote.find()):
                await remote.side.change(job, {"ttlSecondsAfterFinished": ttl}, as_read=False)
        except Trouble as trouble:
            if trouble.may_pass:
                raise
            status.message = f"{status.message} The clone may have to be deleted by hand: {trouble}."
    status.finished_at = timestamp(time.time())
    return False


def clone_deleted(record: TransferRecord) -> bool:
    resume = (
        f"""kubectl patch job {record.spec.job} -n {record.namespace} -p '{{"spec":{{"suspend":false}}}}'"""
    )
    message = (
        f"Somebody deleted the clone {record.clone_path}. It may have run, so the original stays suspended."
    )
    record.enter(
        Phase.FAILED, f"{message} To run that, in {record.spec.from_cluster}: {resume}", "CloneDeleted"
    )
    return False


def _progress(job: Json) -> str:
    counts = ((dig(job, "status", key), key) for key in ("active", "succeeded", "failed"))
    listed = ", ".join(f"{count} {key}" for count, key in counts if count)
    return f" (pods: {listed})" if listed else ""

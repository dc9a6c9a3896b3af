"""Words what a person must do to finish a JobTransfer that could not be withdrawn."""

import json
import shlex

from reberth.api import names
from reberth.api.job_transfer import JobTransfer, Mode
from reberth.kube.client.api import Json

RESUMPTION: Json = {
    "metadata": {"annotations": {names.SUSPENDED_FOR_ANNOTATION: None, names.UNSETTLED_ANNOTATION: None}},
    "spec": {"suspend": False},
}


class ByHand(Exception):
    """All that a cleanup can do is done. Its text says what is left to a person."""


def clone_path(transfer: JobTransfer) -> str:
    clone, cluster = transfer.status.clone, transfer.spec.to_cluster
    return f"{cluster}/{clone.namespace}/{clone.name}" if clone else cluster


def never_released(transfer: JobTransfer, *, resumed: bool) -> str:
    state = "is free to start" if resumed else f"may be suspended. To resume it: {_resume(transfer)}"
    return (
        f"No clone ran. The Job {_job(transfer)} {state}. "
        f"A suspended clone may be left as {clone_path(transfer)}. To delete it: {_delete_clone(transfer)}."
    )


def in_doubt(transfer: JobTransfer, state: str) -> str:
    rivals = ", unless another clone of it may run" if transfer.spec.mode == Mode.COMPETE else ""
    return (
        f"{_may_run(transfer)} {state} Look: {_on_clone(transfer, 'get')}. "
        f"If the clone runs or has completed, delete the original: {_on_original(transfer, 'delete')}. "
        f"Otherwise delete the clone: {_delete_clone(transfer)}. "
        f"Then resume the original{rivals}: {_resume(transfer)}."
    )


def out_of_reach(transfer: JobTransfer) -> str:
    waits = transfer.spec.mode == Mode.COMPETE
    state = "is not suspended, so both may run" if waits else "is left suspended"
    return in_doubt(transfer, f"The original is out of reach, and {state}.")


def lost(transfer: JobTransfer, why: str) -> str:
    return f"{_may_run(transfer)} {why} To delete the clone: {_delete_clone(transfer)}."


def _job(transfer: JobTransfer) -> str:
    return f"{transfer.metadata.namespace}/{transfer.spec.job}"


def _may_run(transfer: JobTransfer) -> str:
    return f"A clone of the Job {_job(transfer)} may run as {clone_path(transfer)}."


def _resume(transfer: JobTransfer) -> str:
    return _on_original(
        transfer, "patch", "--type=merge", "-p", json.dumps(RESUMPTION, separators=(",", ":"))
    )


def _delete_clone(transfer: JobTransfer) -> str:
    return _on_clone(transfer, "delete", "--cascade=foreground")


def _on_original(transfer: JobTransfer, verb: str, *more: str) -> str:
    spec = transfer.spec
    return _kubectl(spec.from_cluster, verb, "job", spec.job, "-n", transfer.metadata.namespace, *more)


def _on_clone(transfer: JobTransfer, verb: str, *more: str) -> str:
    """By its label, since another Job may have taken the name."""
    clone, label = transfer.status.clone, f"{names.CLONE_LABEL}={transfer.metadata.uid}"
    scope = ("-n", clone.namespace) if clone else ("-A",)
    return _kubectl(transfer.spec.to_cluster, verb, "jobs", *scope, "-l", label, *more)


def _kubectl(cluster: str, *arguments: str) -> str:
    return f"`kubectl {shlex.join(arguments)}` in {cluster}"

"""Says where each Job stands: whether it waits and why, whether it may be sent, and where it has gone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from reberth.api import names
from reberth.api.job_transfer import CLONE_WON, JOB_STAYS, TransferPhase
from reberth.api.member_cluster import LOCAL
from reberth.model.decode import pod_from_json
from reberth.model.objects import Json, controller_of, dig, items_at
from reberth.planner.transfer import jobs

STATES = ("Waiting", "Sending", "Running", "Suspended", "Failed", "Succeeded")
"""In the order of the list."""
_MOST_NAMED = 3


def job_rows(all_jobs: Sequence[Json], pods: Sequence[Json], transfers: Sequence[Json]) -> Iterator[Json]:
    """Yields a row for each Job, and for each that was sent elsewhere and has since been deleted here."""
    pods_of, transfers_of = defaultdict(list), defaultdict(list)
    for pod in pods:
        if owner := controller_of(pod):
            pods_of[owner.uid].append(pod)
    for transfer in sorted(transfers, key=_created, reverse=True):
        if dig(transfer, "spec", "fromCluster", default=LOCAL) == LOCAL:
            transfers_of[transfer["metadata"].get("namespace"), dig(transfer, "spec", "job")].append(transfer)
    for job in all_jobs:
        meta = job["metadata"]
        own = [one for one in transfers_of.pop((meta["namespace"], meta["name"]), ()) if _is_of(one, job)]
        yield _with_transfers(_row(job, pods_of[meta.get("uid", "")]), own)
    for (namespace, name), own in transfers_of.items():
        if any(dig(one, "status", "phase") in CLONE_WON for one in own):
            row = {"namespace": namespace, "name": name, "created": _created(own[0]), "pods": []}
            yield _with_transfers(row, own)


def _row(job: Json, pods: list[Json]) -> Json:
    meta, infos, end = job["metadata"], list(map(pod_from_json, pods)), jobs.ending(job)
    row = {"namespace": meta["namespace"], "name": meta["name"], "created": _created(job), "cluster": None}
    row |= {"parallelism": jobs.parallel_pods(job), "gpusPerPod": jobs.gpus_per_pod(job)}
    row["hasClaims"] = bool(dig(job, "spec", "template", "spec", "resourceClaims"))
    row["pods"] = [{"name": pod.name, "phase": pod.phase, "node": pod.node} for pod in infos]
    row["stays"] = (blocker := jobs.why_it_stays(job, infos)) and blocker.message
    if end:
        state = "Succeeded" if end["type"] == "Complete" else "Failed"
        return row | {"state": state, "detail": end.get("message")}
    clone = dig(meta, "annotations", names.RUNS_ON_ANNOTATION)
    if clone and jobs.is_suspended(job):  # its JobTransfer may be gone
        gone = {"cluster": clone.partition("/")[0], "stays": f"It has gone to {clone}."}
        return row | gone | {"state": "Running", "detail": f"It was last known to run as {clone}."}
    if jobs.is_suspended(job) or not jobs.parallel_pods(job):
        return row | {"state": "Suspended", "detail": None}
    if nodes := sorted({pod.node for pod in infos if pod.node and not pod.finished}):
        more = f" and {len(nodes) - _MOST_NAMED} more" if nodes[_MOST_NAMED:] else ""
        return row | {"state": "Running", "detail": f"On {', '.join(nodes[:_MOST_NAMED])}{more}."}
    if dig(job, "status", "active") and not pods:
        state = "Running" if dig(job, "status", "ready") else "Waiting"
        return row | {"state": state, "detail": "Its pods cannot be read."}
    return row | {"state": "Waiting", "detail": _scheduler_message(pods)}


def _with_transfers(row: Json, transfers: list[Json]) -> Json:
    """Adds the Job's transfers, newest first, and lets the one that has it or is sending it set its state."""
    entries = [
        {
            "name": one["metadata"]["name"],
            "uid": one["metadata"].get("uid"),
            "created": _created(one),
            "cancelling": "deletionTimestamp" in one["metadata"],
            "to": dig(one, "spec", "toCluster"),
            **{field: dig(one, "status", field) for field in ("phase", "reason", "message", "clone")},
        }
        for one in transfers
    ]
    is_here = row.get("state") not in (None, "Suspended") and not row["cluster"]
    over = (*JOB_STAYS, TransferPhase.FAILED) if is_here else JOB_STAYS  # as when it was resumed by hand
    open_ones = (one for one in entries if one["phase"] not in over)
    if current := max(open_ones, key=lambda one: one["phase"] in CLONE_WON, default=None):
        state = current["phase"] if current["phase"] in CLONE_WON else "Sending"
        row |= {"state": state, "cluster": current["to"], "detail": current["message"], "transfer": current}
    return row | {"transfers": entries}


def _is_of(transfer: Json, job: Json) -> bool:
    """True unless the transfer was for an earlier Job of the same name."""
    uid = dig(transfer, "status", "jobUid")
    return bool(uid == job["metadata"].get("uid") if uid else _created(transfer) >= _created(job))


def _scheduler_message(pods: list[Json]) -> str:
    conditions = (found for pod in pods for found in items_at(pod, "status", "conditions"))
    refusals = (one.get("message") for one in conditions if one.get("type") == "PodScheduled")
    otherwise = "No scheduler has answered yet." if pods else "It has no pod yet."
    return next(filter(None, refusals), otherwise)


def _created(body: Json) -> str:
    return str(body["metadata"].get("creationTimestamp") or "")

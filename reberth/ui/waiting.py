"""Lists what waits for GPUs, and why, as the page shows it."""

from reberth.model.objects import Json
from reberth.views.usage import Usage
from reberth.workloads.job import is_job

_MOST_ROWS = 200


def waiting_rows(usage: Usage) -> Json:
    """Returns the waiting gangs, then the other waiting pods. Like pods of an owner share a row."""
    keys = {pod.uid: pod.key for pod, _ in usage.waiting}
    rows: dict[object, Json] = {}
    for gang in usage.gangs:
        member = min((keys[uid] for uid in gang.uids if uid in keys), default=None)
        sizes = {"pods": gang.pods, "gpus": gang.gpus, "outlook": gang.defrag}
        why = {"reason": gang.cause.reason, "message": gang.cause.message}
        rows[gang.title] = {"title": gang.title, "pod": member, "gang": True, **sizes, **why}
    in_gangs = {uid for gang in usage.gangs for uid in gang.uids}
    for pod, cause in (found for found in usage.waiting if found[0].uid not in in_gangs):
        job = pod.owner.name if pod.owner and is_job(pod.owner) else None
        new = {"title": pod.key, "pod": pod.key, "job": job, "pods": 0, "gpus": 0, "since": pod.created}
        row = rows.setdefault((pod.owner or pod.uid, cause), new | vars(cause))
        row["pods"] += 1
        row["gpus"] += usage.gpus_of(pod)
    return {
        "rows": list(rows.values())[:_MOST_ROWS],
        "omitted": max(len(rows) - _MOST_ROWS, 0),
        "pods": sum(row["pods"] for row in rows.values()),
        "gpus": sum(row["gpus"] for row in rows.values()),
        "notes": list(dict.fromkeys(usage.notes)),
    }

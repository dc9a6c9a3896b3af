"""What the tests of transfers share."""

from reberth.api import names
from reberth.api.job_transfer import IN_TOUCH
from reberth.sandbox.kubelet.behaviour import PREFIX


def waiting_job(cluster, name, gpu=8, **keywords):
    cluster.job(name, gpu=gpu, **keywords)
    return cluster.wait_unschedulable(name)[0]


def status_of(hub, transfer):
    return hub.get("JobTransfer", transfer).get("status", {})


def is_out_of_touch(hub, transfer):
    conditions = status_of(hub, transfer).get("conditions", ())
    return any((found["type"], found["status"]) == (IN_TOUCH, "False") for found in conditions)


def may_run(cluster, name):
    job = cluster.find("Job", name)
    return bool(job and not job["spec"].get("suspend")) or bool(cluster.pods(name))


def note(cluster, job, key=names.RUNS_ON_ANNOTATION):
    return cluster.get("Job", job)["metadata"].get("annotations", {}).get(key)


def pods_ever(cluster, app):
    """The UIDs of its pods that have had a node."""
    return {change.object["metadata"]["uid"] for change in cluster.observer.bound() if change.app == app}


def finish(cluster, app, *, code=0, namespace=None):
    """Has the containers of its pods exit now."""
    ends = {f"{PREFIX}run-time": "0", f"{PREFIX}exit-code": str(code)}
    for pod in cluster.pods(app, namespace):
        cluster.patch("Pod", pod["metadata"]["name"], {"metadata": {"annotations": ends}}, namespace)


def last_line(run, code):
    run.ends_with(code)
    return run.output.splitlines()[-1]

"""Clusters that the defragmentation tests share."""

from reberth.api import names
from tests.support.cluster import FINAL_PHASES

MOVABLE = {names.MOVABLE_LABEL: "true"}


def scattered(cluster, **waiting):
    """Nodes of 8 GPUs hold {4,2,1}, {4,2} and {4,2,1}, and `big` waits for 4. It takes two moves."""
    cluster.patch("Namespace", cluster.namespace, {"metadata": {"labels": MOVABLE}})
    cluster.nodes(n1=8, n2=8, n3=8)
    cluster.deployment("four", gpu=4, on=["n1", "n2", "n3"], wait=False)
    cluster.deployment("two", gpu=2, on=["n1", "n2", "n3"], wait=False)
    cluster.deployment("one", gpu=1, on=["n1", "n3"], wait=False)
    cluster.wait_ready(count=8)
    cluster.pod("big", gpu=4, **waiting)
    cluster.wait_unschedulable("big")


def defrag(cluster, name="tidy", *, room_for=None, **spec):
    if room_for:
        spec["makeRoomFor"] = {"namespace": cluster.namespace, "name": room_for}
    cluster.create(
        {"apiVersion": names.API_VERSION, "kind": "Defrag", "metadata": {"name": name}, "spec": spec}
    )
    return name


def status_of(cluster, name):
    return cluster.get("Defrag", name).get("status", {})


def wait_phase(cluster, name, phase):
    def reached():
        status = status_of(cluster, name)
        return status.get("phase") in (phase, *FINAL_PHASES) and status

    status = cluster.wait_for(reached, f"{name} to be {phase}", timeout=90)
    assert status["phase"] == phase, status
    return status

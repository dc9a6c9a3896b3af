"""Clusters and checks that the drain tests share."""

from functools import cache

from reberth.api import names
from tests.support.chart import render

SIZES = {"a": 2, "b": 3, "c": 3, "d": 2, "e": 2}


def tight_cluster(cluster, *, n3=6, **keywords):
    """n1 runs pods of 2, 3, 3, 2 and 2 GPUs. With six free on each of n2 and n3, one split fits."""
    cluster.nodes(n1=16, n2=6, n3=n3)
    for app, gpu in SIZES.items():
        cluster.deployment(app, gpu=gpu, on="n1", wait=False, **keywords)
    cluster.wait_ready(count=len(SIZES))


def drain(cluster, *nodes, **spec):
    """Returns the final status."""
    assert cluster.controller.running
    return cluster.wait_drain(cluster.drain(*nodes, **spec))


def assert_drained(cluster, *nodes, **spec):
    status = drain(cluster, *nodes, **spec)
    assert status["phase"] == "Succeeded", status
    return status


def assert_refused(cluster, *nodes, reason, **spec):
    """Returns the blocker, having checked that the cluster is as it was found."""
    status = drain(cluster, *nodes, **spec)
    assert status["phase"] == "Refused", status
    assert cluster.observer.evicted() == []
    assert cluster.observer.leftovers() == []
    assert not any(cordoned(cluster, node) for node in nodes)
    assert reason in [blocker["reason"] for blocker in status["blockers"]], status
    return next(blocker for blocker in status["blockers"] if blocker["reason"] == reason)


def cordoned(cluster, node):
    return bool((cluster.find("Node", node) or {"spec": {}})["spec"].get("unschedulable"))


def status_of(cluster, name):
    return cluster.get("NodeDrain", name).get("status", {})


def states(status):
    return sorted(move["state"] for move in status.get("moves", ()))


def wait_states(cluster, name, *wanted):
    def reached():
        status = status_of(cluster, name)
        assert states(status) == sorted(wanted)
        return status

    return cluster.wait_for(reached, f"the moves of {name} to be {wanted}")


def conditions(status):
    return {condition["type"]: condition["status"] for condition in status.get("conditions", ())}


def behind_proxy(cluster, *flags):
    return cluster.proxy_controller(*flags)


def is_real(request):
    return request.is_write


def creates_hold(request):
    return request.is_write and names.HOLD_LABEL in request.json.get("metadata", {}).get("labels", {})


def pause_before_eviction(cluster, *nodes, **spec):
    """Starts a drain, and returns its name once all room is held, with the rule that keeps evictions back."""
    held = behind_proxy(cluster).hold("POST", "/eviction", where=is_real, times=None)
    name = cluster.drain(*nodes, **spec)
    held.wait()
    return name, held


def assert_room_was_held_first(cluster, count):
    holds, evictions = cluster.observer.holds(), cluster.observer.evicted()
    assert sum(hold.revision < evictions[0].revision for hold in holds) >= count


@cache
def surge_rights():
    chart = render("--namespace", names.DEFAULT_NAMESPACE, "--set", "drain.allowOwnerChanges=true")
    return [body for (_, name), body in chart.items() if name == "reberth-owners"]


def allow_surges(cluster):
    """The tests' control plane runs the admission plugin that asks for more rights."""
    for body in surge_rights():
        cluster.client.create(body)

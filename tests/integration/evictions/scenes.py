"""Steps and checks that the tests of intercepted evictions share."""

from reberth.sandbox import evictions
from tests.integration.drain.scenes import SIZES, is_real
from tests.support.cluster import is_ready


def with_evictions_paused(cluster, *flags):
    """Starts the controller, and returns the rule that keeps its own evictions back until released."""
    evictions.install_webhook(cluster.sandbox)
    proxy = cluster.proxy_controller(evictions.FLAG, *flags)
    evictions.wait_until_called(cluster.sandbox, cluster.controller.url)
    return proxy.hold("POST", "/eviction", where=is_real, times=None)


def the_drain(cluster):
    """Returns the name of the only NodeDrain, once there is one."""
    (drain,) = cluster.wait_for(lambda: cluster.list("NodeDrain"), "a NodeDrain")
    return drain["metadata"]["name"]


def assert_tight_cluster_moved(cluster):
    """Checks that each pod was evicted once, by one NodeDrain, and runs."""
    status = cluster.wait_drain(the_drain(cluster), "Succeeded")
    assert [move["state"] for move in status["moves"]] == ["Done"] * len(SIZES)
    assert sorted(change.app for change in cluster.observer.evicted()) == sorted(SIZES)
    for app in SIZES:
        (pod,) = cluster.pods(app)
        assert is_ready(pod)
        assert pod["spec"]["nodeName"] != "n1"
    cluster.observer.assert_no_harm()


def event(cluster, reason, namespace):
    """Returns the message of the first Event with this reason in the namespace, once there is one."""

    def messages():
        return [found["message"] for found in cluster.list("Event", namespace) if found["reason"] == reason]

    return cluster.wait_for(messages, f"an Event {reason}")[0]

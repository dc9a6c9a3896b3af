"""SurgeFirst on the real control plane: whatever happens to the drain, the Service has a Ready endpoint."""

import itertools
import os

import pytest

from reberth.api import names
from tests.integration.drain import scenes

SURGE = {"moveStrategy": "SurgeFirst"}


@pytest.fixture(autouse=True)
def _allowed(cluster):
    scenes.allow_surges(cluster)


def serve(cluster, app, *, budget=None, **keywords):
    """A Deployment on `s` that starts slowly, with a Service and a budget that can spare no pod."""
    for kind in ("EndpointSlice", "Deployment"):
        cluster.observer.follow(kind)
    cluster.deployment(app, **{"gpu": 2, "on": "s", "start_delay": 1, **keywords})
    service = {"selector": {"app": app}, "ports": [{"port": 80}], "clusterIP": "None"}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": {"name": app}, "spec": service})
    cluster.budget(app, **(budget or {"min_available": 1}))
    pods = cluster.pods(app)
    cluster.wait_for(lambda: ready_endpoints(cluster, app)[-1:] == [len(pods)])
    return pods[0]["metadata"]


def ready_endpoints(cluster, app):
    """How many there were after each change to the Service's EndpointSlices."""
    slices, counts = {}, []
    for change in cluster.observer.history("EndpointSlice"):
        if change.object["metadata"].get("labels", {}).get("kubernetes.io/service-name") == app:
            endpoints = [] if change.type == "DELETED" else change.object.get("endpoints") or []
            slices[change.uid] = sum(endpoint["conditions"]["ready"] for endpoint in endpoints)
            counts.append(sum(slices.values()))
    return counts


def assert_no_downtime(cluster, app, replicas=1):
    def settled():
        """The slices have caught up with the pods, so that no dip is still to come."""
        slices = cluster.list("EndpointSlice", labels=f"kubernetes.io/service-name={app}")
        listed = {found["targetRef"]["uid"] for one in slices for found in one.get("endpoints") or ()}
        pods = cluster.list("Pod", labels=f"app={app}")
        return listed == {pod["metadata"]["uid"] for pod in pods if pod["status"].get("podIP")}

    cluster.wait_for(settled)
    counts = ready_endpoints(cluster, app)
    assert min(counts[counts.index(replicas) :]) == replicas, counts
    history = [change for change in cluster.observer.history("Deployment") if change.name == app]
    assert {change.object["spec"]["replicas"] for change in history} == {replicas}
    assert cluster.observer.complete


def assert_as_it_was(cluster, old):
    """The same pod, in its ReplicaSet, and no other."""
    cluster.wait_for(lambda: [pod["metadata"]["uid"] for pod in cluster.pods("web")] == [old["uid"]])
    now = cluster.get("Pod", old["name"])["metadata"]
    assert all(now[key] == old[key] for key in ("labels", "annotations", "ownerReferences")), now


def detaches(request):
    return request.is_write and names.DETACHED_FROM_ANNOTATION in str(request.json)


def pause_with_replacement_gated(cluster, **spec):
    """Another controller's gate keeps the hand-over back. Returns the drain's name."""
    name = cluster.drain("s", **SURGE, **spec)
    scenes.wait_states(cluster, name, "HandingOver")
    return name


def serve_with_gated_replacements(cluster):
    """The ReplicaSet alone is given the gate, and a paused Deployment does not take that for a rollout."""
    old = serve(cluster, "web")
    cluster.patch("Deployment", "web", {"spec": {"paused": True}})
    set_gates(cluster, old, [{"name": "test/later"}])
    return old


def set_gates(cluster, old, gates):
    patch = {"spec": {"template": {"spec": {"schedulingGates": gates}}}}
    cluster.patch("ReplicaSet", old["ownerReferences"][0]["name"], patch)


def test_pods_that_their_budgets_keep_move_with_no_downtime(cluster):
    cluster.nodes(s=8, a=8)
    serve(cluster, "web")
    serve(cluster, "pair", replicas=2, gpu=1, budget={"max_unavailable": 0}, fields={"minReadySeconds": 1})
    serve(cluster, "share", gpu=1, budget={"min_available": "100%"})
    cluster.deployment("plain", gpu=1, on="s")
    cluster.stateful_set("db", gpu=1, on="s")
    blocker = scenes.assert_refused(cluster, "s", reason="DisruptionBudget", name="evict-first")
    assert "SurgeFirst" in blocker["message"]

    status = scenes.assert_drained(cluster, "s", **SURGE)

    assert cluster.where() == ["a"] * 6
    assert scenes.states(status) == ["Done"] * 6
    assert len(cluster.observer.evicted()) == 6
    assert ["StatefulSet db is evicted first" in warning for warning in status["warnings"]] == [True]
    for app, replicas in (("web", 1), ("pair", 2), ("share", 1)):
        assert_no_downtime(cluster, app, replicas)
    assert all(c.object["metadata"]["ownerReferences"] for c in cluster.observer.history("Pod"))
    cluster.observer.assert_no_harm()


@pytest.mark.timeout(1200)
def test_surge_survives_a_kill_after_each_write(cluster):
    """Those that are a surge's own; with REBERTH_FULL=1, every one. Each round is killed one write later."""
    full = os.environ.get("REBERTH_FULL") == "1"
    proxy, controller = scenes.behind_proxy(cluster), cluster.sandbox.controller

    def counts(request):
        own = detaches(request) or "/eviction" in request.path or "Retiring" in str(request.json)
        return "webhookconf" not in request.path if full else own

    for nth in itertools.count(1):
        app, source, target, pool = f"w{nth}", f"s{nth}", f"t{nth}", {"pool": str(nth)}
        for node in (source, target):
            cluster.node(node, gpu=2, labels=pool)
        serve(cluster, app, on=source, node_selector=pool, start_delay=0.5)
        kill = proxy.after_write(controller.kill, nth=nth, where=counts)
        name = cluster.drain(source, **SURGE)

        def over(name=name):
            drain = cluster.get("NodeDrain", name)
            return drain.get("status", {}).get("finishedAt") and not drain["metadata"].get("finalizers")

        cluster.wait_for(lambda: over() or not controller.running)
        kill.release()
        if kill.hits:
            cluster.wait_for(lambda: not controller.running)
            controller.start(via=proxy.url)
            cluster.wait_for(over)

        status = scenes.status_of(cluster, name)
        assert (status["phase"], scenes.states(status)) == ("Succeeded", ["Done"]), (kill.hits, status)
        assert cluster.where(app) == [target], kill.hits
        assert_no_downtime(cluster, app)
        if not kill.hits:
            break

    assert nth > (15 if full else 3)
    assert len(cluster.observer.evicted()) == nth
    assert [request.path for request in proxy.requests if request.is_write and "/apps/" in request.path] == []
    cluster.observer.assert_no_harm()


def test_surge_is_undone_while_the_replacement_is_gated(cluster):
    cluster.nodes(s=2, a=2)
    old = serve_with_gated_replacements(cluster)
    proxy, controller = scenes.behind_proxy(cluster), cluster.sandbox.controller
    lost = proxy.lose_reply("PATCH", "/pods/", where=detaches, times=2)

    name = pause_with_replacement_gated(cluster, name="deleted")
    cluster.kubectl("delete", "nodedrain", name, "--timeout=60s")
    assert_as_it_was(cluster, old)
    assert len(lost.hits) == 2

    status = cluster.wait_drain(cluster.drain("s", name="late", podReadyTimeout="8s", **SURGE), "Failed")
    assert status["failure"]["reason"] == "ReplacementNotScheduled"
    assert not {"detached", "startedAt"} & status["moves"][0].keys()
    assert_as_it_was(cluster, old)

    name = pause_with_replacement_gated(cluster, name="vanished")
    controller.kill()
    cluster.patch("NodeDrain", name, {"metadata": {"finalizers": None}})
    cluster.delete("NodeDrain", name)
    controller.start()
    assert_as_it_was(cluster, old)

    cluster.wait_for(lambda: not cluster.observer.leftovers())
    assert cluster.observer.evicted() == []
    assert_no_downtime(cluster, "web")
    cluster.observer.assert_no_harm()


def test_surge_that_loses_its_room_is_undone_and_planned_again(cluster):
    cluster.nodes(s=2, a=2, b=4)
    old = serve_with_gated_replacements(cluster)
    assert cluster.controller.running
    name = pause_with_replacement_gated(cluster)
    set_gates(cluster, old, None)
    cluster.kubectl("cordon", "a")
    first = scenes.status_of(cluster, name)["moves"][0]["replacement"]
    cluster.patch("Pod", first, {"spec": {"schedulingGates": [{"name": names.GATE}]}})

    status = cluster.wait_drain(name, "Succeeded")

    assert (status["plans"], cluster.where("web"), cluster.find("Pod", first)) == (2, ["b"], None)
    assert_no_downtime(cluster, "web")
    cluster.observer.assert_no_harm()


def test_old_pod_serves_on_until_a_late_replacement_is_ready(cluster):
    cluster.nodes(s=2, a=2)
    old = serve(cluster, "web")
    held = scenes.behind_proxy(cluster).hold("PATCH", "/pods/", where=detaches)
    name = cluster.drain("s", podReadyTimeout="10s", **SURGE)
    held.wait()
    cluster.sandbox.set_fault("a", "never-starts")
    held.release()

    status = cluster.wait_drain(name, "Failed")
    assert (status["failure"]["reason"], status["moves"][0]["detached"]) == ("ReplacementNotReady", True)
    assert status["message"].startswith("Stopped after 0 evictions")
    assert "serves on" in status["warnings"][0]
    [owner] = cluster.get("Pod", old["name"])["metadata"]["ownerReferences"]
    assert (owner["kind"], owner.get("controller")) == ("Deployment", None)
    scenes.assert_refused(cluster, "s", reason="SurgeUnfinished", name="again", unmanagedPods="Delete")

    cluster.delete("NodeDrain", name)
    cluster.sandbox.set_fault("a", None)
    cluster.wait_for(lambda: not cluster.find("Pod", old["name"]))
    assert (cluster.where("web"), len(cluster.observer.evicted())) == (["a"], 1)
    assert_no_downtime(cluster, "web")
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("change", ["scale-down", "rollout"])
def test_surge_follows_a_change_to_its_deployment(cluster, change):
    cluster.nodes(s=2, a=2)
    old = serve_with_gated_replacements(cluster)
    assert cluster.controller.running
    name = pause_with_replacement_gated(cluster)
    if change == "scale-down":
        cluster.patch("Deployment", "web", {"spec": {"replicas": 0}})
    else:
        strategy = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
        template = {"metadata": {"labels": {"version": "2"}}}
        cluster.patch(
            "Deployment", "web", {"spec": {"paused": False, "strategy": strategy, "template": template}}
        )

    status = cluster.wait_drain(name, "Succeeded")

    assert cluster.find("Pod", old["name"]) is None
    if change == "scale-down":
        assert (scenes.states(status), cluster.where("web")) == (["NoReplacementNeeded"], [])
    else:
        assert [pod["metadata"]["labels"]["version"] for pod in cluster.pods("web")] == ["2"]
        assert_no_downtime(cluster, "web")
    cluster.observer.assert_no_harm()


def test_surge_that_cannot_work_is_refused_before_anything_is_touched(cluster):
    cluster.nodes(s=2, a=2)
    old = serve(cluster, "web")
    cluster.client.delete("ClusterRoleBinding", "reberth-owners")
    assert (
        "drain.allowOwnerChanges" in scenes.assert_refused(cluster, "s", reason="Denied", **SURGE)["message"]
    )

    cluster.kubectl("create", "quota", "team", "--hard=requests.nvidia.com/gpu=3")
    cluster.wait_for(lambda: cluster.get("ResourceQuota", "team")["status"].get("used"))
    assert (
        "2 of 3" in scenes.assert_refused(cluster, "s", reason="SurgeQuota", name="full", **SURGE)["message"]
    )
    assert_as_it_was(cluster, old)

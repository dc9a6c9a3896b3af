"""Reberth's own pods, installed by Helm, against real kubelets."""

import json

import pytest

from e2e.cluster import MINE, PREFIX
from e2e.release import NAMESPACE
from reberth.api import names
from reberth.api.nodedrain import NodeDrainSpec
from tests.integration.drain import scenes
from tests.support import build
from tests.support.cluster import is_ready
from tests.support.fake.scenes import custom_resource

SIZES = {"large": 3, "small": 2, "other": 2}
"""With four and three GPUs free on the other two nodes, one split fits."""


def drain_halfway(cluster, gangs=None):
    """Returns the drain's name once room is held and every replacement waits behind Reberth's gate."""
    source, four, three = cluster.node_names
    cluster.leave_free({four: 4, three: 3})
    for app, gpu in SIZES.items():
        cluster.start(app, gpu, on=source, paused=True)
    name = cluster.drain(source, podSelector={"matchLabels": MINE}, **{"gangs": gangs} if gangs else {})
    cluster.wait_for(lambda: len(cluster.gated()) == len(SIZES), timeout=120)
    assert scenes.status_of(cluster, name)["phase"] == "Moving"
    assert gangs or len(cluster.holds()) == len(SIZES)
    return name


def finish(cluster, name):
    source, four, three = cluster.node_names
    cluster.resume()
    status = cluster.wait_drain(name, "Succeeded", timeout=180)
    assert {app: cluster.where(app) for app in SIZES} == {"large": [three], "small": [four], "other": [four]}
    assert all(is_ready(pod) for app in SIZES for pod in cluster.pods(app))
    assert sorted(change.app for change in cluster.observer.evicted()) == sorted(SIZES)
    assert status["warnings"] == []
    assert scenes.cordoned(cluster, source)
    cluster.observer.assert_no_harm()


def test_install_brings_up_both_servers_under_the_restricted_level(cluster, release):
    for component, containers in ("controller", ["controller"]), ("scheduler", ["extender", "scheduler"]):
        pods = release.pods(component).values()
        assert len({pod["spec"]["nodeName"] for pod in pods}) == 2
        for pod in pods:
            states = sorted(
                (c["name"], c["ready"], c["restartCount"]) for c in pod["status"]["containerStatuses"]
            )
            assert states == [(name, True, 0) for name in containers]


def test_gpu_pods_go_to_the_node_that_fits_best(cluster):
    eight, five, two = cluster.node_names
    cluster.leave_free({eight: 8, five: 5, two: 2})
    for app, gpu, best in ("first", 2, two), ("second", 1, five), ("third", 5, eight), ("fourth", 3, eight):
        cluster.start(app, gpu, schedulerName=names.SCHEDULER_NAME)
        cluster.wait_ready(app)
        assert cluster.where(app) == [best]
    cluster.observer.assert_no_harm()


def test_namespace_label_routes_gpu_pods_to_best_fit(cluster):
    eight, five, two = cluster.node_names
    cluster.leave_free({eight: 8, five: 5, two: 2})
    cluster.patch("Namespace", cluster.namespace, {"metadata": {"labels": {names.SCHEDULE_LABEL: "true"}}})
    dry_run = cluster.client.path("Pod", cluster.namespace) + "?dryRun=All"

    def scheduler_for(gpu):
        pod = cluster.client.request("POST", dry_run, build.pod("trial", **cluster.keywords(gpu)))
        return pod["spec"]["schedulerName"]

    cluster.wait_for(lambda: scheduler_for(gpu=1) == names.SCHEDULER_NAME)
    assert scheduler_for(gpu=0) == "default-scheduler"
    cluster.start("unchanged", 1)
    (pod,) = cluster.wait_ready("unchanged")
    assert (pod["spec"]["schedulerName"], pod["spec"]["nodeName"]) == (names.SCHEDULER_NAME, two)


@pytest.fixture
def urgent(cluster):
    """The name of a PriorityClass whose pods come first, and preempt nothing."""
    cluster.create(build.priority_class(cluster.namespace, 1000, preempts=False))
    yield cluster.namespace
    cluster.delete("PriorityClass", cluster.namespace)


def test_drain_under_rivals_completes_with_no_rejection(cluster, urgent):
    name = drain_halfway(cluster)
    rivals = {"rival": "default-scheduler", "our-rival": names.SCHEDULER_NAME}
    for app, scheduler in rivals.items():
        cluster.start(app, 1, replicas=3, schedulerName=scheduler)
        cluster.wait_unschedulable(app, 3)
    # No taint keeps these off the targets, and they are in line first: only the guard stops them.
    targets = {"key": "kubernetes.io/hostname", "operator": "In", "values": cluster.node_names[1:]}
    required = {"nodeSelectorTerms": [{"matchExpressions": [targets]}]}
    tolerant = {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}},
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": urgent,
    }
    cluster.start("tolerant", 1, replicas=3, **tolerant)
    cluster.wait_unschedulable("tolerant", 3)

    finish(cluster, name)
    assert [change.name for change in cluster.observer.bound() if change.app in (*rivals, "tolerant")] == []
    assert cluster.observer.first("Pod", lambda pod: "Reberth keeps room on" in str(pod["status"]))
    cluster.wait_for(lambda: not cluster.list("Node", labels=names.GUARD_LABEL), "the guards to go")


def assert_runs_with_no_failure(cluster, app, members):
    cluster.wait_ready(app, members)
    job = cluster.get("Job", app)
    assert (job["spec"]["suspend"], job["status"].get("failed", 0)) == (False, 0)


def test_gang_restarts_once_and_a_rival_gets_none_of_its_nodes(cluster):
    source, own, spare = cluster.node_names
    cluster.start_gang("llama", 6, on=[source, own], checkpoint=5)
    cluster.leave_free({spare: 6})
    cluster.start("rival", 8, tolerations=[{"key": names.FENCE, "operator": "Exists"}])
    cluster.wait_unschedulable("rival")

    name = cluster.drain(source, podSelector={"matchLabels": MINE}, gangs="Restart")
    status = cluster.wait_drain(name, "Succeeded", timeout=180)

    assert_runs_with_no_failure(cluster, "llama", 2)
    assert (status["restarts"], sorted(cluster.where("llama"))) == (2, sorted([own, spare]))
    assert (
        sorted(change.app for change in cluster.observer.bound() if change.app in ("llama", "rival"))
        == ["llama"] * 4
    )
    cluster.observer.assert_no_harm()


@pytest.mark.parametrize("leader", ["lives", "is killed midway"])
def test_kubectl_drain_gets_held_room_past_rivals(cluster, release, tmp_path, leader):
    source, four, three = cluster.node_names
    cluster.leave_free({four: 4, three: 3})
    for app, gpu in SIZES.items():
        cluster.start(app, gpu, on=source, paused=True)
    (selector,) = (f"--pod-selector={key}={value}" for key, value in MINE.items())

    with release.kubectl_drain(tmp_path, source, selector) as kubectl:
        cluster.wait_for(lambda: len(cluster.gated()) == len(SIZES), timeout=120)
        cluster.start("rival", 1, replicas=3)
        cluster.wait_unschedulable("rival", 3)
        if leader != "lives":
            cluster.delete("Pod", release.leader()["metadata"]["name"], NAMESPACE, grace=0)
        (drain,) = cluster.list("NodeDrain")
        finish(cluster, drain["metadata"]["name"])
        assert "Reberth is finding room for this pod" in kubectl.succeeds()

    assert cluster.where("rival") == []
    assert len(cluster.list("NodeDrain")) == 1


def test_fault_on_a_gangs_node_moves_the_gang_and_the_node_is_reopened(cluster):
    faulty, own, spare = cluster.node_names
    cluster.start_gang("llama", 6, on=[faulty, own], checkpoint=2)
    drain = {"gangs": "Restart", "podSelector": {"matchLabels": MINE}}
    spec = {"triggers": [{"label": {"key": f"{PREFIX}/fault"}}], "drain": drain, "uncordonAfter": "2s"}
    cluster.create(custom_resource("RepairPolicy", cluster.namespace, **spec))

    cluster.set_label(faulty, "fault")

    (drain,) = cluster.wait_for(lambda: cluster.list("NodeDrain"))
    cluster.wait_drain(drain["metadata"]["name"], "Succeeded", timeout=180)
    assert_runs_with_no_failure(cluster, "llama", 2)
    assert (cluster.where("llama"), scenes.cordoned(cluster, faulty)) == (sorted([own, spare]), True)
    cluster.set_label(faulty, "fault", None)
    cluster.wait_for(lambda: not scenes.cordoned(cluster, faulty))
    cluster.observer.assert_no_harm()


def test_rollout_pauses_a_gang_while_its_nodes_are_serviced(cluster):
    *own, spare = cluster.node_names
    cluster.leave_free({spare: 0})
    cluster.start_gang("llama", 6, on=own, checkpoint=2)
    for node in own:
        cluster.set_label(node, "pool")
    spec = {
        "nodeSelector": {"matchLabels": {f"{PREFIX}/pool": "yes"}},
        "whenNoRoom": "Pause",
        "maxUnavailable": 2,
    }
    drain = {"gangs": "Restart", "podSelector": {"matchLabels": MINE}}
    cluster.create(custom_resource("NodeRollout", cluster.namespace, drain=drain, **spec))

    cluster.wait_for(
        lambda: len(cluster.list("Node", labels=f"{names.MAINTENANCE_LABEL}=ready")) == 2, timeout=120
    )
    assert cluster.where("llama") == []
    for node in own:
        cluster.patch("Node", node, {"metadata": {"labels": {names.MAINTENANCE_LABEL: "done"}}})

    cluster.wait_for(
        lambda: cluster.get("NodeRollout", cluster.namespace)["status"]["phase"] == "Succeeded", timeout=180
    )
    assert_runs_with_no_failure(cluster, "llama", 2)
    assert (cluster.where("llama"), any(scenes.cordoned(cluster, node) for node in own)) == (
        sorted(own),
        False,
    )
    cluster.observer.assert_no_harm()


def test_other_replica_finishes_the_drain_of_a_killed_leader(cluster, release):
    name = drain_halfway(cluster)
    leader = release.leader()["metadata"]["name"]

    cluster.delete("Pod", leader, NAMESPACE, grace=0)
    # The deleted pod's replacement can start in time to win the Lease.
    (successor,) = cluster.wait_for(lambda: {release.holder()} & release.pods("controller").keys() - {leader})

    finish(cluster, name)
    assert release.holder() == successor


def test_controller_drains_the_node_that_it_runs_on(cluster, release):
    leader = release.leader()
    source = leader["spec"]["nodeName"]
    assert source in cluster.node_names, "Reberth's pods must run on the three GPU nodes"
    cluster.start("train", 4, on=source)

    status = cluster.wait_drain(cluster.drain(source), "Succeeded", timeout=300)

    moves = {move["pod"]: move["state"] for move in status["moves"]}
    assert moves[leader["metadata"]["name"]] == "Done"
    assert release.leader()["spec"]["nodeName"] != source
    assert cluster.list("Pod", NAMESPACE, fields=f"spec.nodeName={source}") == []
    assert cluster.wait_ready("train")[0]["spec"]["nodeName"] != source
    cluster.observer.assert_no_harm()


def test_drain_outlives_an_upgrade_that_replaces_every_server(cluster, release):
    name = drain_halfway(cluster)
    before = {*release.pods("controller"), *release.pods("scheduler")}

    release.upgrade({f"{part}.resources.requests.cpu": "90m" for part in ("controller", "extender")})
    cluster.wait_for(lambda: not before & {pod["metadata"]["name"] for pod in cluster.list("Pod", NAMESPACE)})

    assert len(cluster.gated()) == len(cluster.holds()) == len(SIZES)
    finish(cluster, name)
    cluster.wait_for(lambda: not cluster.get("NodeDrain", name)["metadata"].get("finalizers"))


def test_kubelets_reject_a_pod_that_overcommits_gpus(cluster):
    """Without this, the other tests' lack of rejections would show nothing.

    It comes after them, since Reberth passes over a node that has rejected a pod.
    """
    node = cluster.node_names[0]
    cluster.leave_free({node: 1})
    cluster.pod("greedy", on=node, wait=False, **cluster.keywords(2))
    assert [change.name for change in cluster.wait_for(cluster.observer.rejected)] == ["greedy"]


def test_uninstall_in_mid_drain_leaves_nothing_but_the_definitions(cluster, release):
    cluster.start_gang("llama", 0, on=cluster.node_names[:2], checkpoint=25)
    name = drain_halfway(cluster, gangs="Restart")
    cluster.wait_for(lambda: cluster.get("Job", "llama")["spec"]["suspend"])

    release.uninstall()

    cluster.wait_for(lambda: not cluster.list("Pod", NAMESPACE), "Reberth's pods to go")
    assert cluster.observer.leftovers() == []
    assert cluster.list("Node", labels=names.GUARD_LABEL) == []
    assert not any(drain["metadata"].get("finalizers") for drain in cluster.list("NodeDrain"))
    assert not scenes.cordoned(cluster, cluster.node_names[0])
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        assert cluster.find(kind, names.WEBHOOK_CONFIGURATION) is None
    assert cluster.find("CustomResourceDefinition", f"nodedrains.{names.GROUP}")
    cluster.delete("NodeDrain", name)
    assert cluster.find("NodeDrain", name) is None
    cluster.resume()
    assert all(cluster.wait_ready(app) for app in SIZES)
    assert_runs_with_no_failure(cluster, "llama", 2)
    assert cluster.observer.rejected() == []


def test_drain_begun_by_the_last_release_finishes_after_an_upgrade(last_release, cluster, pytestconfig):
    def held():
        return {pod["metadata"]["uid"] for pod in (*cluster.holds(), *cluster.gated())}

    def drain_options():
        (version,) = cluster.get("CustomResourceDefinition", f"nodedrains.{names.GROUP}")["spec"]["versions"]
        return version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"].keys()

    def manifest(flag):
        return json.loads(last_release.upgrade_image(flag, "--dry-run=server", "--output=json"))["manifest"]

    name = drain_halfway(cluster)
    assert last_release.images() == {pytestconfig.option.released_image}
    servers, before = {*last_release.pods("controller"), *last_release.pods("scheduler")}, held()
    # With this flag Helm sees none of the defaults that were added since.
    assert manifest("--reuse-values") == manifest("--reset-then-reuse-values")

    last_release.upgrade_image("--reset-then-reuse-values")

    cluster.wait_for(
        lambda: not servers & {pod["metadata"]["name"] for pod in cluster.list("Pod", NAMESPACE)}
    )
    last_release.leader()
    assert last_release.images() == {pytestconfig.option.image}
    assert drain_options() == {field.alias for field in NodeDrainSpec.model_fields.values()}
    assert held() == before
    finish(cluster, name)
    assert sorted(change.app for change in cluster.observer.bound() if change.app in SIZES) == sorted(
        [*SIZES, *SIZES]
    )
    cluster.wait_for(lambda: not cluster.get("NodeDrain", name)["metadata"].get("finalizers"))
    cluster.wait_for(lambda: not cluster.list("Node", labels=names.GUARD_LABEL), "the guards to go")

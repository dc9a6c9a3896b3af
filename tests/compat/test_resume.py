"""Today's controller finishes what a release left in flight, and leaves alone what it had finished."""

from collections import Counter

import pytest

from reberth.sandbox import members
from tests.compat.loader import Loader, is_hold
from tests.compat.scenes import moves, of_kind, resources, scenes
from tests.support import build
from tests.support.chart import render
from tests.support.cluster import Cluster, is_ready
from tests.support.sandbox import Sandbox
from tests.support.shared import SharedSandbox


def each_scene(*patterns):
    return pytest.mark.parametrize("scene", scenes(*patterns), ids=str)


@pytest.fixture
def _optional_rights(cluster):
    values = "drain.allowRecreate=true,drain.allowOwnerChanges=true"
    chart = render("--namespace", "reberth-system", "--set", values)
    for (_, name), body in chart.items():
        if name in ("reberth-recreate", "reberth-owners"):
            cluster.client.create(body)


@pytest.fixture(scope="module")
def member_sandbox():
    with Sandbox(strict=True, bare=True) as sandbox:
        yield SharedSandbox(sandbox)


@pytest.fixture
def member(cluster, member_sandbox):
    """The cluster that the scenes call `cloud`, with the Secret that their MemberCluster names."""
    member = Cluster(member_sandbox, cluster.namespace)
    members.allow_multi_cluster(cluster.sandbox)
    token = members.admit(member.sandbox, [cluster.namespace])
    kubeconfig = member.sandbox.credentials.kubeconfig(member.sandbox.url, token)
    members.store_kubeconfig(cluster.sandbox, "cloud", kubeconfig)
    yield member
    member.close()


def upgrade(scene, cluster, *flags, member=None, operator=None):
    """Loads the scene and starts today's controller on it. Returns the objects as that finds them.

    `operator(cluster, objects)` runs before any kubelet does, so that no pod ends before it has looked.
    """
    cluster.sandbox.controller.kill()
    loader = Loader(scene, cluster, member)
    loaded = loader.load()
    cluster.sandbox.controller.start(*flags, via=cluster.proxy.url)
    if operator:
        operator(cluster, loaded)
    loader.start_kubelets()
    return loaded


def live(cluster, item):
    return cluster.get(item["kind"], item["metadata"]["name"])


def reason_of(cluster, policy):
    [condition] = live(cluster, policy)["status"]["conditions"]
    return condition["reason"]


def wait_until_let_go(cluster, item, phase):
    """Returns the resource's status once it has no finalizer, having checked its phase."""

    def decided():
        now = live(cluster, item)
        status = now.get("status", {})
        is_over = "finishedAt" in status or status.get("phase") == "Running"
        return is_over and "finalizers" not in now["metadata"] and status

    status = cluster.wait_for(decided, f"{item['metadata']['name']} to end")
    assert status["phase"] == phase, status
    return status


def evictions(cluster):
    """Returns how often today's controller has evicted each pod, by name."""
    paths = (request.path.partition("?")[0] for request in cluster.proxy.writes)
    return Counter(path.split("/")[-2] for path in paths if path.endswith("/eviction"))


def assert_moved_as_planned(cluster, loaded, resource):
    """The resource succeeds, by the release's plan, with one eviction of each pod that still needed one."""
    status = wait_until_let_go(cluster, resource, "Succeeded")
    serving = {pod["metadata"]["uid"] for pod in of_kind(loaded, "Pod") if is_ready(pod)}
    planned = [move for move in moves([resource]) if move["action"] not in ("Wait", "Skip")]
    assert evictions(cluster) == {move["pod"]: 1 for move in planned if move["uid"] in serving}
    outcomes = {move["uid"]: move for move in status["moves"]}
    for move in planned:
        outcome = outcomes[move["uid"]]
        assert outcome["state"] == (
            "NoReplacementNeeded" if move["state"] == "NoReplacementNeeded" else "Done"
        )
        if outcome["state"] == "Done" and "targetNode" in move:
            new = cluster.get("Pod", outcome["replacement"])
            assert (new["spec"]["nodeName"], is_ready(new)) == (move["targetNode"], True)
            assert new["metadata"]["uid"] == move.get("replacementUid", outcome["replacementUid"])
    assert status["warnings"] == resource["status"]["warnings"]
    cluster.observer.assert_no_harm()


def assert_drained(cluster, loaded, *, staying=()):
    [drain] = of_kind(loaded, "NodeDrain")
    assert_moved_as_planned(cluster, loaded, drain)
    assert cluster.get("Node", "source")["spec"]["unschedulable"]
    left = cluster.list("Pod", fields="spec.nodeName=source")
    assert [pod["metadata"]["name"] for pod in left] == list(staying)


@each_scene("drain-reserving", "drain-held", "drain-evicting", "drain-handing-over")
def test_drain_ends_with_each_workload_on_its_planned_target(cluster, scene):
    assert_drained(cluster, upgrade(scene, cluster))
    assert len(cluster.pods()) == 3


@each_scene("drain-pod-rules")
def test_drain_still_waits_for_one_pod_and_skips_another(cluster, scene):
    loaded = upgrade(scene, cluster)
    [drain] = of_kind(loaded, "NodeDrain")
    cluster.wait_for(lambda: "Starting" not in [move["state"] for move in moves([live(cluster, drain)])])
    assert live(cluster, drain)["status"]["phase"] == "Moving"

    cluster.delete("Pod", "notebook")

    assert_drained(cluster, loaded, staying=["agent"])


@each_scene("drain-provisioning")
def test_drain_that_asked_for_a_node_goes_ahead_once_it_comes(cluster, scene):
    loaded = upgrade(scene, cluster)
    cluster.nodes(new=2)

    wait_until_let_go(cluster, *of_kind(loaded, "NodeDrain"), "Succeeded")
    assert cluster.where("web") == ["new", "target"]
    assert evictions(cluster) == {
        pod["metadata"]["name"]: 1 for pod in of_kind(loaded, "Pod") if not is_hold(pod)
    }
    cluster.observer.assert_no_harm()


@each_scene("drain-deleted")
def test_deleted_drain_lifts_the_releases_cordon_and_evicts_nothing(cluster, scene):
    upgrade(scene, cluster)

    cluster.wait_for(lambda: not cluster.list("NodeDrain"))
    assert "unschedulable" not in cluster.get("Node", "source")["spec"]
    assert (cluster.where("web"), evictions(cluster)) == (["source"], {})
    cluster.observer.assert_no_harm()


@each_scene("surge-*")
@pytest.mark.usefixtures("_optional_rights")
def test_detached_pod_is_evicted_only_once_its_replacement_is_ready(cluster, scene):
    assert_drained(cluster, upgrade(scene, cluster))

    [ready] = cluster.observer.first(
        "Pod", lambda pod: is_ready(pod) and "pod-template-hash" in pod["metadata"]["labels"]
    )
    [evicted] = cluster.observer.evicted()
    assert ready.revision < evicted.revision


@each_scene("bare-pod-*")
@pytest.mark.usefixtures("_optional_rights")
def test_stored_pod_is_created_again_and_its_secret_deleted(cluster, scene):
    assert_drained(cluster, upgrade(scene, cluster, "--allow-recreate"))

    assert cluster.where("solo") == ["target"]
    assert cluster.list("Secret", "reberth-system", labels="reberth.dev/stored-by") == []


def replace_evicted_pods(cluster, loaded):
    """Stands in for other projects' operators: once a pod is evicted, creates one of the same name."""
    for old in of_kind(loaded, "Pod"):
        if old["spec"].get("nodeName") == "source":
            name = old["metadata"]["name"]
            new = build.pod(name, gpu=2, labels=old["metadata"]["labels"])
            new["metadata"]["ownerReferences"] = old["metadata"]["ownerReferences"]
            cluster.wait_for(lambda name=name: "deletionTimestamp" in cluster.get("Pod", name)["metadata"])
            cluster.delete("Pod", name, grace=0)
            cluster.create(new)


@each_scene("foreign-owners-*")
def test_owner_of_another_group_that_was_stored_by_its_kind_alone_gets_its_room(cluster, scene):
    assert sorted(move["workload"] for move in moves(scene.cluster)) == ["Job/train", "StatefulSet/db"]

    loaded = upgrade(scene, cluster, operator=replace_evicted_pods)

    assert_drained(cluster, loaded)
    assert cluster.where() == ["target", "target"]


@each_scene("defrag-reserving", "defrag-between-waves")
def test_defrag_makes_its_room_and_its_policy_counts_the_moves(cluster, scene):
    loaded = upgrade(scene, cluster)
    [running] = (defrag for defrag in of_kind(loaded, "Defrag") if "ownerReferences" in defrag["metadata"])
    [policy] = of_kind(loaded, "DefragPolicy")

    assert_moved_as_planned(cluster, loaded, running)

    assert cluster.where("big") == ["n1"]
    for defrag in of_kind(loaded, "Defrag"):
        wait_until_let_go(cluster, defrag, "Succeeded")
    cluster.wait_for(lambda: reason_of(cluster, policy) == "HourlyLimitReached")
    [past] = live(cluster, policy)["status"]["recent"]
    assert (past["phase"], past["moves"]) == ("Succeeded", 2)


@each_scene("defrag-cooldown")
def test_policy_keeps_the_cooldowns_that_the_release_began(cluster, scene):
    loaded = upgrade(scene, cluster)
    [policy] = of_kind(loaded, "DefragPolicy")
    generation = policy["metadata"]["generation"]  # loading resets it, so the status names another
    cluster.wait_for(lambda: live(cluster, policy)["status"]["observedGeneration"] == generation)
    assert reason_of(cluster, policy) == "HourlyLimitReached"

    cluster.patch("DefragPolicy", policy["metadata"]["name"], {"spec": {"maxMovesPerHour": 8}})

    cluster.wait_for(lambda: reason_of(cluster, policy) == "NoMoveHelps")
    assert (cluster.where("one"), evictions(cluster)) == (["n3"], {})
    assert len(cluster.list("Defrag")) == len(of_kind(loaded, "Defrag"))


def assert_untouched(cluster, objects):
    """Nothing has written to the objects, though the controller has been up for a drain's whole life."""
    cluster.nodes(idle=1)
    cluster.wait_drain(cluster.drain("idle"), "Succeeded")
    assert [live(cluster, item) for item in objects] == objects


@each_scene("finished-drains", "finished-defrags")
def test_finished_drains_and_defrags_are_left_untouched(cluster, scene):
    loaded = upgrade(scene, cluster)

    # A preview is not final: a controller that starts may plan it again.
    finished = [item for item in resources(loaded) if item.get("status", {}).get("phase") != "Previewed"]
    assert_untouched(cluster, finished)
    for item in resources(loaded):
        assert live(cluster, item).get("status", {}).get("phase") == item.get("status", {}).get("phase")
    for node in of_kind(loaded, "Node"):
        assert live(cluster, node)["spec"] == node["spec"]
    assert evictions(cluster) == {}


@each_scene("finished-drains")
def test_deleting_a_finished_drain_lifts_the_releases_cordon_if_its_spec_says_so(cluster, scene):
    upgrade(scene, cluster)

    cluster.kubectl("delete", "nodedrains", "--all", "--timeout=60s")

    cordoned = [
        node["metadata"]["name"] for node in cluster.list("Node") if node["spec"].get("unschedulable")
    ]
    assert cordoned == ["partly"]


@each_scene("transfer-pending", "transfer-preparing", "transfer-starting", "transfer-running")
def test_transfer_ends_with_one_clone_running_and_the_original_suspended(cluster, member, scene):
    [transfer] = of_kind(upgrade(scene, cluster, members.FLAG, member=member), "JobTransfer")

    status = wait_until_let_go(cluster, transfer, "Running")

    original, [clone] = cluster.get("Job", "train"), member.list("Job")
    assert (original["spec"]["suspend"], cluster.pods()) == (True, [])
    assert original["metadata"]["annotations"]["reberth.dev/runs-on"] == f"cloud/{cluster.namespace}/train"
    assert status["clone"]["uid"] == clone["metadata"]["uid"]
    assert [change.node for change in member.observer.bound()] == ["remote"]
    assert len(cluster.list("JobTransfer")) == 1


@each_scene("transfer-competing")
def test_competing_clone_that_starts_first_has_the_original_suspended(cluster, member, scene):
    [transfer] = of_kind(upgrade(scene, cluster, members.FLAG, member=member), "JobTransfer")

    member.sandbox.set_fault("remote", None)

    wait_until_let_go(cluster, transfer, "Running")
    assert cluster.get("Job", "train")["spec"]["suspend"]
    assert member.where("train") == ["remote"]


@each_scene("transfer-competing")
def test_competing_clone_is_deleted_when_the_original_starts_first(cluster, member, scene):
    [transfer] = of_kind(upgrade(scene, cluster, members.FLAG, member=member), "JobTransfer")

    cluster.nodes(local=2)

    assert wait_until_let_go(cluster, transfer, "Returned")["reason"] == "OriginalStarted"
    assert (cluster.where("train"), member.list("Job")) == (["local"], [])


@each_scene("transfer-withdrawing")
def test_transfer_that_was_being_withdrawn_gives_the_job_back(cluster, member, scene):
    [transfer] = of_kind(upgrade(scene, cluster, members.FLAG, member=member), "JobTransfer")

    assert wait_until_let_go(cluster, transfer, "Returned")["reason"] == "StartTimedOut"

    assert not cluster.get("Job", "returned")["spec"]["suspend"]
    assert (member.list("Job"), member.pods()) == ([], [])


@each_scene("finished-transfers")
def test_finished_transfers_are_left_untouched(cluster, member, scene):
    loaded = upgrade(scene, cluster, members.FLAG, member=member)
    member.nodes(added=1)
    cluster.wait_for(
        lambda: cluster.get("MemberCluster", "cloud")["status"].get("freeGpus") == {"unknown": 3}
    )

    assert_untouched(cluster, of_kind(loaded, "JobTransfer"))
    for job in of_kind(loaded, "Job"):
        assert live(cluster, job)["spec"] == job["spec"]
    assert len(member.list("Job")) == len(of_kind(scene.member, "Job"))

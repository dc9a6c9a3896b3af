"""The guard stands while room changes hands and a little longer, and lets in what takes none of that room."""

import pytest

from reberth.api import names
from reberth.api.kinds import NODE
from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.sandbox.kubelet.behaviour import PodBehaviour
from reberth_controller.mover.fences.bystanders import bystanders_with_room
from reberth_controller.mover.fences.fences import GUARD_LIFETIME
from tests.support import build
from tests.support.fake.scenes import KINDS, empty_n1, two_nodes

EVERYTHING = [{"operator": "Exists"}]
FENCE = {"key": names.FENCE, "value": "t", "effect": "NoSchedule"}


def guarded(fake):
    return [node["metadata"]["name"] for node in fake.server.list(NODE, labels=names.GUARD_LABEL)]


def on_n2(name, **keywords):
    return build.pod(name, node_selector={"kubernetes.io/hostname": "n2"}, **keywords)


def agent(name, **keywords):
    pod = on_n2(name, tolerations=EVERYTHING, **keywords)
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": name, "controller": True}
    pod["metadata"]["ownerReferences"] = [owner]
    return pod


def contested_drain(fake, kind="NodeDrain"):
    """Starts to move a pod into all of n2's free room, for which a rival then waits."""
    two_nodes(fake, gpu=4)
    drain = empty_n1(fake, kind, timeout="60s")
    fake.run_until(fake.holds)
    fake.add(on_n2("rival", gpu=1, tolerations=EVERYTHING))
    return drain


@pytest.mark.parametrize("kind", KINDS)
def test_a_rival_that_tolerates_everything_does_not_get_held_room(fake, kind):
    status = fake.finish(contested_drain(fake, kind))
    assert (status["phase"], status.get("warnings", [])) == ("Succeeded", [])
    assert (fake.nodes_of("web"), fake.nodes_of("rival")) == (["n2"], [""])


@pytest.mark.parametrize("delay", [0, 2, 10])
def test_room_is_kept_for_the_next_replacement_if_one_is_deleted_during_its_hand_over(fake, delay):
    drain = contested_drain(fake)
    fake.run_until(lambda: not fake.holds())
    fake.owners.pause()
    fake.delete(fake.pods("web")[0], grace=0)
    fake.run(delay)
    fake.owners.resume()
    fake.run(10)
    assert (fake.nodes_of("web"), fake.nodes_of("rival")) == (["n2"], [""])
    assert fake.finish(drain)["phase"] == "Succeeded"


@pytest.mark.parametrize(("rival", "victim", "warns"), [(1, -1, True), (0, -1, False), (1, 0, False)])
def test_a_warning_names_a_rival_that_can_make_the_replacement_preempt(fake, rival, victim, warns):
    two_nodes(fake, gpu=4)
    fake.place(build.pod("victim", spec={"priority": victim}), "n2")
    drain = empty_n1(fake)
    fake.run_until(fake.holds)
    polite = {"priority": rival, "preemptionPolicy": "Never"}
    fake.add(on_n2("rival", gpu=1, tolerations=EVERYTHING, spec=polite))
    status = fake.finish(drain)
    assert (status["phase"], fake.nodes_of("web")) == ("Succeeded", ["n2"])
    assert ("default/rival tolerates every taint and comes first" in str(status["warnings"])) == warns


def test_without_the_policy_the_status_says_so_and_names_the_rival(fake):
    fake.server.enforces_guards = False
    drain = contested_drain(fake)
    fake.run_until(lambda: len(fake.status(drain).get("warnings", ())) > 1)
    no_guard, lost = fake.status(drain)["warnings"]
    assert "ValidatingAdmissionPolicy reberth-guard is not in force" in no_guard
    assert "default/rival took the room of web-" in lost
    assert "did not bind" not in lost
    assert guarded(fake) == []


def test_a_policy_that_comes_back_is_used_again(fake):
    fake.server.enforces_guards = False
    two_nodes(fake)
    assert len(fake.finish(empty_n1(fake))["warnings"]) == 1
    fake.server.enforces_guards = True
    fake.add(build.node("n3"))
    status = fake.finish(
        fake.add(build.node_drain("n2", name="next", podSelector={"matchLabels": {"app": "web"}}))
    )
    assert (status["phase"], status.get("warnings", []), guarded(fake)) == ("Succeeded", [], ["n3"])


def test_a_probe_that_is_answered_with_errors_does_not_stop_the_drain(fake):
    two_nodes(fake)
    fake.faults.fail(lambda request: request.subresource == "binding", 500)
    status = fake.finish(empty_n1(fake, timeout="60s"))
    assert status["phase"] == "Succeeded"
    assert "could not be tested: injected 500" in status["warnings"][0]


@pytest.mark.parametrize("crash", [False, True], ids=["same leader", "next leader"])
def test_the_guard_outlasts_the_bind_and_then_goes_without_a_trace(fake, crash):
    two_nodes(fake)
    before = fake.server.get(NODE, "n2")
    fake.finish(empty_n1(fake))
    assert fake.marks() == {"cordon n1"}
    if crash:
        fake.controller.restart()
    fake.run(3)
    assert fake.server.guard_against("n2", "stranger")
    fake.run(3)
    after = fake.server.get(NODE, "n2")["metadata"]
    assert (after["labels"], after["annotations"]) == tuple(
        before["metadata"][k] for k in ("labels", "annotations")
    )


def test_a_guard_expires_if_no_controller_comes_back(fake):
    two_nodes(fake)
    fake.finish(empty_n1(fake))
    fake.controller.kill()
    fake.run(GUARD_LIFETIME + 2)
    assert guarded(fake) == ["n2"]
    assert not fake.server.guard_against("n2", "stranger")


def test_a_guard_that_outlasts_its_fence_lets_in_the_pods_that_have_room(fake):
    two_nodes(fake)
    fake.finish(empty_n1(fake))
    fake.add(on_n2("fits", gpu=2))
    fake.run_until(lambda: fake.nodes_of("fits") == ["n2"])
    fake.add(on_n2("too-late", gpu=2))
    fake.run(1)
    assert fake.server.guard_against("n2", "too-late")


def test_freed_room_goes_to_the_pod_of_higher_priority_although_another_is_newer(fake):
    two_nodes(fake)
    fake.owners.pause()
    defrag = empty_n1(fake, "Defrag", timeout="1m")
    fake.reach(defrag, "Evicting")
    on_n1 = {"kubernetes.io/hostname": "n1"}
    fake.add(build.pod("urgent", gpu=8, node_selector=on_n1, spec={"priority": 100}))
    fake.run(1.5)
    fake.add(build.pod("small", gpu=1, node_selector=on_n1))
    fake.owners.resume()
    fake.finish(defrag)
    fake.run(10)
    assert (fake.nodes_of("urgent"), fake.nodes_of("small")) == (["n1"], [""])


def test_a_guard_that_stands_for_minutes_is_renewed_and_lets_in_only_node_agents(fake):
    two_nodes(fake)
    defrag = empty_n1(fake, "Defrag", timeout="10m")
    fake.reach(defrag, "Evicting")
    fake.kubelets.behaviour = PodBehaviour(never_ready=True)
    fake.reach(defrag, "Starting")
    fake.run(GUARD_LIFETIME + 10)
    for pod in agent("cni"), agent("greedy", gpu=1), on_n2("user", tolerations=EVERYTHING):
        pod["spec"]["nodeSelector"] = {"kubernetes.io/hostname": "n1"}
        fake.add(pod)
    fake.run(2)
    assert [fake.nodes_of(app) for app in ("cni", "greedy", "user")] == [["n1"], [""], [""]]


def test_a_replacement_tolerates_the_fences_that_a_late_scheduler_may_still_see(fake):
    two_nodes(fake)
    fake.finish(empty_n1(fake))
    nodes = (obj for _, kind, obj in fake.server.changes if kind == NODE)
    seen = {taint["value"] for node in nodes for taint in node["spec"].get("taints", ())}
    [pod] = fake.pods("web")
    assert len(seen) == 2
    assert {toleration["value"] for toleration in pod["spec"]["tolerations"]} == seen


@pytest.mark.parametrize(
    ("waiting", "fenced", "chosen"),
    [
        ([on_n2("a", cpu=3), on_n2("b", cpu=3)], False, ["a"]),
        ([on_n2("a", cpu=5)], False, []),
        ([build.pod("a", node_selector={"pool": "other"})], False, []),
        ([on_n2("a", spec={"schedulingGates": [{"name": "queue"}]})], False, []),
        ([agent("a", cpu=4), on_n2("b", tolerations=EVERYTHING)], True, ["a"]),
        ([agent("a", cpu=5), agent("b", gpu=1)], True, []),
    ],
    ids=["one of two", "expected room", "other node", "gated", "only agents", "agents that take kept room"],
)
def test_bystanders_get_only_room_that_nobody_is_due(waiting, fenced, chosen):
    def read(body):
        return pod_from_json({**body, "metadata": {**body["metadata"], "uid": body["metadata"]["name"]}})

    ledger = Ledger(())
    ledger.put_node(node_from_json(build.node("n2", cpu=10, taints=[FENCE])))
    expected = [read(build.pod("replacement", cpu=6))]
    found = bystanders_with_room(ledger.slots["n2"], map(read, waiting), expected, fenced=fenced)
    assert [pod.name for pod in found] == chosen

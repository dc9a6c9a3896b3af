"""What the planner's search takes on trust from a World, on the differential test's random clusters."""

import itertools

import pytest
from msgspec.structs import replace

from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.placement.rules import topology_counts
from reberth.placement.rules.misfit import shortfall
from reberth.placement.snapshot import Snapshot
from tests.differential.clusters import NAMESPACES, RandomCluster
from tests.support.sampling import seeds

SEEDS = range(12)


def decoded(pod):
    return replace(pod_from_json(pod), uid=pod["metadata"]["name"])


def random_world(seed):
    cluster, ledger = RandomCluster(seed), Ledger()
    for node in cluster.nodes:
        ledger.put_node(node_from_json(node))
    for pod, state in cluster.residents:
        phase = "Succeeded" if state == "Succeeded" else "Running"
        ledger.put_pod(replace(decoded(pod), phase=phase, terminating=state == "Terminating"))
    namespaces = [{"kind": "Namespace", "metadata": {"name": n, "labels": NAMESPACES[n]}} for n in NAMESPACES]
    probes = [decoded(cluster.probe(f"p{number}")) for number in range(30)]
    return Snapshot(ledger, Objects(cluster.storage + namespaces)), probes, cluster.dice


def verdicts(snapshot, pods):
    return {
        (pod.uid, name): (verdict := snapshot.misfit(pod, name)) and verdict.rule
        for pod in pods
        for name in snapshot.ledger.slots
    }


@pytest.mark.parametrize("few", [0, 10**6], ids=["indexed", "scanned"])
def test_a_changed_world_answers_as_a_new_one_and_undoing_restores_it(few, monkeypatch):
    for seed in SEEDS:
        snapshot, probes, dice = random_world(seed)
        asked, moved = probes[:15], probes[15:]
        before, undos = verdicts(snapshot, asked), []
        for _ in range(15):
            node = dice.choice(list(snapshot.ledger.slots.values())).node
            twin = dice.choice(list(snapshot.ledger.slots.values())).node
            match dice.choice(["put", "put", "put", "remove", "remove", "relabel", "add"]):
                case "put":
                    undos.append(snapshot.put(replace(dice.choice(moved), node=node.name)))
                case "remove":
                    undos.append(snapshot.remove(dice.choice(list(snapshot.ledger.pods))))
                case "relabel":
                    undos.append(snapshot.put_node(replace(node, labels=twin.labels, taints=twin.taints)))
                case "add":
                    undos.append(snapshot.put_node(replace(node, name="gone")))
            monkeypatch.setattr(topology_counts, "_FEW", 10**6)
            expected = verdicts(Snapshot(snapshot.ledger, snapshot.objects), asked)
            monkeypatch.setattr(topology_counts, "_FEW", few)
            assert verdicts(snapshot, asked) == expected, seed
        for undo in reversed(undos):
            undo()
        assert verdicts(snapshot, asked) == before, seed


def test_pods_of_one_shape_pass_the_fixed_rules_on_the_same_nodes():
    alike = 0
    for seed in SEEDS:
        snapshot, probes, _ = random_world(seed)
        pods = [replace(pod, tolerations=()) for pod in probes] + probes
        for a, b in itertools.combinations(pods, 2):
            if snapshot.shape(a) == snapshot.shape(b):
                alike += 1
                for slot in snapshot.ledger.slots.values():
                    assert bool(snapshot.fixed_misfit(a, slot.node)) == bool(
                        snapshot.fixed_misfit(b, slot.node)
                    )
    assert alike > 100


def test_room_and_the_fixed_rules_decide_for_a_pod_that_depends_on_no_neighbour():
    free_of_others = 0
    for seed in seeds(40):
        snapshot, probes, dice = random_world(seed)
        pods = [pod for pod in probes if not snapshot.depends_on_neighbours(pod)]
        free_of_others += len(pods)
        for resident in list(snapshot.ledger.pods.values()):
            snapshot.put(replace(resident, node=dice.choice(list(snapshot.ledger.slots))))
            for pod, slot in itertools.product(pods, snapshot.ledger.slots.values()):
                refused = snapshot.fixed_misfit(pod, slot.node) or shortfall(pod.requests, slot.free)
                assert bool(snapshot.misfit(pod, slot.node.name)) == bool(refused), seed
    assert free_of_others > 100


def test_a_pod_changes_nothing_but_room_for_those_that_it_does_not_interact_with():
    apart = 0
    for seed in SEEDS:
        snapshot, probes, _ = random_world(seed)
        for other in probes[:10]:
            assert all(snapshot.interacts(pod, other) == snapshot.interacts(other, pod) for pod in probes)
            pods = [pod for pod in probes[10:] if not snapshot.interacts(pod, other)]
            apart += len(pods)
            before = verdicts(snapshot, pods)
            for name in list(snapshot.ledger.slots):
                undo = snapshot.put(replace(other, node=name, requests={}))
                assert verdicts(snapshot, pods) == before, seed
                undo()
    assert apart > 500

"""What the planner's search takes on trust from a World, on the differential test's random clusters."""

import itertools

import pytest
from msgspec.structs import replace

from reberth.model.decode import node_from_json, pod_from_json
from reberth.model.ledger import Ledger
from reberth.model.objects import Objects
from reberth.placement.rules import topology_counts
from reberth.placement.rules.fit import shortfall
from reberth.placement.snapshot import World
from tests.differential.clusters import NAMESPACES, RandomCluster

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
    return World(ledger, Objects(cluster.storage + namespaces)), probes, cluster.dice


def verdicts(world, pods):
    return {
        (pod.uid, name): (verdict := world.misfit(pod, name)) and verdict.rule
        for pod in pods
        for name in world.ledger.slots
    }


@pytest.mark.parametrize("few", [0, 10**6], ids=["indexed", "scanned"])
def test_a_changed_world_answers_as_a_new_one_and_undoing_restores_it(few, monkeypatch):
    for seed in SEEDS:
        world, probes, dice = random_world(seed)
        asked, moved = probes[:15], probes[15:]
        before, undos = verdicts(world, asked), []
        for _ in range(15):
            node = dice.choice(list(world.ledger.slots.values())).node
            twin = dice.choice(list(world.ledger.slots.values())).node
            match dice.choice(["put", "put", "put", "remove", "remove", "relabel", "add"]):
                case "put":
                    undos.append(world.put(replace(dice.choice(moved), node=node.name)))
                case "remove":
                    undos.append(world.remove(dice.choice(list(world.ledger.pods))))
                case "relabel":
                    undos.append(world.put_node(replace(node, labels=twin.labels, taints=twin.taints)))
                case "add":
                    undos.append(world.put_node(replace(node, name="gone")))
            monkeypatch.setattr(census, "_FEW", 10**6)
            expected = verdicts(World(world.ledger, world.objects), asked)
            monkeypatch.setattr(census, "_FEW", few)
            assert verdicts(world, asked) == expected, seed
        for undo in reversed(undos):
            undo()
        assert verdicts(world, asked) == before, seed


def test_pods_of_one_shape_pass_the_fixed_rules_on_the_same_nodes():
    alike = 0
    for seed in SEEDS:
        world, probes, _ = random_world(seed)
        pods = [replace(pod, tolerations=()) for pod in probes] + probes
        for a, b in itertools.combinations(pods, 2):
            if world.shape(a) == world.shape(b):
                alike += 1
                for slot in world.ledger.slots.values():
                    assert bool(world.fixed_misfit(a, slot.node)) == bool(world.fixed_misfit(b, slot.node))
    assert alike > 100


def test_room_and_the_fixed_rules_decide_for_a_pod_that_depends_on_no_neighbour():
    free_of_others = 0
    for seed in range(40):
        world, probes, dice = random_world(seed)
        pods = [pod for pod in probes if not world.depends_on_neighbours(pod)]
        free_of_others += len(pods)
        for resident in list(world.ledger.pods.values()):
            world.put(replace(resident, node=dice.choice(list(world.ledger.slots))))
            for pod, slot in itertools.product(pods, world.ledger.slots.values()):
                refused = world.fixed_misfit(pod, slot.node) or shortfall(pod.requests, slot.free)
                assert bool(world.misfit(pod, slot.node.name)) == bool(refused), seed
    assert free_of_others > 100


def test_a_pod_changes_nothing_but_room_for_those_that_it_does_not_interact_with():
    apart = 0
    for seed in SEEDS:
        world, probes, _ = random_world(seed)
        for other in probes[:10]:
            assert all(world.interacts(pod, other) == world.interacts(other, pod) for pod in probes)
            pods = [pod for pod in probes[10:] if not world.interacts(pod, other)]
            apart += len(pods)
            before = verdicts(world, pods)
            for name in list(world.ledger.slots):
                undo = world.put(replace(other, node=name, requests={}))
                assert verdicts(world, pods) == before, seed
                undo()
    assert apart > 500

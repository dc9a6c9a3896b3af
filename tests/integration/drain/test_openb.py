"""A drain of a nearly full cluster whose nodes and pods come from a production trace. See openb/README.md."""

import os
import random
import time
from collections import Counter, defaultdict
from pathlib import Path

from reberth.model.resources import CPU, GPU, MEMORY
from reberth.simulation import openb
from tests.integration.drain import scenes

FOLDER = Path(os.environ.get("REBERTH_OPENB") or Path(__file__).with_name("openb"))
NODES = int(os.environ.get("REBERTH_OPENB_NODES") or 40)


def fits(pod, room):
    return all(amount <= room[resource] for resource, amount in pod.requests.items())


def fill(nodes, pods, chance):
    """Puts pods on random nodes until 90% of the GPUs are taken. Returns each node's pods and free room."""
    placed = {node.name: [] for node in nodes}
    free = {node.name: Counter(node.allocatable) for node in nodes}
    wanted = 0.9 * sum(node.allocatable[GPU] for node in nodes)
    for pod in pods:
        if wanted > 0 and (eligible := [name for name, room in free.items() if fits(pod, room)]):
            name = chance.choice(eligible)
            placed[name].append(pod)
            free[name].subtract(pod.requests)
            wanted -= pod.requests[GPU]
    return placed, free


def first_fit_empties(source, placed, free):
    """Shows that a placement exists, without asking the planner."""
    rooms = [room.copy() for name, room in free.items() if name != source]
    for pod in sorted(placed[source], key=lambda pod: -pod.requests[CPU]):
        room = next((room for room in rooms if fits(pod, room)), None)
        if room is None:
            return False
        room.subtract(pod.requests)
    return True


def sizes(resources):
    return {"gpu": resources[GPU], "cpu": f"{resources[CPU]}m", "memory": str(resources.get(MEMORY, 0))}


def test_busiest_node_that_can_be_emptied_is_drained_from_a_cluster_90_percent_full(cluster, controller):
    chance = random.Random(0)
    nodes = chance.sample(openb.read_nodes(FOLDER), NODES)
    pods = [pod for pod in openb.read_pods(FOLDER, "multigpu20") if GPU in pod.requests]
    chance.shuffle(pods)
    placed, free = fill(nodes, pods, chance)
    busiest = sorted(placed, key=lambda name: -len(placed[name]))
    source = next(name for name in busiest if first_fit_empties(name, placed, free))

    # The trace names no owners, so pods of one size make a Deployment.
    deployments = defaultdict(list)
    for node in nodes:
        cluster.node(node.name, labels=node.labels, **sizes(node.allocatable))
        for pod in placed[node.name]:
            deployments[tuple(sizes(pod.requests).items())].append(node.name)
    for number, (size, homes) in enumerate(deployments.items()):
        cluster.deployment(f"size-{number}", on=homes, wait=False, **dict(size))
    count = sum(map(len, placed.values()))
    before = cluster.wait_ready(count=count, timeout=200)
    used = sum(int(pod["spec"]["containers"][0]["resources"]["requests"][GPU]) for pod in before)
    total = sum(int(node["status"]["allocatable"][GPU]) for node in cluster.list("Node"))
    assert used >= 0.9 * total
    leaving = {pod["metadata"]["uid"] for pod in before if pod["spec"]["nodeName"] == source}
    assert len(leaving) >= 4

    began = time.monotonic()
    status = scenes.assert_drained(cluster, source)
    seconds = time.monotonic() - began

    after = cluster.wait_ready(count=count)
    assert len(after) == count
    assert source not in cluster.where()
    assert {pod["metadata"]["uid"] for pod in before} - {pod["metadata"]["uid"] for pod in after} == leaving
    assert {change.uid for change in cluster.observer.evicted()} == leaving
    assert scenes.states(status) == ["Done"] * len(leaving)
    scenes.assert_room_was_held_first(cluster, len(leaving))
    cluster.observer.assert_no_harm()
    as_planned = sum(move["landedOn"] == move["targetNode"] for move in status["moves"])
    print(
        f"{len(nodes)} nodes, {count} pods, {used} of {total} GPUs used: moved {len(leaving)} pods "
        f"in {seconds:.1f} s, {as_planned} of them to the planned node"
    )

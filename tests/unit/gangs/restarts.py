"""Small clusters with gangs, brute force on their restarts, and a judge of plans. None uses the planner."""

import heapq
import itertools
from collections import defaultdict

from msgspec.structs import replace

from reberth.api import names
from reberth.api.gangs import Gangs
from reberth.model.resources import CPU, GPU
from tests.unit.planner import shifting
from tests.unit.planner import small_worlds as small

RESTART = {"default_gangs": Gangs.RESTART}


def member(gang, name, on, gpu=1, consent="true", **fields):
    pod = shifting.movable(name, on, gpu, consent, **fields)
    return replace(pod, labels={**pod.labels, names.GANG_LABEL: gang}) if gang else pod


def unit_of(pod):
    return pod.labels.get(names.GANG_LABEL, pod.uid)


def is_drained(pods):
    return any(pod.node.startswith("s") for pod in pods)


def units_of(pods):
    units = defaultdict(list)
    for pod in pods:
        units[unit_of(pod)].append(pod)
    return list(units.values())


def cost_of(pods):
    """Returns the pods and GPUs that restart beyond the drained pods and their gangs."""
    extra = [pod for unit in units_of(pods) if not is_drained(unit) for pod in unit]
    return len(extra), sum(pod.requests.get(GPU, 0) for pod in extra)


def room(nodes, placed):
    """Returns each node's free GPUs and CPUs, given pairs of a pod and its node."""
    free = {node.name: [node.allocatable[GPU], node.allocatable.get(CPU, 0)] for node in nodes}
    for pod, node in placed:
        free[node][0] -= pod.requests.get(GPU, 0)
        free[node][1] -= pod.requests.get(CPU, 0)
    return free


def has_room(nodes, placed, arriving):
    return all(min(free) >= 0 for free in room(nodes, [*placed, *arriving]).values())


def may_restart(unit, priority, pinned):
    def consents(pod):
        label = pod.labels[names.MOVABLE_LABEL]
        return label == "always" or (label == "true" and (priority is None or pod.priority <= priority))

    return is_drained(unit) or all(consents(pod) and pod.uid not in pinned for pod in unit)


def fewest_restarts(nodes, pods, most, reached, priority=None, pinned=()):
    """Tries every order of restarts, each pod or gang once. Returns the least cost of the goal, or None.

    `reached` gets the pairs of a pod and its node, and the names of the nodes that pods have moved to.
    """
    targets = [node.name for node in nodes if not node.name.startswith("s")]
    units = [unit for unit in units_of(pods) if may_restart(unit, priority, pinned)]
    start = tuple(pod.node for pod in pods)
    queue, seen = [((0, 0), start)], {start}
    while queue:
        cost, state = heapq.heappop(queue)
        placed = list(zip(pods, state, strict=True))
        if reached(placed, {node for pod, node in placed if node != pod.node}):
            return cost
        where = {pod.uid: node for pod, node in placed}
        for unit in units:
            total = tuple(map(sum, zip(cost, cost_of(unit), strict=True)))
            if total[0] > most or any(where[pod.uid] != pod.node for pod in unit):
                continue
            for choice in itertools.product(targets, repeat=len(unit)):
                moving = [(pod, node) for pod, node in zip(unit, choice, strict=True) if node != pod.node]
                after = tuple((where | {pod.uid: node for pod, node in moving}).values())
                if after not in seen and has_room(nodes, placed, moving):
                    seen.add(after)
                    heapq.heappush(queue, (total, after))
    return None


def replay(nodes, pods, plan):
    """Checks that gangs go whole and once, into room that is free first. Returns the pods as they end up."""
    assert [move.wave for move in plan.moves] == sorted(move.wave for move in plan.moves)
    groups = [list(moves) for _, moves in itertools.groupby(plan.moves, lambda move: unit_of(move.pod))]
    assert len({unit_of(moves[0].pod) for moves in groups}) == len(groups)
    for moves in groups:
        members = [pod.uid for pod in pods if unit_of(pod) == unit_of(moves[0].pod)]
        assert sorted(move.pod.uid for move in moves) == sorted(members)
        assert len({(move.wave, move.sequence) for move in moves}) == 1
        assert any(move.target != move.pod.node for move in moves)
    for _, wave in itertools.groupby(plan.moves, lambda move: move.wave):
        moves = list(wave)
        arriving = [(move.pod, move.target) for move in moves if move.target != move.pod.node]
        assert has_room(nodes, [(pod, pod.node) for pod in pods], arriving)
        pods = shifting.after(pods, moves)
    return pods


def after_first_wave(pods, plan):
    """Returns the pods, and the fields of the request with which the controller would plan the rest."""
    first = [move for move in plan.moves if not move.wave]
    return shifting.after(pods, first), {
        "pinned": frozenset(small.successor(move.pod).uid for move in first),
        "moves_made": cost_of([move.pod for move in first])[0],
        **RESTART,
    }

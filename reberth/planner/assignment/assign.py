"""Assigns pods to target nodes by room, by translating both into an integer bin-packing problem."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU, MEMORY, PODS
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets
from reberth.planner.assignment.what_if import what_if
from reberth.solver.packing import Packed, Problem, pack
from reberth.solver.result import Expired, Unsolved


def dimensions(ledger: Ledger, pods: Sequence[PodInfo]) -> list[str]:
    """Returns the resources to pack by. GPUs always come first, to keep CPU-only pods off free GPUs."""
    wanted = {resource for pod in pods for resource in pod.requests}
    gpus = sorted(filter(ledger.is_gpu, wanted)) or [GPU]
    return [*gpus, CPU, MEMORY, *sorted(wanted - {*gpus, CPU, MEMORY})]


def problem_of(pods: Sequence[PodInfo], targets: Targets, *, spare_slots: int = 0) -> Problem:
    resources = dimensions(targets.ledger, pods)
    columns = [
        [free - spare_slots for free in column] if resource == PODS and spare_slots else column
        for resource, column in zip(resources, targets.rooms(resources), strict=True)
    ]
    return Problem(
        free=list(zip(*columns, strict=True)),
        needs=[tuple(pod.requests.get(resource, 0) for resource in resources) for pod in pods],
        allowed=[targets.allowed(pod) for pod in pods],
    )


def assign(pods: Sequence[PodInfo], targets: Targets, expired: Expired) -> tuple[int, ...] | Unsolved:
    """Returns a target's index for each pod, or why not. It ignores the fit rules between pods."""
    # First try, greedily, to leave each node one free pod slot for whatever else starts there.
    few = len(pods) ** 2 < len(targets.names)
    listed = shortlist(pods, targets, spare_slots=1) if few else range(len(targets.names))
    outcome = pack(problem_of(pods, targets.only(listed) if few else targets, spare_slots=1), lambda: True)
    if isinstance(outcome, Packed):
        return tuple([listed[node] for node in outcome.nodes])
    outcome = pack(problem_of(pods, targets), expired)
    return outcome.nodes if isinstance(outcome, Packed) else outcome


def problem_apart(targets: Targets, relations: Relations, expired: Expired) -> Problem | Unsolved:
    """Returns a bin-packing problem for the replacements, which any plan for all or some must satisfy.

    It also keeps pods off the nodes from which a pod that stays repels them, and counts replicas that
    cannot share a node as wanting a resource of which the node has one.
    """
    wanting = {position: new for position, move in enumerate(relations.moves) if (new := move.replacement)}
    problem = problem_of(list(wanting.values()), targets)
    allowed = {position: targets.allowed(new) for position, new in wanting.items()}
    by_kind = defaultdict(list)
    for position in sorted(wanting.keys() - set(relations.plain)):
        by_kind[relations.kinds[position]].append(position)

    columns: list[tuple[list[int], set[int]]] = []
    with what_if(targets.snapshot, gone=(move.pod for move in relations.moves)):
        for members in by_kind.values():
            if expired():
                return Unsolved.OUT_OF_TIME
            nodes = frozenset[int]().union(*(allowed[position] for position in members))
            places = _places(targets, [wanting[position] for position in members], nodes)
            for position in members:
                allowed[position] = frozenset(index for index in allowed[position] if places[index])
            if len(members) > 1 and 1 in places:
                columns.append((places, set(members)))

    return Problem(
        free=[(*row, *(places[i] for places, _ in columns)) for i, row in enumerate(problem.free)],
        needs=[
            (*row, *(int(position in members) for _, members in columns))
            for position, row in zip(wanting, problem.needs, strict=True)
        ],
        allowed=list(allowed.values()),
    )


def _places(targets: Targets, alike: Sequence[PodInfo], nodes: frozenset[int]) -> list[int]:
    """Returns, for each target, at most how many of these like pods it can take: none, one or all."""
    snapshot, first, last = targets.snapshot, alike[0], alike[-1]
    places = [0] * len(targets.names)
    for index in nodes:
        name = targets.names[index]
        if not snapshot.repels(first, name):
            places[index] = 1
            if len(alike) > 1:
                undo = snapshot.put(replace(first, node=name))
                places[index] = 1 if snapshot.repels(last, name) else len(alike)
                undo()
    return places


def shortlist(pods: Sequence[PodInfo], targets: Targets, spare_slots: int) -> list[int]:
    """Returns the few targets, sorted, among which best fit will place a few pods in a large cluster.

    While one of n pods is placed, fewer than n nodes have changed. So its node is one of those, or one of the
    n tightest that had room for it at the start. Nodes that tie on the first two resources stay together.
    """
    resources = dimensions(targets.ledger, pods)
    first, second = targets.rooms(resources[:2])
    order = sorted(range(len(first)), key=second.__getitem__)
    listed = set(order[: bisect_left(order, 0, key=second.__getitem__)])  # overcommitted: the last resort
    order.sort(key=first.__getitem__)
    listed.update(order[: bisect_left(order, 0, key=first.__getitem__)])

    spare = [spare_slots if resource == PODS else 0 for resource in resources]
    shapes = {(tuple(pod.requests.get(r, 0) for r in resources), targets.allowed(pod)) for pod in pods}
    for need, allowed in shapes:
        found, last = 0, (0, 0)
        for index in order[bisect_left(order, need[:2], key=lambda i: (first[i], second[i])) :]:
            if second[index] < need[1] or index not in allowed:
                continue
            if found >= len(pods) and (first[index], second[index]) != last:
                break
            listed.add(index)
            if found < len(pods):
                free, last = targets.slot(index).free, (first[index], second[index])
                found += all(free.get(r, 0) - s >= n for r, s, n in zip(resources, spare, need, strict=True))
    return sorted(listed)

"""Translates pods and targets into the integer problem that `pack` solves."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from reberth.model.ledger import Ledger
from reberth.model.pod import PodInfo
from reberth.model.resources import CPU, GPU, MEMORY, PODS
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.shortlist import shortlist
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
    """Returns a target's index for each pod, going by room and by the rules that no move can change."""
    # First try, greedily, to leave each node one free pod slot for whatever else starts there.
    few = len(pods) ** 2 < len(targets.names)
    listed = (
        shortlist(pods, targets, dimensions(targets.ledger, pods), spare_slots=1)
        if few
        else range(len(targets.names))
    )
    outcome = pack(problem_of(pods, targets.only(listed) if few else targets, spare_slots=1), lambda: True)
    if isinstance(outcome, Packed):
        return tuple([listed[node] for node in outcome.nodes])
    outcome = pack(problem_of(pods, targets), expired)
    return outcome.nodes if isinstance(outcome, Packed) else outcome


def problem_apart(
    snapshot: Snapshot, targets: Targets, relations: Relations, expired: Expired
) -> Problem | Unsolved:
    """Returns a packing problem that any plan for these replacements, or for some of them, must satisfy.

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
    with what_if(snapshot, gone=(move.pod for move in relations.moves)):
        for members in by_kind.values():
            if expired():
                return Unsolved.OUT_OF_TIME
            nodes = frozenset[int]().union(*(allowed[position] for position in members))
            places = _places(snapshot, targets, [wanting[position] for position in members], nodes)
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


def _places(
    snapshot: Snapshot, targets: Targets, alike: Sequence[PodInfo], nodes: frozenset[int]
) -> list[int]:
    """Returns, for each target, at most how many of these like pods it can take: none, one or all."""
    first, last = alike[0], alike[-1]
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

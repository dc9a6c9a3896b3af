"""Looks for a plan in which fewer nodes receive pods.

A node *dominates* another if it can take whatever the other can. Some best plan uses a node only together
with all that dominate it, which leaves a few of thousands of nodes to choose from.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import add, ge, sub

from reberth.planner.assignment.assign import problem_apart
from reberth.planner.assignment.relations import NodeLikeness
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import Problem, Row, demands_of, nodes_of, shapes_of
from reberth.solver.result import Unsolved


@dataclass(frozen=True)
class _Target:
    index: int
    supply: Row
    """Its pod count and usable room: for all pods, then for each set of pods with the same allowed nodes."""
    surroundings: Hashable


def receivers(moves: Sequence[PlannedMove]) -> int:
    return len({move.target for move in moves if move.target})


def on_fewer_nodes(search: TargetSearch, than: int, work: WorkBudget) -> list[PlannedMove] | None:
    """Returns the plan with the fewest receiving nodes that was found, or None if not fewer than `than`."""
    size = len(search.targets.names) + len(search.relations.moves)
    if than <= 1 or not work.spend(5 * size):
        return None
    problem = problem_apart(search.targets, search.relations, lambda: not work.spend(size))
    if isinstance(problem, Unsolved) or not work.spend(size * len(set(problem.allowed or ()))):
        return None
    demand, nodes = _demand_and_supply(search, problem)
    best = None

    def works(chosen: Sequence[_Target]) -> bool:
        nonlocal best, than
        supplies = zip(*(node.supply for node in chosen), strict=True)
        if not chosen or not all(map(ge, map(sum, supplies), demand)):
            return False
        moves = search.to(search.targets.only(node.index for node in chosen)).within(work)
        if isinstance(moves, list) and receivers(moves) < than:
            best, than = moves, receivers(moves)
        return isinstance(moves, list)

    covering = _cover(nodes, demand, than - 1, work)
    bisect_left(range(len(covering) + 1), True, key=lambda count: works(covering[:count]))
    while than > 1 and any(map(works, _sets(nodes, demand, than - 1, work))):
        pass
    return best and _tightened(search, problem, nodes, best, work)


def _demand_and_supply(search: TargetSearch, problem: Problem) -> tuple[Row, list[_Target]]:
    """Returns the pods' total need, and the nodes that can take any of them, the roomiest first."""
    shapes, rooms = shapes_of(problem), nodes_of(problem.free).rooms
    by_allowed = defaultdict(list)
    for shape in shapes:
        by_allowed[shape.allowed].append(shape)
    parts = [(allowed, demands_of(alike)[0]) for allowed, alike in by_allowed.items()]
    if len(parts) > 1:
        anywhere = None if None in by_allowed else frozenset[int]().union(*filter(None, by_allowed))
        parts.insert(0, (anywhere, demands_of(shapes)[0]))
    demand = tuple(amount for _, part in parts for amount in (part.pods, *part.total))

    targets, relations = search.targets, search.relations
    ordered = [new for group in relations.groups for p in group if (new := relations.moves[p].replacement)]
    likeness = NodeLikeness(targets, relations, ordered, ()) if ordered else None
    nodes = []
    for index, room in enumerate(rooms):
        supply: list[int] = []
        for allowed, part in parts:
            places, usable = part.usable(room) if allowed is None or index in allowed else (0, room)
            supply += (places, *usable) if places else [0] * (1 + len(room))
        if supply[0]:
            surroundings = index if search.preemptors else likeness and likeness.surroundings(index)
            nodes.append(_Target(index, tuple(supply), surroundings))
    nodes.sort(key=lambda node: (_share(node.supply, demand, demand), node.supply), reverse=True)
    return demand, nodes


def _share(supply: Row, lacking: Row, demand: Row) -> int:
    amounts = zip(supply, lacking, demand, strict=True)
    return sum((min(has, lacks) << 32) // total for has, lacks, total in amounts if lacks > 0)


def _cover(nodes: Sequence[_Target], demand: Row, most: int, work: WorkBudget) -> list[_Target]:
    """Returns up to `most` nodes, chosen greedily: each supplies the most of what those before it lack."""
    left, lacking = list(nodes), demand
    chosen: list[_Target] = []
    while left and len(chosen) < most and max(lacking) > 0 and work.spend(len(left) // 20):
        shares, best = _share(left[0].supply, lacking, demand), 0
        for position, node in enumerate(left):
            if _share(node.supply, demand, demand) <= shares or not work.spend(1):
                break
            if (share := _share(node.supply, lacking, demand)) > shares:
                shares, best = share, position
        chosen.append(left.pop(best))
        lacking = tuple(map(sub, lacking, chosen[-1].supply))
    return (chosen + left)[:most]


def _sets(nodes: list[_Target], demand: Row, size: int, work: WorkBudget) -> Iterator[list[_Target]]:
    """Yields each set of `size` nodes that meets `demand` in total and omits no better peer of a member."""
    size = min(size, len(nodes))
    columns = zip(*(node.supply for node in nodes), strict=True)
    if not nodes or not all(sum(sorted(c)[-size:]) >= d for c, d in zip(columns, demand, strict=True)):
        return
    kept, above = _undominated(nodes, size, work)
    largest = [node.supply for node in kept]
    for position in reversed(range(len(kept) - 1)):
        largest[position] = tuple(map(max, largest[position], largest[position + 1]))

    chosen: list[int] = []
    totals, position = [(0,) * len(demand)], 0
    while work.spend(1 + len(chosen) // 16):
        missing = size - len(chosen)
        if not missing:
            if all(map(ge, totals[-1], demand)):
                yield [kept[member] for member in chosen]
        elif position + missing <= len(kept) and all(
            has + missing * most >= needed
            for has, most, needed in zip(totals[-1], largest[position], demand, strict=True)
        ):
            if above[position].issubset(chosen):
                chosen.append(position)
                totals.append(tuple(map(add, totals[-1], kept[position].supply)))
            position += 1
            continue
        if not chosen:
            return
        position = chosen.pop() + 1
        totals.pop()


def _undominated(nodes: list[_Target], size: int, work: WorkBudget) -> tuple[list[_Target], list[set[int]]]:
    """Returns the nodes that fewer than `size` peers match or beat in room, and those peers' positions."""
    kept: list[_Target] = []
    above: list[set[int]] = []
    peers: dict[Hashable, list[int]] = defaultdict(list)
    for node in nodes:
        alike = peers[node.surroundings]
        if not work.spend(1 + len(alike) // 8):
            break
        better = {position for position in alike if all(map(ge, kept[position].supply, node.supply))}
        if len(better) < size:
            alike.append(len(kept))
            kept.append(node)
            above.append(better)
    return kept, above


def _tightened(
    search: TargetSearch, problem: Problem, nodes: list[_Target], moves: list[PlannedMove], work: WorkBudget
) -> list[PlannedMove]:
    """Returns the plan with each target swapped for the fullest unused node that can take its pods."""
    names, target = search.targets.names, {move.pod.uid: move.target for move in moves}
    loads = defaultdict(list)
    for pod, move in enumerate(move for move in search.relations.moves if move.replacement):
        loads[target[move.pod.uid]].append(pod)
    chosen = {names[node.index]: node for node in nodes if names[node.index] in loads}
    unused = [node for node in nodes if names[node.index] not in loads]
    unused.sort(key=lambda node: (problem.free[node.index], node.index))
    for name, node in chosen.items():
        load = [sum(column) for column in zip(*(problem.needs[pod] for pod in loads[name]), strict=True)]
        allowed = {problem.allowed[pod] for pod in loads[name]} if problem.allowed else set()
        for other in unused:
            if problem.free[other.index] >= problem.free[node.index]:
                break
            if (
                other.surroundings == node.surroundings
                and all(map(ge, problem.free[other.index], load))
                and all(among is None or other.index in among for among in allowed)
            ):
                chosen[name] = other
                unused.remove(other)
                break
    fuller = search.to(search.targets.only(node.index for node in chosen.values()))
    found = fuller.within(WorkBudget(work.expired))  # its own budget: the count's proof does not rest on it
    return found if isinstance(found, list) else moves

"""Searches for targets and an order of moves in which every state on the way satisfies the scheduler.

A move takes the old pod away and then binds its replacement; a surge does so the other way round.
Targets are never sources, so room does not depend on the order: groups are taken one after another, and the
plain pods are packed last.
"""

from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.assign import assign, problem_apart
from reberth.planner.assignment.best_first import BestFirst, Rank
from reberth.planner.assignment.relations import NodeLikeness, Relations
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.assignment.targets import Targets
from reberth.planner.assignment.what_if import make_way
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import pack
from reberth.solver.result import Expired, Unsolved

Assignment = dict[int, int | None]
"""Each move's target index, by the move's position, in move order. None where no room is needed."""

_Moves = Generator[bool, None, None]


@dataclass(frozen=True)
class TargetSearch:
    """A search for a target node for each of some moves. It leaves the snapshot as it was."""

    snapshot: Snapshot
    targets: Targets
    relations: Relations
    preemptors: Sequence[PodInfo] = ()

    def to(self, targets: Targets) -> "TargetSearch":
        """Returns the search for the same moves to other targets."""
        return TargetSearch(self.snapshot, targets, self.relations, self.preemptors)

    def of(self, moves: Sequence[PlannedMove]) -> "TargetSearch":
        """Returns the search for other moves to the same targets."""
        return TargetSearch(self.snapshot, self.targets, Relations(self.snapshot, moves), self.preemptors)

    def run(self, expired: Expired) -> tuple[list[PlannedMove] | Unsolved, Targets]:
        """Returns the moves with targets on which none is preempted, or why not, and the targets tried.

        Those targets carry the exclusions, if any, that were added to avoid a preemption.
        """
        options, refuted = [self.targets], self.targets
        while options:
            option = options.pop()
            found = _find_assignment(option, self.relations, expired)
            if found is Unsolved.OUT_OF_TIME:
                return found, option
            if found is Unsolved.INFEASIBLE:
                refuted = option if refuted is self.targets else refuted
                continue
            nodes = {position: None if i is None else option.names[i] for position, i in found.items()}
            moves = in_sequences(self.relations, nodes)
            if not (ways := preemption.ways_to_avoid(self.snapshot, self.preemptors, moves)):
                return moves, option
            if expired():
                return Unsolved.OUT_OF_TIME, option
            options += [option.excluding(way) for way in reversed(ways)]
        return Unsolved.INFEASIBLE, refuted

    def within(self, work: WorkBudget) -> list[PlannedMove] | Unsolved:
        """Returns the moves with their targets, or why there are none. The search is charged to `work`."""
        nodes, pods = len(self.targets.names), len(self.relations.moves)
        ordered = pods - len(self.relations.plain)
        kinds = len({self.relations.kinds[position] for group in self.relations.groups for position in group})
        if not work.spend(50 + (2 + kinds) * nodes + 5 * pods + 40 * ordered):
            return Unsolved.OUT_OF_TIME
        return self.run(work.clock(10 + nodes + pods + 5 * ordered, free_steps=2 * ordered))[0]

    def role(self, position: int) -> Hashable:
        """Returns a key that is equal for moves which can take each other's place in any plan."""
        move = self.relations.moves[position]
        if self.preemptors or (self.relations.behind and move.sequence is not None):
            return position
        allowed = self.targets.allowed(move.replacement) if move.replacement else None
        source = None if position in self.relations.plain else move.pod.node
        return self.relations.kinds[position], allowed, source


def _find_assignment(targets: Targets, relations: Relations, expired: Expired) -> Assignment | Unsolved:
    """Returns targets and an order for all moves, or why not. Quick tries come before the full search."""
    relaxed = _pack(relations.moves, range(len(relations.moves)), targets, expired)
    if isinstance(relaxed, Unsolved) or not relations.groups:
        return relaxed
    search = _OrderSearch(targets, relations, expired)
    if assignment := search.greedy(relaxed) or search.greedy(None):
        return assignment

    problem = problem_apart(targets, relations, expired)
    tighter = problem if isinstance(problem, Unsolved) else pack(problem, expired)
    if isinstance(tighter, Unsolved):
        return tighter
    nodes = iter(tighter.nodes)
    given = {p: next(nodes) if move.replacement else None for p, move in enumerate(relations.moves)}
    if assignment := search.greedy(given):
        return assignment
    if len(relations.groups) > 1 or relations.plain:
        for group in relations.groups:
            if isinstance(alone := search.exhaust([group], []), Unsolved):
                return alone
    return search.exhaust(relations.groups, relations.plain)


def _pack(
    moves: Sequence[PlannedMove], positions: Iterable[int], targets: Targets, expired: Expired
) -> Assignment | Unsolved:
    """Returns targets for the moves at these positions, going by the snapshot's present room alone."""
    assignment: Assignment = dict.fromkeys(positions)
    wanting = {position: new for position in assignment if (new := moves[position].replacement)}
    nodes = assign(list(wanting.values()), targets, expired) if wanting else ()
    return nodes if isinstance(nodes, Unsolved) else assignment | dict(zip(wanting, nodes, strict=True))


class _OrderSearch:
    def __init__(self, targets: Targets, relations: Relations, expired: Expired) -> None:
        self._targets, self._relations, self._expired = targets, relations, expired
        self._snapshot, self._moves = targets.snapshot, relations.moves
        self._assigned: Assignment = {}
        self._used: dict[int, Rank] = {}
        self._best_first = BestFirst(self._replacements(range(len(self._moves))), targets)

    def greedy(self, given: Assignment | None) -> Assignment | None:
        """Orders the moves without backtracking, to the given targets or else by best fit. None if stuck."""
        with ExitStack() as stack:
            for group in self._relations.groups:
                roles = {p: (self._role(p, False), given[p] if given else None) for p in group}
                for _ in group:
                    placements = self._placements(_one_of_each(self._next_moves(group), roles), given, None)
                    stack.callback(placements.close)
                    if (given is None and self._expired()) or not next(placements, False):
                        return None
            plain = self._relations.plain
            if given:
                return self._assigned | {position: given[position] for position in plain}
            rest = _pack(self._moves, plain, self._targets, lambda: True)
            return self._assigned | rest if isinstance(rest, dict) else None

    def exhaust(self, groups: Sequence[Sequence[int]], plain: Sequence[int]) -> Assignment | Unsolved:
        """Searches every order and every target for these moves, by backtracking."""
        ordered = [position for group in groups for position in group]
        pods = self._replacements(ordered), self._replacements(plain)
        likeness = NodeLikeness(self._targets, self._relations, *pods)
        free = {group[0] for group in groups if self._relations.order_is_free(group)}
        roles = {p: self._role(p, group[0] in free) for group in groups for p in group}
        group_at = [group for group in groups for _ in group]
        dead_ends: set[Hashable] = set()
        frames: list[_Moves] = []
        try:
            while not self._expired():
                state = frozenset(Counter((roles[p], node) for p, node in self._assigned.items()).items())
                if state not in dead_ends:
                    dead_ends.add(state)  # a state that is met again has led nowhere
                    left = [position for position in (*ordered, *plain) if position not in self._assigned]
                    rest = _pack(self._moves, left, self._targets, self._expired)
                    if rest is Unsolved.OUT_OF_TIME:
                        return rest
                    if isinstance(rest, dict):
                        if len(self._assigned) == len(ordered):
                            return self._assigned | rest
                        group = group_at[len(self._assigned)]
                        positions = self._next_moves(group)[: 1 if group[0] in free else None]
                        frames.append(self._placements(_one_of_each(positions, roles), None, likeness))
                while frames and not next(frames[-1], False):
                    frames.pop()
                if not frames:
                    return Unsolved.INFEASIBLE
            return Unsolved.OUT_OF_TIME
        finally:
            for frame in reversed(frames):
                frame.close()

    def _role(self, position: int, order_is_free: bool) -> Hashable:
        """Returns a key that is equal for moves which can take each other's place."""
        move = self._moves[position]
        allowed = self._targets.allowed(move.replacement) if move.replacement else None
        queue = move.sequence if self._relations.behind else None
        return self._relations.kinds[position], allowed, queue, None if order_is_free else move.pod.node

    def _next_moves(self, group: Sequence[int]) -> list[int]:
        """Returns the moves that may come next. A terminating pod is first: it can go at any moment."""
        left = [position for position in group if position not in self._assigned]
        leaving = [position for position in left if self._moves[position].pod.terminating]
        behind = self._relations.behind
        left = [p for p in left if p not in behind or all(other in self._assigned for other in behind[p])]
        return leaving[:1] or sorted(left, key=lambda position: bool(self._moves[position].replacement))

    def _placements(
        self, positions: Iterable[int], given: Mapping[int, int | None] | None, likeness: NodeLikeness | None
    ) -> _Moves:
        """Yields with each possible next move made in the snapshot; undoes it when resumed or closed."""
        for position in positions:
            move = self._moves[position]
            with ExitStack() as stack:
                stack.callback(make_way(self._snapshot, move))
                stack.callback(self._assigned.pop, position, None)
                if (new := move.replacement) is None:
                    self._assigned[position] = None
                    yield True
                    continue
                for index in self._fitting(new, given[position] if given else None, likeness):
                    undo = self._snapshot.put(replace(new, node=self._targets.names[index]))
                    bring_back = self._snapshot.remove(move.pod.uid)  # after a surge
                    before = self._used.get(index)
                    self._assigned[position], self._used[index] = index, self._best_first.rank(index)
                    try:
                        yield True
                    finally:
                        bring_back()
                        undo()
                        del self._used[index]
                        if before:
                            self._used[index] = before

    def _fitting(self, pod: PodInfo, only: int | None, likeness: NodeLikeness | None) -> Iterator[int]:
        tried: set[Hashable] = set()
        for index in self._best_first.nodes(pod, self._used) if only is None else (only,):
            if self._snapshot.misfit(pod, self._targets.names[index]) is None:
                signature = likeness.signature(index) if likeness else index
                if signature not in tried:
                    tried.add(signature)
                    yield index

    def _replacements(self, positions: Iterable[int]) -> list[PodInfo]:
        return [new for position in positions if (new := self._moves[position].replacement)]


def _one_of_each(positions: Iterable[int], roles: Mapping[int, Hashable]) -> Iterator[int]:
    first: dict[Hashable, int] = {}
    return (position for position in positions if first.setdefault(roles[position], position) == position)

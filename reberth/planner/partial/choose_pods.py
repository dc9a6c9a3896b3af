"""When not every pod can leave: the most at the highest priority, then the most at the next, and so on.

A pod may be able to move only if another does, so a set can have a plan though a part of it has none.
Sets are therefore ruled out by room alone, and each that is left is planned in full.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from operator import le

from reberth.planner.assignment import preemption
from reberth.planner.assignment.assign import dimensions, problem_apart
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.best_first import BestFirst
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.optimize.subset_search import Lot, bulk, have_room, pooled_room, selections
from reberth.planner.partial.subset_review import Screening
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import Problem, TimedOut
from reberth.solver.packing.nodes import nodes_of
from reberth.solver.packing.problem import Row
from reberth.solver.packing.shapes import Shape

Found = tuple[Attempt, list[PlannedMove]]
"""Some of the steps: as a question, and with their targets."""


class Partial:
    def __init__(self, whole: Attempt, screening: Screening, expired: Callable[[], bool]) -> None:
        self._moves = whole.relations.moves
        self._whole = whole.to(
            whole.targets.with_room_for([s.replacement for s in self._moves if s.replacement])
        )
        self._screening, self._expired = screening, expired
        self._plain = set(whole.relations.plain)
        self._certain = [
            p for p, move in enumerate(self._moves) if not move.replacement and self._harmless(p)
        ]
        self._wanting = {p: i for i, p in enumerate(p for p, s in enumerate(self._moves) if s.replacement)}
        self._priorities = sorted({move.pod.priority for move in self._moves}, reverse=True)
        self._to_beat: Row = ()

    def largest(self, work: WorkBudget) -> Found:
        """The greedy try runs whatever the time."""
        best = self._greedy()
        self._to_beat = self._score(best[1])
        for best in self._plans(lambda score: score > self._to_beat, work):
            self._to_beat = self._score(best[1])
        return best

    def as_large(self, moves: Sequence[PlannedMove], work: WorkBudget) -> Iterator[Found]:
        """Other sets with as many pods at each priority."""
        score, known = self._score(moves), {move.pod.uid for move in moves}
        for attempt, found in self._plans(lambda other: other >= score, work):
            if self._score(found) == score and {move.pod.uid for move in found} != known:
                yield attempt, found

    def _score(self, moves: Sequence[PlannedMove]) -> Row:
        counts = Counter(move.pod.priority for move in moves)
        return tuple(counts[priority] for priority in self._priorities)

    def _harmless(self, position: int) -> bool:
        """Whether it makes no difference to the others that this pod leaves, room apart."""
        move = self._moves[position]
        if move.replacement is None and move.pod.terminating:
            return True
        return position in self._plain and not self._whole.rivals and not self._screening.is_rationed(move)

    def _greedy(self) -> Found:
        resources = dimensions([move.pod for move in self._moves])
        moves = sorted(
            self._moves,
            key=lambda s: (-s.pod.priority, [(s.replacement or s.pod).requests.get(r, 0) for r in resources]),
        )
        moves = self._screening.within_rations(moves)
        while True:
            nodes = self._place(moves)
            taken = [move for move in moves if move.pod.uid in nodes or not move.replacement]
            reviewed = self._screening.review(sorted(taken, key=lambda move: move.pod.key))
            attempt = self._whole.of(reviewed.moves)
            position = {move.pod.uid: p for p, move in enumerate(reviewed.moves)}
            order: dict[int, str | None] = {
                p: None
                for p, move in enumerate(reviewed.moves)
                if move.pod.terminating and not move.replacement
            }
            order |= {position[uid]: node for uid, node in nodes.items()}
            order |= {p: None for p in position.values() if p not in order}
            found = in_sequences(attempt.snapshot, attempt.relations, order)
            ways = preemption.ways_around(attempt.snapshot, attempt.rivals, found) if attempt.rivals else []
            blocked = {(blocker.namespace, blocker.pod) for blocker in reviewed.blockers}
            at_fault = [
                move
                for move in taken
                if (move.pod.namespace, move.pod.name) in blocked
                or (move.replacement and any(move.replacement.uid in way for way in ways))
            ]
            if not at_fault:
                return attempt, found
            moves = [move for move in moves if move is not at_fault[-1]]

    def _place(self, moves: Sequence[PlannedMove]) -> dict[str, str]:
        """By the old pod's UID, in the order of the moves, a node for each pod that finds one in its turn."""
        snapshot, targets = self._whole.snapshot, self._whole.targets
        best_first = BestFirst([move.replacement for move in moves if move.replacement], targets)
        with ExitStack() as stack:
            for move in self._moves:
                if move.pod.terminating and not move.replacement:
                    stack.callback(snapshot.remove(move.pod.uid))
            # A terminating pod can go at any moment, so nothing may lean on it.
            return best_first.move_in_turn(
                sorted(moves, key=lambda s: not s.pod.terminating), snapshot, stack
            )

    def _plans(self, wanted: Callable[[Row], bool], work: WorkBudget) -> Iterator[Found]:
        if isinstance(problem := self._problem, TimedOut):
            work.complete = False
            return
        certain = self._score([self._moves[position] for position in self._certain])
        room = pooled_room(problem) or (0,)
        lots, priorities = self._lots(problem, room, work)

        def is_wanted(counts: Row) -> bool:
            more = dict(zip(priorities, counts, strict=True))
            return wanted(tuple(n + more.get(p, 0) for p, n in zip(self._priorities, certain, strict=True)))

        for chosen in selections(lots, room, lambda c: self._may_fit(problem, c, work), is_wanted, work):
            if not work.spend(self._screening.cost + 20 * len(chosen)):
                return
            moves = [self._moves[position] for position in (*self._certain, *chosen)]
            reviewed = self._screening.review(sorted(moves, key=lambda move: move.pod.key))
            attempt = self._whole.of(reviewed.moves)
            if not reviewed.blockers and (found := attempt.within(work)) is not None:
                yield attempt, found

    @cached_property
    def _problem(self) -> Problem | TimedOut:
        return problem_apart(self._whole.snapshot, self._whole.targets, self._whole.relations, self._expired)

    def _may_fit(self, problem: Problem, chosen: list[int], work: WorkBudget) -> bool:
        rationed = [move for p in chosen if self._screening.is_rationed(move := self._moves[p])]
        if rationed and (not work.spend(self._screening.cost) or self._screening.review(rationed).blockers):
            return False
        return have_room(problem, [self._wanting[p] for p in chosen if p in self._wanting], work)

    def _lots(self, problem: Problem, room: Row, work: WorkBudget) -> tuple[list[Lot], list[int]]:
        """Also the priority of each tier."""
        nothing = (0,) * len(room)
        needs = defaultdict(lambda: nothing, {p: problem.needs[pod] for p, pod in self._wanting.items()})
        allowed = dict(zip(self._wanting, problem.allowed or (), strict=True))
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for position in sorted(
            set(range(len(self._moves))).difference(self._certain),
            key=lambda p: (-self._moves[p].pod.priority, bulk(needs[p], room), -len(allowed.get(p) or ()), p),
        ):
            move = self._moves[position]
            if self._harmless(position):
                alike[move.pod.priority, needs[position], allowed[position]].append(position)
            else:
                ration = self._screening.ration(move)
                alike[move.pod.priority, self._whole.role(position), ration].append(position)

        rooms = nodes_of(problem.free).rooms
        lots: list[Lot] = []
        priorities: list[int] = []
        for members in alike.values():
            first, nodes = members[0], allowed.get(members[0]) or frozenset[int]()
            if not work.spend((len(nodes) + len(lots)) // 4):
                break
            shape = Shape(needs[first], nodes, tuple(members))
            places = sum(shape.copies_in(rooms[node]) for node in nodes) if first in allowed else len(members)
            if not places:
                continue
            if (priority := self._moves[first].pod.priority) not in priorities:
                priorities.append(priority)
            after = [
                number
                for number, lot in enumerate(lots if self._harmless(first) else ())
                if lot.tier == len(priorities) - 1
                and all(map(le, lot.need, shape.need))
                and self._harmless(lot.members[0])
                and nodes <= (allowed[lot.members[0]] or frozenset())
            ]
            lots.append(Lot(members[:places], shape.need, len(priorities) - 1, after))
        return lots, priorities

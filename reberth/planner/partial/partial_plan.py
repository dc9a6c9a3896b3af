"""Makes a partial plan: which pods go, where to, and why each of the others stays."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import le

from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.assignment import preemption
from reberth.planner.assignment.assign import dimensions, problem_apart
from reberth.planner.assignment.best_first import BestFirst
from reberth.planner.assignment.doubts import Doubts
from reberth.planner.assignment.explain import left_behind
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.assignment.targets import is_tied
from reberth.planner.assignment.what_if import what_if
from reberth.planner.optimize.gpu_speed import avoid_slower_gpus, slowed
from reberth.planner.optimize.improve import Improver
from reberth.planner.optimize.lasting_targets import avoid_doubtful_nodes, no_more_doubtful
from reberth.planner.optimize.subset_search import AlikePods, have_room, pooled_room, room_share, subsets
from reberth.planner.partial.subset_review import SubsetReviewer
from reberth.planner.result import Plan, PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import Problem, Row, Shape, nodes_of
from reberth.solver.result import Expired, Unsolved

_Choice = tuple[TargetSearch, list[PlannedMove]]
"""A subset of the moves: the search for it, and the moves with their targets."""
_ABOVE_ANY_PRIORITY = 1 << 32


def plan_partial(whole: TargetSearch, doubts: Doubts, reviewer: SubsetReviewer, expired: Expired) -> Plan:
    """Returns the best partial plan. It uses doubtful nodes only where they let more pods move."""
    chooser, work = PodChooser(whole, reviewer, expired), WorkBudget(expired)
    unrestricted, moves = chooser.largest(work)
    search, moves = avoid_doubtful_nodes(unrestricted, moves, doubts, WorkBudget(expired))

    improver = Improver(moves, whole.targets, expired)
    if improver.has_objective:
        improver.consider(search, moves)
        comparing = WorkBudget(expired)
        for other, found in chooser.as_large(moves, comparing):
            restricted, safer = avoid_doubtful_nodes(other, found, doubts, comparing)
            if doubts.count(safer) <= doubts.count(moves):
                improver.consider(restricted, safer)
        if not comparing.complete:
            improver.cut_short()

    best = improver.best
    if slowed(whole.snapshot, best):
        chosen = reviewer.review(sorted(best, key=lambda move: move.pod.key)).moves
        best = avoid_slower_gpus(no_more_doubtful(unrestricted.of(chosen), best, doubts), best, expired)

    moving = {move.pod.uid for move in best}
    rest = [replace(move, sequence=None) for move in whole.relations.moves if move.pod.uid not in moving]
    rest.sort(key=lambda move: (-move.pod.priority, move.pod.key))
    free_to_go = reviewer.within_limits(rest, beside=best)
    free = {move.pod.uid for move in free_to_go}
    claims = Claims(whole.snapshot.objects)
    return Plan(
        best,
        left=[reviewer.objection(move) for move in rest if move.pod.uid not in free]
        + left_behind(best, free_to_go, whole.targets),
        unplaced=[move for move in free_to_go if move.replacement and not is_tied(move.replacement, claims)],
        optimal=work.complete and bool(improver.optimal),
    )


class PodChooser:
    """Chooses the pods that move: the most at the highest priority, then at the next, and so on.

    A pod may be able to move only if another does, so a set can have a plan though a part of it has none.
    Sets are therefore ruled out by room alone, and each that is left is planned in full.

    Gangs' members come before all other pods. The caller has chosen gangs that all have room.
    """

    def __init__(self, whole: TargetSearch, reviewer: SubsetReviewer, expired: Expired) -> None:
        self._moves = whole.relations.moves
        replacements = [move.replacement for move in self._moves if move.replacement]
        self._whole = whole.to(whole.targets.with_room_for(replacements))
        self._reviewer, self._expired = reviewer, expired
        self._plain = set(whole.relations.plain)
        self._certain = [p for p, m in enumerate(self._moves) if not m.replacement and self._independent(p)]
        self._wanting = {p: i for i, p in enumerate(p for p, s in enumerate(self._moves) if s.replacement)}
        self._priorities = sorted({_priority(move) for move in self._moves}, reverse=True)
        self._to_beat: Row = ()

    def largest(self, work: WorkBudget) -> _Choice:
        """Returns the best set of moves found, with its search. A greedy one is made even if time is up."""
        best = self._greedy()
        self._to_beat = self._score(best[1])
        for best in self._plans(lambda score: score > self._to_beat, work):
            self._to_beat = self._score(best[1])
        return best

    def as_large(self, moves: Sequence[PlannedMove], work: WorkBudget) -> Iterator[_Choice]:
        """Yields the other sets of pods that have a plan, and as many pods at each priority as `moves`."""
        score, known = self._score(moves), {move.pod.uid for move in moves}
        for search, found in self._plans(lambda other: other >= score, work):
            if self._score(found) == score and {move.pod.uid for move in found} != known:
                yield search, found

    def _score(self, moves: Sequence[PlannedMove]) -> Row:
        counts = Counter(_priority(move) for move in moves)
        return tuple(counts[priority] for priority in self._priorities)

    def _independent(self, position: int) -> bool:
        """True if this pod's leaving makes no difference to the other pods, room aside."""
        move = self._moves[position]
        if move.replacement is None and move.pod.terminating:
            return True
        return position in self._plain and not self._whole.preemptors and not self._reviewer.is_limited(move)

    def _greedy(self) -> _Choice:
        resources = dimensions(self._whole.targets.ledger, [move.pod for move in self._moves])
        moves = sorted(self._moves, key=lambda move: (-_priority(move), move.size(resources)))
        moves = self._reviewer.within_limits(moves)
        while True:
            nodes = self._place(moves)
            taken = [move for move in moves if move.pod.uid in nodes or not move.replacement]
            reviewed = self._reviewer.review(sorted(taken, key=lambda move: move.pod.key))
            search = self._whole.of(reviewed.moves)
            position = {move.pod.uid: p for p, move in enumerate(reviewed.moves)}
            ending = (m for m in reviewed.moves if m.pod.terminating and not m.replacement)
            order: dict[int, str | None] = {position[move.pod.uid]: None for move in ending}
            order |= {position[uid]: node for uid, node in nodes.items()}
            order |= {p: None for p in position.values() if p not in order}
            found = in_sequences(search.relations, order)
            ways = preemption.ways_to_avoid(search.snapshot, search.preemptors, found)
            blocked = {(blocker.namespace, blocker.pod) for blocker in reviewed.blockers}
            for move in reversed(taken):
                preempted = move.replacement and any(move.replacement.uid in way for way in ways)
                if preempted or (move.pod.namespace, move.pod.name) in blocked:
                    moves = [other for other in moves if other is not move]
                    break
            else:
                return search, found

    def _place(self, moves: Sequence[PlannedMove]) -> dict[str, str]:
        """Returns, in move order and by the old pod's UID, a node for each pod that best fit can place."""
        best_first = BestFirst([move.replacement for move in moves if move.replacement], self._whole.targets)
        leaving = [move.pod for move in self._moves if move.pod.terminating and not move.replacement]
        # A terminating pod can go at any moment, so it moves first, and no other move depends on it.
        in_order = sorted(moves, key=lambda move: not move.pod.terminating)
        with what_if(self._whole.snapshot, gone=leaving) as stack:
            return best_first.move_greedily(in_order, stack)

    def _plans(self, wanted: Callable[[Row], bool], work: WorkBudget) -> Iterator[_Choice]:
        if isinstance(problem := self._problem, Unsolved):
            work.complete = False
            return
        certain = self._score([self._moves[position] for position in self._certain])
        room = pooled_room(problem) or (0,)
        groups, priorities = self._groups(problem, room, work)

        def is_wanted(counts: Row) -> bool:
            more = dict(zip(priorities, counts, strict=True))
            return wanted(tuple(n + more.get(p, 0) for p, n in zip(self._priorities, certain, strict=True)))

        for chosen in subsets(groups, room, lambda c: self._may_fit(problem, c, work), is_wanted, work):
            if not work.spend(self._reviewer.cost + 20 * len(chosen)):
                return
            moves = [self._moves[position] for position in (*self._certain, *chosen)]
            reviewed = self._reviewer.review(sorted(moves, key=lambda move: move.pod.key))
            search = self._whole.of(reviewed.moves)
            if not reviewed.blockers and isinstance(found := search.within(work), list):
                yield search, found

    @cached_property
    def _problem(self) -> Problem | Unsolved:
        return problem_apart(self._whole.targets, self._whole.relations, self._expired)

    def _may_fit(self, problem: Problem, chosen: list[int], work: WorkBudget) -> bool:
        limited = [move for p in chosen if self._reviewer.is_limited(move := self._moves[p])]
        if limited and (not work.spend(self._reviewer.cost) or self._reviewer.review(limited).blockers):
            return False
        return have_room(problem, [self._wanting[p] for p in chosen if p in self._wanting], work)

    def _groups(self, problem: Problem, room: Row, work: WorkBudget) -> tuple[list[AlikePods], list[int]]:
        """Returns the undecided pods in groups of like ones, and the priority of each tier."""
        nothing = (0,) * len(room)
        needs = defaultdict(lambda: nothing, {p: problem.needs[pod] for p, pod in self._wanting.items()})
        allowed = dict(zip(self._wanting, problem.allowed or (), strict=True))
        alike: dict[Hashable, list[int]] = defaultdict(list)

        def rank(p: int) -> tuple[int, tuple[int, Row], int, int]:
            return -_priority(self._moves[p]), room_share(needs[p], room), -len(allowed.get(p) or ()), p

        for position in sorted(set(range(len(self._moves))).difference(self._certain), key=rank):
            move = self._moves[position]
            if self._independent(position):
                alike[_priority(move), needs[position], allowed[position]].append(position)
            else:
                limit_key = self._reviewer.limit_key(move)
                alike[_priority(move), self._whole.role(position), limit_key].append(position)

        rooms = nodes_of(problem.free).rooms
        groups: list[AlikePods] = []
        priorities: list[int] = []
        for members in alike.values():
            first, nodes = members[0], allowed.get(members[0]) or frozenset[int]()
            if not work.spend((len(nodes) + len(groups)) // 4):
                break
            shape = Shape(needs[first], nodes, tuple(members))
            places = sum(shape.copies_in(rooms[node]) for node in nodes) if first in allowed else len(members)
            if not places:
                continue
            if (priority := _priority(self._moves[first])) not in priorities:
                priorities.append(priority)
            after = [
                number
                for number, group in enumerate(groups if self._independent(first) else ())
                if group.tier == len(priorities) - 1
                and all(map(le, group.need, shape.need))
                and self._independent(group.members[0])
                and nodes <= (allowed[group.members[0]] or frozenset())
            ]
            groups.append(AlikePods(members[:places], shape.need, len(priorities) - 1, after))
        return groups, priorities


def _priority(move: PlannedMove) -> int:
    return _ABOVE_ANY_PRIORITY if move.gang else move.pod.priority

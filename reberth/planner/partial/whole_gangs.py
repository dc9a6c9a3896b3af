"""Makes a partial plan in which each gang goes whole, or stays whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.placement.rules.volumes.claims import Claims
from reberth.planner.assignment.doubts import Doubts
from reberth.planner.assignment.explain import explain
from reberth.planner.assignment.targets import is_tied
from reberth.planner.assignment.what_if import after_moves
from reberth.planner.eligibility.gangs.review import for_whole_gangs
from reberth.planner.gangs.explain import for_members
from reberth.planner.gangs.layouts import Layout, Layouts
from reberth.planner.partial.partial_plan import PodChooser, plan_partial
from reberth.planner.partial.subset_review import SubsetReviewer
from reberth.planner.result import Plan, PlannedMove, blocker
from reberth.planner.work_budget import WorkBudget
from reberth.solver.result import Expired

_Score = tuple[int, ...]
"""How many pods leave the drained nodes at each priority, then minus how many others restart."""


class _Choice(NamedTuple):
    score: _Score
    layouts: Layouts
    """For the gangs that go, and all pods that are in no gang."""
    layout: Layout


def plan_whole_gangs(everyone: Layouts, doubts: Doubts, reviewer: SubsetReviewer, expired: Expired) -> Plan:
    """Returns the best partial plan. Of those that move as many pods, it has the fewest restarts."""
    work, best, alone = WorkBudget(expired), None, everyone
    if everyone.restarts:
        best = _GangChooser(everyone, reviewer, work).best()
        alone = everyone.of([move for move in everyone.moves if not move.gang])
    choices = [(best.layouts, best.layout)] if best else []
    for layouts, layout in (*choices, (alone, alone.home)):
        with layouts.searching(layout) as search:
            plan = plan_partial(search, doubts, reviewer, expired)
            if _has_all_members(plan.moves, search.relations.moves):
                return _with_gangs_left(
                    replace(plan, optimal=plan.optimal and work.complete), everyone, reviewer
                )
        work.complete = False  # the time ran out
    raise AssertionError("a plan without gangs splits none")


class _GangChooser:
    """Chooses the gangs that go and their domains, by branch and bound. `PodChooser` adds the other pods."""

    def __init__(self, everyone: Layouts, reviewer: SubsetReviewer, work: WorkBudget) -> None:
        self._everyone, self._reviewer, self._work = everyone, reviewer, work
        self._sources = set(everyone.request.nodes)
        self._priorities = sorted({move.pod.priority for move in everyone.moves}, reverse=True)
        self._alone = [move for move in everyone.moves if not move.gang]
        gangs, gpus = _by_gang(everyone.moves), everyone.snapshot.ledger.gpus

        def rank(own: list[PlannedMove]) -> tuple[int, float, int]:
            size = sum(gpus(move.pod.requests) for move in own) / len(own)
            return -max(move.pod.priority for move in own), size, -self._score(own)[-1]

        self._gangs = sorted(gangs, key=rank)
        self._best: _Choice | None = None

    def best(self) -> _Choice | None:
        """Returns the best choice. The first that it tries takes, in turn, each gang that has room."""
        pending: list[tuple[list[PlannedMove], int]] = [([], 0)]
        while pending and (self._best is None or self._work.spend(len(self._everyone.moves))):
            taken, decided = pending.pop()
            most = self._score([*taken, *chain(*self._gangs[decided:]), *self._alone])
            if self._best and (*most[:-1], self._score(taken)[-1]) <= self._best.score:
                continue
            if decided == len(self._gangs):
                self._add_other_pods(taken, most)
                continue
            pending.append((taken, decided + 1))
            more = [*taken, *self._gangs[decided]]
            if not self._reviewer.review(more).blockers and next(self._with_room(more), None):
                pending.append((more, decided + 1))
        return self._best

    def _with_room(self, members: list[PlannedMove]) -> Iterator[Layout]:
        """Yields each layout in which these gangs have room, if no other pod moves."""
        layouts, work = (
            self._everyone.of(members),
            self._work if self._best else WorkBudget(self._work.expired),
        )
        for layout in chain([layouts.home], layouts.elsewhere(lambda: not work.spend(len(members)))):
            with layouts.searching(layout) as search:
                found = search.within(work) if members else []
            if isinstance(found, list):
                yield layout
        self._work.complete &= work.complete

    def _add_other_pods(self, members: list[PlannedMove], most: _Score) -> None:
        layouts = self._everyone.of([*members, *self._alone])
        for layout in self._with_room(members):
            with layouts.searching(layout) as search:
                moves = PodChooser(search, self._reviewer, self._work.expired).largest(self._work)[1]
            score = self._score(moves)
            if not _has_all_members(moves, search.relations.moves):
                self._work.complete = False
            elif self._best is None or score > self._best.score:
                self._best = _Choice(score, layouts, layout)
            if score == most or not self._work.spend(self._reviewer.cost + 20 * len(moves)):
                return

    def _score(self, moves: Sequence[PlannedMove]) -> _Score:
        counts = Counter(move.pod.priority for move in moves if move.pod.node in self._sources)
        gangs = {move.unit: move.gang for move in moves if move.gang}.values()
        others = sum(pod.node not in self._sources for gang in gangs for pod in gang.running)
        return *(counts[priority] for priority in self._priorities), -others


def _by_gang(moves: Sequence[PlannedMove]) -> list[list[PlannedMove]]:
    gangs = defaultdict(list)
    for move in (move for move in moves if move.gang):
        gangs[move.unit].append(move)
    return list(gangs.values())


def _has_all_members(chosen: Sequence[PlannedMove], wanted: Sequence[PlannedMove]) -> bool:
    return sum(move.gang is not None for move in chosen) == sum(move.gang is not None for move in wanted)


def _with_gangs_left(plan: Plan, everyone: Layouts, reviewer: SubsetReviewer) -> Plan:
    """Returns the plan with a blocker for each member, of the gangs that stay, that would have to move."""
    going, claims = {move.unit for move in plan.moves}, Claims(everyone.snapshot.objects)
    left, unplaced = list(plan.left), list(plan.unplaced)
    for own in (own for own in _by_gang(everyone.moves) if own[0].unit not in going):
        pods = {(move.pod.namespace, move.pod.name) for move in own}
        blockers = reviewer.review([*plan.moves, *own]).blockers
        if limited := [found for found in blockers if (found.namespace, found.pod) in pods]:
            left += limited
            continue
        left += _without_room(everyone.of(own), plan.moves)
        if not any(is_tied(move.replacement or move.pod, claims) for move in own):
            unplaced += own
    return replace(plan, left=left, unplaced=unplaced)


def _without_room(gang: Layouts, moved: Sequence[PlannedMove]) -> list[Blocker]:
    with after_moves(gang.snapshot, moved), gang.searching(gang.home) as search:
        found = for_members([one for one in explain(search.relations, search.targets) if one.pod], gang)
    if found:
        return for_whole_gangs(found, gang.moves)
    message = (
        f"stays with {gang.restarts[0].gang.title}, since no plan was found in which all of that leaves too. "
        "Add a node, or free some room."
    )
    return [blocker(move.pod, Reason.NO_PLACEMENT, message) for move in gang.moves]

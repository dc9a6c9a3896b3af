"""Betters a plan that exists: as many pods as can go to preferred nodes, and then the fewest nodes."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import chain

from reberth.api.nodedrain import Objective
from reberth.planner.assignment.assign import problem_apart
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.targets import Targets
from reberth.planner.optimize.fewest_nodes import on_fewer_nodes, receivers
from reberth.planner.optimize.subset_search import Lot, bulk, have_room, pooled_room, selections
from reberth.planner.request import MovePolicy
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import TimedOut


class Improver:
    """Keeps the best plan that it has seen. Between equals, the first stays."""

    def __init__(
        self, moves: list[PlannedMove], targets: Targets, policy: MovePolicy, expired: Callable[[], bool]
    ) -> None:
        self.best = moves
        self._preferred = {targets.names[index] for index in targets.preferred}
        self._fewest = policy.objective == Objective.FEWEST_NODES
        self._may_be_partial = policy.allow_partial
        self._preferring, self._gathering = WorkBudget(expired), WorkBudget(expired)

    @property
    def has_aim(self) -> bool:
        return self._fewest or bool(self._preferred)

    @property
    def optimal(self) -> bool | None:
        """For a plan that moves every pod that can move."""
        if self._fewest:
            return self._preferring.complete and self._gathering.complete
        return self._may_be_partial or None

    def cut_short(self) -> None:
        """Notes that there are plans which it was not shown."""
        self._gathering.complete = False

    def consider(self, attempt: Attempt, moves: list[PlannedMove]) -> None:
        """Looks through the plans for these steps, of which one is given."""
        self._offer(moves)
        if not self._preferred:
            if self._fewest:
                self._offer(on_fewer_nodes(attempt, receivers(self.best), self._gathering))
            return
        better = self._confinements(attempt, self._preferring, beyond=1)
        deque(better, maxlen=0)  # each has been offered on the way
        if not self._fewest:
            return
        kept = [s.replacement.uid for s in self.best if s.replacement and s.target in self._preferred]
        own = {move.pod.uid for move in moves} == {move.pod.uid for move in self.best}
        first = [attempt.to(attempt.targets.confining(kept))] if own else []
        for confined in chain(first, self._confinements(attempt, self._gathering, beyond=0)):
            self._offer(on_fewer_nodes(confined, receivers(self.best), self._gathering))

    def _confinements(self, attempt: Attempt, work: WorkBudget, *, beyond: int) -> Iterator[Attempt]:
        """The ways to keep to preferred nodes as many pods as the best plan has there, and `beyond` more.

        Room on those nodes rules most out. One that would beat the best plan is also planned in full.
        """
        wanting = [(p, s.replacement) for p, s in enumerate(attempt.relations.moves) if s.replacement]
        size = len(attempt.targets.preferred) + len(wanting)
        if len(wanting) < self._rank(self.best)[0] + beyond or not work.spend(5 * size):
            return
        preferred = attempt.targets.only(attempt.targets.preferred)
        problem = problem_apart(attempt.snapshot, preferred, attempt.relations, lambda: not work.spend(size))
        if isinstance(problem, TimedOut):
            return

        def confining(pods: list[int]) -> Attempt:
            return attempt.to(attempt.targets.confining(wanting[pod][1].uid for pod in pods))

        def fits(pods: list[int]) -> bool:
            if not have_room(problem, pods, work):
                return False
            if len(pods) <= self._rank(self.best)[0]:
                return True
            confined = confining(pods)
            moves = confined.to(self._near(confined.targets)).within(work) or confined.within(work)
            self._offer(moves)
            return moves is not None

        alike, room = defaultdict(list), pooled_room(problem)
        for pod in sorted(range(len(wanting)), key=lambda pod: bulk(problem.needs[pod], room)):
            alike[attempt.role(wanting[pod][0])].append(pod)
        lots = [Lot(members, problem.needs[members[0]]) for members in alike.values()]
        lots = [lot for lot in lots if have_room(problem, lot.members[:1], work)]
        chosen = selections(lots, room, fits, lambda n: sum(n) >= self._rank(self.best)[0] + beyond, work)
        yield from map(confining, chosen)

    def _near(self, targets: Targets) -> Targets:
        """The preferred nodes and those of the best plan. They are usually enough, and far fewer."""
        names = self._preferred.union(move.target for move in self.best if move.target)
        return targets.only(index for index, name in enumerate(targets.names) if name in names)

    def _offer(self, moves: list[PlannedMove] | None) -> None:
        if moves is not None and self._rank(moves) > self._rank(self.best):
            self.best = moves

    def _rank(self, moves: list[PlannedMove]) -> tuple[int, int]:
        return sum(move.target in self._preferred for move in moves), -receivers(moves) if self._fewest else 0

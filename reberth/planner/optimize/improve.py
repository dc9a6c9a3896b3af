"""Improves a plan: first the most pods on preferred nodes, and then the fewest receiving nodes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from reberth.api.nodedrain import Objective
from reberth.planner.assignment.assign import problem_apart
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.assignment.targets import Targets
from reberth.planner.optimize.fewest_nodes import on_fewer_nodes, receivers
from reberth.planner.optimize.subset_search import AlikePods, have_room, pooled_room, room_share, subsets
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.result import Expired, Unsolved


class Improver:
    """Seeks the plan with most pods on preferred nodes, then fewest nodes if asked. Ties keep the first."""

    def __init__(self, moves: list[PlannedMove], targets: Targets, expired: Expired) -> None:
        self.best = moves
        self._preferred = targets.preferred_names()
        self._fewest = targets.request.policy.objective == Objective.FEWEST_NODES
        self.has_objective = self._fewest or bool(self._preferred)
        self._may_be_partial = targets.request.policy.allow_partial
        self._preferred_work, self._fewest_work = WorkBudget(expired), WorkBudget(expired)

    @property
    def optimal(self) -> bool | None:
        """True if no plan for these pods can be better. None unless FewestNodes or allowPartial is set."""
        if self._fewest:
            return self._preferred_work.complete and self._fewest_work.complete
        return self._may_be_partial or None

    def cut_short(self) -> None:
        """Records that some plans were never considered, so that the best is not proven optimal."""
        self._fewest_work.complete = False

    def consider(self, search: TargetSearch, moves: list[PlannedMove]) -> None:
        """Looks for better targets than `moves` for the same pods, and keeps the best plan so far."""
        self._offer(moves)
        if not self._preferred:
            if self._fewest:
                self._offer(on_fewer_nodes(search, receivers(self.best), self._fewest_work))
            return
        for _ in self._confinements(search, self._preferred_work, beyond=1):
            pass  # each better plan is offered as it is found
        if not self._fewest:
            return
        kept = [s.replacement.uid for s in self.best if s.replacement and s.target in self._preferred]
        own = {move.pod.uid for move in moves} == {move.pod.uid for move in self.best}
        first = [search.to(search.targets.confining(kept))] if own else []
        for confined in chain(first, self._confinements(search, self._fewest_work, beyond=0)):
            self._offer(on_fewer_nodes(confined, receivers(self.best), self._fewest_work))

    def _confinements(self, search: TargetSearch, work: WorkBudget, *, beyond: int) -> Iterator[TargetSearch]:
        """Yields searches that confine to preferred nodes at least `beyond` more pods than `best` has there.

        Room on those nodes rules most out. One that would beat the best plan is planned to replace it.
        """
        wanting = [(p, s.replacement) for p, s in enumerate(search.relations.moves) if s.replacement]
        size = len(search.targets.preferred) + len(wanting)
        if len(wanting) < self._rank(self.best)[0] + beyond or not work.spend(5 * size):
            return
        preferred = search.targets.only(search.targets.preferred)
        problem = problem_apart(preferred, search.relations, lambda: not work.spend(size))
        if isinstance(problem, Unsolved):
            return

        def confining(pods: list[int]) -> TargetSearch:
            return search.to(search.targets.confining(wanting[pod][1].uid for pod in pods))

        def fits(pods: list[int]) -> bool:
            if not have_room(problem, pods, work):
                return False
            if len(pods) <= self._rank(self.best)[0]:
                return True
            confined = confining(pods)
            for trial in (confined.to(self._near(confined.targets)), confined):
                if isinstance(moves := trial.within(work), list):
                    self._offer(moves)
                    return True
            return False

        alike, room = defaultdict(list), pooled_room(problem)
        for pod in sorted(range(len(wanting)), key=lambda pod: room_share(problem.needs[pod], room)):
            alike[search.role(wanting[pod][0])].append(pod)
        groups = [AlikePods(members, problem.needs[members[0]]) for members in alike.values()]
        groups = [group for group in groups if have_room(problem, group.members[:1], work)]
        chosen = subsets(groups, room, fits, lambda n: sum(n) >= self._rank(self.best)[0] + beyond, work)
        yield from map(confining, chosen)

    def _near(self, targets: Targets) -> Targets:
        """Narrows the targets to preferred nodes and the best plan's: usually enough, and far fewer."""
        names = self._preferred.union(move.target for move in self.best if move.target)
        return targets.only(index for index, name in enumerate(targets.names) if name in names)

    def _offer(self, moves: list[PlannedMove] | None) -> None:
        if moves is not None and self._rank(moves) > self._rank(self.best):
            self.best = moves

    def _rank(self, moves: list[PlannedMove]) -> tuple[int, int]:
        return sum(move.target in self._preferred for move in moves), -receivers(moves) if self._fewest else 0

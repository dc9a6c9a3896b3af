"""Betters a plan that exists: as many pods as can go to preferred nodes, and then the fewest nodes."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import chain

from reberth.api.nodedrain import NodeDrainSpec, Objective
from reberth.planner.assignment.assign import problem_apart
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.work_budget import Effort
from reberth.planner.optimize.fewest_nodes import on_fewer_nodes, receivers
from reberth.planner.result import Step
from reberth.solver.packing import TimedOut
from reberth.planner.optimize.subset_search import Lot, bulk, have_room, pooled_room, selections
from reberth.planner.assignment.targets import Targets


class Improver:
    """Keeps the best plan that it has seen. Between equals, the first stays."""

    def __init__(
        self, steps: list[Step], targets: Targets, spec: NodeDrainSpec, expired: Callable[[], bool]
    ) -> None:
        self.best = steps
        self._preferred = {targets.names[index] for index in targets.preferred}
        self._fewest = spec.objective == Objective.FEWEST_NODES
        self._may_be_partial = spec.allow_partial
        self._preferring, self._gathering = Effort(expired), Effort(expired)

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

    def consider(self, attempt: Attempt, steps: list[Step]) -> None:
        """Looks through the plans for these steps, of which one is given."""
        self._offer(steps)
        if not self._preferred:
            if self._fewest:
                self._offer(on_fewer_nodes(attempt, receivers(self.best), self._gathering))
            return
        better = self._confinements(attempt, self._preferring, beyond=1)
        deque(better, maxlen=0)  # each has been offered on the way
        if not self._fewest:
            return
        kept = [s.replacement.uid for s in self.best if s.replacement and s.target in self._preferred]
        own = {step.pod.uid for step in steps} == {step.pod.uid for step in self.best}
        first = [attempt.to(attempt.targets.confining(kept))] if own else []
        for confined in chain(first, self._confinements(attempt, self._gathering, beyond=0)):
            self._offer(on_fewer_nodes(confined, receivers(self.best), self._gathering))

    def _confinements(self, attempt: Attempt, effort: Effort, *, beyond: int) -> Iterator[Attempt]:
        """The ways to keep to preferred nodes as many pods as the best plan has there, and `beyond` more.

        Room on those nodes rules most out. One that would beat the best plan is also planned in full.
        """
        wanting = [(p, s.replacement) for p, s in enumerate(attempt.relations.steps) if s.replacement]
        size = len(attempt.targets.preferred) + len(wanting)
        if len(wanting) < self._rank(self.best)[0] + beyond or not effort.spend(5 * size):
            return
        preferred = attempt.targets.only(attempt.targets.preferred)
        problem = problem_apart(attempt.world, preferred, attempt.relations, lambda: not effort.spend(size))
        if isinstance(problem, TimedOut):
            return

        def confining(pods: list[int]) -> Attempt:
            return attempt.to(attempt.targets.confining(wanting[pod][1].uid for pod in pods))

        def fits(pods: list[int]) -> bool:
            if not have_room(problem, pods, effort):
                return False
            if len(pods) <= self._rank(self.best)[0]:
                return True
            confined = confining(pods)
            steps = confined.to(self._near(confined.targets)).within(effort) or confined.within(effort)
            self._offer(steps)
            return steps is not None

        alike, room = defaultdict(list), pooled_room(problem)
        for pod in sorted(range(len(wanting)), key=lambda pod: bulk(problem.needs[pod], room)):
            alike[attempt.role(wanting[pod][0])].append(pod)
        lots = [Lot(members, problem.needs[members[0]]) for members in alike.values()]
        lots = [lot for lot in lots if have_room(problem, lot.members[:1], effort)]
        chosen = selections(lots, room, fits, lambda n: sum(n) >= self._rank(self.best)[0] + beyond, effort)
        yield from map(confining, chosen)

    def _near(self, targets: Targets) -> Targets:
        """The preferred nodes and those of the best plan. They are usually enough, and far fewer."""
        names = self._preferred.union(step.target for step in self.best if step.target)
        return targets.only(index for index, name in enumerate(targets.names) if name in names)

    def _offer(self, steps: list[Step] | None) -> None:
        if steps is not None and self._rank(steps) > self._rank(self.best):
            self.best = steps

    def _rank(self, steps: list[Step]) -> tuple[int, int]:
        return sum(step.target in self._preferred for step in steps), -receivers(steps) if self._fewest else 0

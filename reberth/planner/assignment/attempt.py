"""One try at giving every step a target and a turn, such that no replacement is preempted."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import World
from reberth.planner.assignment import preemption
from reberth.planner.work_budget import Effort
from reberth.planner.assignment.order import find_route
from reberth.planner.result import Step
from reberth.planner.assignment.relations import Relations
from reberth.solver.packing import Impossible, TimedOut
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.assignment.targets import Targets


@dataclass(frozen=True)
class Attempt:
    """Running it leaves the world as it was."""

    world: World
    targets: Targets
    relations: Relations
    rivals: Sequence[PodInfo]

    def to(self, targets: Targets) -> "Attempt":
        return replace(self, targets=targets)

    def of(self, steps: Sequence[Step]) -> "Attempt":
        return replace(self, relations=Relations(self.world, steps))

    def run(self, expired: Callable[[], bool]) -> list[Step] | Targets | None:
        """The steps; the targets with which it is proven that there are none; or None when time ran out."""
        options, refuted = [self.targets], self.targets
        while options:
            option = options.pop()
            route = find_route(self.world, option, self.relations, expired)
            if isinstance(route, TimedOut):
                return None
            if isinstance(route, Impossible):
                refuted = option if refuted is self.targets else refuted
                continue
            nodes = {position: None if i is None else option.names[i] for position, i in route.items()}
            steps = in_sequences(self.world, self.relations, nodes)
            ways = preemption.ways_around(self.world, self.rivals, steps) if self.rivals else []
            if not ways:
                return steps
            if expired():
                return None
            options += [option.barring(way) for way in reversed(ways)]
        return refuted

    def within(self, effort: Effort) -> list[Step] | None:
        nodes, pods = len(self.targets.names), len(self.relations.steps)
        ordered = pods - len(self.relations.plain)
        kinds = len({self.relations.kinds[position] for group in self.relations.groups for position in group})
        if not effort.spend(50 + (2 + kinds) * nodes + 5 * pods + 40 * ordered):
            return None
        found = self.run(effort.clock(10 + nodes + pods + 5 * ordered, free_looks=2 * ordered))
        return found if isinstance(found, list) else None

    def role(self, position: int) -> Hashable:
        """Steps of one role can take each other's place in any plan."""
        step = self.relations.steps[position]
        if self.rivals or (self.relations.behind and step.sequence is not None):
            return position
        allowed = self.targets.allowed(step.replacement) if step.replacement else None
        source = None if position in self.relations.plain else step.pod.node
        return self.relations.kinds[position], allowed, source

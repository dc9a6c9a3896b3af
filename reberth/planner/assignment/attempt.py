"""One try at giving every step a target and a turn, such that no replacement is preempted."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.order import find_route
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.assignment.targets import Targets
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.packing import Impossible, TimedOut


@dataclass(frozen=True)
class Attempt:
    """Running it leaves the world as it was."""

    snapshot: Snapshot
    targets: Targets
    relations: Relations
    rivals: Sequence[PodInfo]

    def to(self, targets: Targets) -> "Attempt":
        return replace(self, targets=targets)

    def of(self, moves: Sequence[PlannedMove]) -> "Attempt":
        return replace(self, relations=Relations(self.snapshot, moves))

    def run(self, expired: Callable[[], bool]) -> list[PlannedMove] | Targets | None:
        """The steps; the targets with which it is proven that there are none; or None when time ran out."""
        options, refuted = [self.targets], self.targets
        while options:
            option = options.pop()
            route = find_route(self.snapshot, option, self.relations, expired)
            if isinstance(route, TimedOut):
                return None
            if isinstance(route, Impossible):
                refuted = option if refuted is self.targets else refuted
                continue
            nodes = {position: None if i is None else option.names[i] for position, i in route.items()}
            moves = in_sequences(self.snapshot, self.relations, nodes)
            ways = preemption.ways_around(self.snapshot, self.rivals, moves) if self.rivals else []
            if not ways:
                return moves
            if expired():
                return None
            options += [option.barring(way) for way in reversed(ways)]
        return refuted

    def within(self, work: WorkBudget) -> list[PlannedMove] | None:
        nodes, pods = len(self.targets.names), len(self.relations.moves)
        ordered = pods - len(self.relations.plain)
        kinds = len({self.relations.kinds[position] for group in self.relations.groups for position in group})
        if not work.spend(50 + (2 + kinds) * nodes + 5 * pods + 40 * ordered):
            return None
        found = self.run(work.clock(10 + nodes + pods + 5 * ordered, free_looks=2 * ordered))
        return found if isinstance(found, list) else None

    def role(self, position: int) -> Hashable:
        """Steps of one role can take each other's place in any plan."""
        move = self.relations.moves[position]
        if self.rivals or (self.relations.behind and move.sequence is not None):
            return position
        allowed = self.targets.allowed(move.replacement) if move.replacement else None
        source = None if position in self.relations.plain else move.pod.node
        return self.relations.kinds[position], allowed, source

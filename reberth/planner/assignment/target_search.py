"""Searches for a target for every move, and an order of the moves, such that no replacement is preempted."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.order import find_assignment
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.sequences import in_sequences
from reberth.planner.assignment.targets import Targets
from reberth.planner.result import PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.result import Expired, Unsolved


@dataclass(frozen=True)
class TargetSearch:
    """Some moves and the nodes that they may use. Running the search leaves the snapshot as it was."""

    snapshot: Snapshot
    targets: Targets
    relations: Relations
    preemptors: Sequence[PodInfo] = ()

    def to(self, targets: Targets) -> "TargetSearch":
        """Returns the search for the same moves to other targets."""
        return replace(self, targets=targets)

    def of(self, moves: Sequence[PlannedMove]) -> "TargetSearch":
        """Returns the search for other moves to the same targets."""
        return replace(self, relations=Relations(self.snapshot, moves))

    def run(self, expired: Expired) -> tuple[list[PlannedMove] | Unsolved, Targets]:
        """Returns the moves, placed and sequenced, and the targets by which `explain` words a refusal.

        Those targets carry the exclusions, if any, that were added to avoid a preemption.
        """
        options, refuted = [self.targets], self.targets
        while options:
            option = options.pop()
            found = find_assignment(option, self.relations, expired)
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
        """Runs the search, and charges it to the work budget."""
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

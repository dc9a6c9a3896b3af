"""Checks a solver's solution, which fits by room, against every other rule in each state on its way."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as with_fields
from itertools import count

from msgspec.structs import replace

from reberth.planner.assignment import preemption
from reberth.planner.assignment.sequences import in_waves
from reberth.planner.assignment.what_if import after_moves, make_way, what_if
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.result import Plan, PlannedMove
from reberth.solver.min_moves.order import in_order
from reberth.solver.min_moves.problem import MoveRules, PodNeeds, Relocation, RoomGoal, RunningPod, Solution
from reberth.solver.result import Expired, Unsolved

_MOST_ORDERS = 300


class Validator(MoveRules[Plan]):
    """Tells the solver which pods may move, and checks its solutions against the fit rules and the goal."""

    def __init__(self, movable: MovablePods, goal: RoomGoal) -> None:
        self.movable, self.snapshot, self.goal = movable, movable.snapshot, goal
        self._stuck: dict[str, bool] = {}

    def ending(self, plan: Solution, moved: Sequence[PlannedMove]) -> Plan | None:
        """Returns the rest of the plan, given a snapshot with `moved` made, or None if the goal is missed."""
        names = self.movable.targets.names
        if self.movable.wanting:
            node = names[plan.nodes[0]]
            return None if self.snapshot.misfit(self.movable.wanting[0], node) else Plan([], cleared=(node,))
        cleared = sorted({relocation.pod.node for relocation in plan.moves}.intersection(plan.emptied))
        return Plan([], cleared=tuple(names[node] for node in cleared))

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        return self.movable.pods_on(node)

    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        return self.movable.needs_of(pod)

    def may_move_together(self, pods: Sequence[RunningPod]) -> bool:
        return not self.movable.review(pod.key for pod in pods).blockers

    def interacting(self, moved: Sequence[RunningPod]) -> Iterable[RunningPod]:
        new = [*self.movable.wanting, *(self.movable.moves[pod.key].replacement for pod in moved)]
        return [other for pod in new if pod for other in self.movable.neighbours(pod)]

    def validate(self, plan: Solution) -> Plan | None:
        reviewed = self.movable.review(relocation.pod.key for relocation in plan.moves)
        positions = {move.pod.uid: index for index, move in enumerate(reviewed.moves)}
        moved = self._in_order(sorted(plan.moves, key=lambda relocation: positions[relocation.pod.key]))
        if moved is None:
            return None
        with after_moves(self.snapshot, moved):
            ending = self.ending(plan, moved)
        if ending is None or self._is_preempted([*moved, *ending.moves], ending.cleared):
            return None
        sequences = {move.pod.uid: move.sequence for move in reviewed.moves}
        moves = [with_fields(move, sequence=sequences[move.pod.uid]) for move in (*moved, *ending.moves)]
        return Plan(moves, reviewed.warnings, cleared=ending.cleared)

    def finished(self, plan: Plan, *, optimal: bool) -> Plan:
        """Returns the plan with its moves grouped into waves, and marked as proven optimal or not."""
        return with_fields(plan, moves=in_waves(self.snapshot, plan.moves), optimal=optimal)

    def limited(self, steps: int) -> Expired:
        """Returns a callback that is true after `steps` calls, and then marks the search inconclusive."""
        clock = count()

        def expired() -> bool:
            over = next(clock) >= steps
            self.inconclusive |= over
            return over

        return expired

    def _in_order(self, relocations: Sequence[Relocation]) -> list[PlannedMove] | None:
        names = self.movable.targets.names
        moves = {r: with_fields(self.movable.moves[r.pod.key], target=names[r.target]) for r in relocations}

        def may_follow(done: Sequence[Relocation], relocation: Relocation) -> bool:
            move = moves[relocation]
            with after_moves(self.snapshot, [moves[earlier] for earlier in done]) as stack:
                stack.callback(make_way(self.snapshot, move))
                return self.snapshot.misfit(move.replacement or move.pod, names[relocation.target]) is None

        new = [move.replacement for move in moves.values() if move.replacement]
        check = may_follow if any(map(self.snapshot.depends_on_neighbours, new)) else None
        ordered = in_order(self.goal.free, relocations, self.limited(_MOST_ORDERS), check)
        return None if isinstance(ordered, Unsolved) else [moves[relocation] for relocation in ordered]

    def _is_preempted(self, moves: Sequence[PlannedMove], cleared: Sequence[str]) -> bool:
        """True if a replacement would be preempted, once a Defrag's waiting pod has the cleared node."""
        lowest = min((move.replacement.priority for move in moves if move.replacement), default=None)
        preemptors = [] if lowest is None else preemption.contenders(self.snapshot, lowest)
        arrived = [replace(pod, node=node) for pod, node in zip(self.movable.wanting, cleared, strict=False)]
        for waiting in preemptors:
            with what_if(self.snapshot, bound=arrived):
                if not preemption.ways_to_avoid(self.snapshot, [waiting], moves):
                    continue
            if waiting.uid not in self._stuck:
                self._stuck[waiting.uid] = preemption.is_stuck(self.snapshot, waiting)
            if self._stuck[waiting.uid]:
                return True
        return False

"""Checks a solver's solution, which fits by room, against every other rule in each state on its way."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as with_fields
from itertools import count

from msgspec.structs import replace

from reberth.planner.assignment import preemption
from reberth.planner.assignment.device_order import endangered, have_devices
from reberth.planner.assignment.doubts import placements_of
from reberth.planner.assignment.sequences import in_waves
from reberth.planner.assignment.what_if import after_moves, make_way, what_if
from reberth.planner.gangs.members import with_all_members
from reberth.planner.make_room.candidates import MovablePods
from reberth.planner.result import Plan, PlannedMove
from reberth.solver.min_moves.order import in_order
from reberth.solver.min_moves.problem import (
    Cost,
    Group,
    MoveRules,
    PodNeeds,
    RoomGoal,
    RunningPod,
    Solution,
    Step,
)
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

    def moves_in(self, step: Step) -> list[PlannedMove]:
        """Returns the step's moves, with their targets."""
        moves, names = self.movable.moves, self.movable.targets.names
        return [with_fields(moves[move.pod.key], target=names[move.target]) for move in step.moves]

    def pods_on(self, node: int) -> Sequence[RunningPod]:
        return self.movable.pods_on(node)

    def needs_of(self, pod: RunningPod) -> PodNeeds | None:
        return self.movable.needs_of(pod)

    def group_of(self, pod: RunningPod) -> Group | None:
        return self.movable.group_of(pod)

    def likely_cost(self, pods: Sequence[RunningPod]) -> Cost:
        return self.movable.likely_cost(pods)

    def may_move_together(self, pods: Sequence[RunningPod]) -> bool:
        return not self.movable.review(pod.key for pod in pods).blockers

    def interacting(self, moved: Sequence[RunningPod]) -> Iterable[RunningPod]:
        new = [*self.movable.wanting, *(self.movable.moves[pod.key].replacement for pod in moved)]
        return [other for pod in new if pod for other in self.movable.neighbours(pod)]

    def validate(self, plan: Solution) -> Plan | None:
        reviewed = self.movable.review(relocation.pod.key for relocation in plan.moves)
        positions = {move.pod.uid: index for index, move in enumerate(reviewed.moves)}
        moved = self._in_order(sorted(plan.steps, key=lambda step: positions[step.moves[0].pod.key]))
        if moved is None:
            return None
        with after_moves(self.snapshot, moved):
            ending = self.ending(plan, moved)
        if ending is None or self._is_preempted([*moved, *ending.moves], ending.cleared):
            return None
        if self._strands_a_member([*moved, *ending.moves]):
            self.inconclusive = True  # it might have restarted before the pod that it depends on moved
            return None
        sequences = {move.pod.uid: move.sequence for move in reviewed.moves}
        moves = [with_fields(move, sequence=sequences[move.pod.uid]) for move in (*moved, *ending.moves)]
        if not self.can_be_held(moves, ending.cleared):
            return None
        return Plan(moves, reviewed.warnings, cleared=ending.cleared)

    def finished(self, plan: Plan, *, optimal: bool) -> Plan:
        """Returns the plan with its moves grouped into waves, and marked as proven optimal or not."""
        moves = in_waves(self.snapshot, plan.moves)
        assert moves is not None, "it has been validated"
        return with_fields(plan, moves=moves, optimal=optimal)

    def can_be_held(self, moves: Sequence[PlannedMove], cleared: Sequence[str]) -> bool:
        """True unless a pod could take the DRA devices of one that arrives later, a waiting one included."""
        if not self.snapshot.demands.needs_search:
            return True
        waiting = list(zip(self.movable.wanting, cleared, strict=False))
        at_risk = endangered(self.snapshot, placements_of(moves), waiting)
        if at_risk or in_waves(self.snapshot, moves) is None:
            self.inconclusive = True  # with luck in the scheduler's choice, the plan would have worked
            return False
        return True

    def limited(self, steps: int) -> Expired:
        """Returns a callback that is true after `steps` calls, and then marks the search inconclusive."""
        clock = count()

        def expired() -> bool:
            over = next(clock) >= steps
            self.inconclusive |= over
            return over

        return expired

    def _in_order(self, steps: Sequence[Step]) -> list[PlannedMove] | None:
        snapshot, moves = self.snapshot, {step: self.moves_in(step) for step in steps}

        def may_follow(done: Sequence[Step], step: Step) -> bool:
            with after_moves(snapshot, [move for earlier in done for move in moves[earlier]]) as stack:
                for move in moves[step]:
                    stack.callback(make_way(snapshot, move))
                later = [
                    move for other in steps if other != step and other not in done for move in moves[other]
                ]
                if not have_devices(snapshot, placements_of(moves[step]), placements_of(later)):
                    self.inconclusive |= bool(
                        endangered(snapshot, placements_of(moves[step]), placements_of(later))
                    )
                    return False
                for new, node in placements_of(moves[step]):
                    if snapshot.misfit(new, node):
                        # Another order of a gang's members might have done.
                        self.inconclusive |= len(moves[step]) > 1 and bool(new.affinity or new.spread)
                        return False
                    stack.callback(snapshot.put(replace(new, node=node)))
            return True

        new = [move.replacement for own in moves.values() for move in own if move.replacement]
        check = may_follow if any(map(snapshot.depends_on_neighbours, new)) else None
        ordered = in_order(self.goal.free, steps, self.limited(_MOST_ORDERS), check)
        return None if isinstance(ordered, Unsolved) else [move for step in ordered for move in moves[step]]

    def _strands_a_member(self, moves: Sequence[PlannedMove]) -> bool:
        """True if, once the moves are made, a rule keeps a gang's member off the node that it has."""
        snapshot = self.snapshot
        for move in with_all_members([move for move in moves if move.gang], snapshot, self.movable.request):
            if move.in_place and (new := move.replacement) and snapshot.depends_on_neighbours(new):
                with after_moves(snapshot, moves), what_if(snapshot, gone=[move.pod]):
                    if snapshot.misfit(new, move.pod.node or ""):
                        return True
        return False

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

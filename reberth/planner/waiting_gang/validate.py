"""Checks that a plan's moves work, and that every member of the waiting gang then fits its node."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.planner.assignment.what_if import after_moves, make_way
from reberth.planner.make_room.validate import Validator
from reberth.planner.result import Plan, PlannedMove
from reberth.solver.min_moves.problem import Solution


class GangValidator(Validator):
    """A validator for several waiting pods. Its plans' `cleared` has the node of each, in their order."""

    def ending(self, plan: Solution, moved: Sequence[PlannedMove]) -> Plan | None:
        cleared = tuple(self.movable.targets.names[node] for node in plan.nodes)
        return Plan([], cleared=cleared) if self._all_bind(cleared) else None

    def checked(self, moves: Sequence[PlannedMove], nodes: Sequence[int]) -> Plan | None:
        """Returns the plan for moves that come in an order with room for each, or None if a rule objects."""
        reviewed = self.movable.review(move.pod.uid for move in moves)
        targets = {move.pod.uid: move.target for move in moves}
        preferred = [with_fields(move, target=targets[move.pod.uid]) for move in reviewed.moves]
        by_uid = {move.pod.uid: move for move in preferred}
        orders = preferred, [by_uid[move.pod.uid] for move in moves]
        if reviewed.blockers or (ordered := next(filter(self._works, orders), None)) is None:
            return None
        cleared = tuple(self.movable.targets.names[node] for node in nodes)
        with after_moves(self.snapshot, ordered):
            if not self._all_bind(cleared):
                return None
        if self._is_preempted(ordered, cleared) or not self.can_be_held(ordered, cleared):
            return None
        return Plan(ordered, reviewed.warnings, cleared=cleared)

    def _works(self, moves: Sequence[PlannedMove]) -> bool:
        with ExitStack() as stack:
            for move in moves:
                new = move.replacement or move.pod
                stack.callback(make_way(self.snapshot, move))
                if self.snapshot.misfit(new, move.target or ""):
                    return False
                stack.callback(self.snapshot.put(replace(new, node=move.target)))
        return True

    def _all_bind(self, nodes: Sequence[str]) -> bool:
        """True if the members can be bound one by one. One that does not fit yet is tried again later."""
        left: list[tuple[PodInfo, str]] = list(zip(self.movable.wanting, nodes, strict=True))
        with ExitStack() as stack:
            while left:
                later = []
                for pod, node in left:
                    if self.snapshot.misfit(pod, node):
                        later.append((pod, node))
                    else:
                        stack.callback(self.snapshot.put(replace(pod, node=node)))
                if len(later) == len(left):
                    return False
                left = later
        return True

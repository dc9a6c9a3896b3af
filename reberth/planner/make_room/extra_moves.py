"""Plans a drain that does not fit as things are, by moving pods of other nodes too."""

from collections.abc import Sequence
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.placement.rules.dra.demands import NOTHING
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.doubts import Doubts
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.target_search import TargetSearch
from reberth.planner.assignment.targets import Targets
from reberth.planner.gangs.stopped import with_own_room
from reberth.planner.make_room.candidates import MaySlow, MovablePods
from reberth.planner.make_room.search import Effort, make_room
from reberth.planner.make_room.validate import Validator
from reberth.planner.result import Answer, Infeasible, Plan, PlannedMove
from reberth.solver.min_moves.problem import RoomGoal, Solution, Step
from reberth.solver.result import Expired, Unsolved

_MOST_STEPS = 200
_UNLIMITED = 1 << 60


def plan_extra_moves(whole: TargetSearch, effort: Effort, doubts: Doubts, expired: Expired) -> Answer:
    """Plans a drain that does not fit by also moving other nodes' pods. Infeasible may have no blockers."""
    if whole.relations.groups and _infeasible_with_any_room(whole, expired):
        return Infeasible([])
    moves, targets = whole.relations.moves, Targets(whole.snapshot, whole.targets.request)
    wanting = [move.replacement for move in moves if move.replacement]
    # A gang that changes its topology domain leaves room behind, on nodes that are not drained.
    usable = {node.name for node in targets.usable_nodes()} - doubts.in_quarantine
    leaving = [move for move in moves if move.gang and move.pod.node in usable]

    def task(targets: Targets, may_slow: MaySlow) -> Validator:
        return _DrainValidator(MovablePods(targets, wanting, moves, may_slow, leaving), whole)

    with with_own_room(leaving, whole.snapshot):
        return make_room(task, targets, doubts, expired, effort)


def _infeasible_with_any_room(whole: TargetSearch, expired: Expired) -> bool:
    moves, request = whole.relations.moves, whole.targets.request
    if any(whole.snapshot.demands.of(move.replacement) is not NOTHING for move in moves if move.replacement):
        return False  # a node's DRA devices cannot be made endless
    unlimited = {resource: _UNLIMITED for s in moves if s.replacement for resource in s.replacement.requests}
    ledger = whole.snapshot.ledger.copy()
    for slot in whole.snapshot.ledger.slots.values():
        ledger.put_node(replace(slot.node, allocatable={**slot.node.allocatable, **unlimited}))
    snapshot = Snapshot(ledger, whole.snapshot.objects)
    found, _ = TargetSearch(snapshot, Targets(snapshot, request), Relations(snapshot, moves)).run(expired)
    return found is Unsolved.INFEASIBLE


class _DrainValidator(Validator):
    """Checks moves that make room for a drain. Drained pods go last, as they free no room of use.

    But if another member of their gang changes node too, they go with it.
    """

    def __init__(self, movable: MovablePods, whole: TargetSearch) -> None:
        self._moves, self._preemptors = whole.relations.moves, whole.preemptors
        self._refuted: set[frozenset[Step]] = set()
        leaving = {pod.key for pod in movable.leaving}
        new = [(m.replacement, m) for m in self._moves if m.replacement and m.pod.uid not in leaving]
        self._arrivals = [move for _, move in new]
        needs = [movable.replacement_needs(pod, m)._replace(group=movable.group_for(m)) for pod, m in new]
        super().__init__(movable, RoomGoal(movable.free(), needs, leaving=movable.leaving))

    def moves_in(self, step: Step) -> list[PlannedMove]:
        names = self.movable.targets.names
        drained = (
            with_fields(self._arrivals[one.position], target=names[one.target]) for one in step.arrivals
        )
        return [*super().moves_in(step), *drained]

    def validate(self, plan: Solution) -> Plan | None:
        verdict = super().validate(plan)
        if verdict is None and not self.inconclusive:
            # The search never tries an extra move after a drained pod's, which a rule might have needed.
            extra = [self.movable.moves[move.pod.key] for move in plan.moves]
            pairs = ((one, own) for one in extra for own in self._moves if one.unit != own.unit)
            self.inconclusive = any(self.snapshot.interacts(one.pod, own.pod) for one, own in pairs)
        return verdict

    def ending(self, plan: Solution, moved: Sequence[PlannedMove]) -> Plan | None:
        made = {move.pod.uid for move in moved}
        rest = [move for move in self._moves if move.pod.uid not in made]
        relations, targets = Relations(self.snapshot, rest), self.movable.targets
        if not (relations.groups or self._preemptors):
            nodes = {
                m.pod.uid: targets.names[node] for m, node in zip(self._arrivals, plan.nodes, strict=True)
            }
            return Plan([with_fields(move, target=nodes.get(move.pod.uid)) for move in rest])
        if not moved or frozenset(plan.steps) in self._refuted:
            return None
        search = TargetSearch(self.snapshot, targets, relations, self._preemptors)
        found, _ = search.run(self.limited(_MOST_STEPS + 2 * len(self._moves)))
        if isinstance(found, list):
            return Plan(found)
        self._refuted.add(frozenset(plan.steps))
        return None

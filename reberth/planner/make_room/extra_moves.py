"""Plans a drain that does not fit as things are, by moving pods of other nodes too."""

from collections.abc import Callable, Sequence
from dataclasses import replace as with_fields
from functools import partial

from msgspec.structs import replace

from reberth.api.moves import Blocker
from reberth.placement.quarantine import quarantined
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets
from reberth.planner.make_room.candidates import Extras
from reberth.planner.make_room.explain import why_no_shift
from reberth.planner.make_room.validate import Referee
from reberth.planner.optimize.gpu_speed import shifted_at_pace
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, PlannedMove
from reberth.solver.min_moves import Found, Goal, Shift, Transfer, shift
from reberth.solver.packing import Impossible
from reberth.solver.packing.problem import Row

_LOOKS = 200
_PLENTY = 1 << 60


def plan_with_extras(whole: Attempt, request: PlanRequest, expired: Callable[[], bool]) -> Answer:
    """For an attempt that is proven to fail. The blockers of a refusal say why no extra move helps."""
    if whole.relations.groups and not _would_do_with_room(whole, request, expired):
        return Infeasible([])
    if suspect := quarantined(whole.snapshot.ledger, request.now):
        wary = _search(whole, with_fields(request, avoid=request.avoid | suspect), expired, patient=False)
        if isinstance(wary, Plan):  # With those nodes, fewer moves might do.
            return with_fields(wary, optimal=False)
    # A partial plan needs time too.
    return _search(whole, request, expired, patient=not request.policy.allow_partial)


def _search(whole: Attempt, request: PlanRequest, expired: Callable[[], bool], *, patient: bool) -> Answer:
    goal, referee = _task(whole, request, None)
    most = max(request.policy.max_extra_moves - request.moves_made, 0)
    found = shift(goal, referee, most, expired, patient=patient)
    if isinstance(found, Found):
        plan = referee.finished(found.plan, optimal=found.optimal)
        moves = len(plan.moves) - len(whole.relations.moves)
        return shifted_at_pace(plan, referee.extras, moves, partial(_task, whole, request), expired)
    if isinstance(found, Impossible):
        blockers: list[Blocker] = why_no_shift(goal, referee, most, "maxExtraMoves", expired)
        return Infeasible(blockers)
    return OutOfTime()


def _task(whole: Attempt, request: PlanRequest, may_slow: frozenset[str] | None) -> tuple[Goal, Referee]:
    moves = whole.relations.moves
    moving = [(move.replacement, move) for move in moves if move.replacement]
    extras = Extras(whole.snapshot, request, [new for new, _ in moving], moves, may_slow=may_slow)
    goal = Goal(extras.free(), [extras.mover_of(new, move) for new, move in moving])
    return goal, _ForDrain(extras, goal.free, whole)


def _would_do_with_room(whole: Attempt, request: PlanRequest, expired: Callable[[], bool]) -> bool:
    moves = whole.relations.moves
    plenty = {resource: _PLENTY for s in moves if s.replacement for resource in s.replacement.requests}
    ledger = whole.snapshot.ledger.copy()
    for slot in whole.snapshot.ledger.slots.values():
        ledger.put_node(replace(slot.node, allocatable={**slot.node.allocatable, **plenty}))
    snapshot = Snapshot(ledger, whole.snapshot.objects)
    found = Attempt(snapshot, Targets(snapshot, request), Relations(snapshot, moves), ()).run(expired)
    return not isinstance(found, Targets)


class _ForDrain(Referee):
    """The drained pods free no room that is of use, so they can go last, as in any other drain."""

    def __init__(self, extras: Extras, free: Sequence[Row], whole: Attempt) -> None:
        self._moves, self._rivals = whole.relations.moves, whole.rivals
        super().__init__(extras, free, [move.replacement for move in self._moves if move.replacement])
        self._refuted: set[frozenset[Transfer]] = set()

    def judge(self, plan: Shift) -> Plan | None:
        verdict = super().judge(plan)
        if verdict is None and not self.unsure:
            # A rule might have let an extra go after a drained pod.
            extras = [self.extras.moves[move.pod.key].pod for move in plan.moves]
            self.unsure = any(self.snapshot.interacts(pod, s.pod) for pod in extras for s in self._moves)
        return verdict

    def ending(self, plan: Shift, moved: Sequence[PlannedMove]) -> Plan | None:
        relations, targets = Relations(self.snapshot, self._moves), self.extras.targets
        if not (relations.groups or self._rivals):
            nodes = (targets.names[node] for node in plan.nodes)
            return Plan([with_fields(s, target=next(nodes)) if s.replacement else s for s in self._moves])
        if not moved or frozenset(plan.moves) in self._refuted:
            return None
        attempt = Attempt(self.snapshot, targets, relations, self._rivals)
        found = attempt.run(self.limited(_LOOKS + 2 * len(self._moves)))
        if isinstance(found, list):
            return Plan(found)
        self._refuted.add(frozenset(plan.moves))
        return None

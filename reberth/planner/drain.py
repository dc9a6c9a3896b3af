"""Plans a drain. `reberth plan` and the controller both get their answer here, and nothing here does I/O."""

from collections.abc import Callable, Sequence
from dataclasses import replace as with_fields

from msgspec.structs import replace

from reberth.api.moves import Action, Blocker
from reberth.model.node import UNSCHEDULABLE_TAINT, Taint
from reberth.model.pod import PodInfo
from reberth.model.resources import is_gpu
from reberth.placement.quarantine import quarantined
from reberth.placement.rules.fit import Misfit
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.attempt import Attempt
from reberth.planner.assignment.explain import explain, unmodelled_blocker
from reberth.planner.assignment.relations import Relations
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility import decide_move, review_moves, too_many
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.make_room.extra_moves import plan_with_extras
from reberth.planner.optimize.gpu_speed import at_pace, slowdowns
from reberth.planner.optimize.improve import Improver
from reberth.planner.partial.partial_plan import plan_part
from reberth.planner.partial.subset_review import Screening
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, PlannedMove

_QUARANTINED = Misfit("Quarantined", "is kept off nodes that have just failed a GPU pod")


def plan_drain(snapshot: Snapshot, request: PlanRequest, expired: Callable[[], bool]) -> Answer:
    """Uses the world up: it is left in whatever state the planning needed."""
    # 1. Decide what may happen to each pod.
    pods = pods_to_clear(snapshot.ledger, request)
    if refusal := too_many(len(pods)):
        return Infeasible([refusal])
    verdicts = [_verdict(pod, snapshot, request) for pod in pods]
    reviewed = review_moves(
        [verdict for verdict in verdicts if isinstance(verdict, PlannedMove)], snapshot, request
    )
    refused = [verdict for verdict in verdicts if isinstance(verdict, Blocker)]
    screening = Screening(reviewed, snapshot, request) if request.policy.allow_partial else None
    allowed = screening.moves if screening else reviewed.moves
    staying = [move for move in allowed if move.action in (Action.WAIT, Action.SKIP)]
    moves = [move for move in allowed if move.action not in (Action.WAIT, Action.SKIP)]
    passed = reviewed
    if screening and reviewed.blockers:
        passed = screening.review(moves)
        moves = passed.moves

    # 2. Make the world what it will be when the first pod moves.
    _cordon(snapshot, request.nodes)
    snapshot.honour_nominations()
    rivals = preemption.stuck_rivals(snapshot, moves, request.holds)
    for uid in request.holds:
        snapshot.remove(uid)
    targets = Targets(snapshot, request)
    if rivals:
        targets = targets.barring(preemption.threatened(snapshot, rivals, moves, targets))

    # 3. Search, at first without the nodes in quarantine. If one is needed, its hold will be the test.
    whole = Attempt(snapshot, targets, Relations(snapshot, moves), rivals)
    suspect = dict.fromkeys(quarantined(snapshot.ledger, request.now), _QUARANTINED)
    on_gpus = {new.uid for move in moves if (new := move.replacement) and any(map(is_gpu, new.requests))}
    wary = targets.barring(dict.fromkeys(on_gpus, suspect)) if suspect and on_gpus else None
    attempt = whole.to(wary or targets)
    found: list[PlannedMove] | Targets | None = None
    if not (screening and passed.blockers):
        found = attempt.run(expired)
        if wary and not isinstance(found, list):
            attempt, found = whole, whole.run(expired)

    # 4. Move other pods too, refuse, settle for a part, or better the plan.
    shifted: Answer = Infeasible([])
    only_room = isinstance(found, Targets) and (screening or not (refused or reviewed.blockers))
    if only_room and request.policy.max_extra_moves:
        shifted = plan_with_extras(whole, request, expired)
    if screening is None:
        if isinstance(found, Targets) and isinstance(shifted, Infeasible):
            lacking = explain(whole.relations, snapshot, found) + shifted.blockers
            return Infeasible(refused + reviewed.blockers + lacking)
        if refused or reviewed.blockers:
            return Infeasible(refused + reviewed.blockers)
    if isinstance(found, list):
        improver = Improver(found, targets, request.policy, expired)
        improver.consider(attempt, found)
        plan = Plan(at_pace(attempt, improver.best, request.policy, expired), optimal=improver.optimal)
    elif isinstance(shifted, Plan):
        plan = shifted
    elif screening:
        plan = plan_part(whole, wary, screening, request.policy, expired)
    else:
        return OutOfTime()

    # 5. Answer.
    left = refused + (screening.blockers if screening else []) + plan.left
    warnings = screening.review(plan.moves + staying).warnings if screening and left else reviewed.warnings
    risky = {s.target or "" for s in plan.moves if s.replacement and s.replacement.uid in on_gpus}
    risky &= suspect.keys()
    risks = [f"{n} has just failed a GPU pod, but the plan needs its room." for n in sorted(risky)]
    return with_fields(
        plan,
        moves=plan.moves + [with_fields(move, sequence=None) for move in staying],
        warnings=list(dict.fromkeys(warnings + plan.warnings + risks + slowdowns(snapshot, plan.moves))),
        left=sorted(left, key=lambda blocker: (blocker.namespace or "", blocker.pod or "")),
    )


def _verdict(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> PlannedMove | Blocker:
    verdict = decide_move(pod, snapshot.objects, request)
    if (
        isinstance(verdict, PlannedMove)
        and verdict.replacement
        and (why := snapshot.unmodelled(verdict.replacement))
    ):
        return unmodelled_blocker(pod, why)
    return verdict


def _cordon(snapshot: Snapshot, sources: Sequence[str]) -> None:
    taint = Taint(UNSCHEDULABLE_TAINT)
    for name in sources:
        if slot := snapshot.ledger.slots.get(name):
            taints = slot.node.taints if taint in slot.node.taints else (*slot.node.taints, taint)
            snapshot.put_node(replace(slot.node, unschedulable=True, taints=taints))

"""Plans a drain. `reberth plan` and the controller both get their answer here, and nothing here does I/O."""

from collections.abc import Sequence
from dataclasses import replace as with_fields
from functools import partial
from itertools import chain, count

from msgspec.structs import replace

from reberth.api.moves import Action, Blocker
from reberth.api.nodedrain import OnWaitTimeout
from reberth.api.reasons import Reason
from reberth.model.node import UNSCHEDULABLE_TAINT, Taint
from reberth.model.pod import PodInfo
from reberth.placement.snapshot import Snapshot
from reberth.planner.assignment import preemption
from reberth.planner.assignment.closed_room import naming_nodes_that_go, with_sentence
from reberth.planner.assignment.doubts import Doubts, placements_of
from reberth.planner.assignment.explain import explain, unmodelled_blocker
from reberth.planner.assignment.targets import Targets
from reberth.planner.eligibility.gangs.review import other_members
from reberth.planner.eligibility.pdbs import with_budget_advice
from reberth.planner.eligibility.review import Review, review_moves, too_many
from reberth.planner.eligibility.sources import pods_to_clear
from reberth.planner.eligibility.verdict import decide_move
from reberth.planner.gangs.after_wait import carry_out, outlook, waits_for_pods
from reberth.planner.gangs.early import off_drained_nodes, with_early_moves
from reberth.planner.gangs.explain import for_members
from reberth.planner.gangs.layouts import Layout, Layouts
from reberth.planner.gangs.members import with_all_members, with_displaced, with_paused
from reberth.planner.gangs.planned_step import follow_step
from reberth.planner.make_room.extra_moves import plan_extra_moves
from reberth.planner.make_room.in_domains import in_best_domains
from reberth.planner.make_room.negative_priority import describe_victims, plan_preempting
from reberth.planner.optimize.gpu_speed import avoid_slower_gpus, slowdowns
from reberth.planner.optimize.improve import Improver
from reberth.planner.optimize.lasting_targets import avoid_doubtful_nodes
from reberth.planner.partial.evict_rest import with_rest_evicted
from reberth.planner.partial.subset_review import SubsetReviewer
from reberth.planner.partial.whole_gangs import plan_whole_gangs
from reberth.planner.request import PlanRequest
from reberth.planner.result import Answer, Infeasible, OutOfTime, Plan, PlannedMove
from reberth.planner.work_budget import WorkBudget
from reberth.solver.result import Expired, Unsolved

_OUTLOOK_STEPS = 500
"""Bounds the search for the plan that would follow a wait, which serves only to warn."""


def plan_drain(snapshot: Snapshot, request: PlanRequest, expired: Expired) -> Answer:
    """Returns a plan that empties the request's nodes, or why there is none. It modifies the snapshot."""
    if request.policy.on_wait_timeout == OnWaitTimeout.FAIL or request.wait_is_over:
        return _plan(snapshot, request, expired)
    later = Snapshot(snapshot.ledger, snapshot.objects)
    if not isinstance(plan := _plan(snapshot, request, expired), Plan) or not waits_for_pods(plan):
        return plan
    steps, over = count(), carry_out(plan, later, request)
    after_wait = _plan(later, over, lambda: next(steps) >= _OUTLOOK_STEPS or expired())
    return with_fields(plan, warnings=[*plan.warnings, *outlook(plan, after_wait)])


def _plan(snapshot: Snapshot, request: PlanRequest, expired: Expired) -> Answer:
    pods = pods_to_clear(snapshot.ledger, request)
    if refusal := too_many(len(pods)):
        return Infeasible([refusal])
    verdicts = [verdict_on(pod, snapshot, request) for pod in pods]
    refused = [one for one in verdicts if isinstance(one, Blocker)]
    moves = with_displaced([one for one in verdicts if isinstance(one, PlannedMove)], snapshot, request)
    if refusal := too_many(len(moves), len(other_members(moves, snapshot, request))):
        return Infeasible([refusal])
    reviewed = review_moves(moves, snapshot, request)
    if request.policy.allow_partial:
        return _plan_as_many_as_can_move(snapshot, request, reviewed, refused, expired)

    leaving, staying = _leaving_and_staying(reviewed.moves)
    drain = _DrainPlanner(snapshot, request, leaving, expired)
    answer = drain.move_all(refused + reviewed.blockers)
    return drain.finish(answer, staying, reviewed.warnings) if isinstance(answer, Plan) else answer


def _plan_as_many_as_can_move(
    snapshot: Snapshot, request: PlanRequest, whole: Review, refused: list[Blocker], expired: Expired
) -> Plan:
    """Plans a drain with `allowPartial`: a blocker keeps only its own pod, or gang, from moving."""
    reviewer = SubsetReviewer(whole, snapshot, request)
    unmodelled = _unmodelled(refused, snapshot, request) if request.policy.evict_without_room else []
    leaving, staying = _leaving_and_staying(reviewer.moves)
    together = reviewer.review(leaving) if whole.blockers else Review(leaving, [], [])
    drain = _DrainPlanner(snapshot, request, together.moves, expired)
    plan = Infeasible(together.blockers) if together.blockers else drain.move_all([])
    if not isinstance(plan, Plan):
        plan = plan_whole_gangs(drain.layouts, drain.doubts, reviewer, expired)
    off_nodes = {(m.pod.namespace, m.pod.name) for m in whole.moves if m.pod.node not in request.nodes}
    if request.policy.evict_without_room:
        plan = with_fields(plan, left=[*plan.left, *(found for found, _ in unmodelled)])
        plan = with_rest_evicted(
            plan, [*reviewer.moves, *(m for _, m in unmodelled)], reviewer, request.nodes
        )
        refused = [found for found in refused if all(found is not other for other, _ in unmodelled)]
    blockers = refused + reviewer.blockers + drain.with_hints(plan.left)
    left = [found for found in blockers if (found.namespace, found.pod) not in off_nodes]
    left.sort(key=lambda found: (found.namespace or "", found.pod or ""))
    moves_all = not (left or any(move.has_no_room for move in plan.moves))
    warnings = whole.warnings if moves_all else reviewer.review(plan.moves + staying).warnings
    return drain.finish(with_fields(plan, left=left), staying, warnings)


def _unmodelled(
    refused: Sequence[Blocker], snapshot: Snapshot, request: PlanRequest
) -> list[tuple[Blocker, PlannedMove]]:
    """Returns the blocker and the move of each pod that may move, but whose room Reberth cannot tell."""
    blockers = {(one.namespace, one.pod): one for one in refused if one.reason == Reason.NOT_MODELLED}
    pods = (pod for pod in pods_to_clear(snapshot.ledger, request) if (pod.namespace, pod.name) in blockers)
    moves = (decide_move(pod, snapshot, request) for pod in pods)
    return [(blockers[m.pod.namespace, m.pod.name], m) for m in moves if isinstance(m, PlannedMove)]


class _DrainPlanner:
    """Finds targets for the pods that are to leave."""

    def __init__(
        self, snapshot: Snapshot, request: PlanRequest, moves: list[PlannedMove], expired: Expired
    ) -> None:
        """Changes the snapshot into the cluster as it will be when the first pod moves."""
        self._snapshot, self._request, self._expired = snapshot, request, expired
        _cordon(snapshot, request.nodes)
        snapshot.honour_nominations()
        everyone = [*moves, *other_members(moves, snapshot, request)]
        preemptors = preemption.stuck_preemptors(snapshot, everyone, request.holds)
        for uid in request.holds:  # the room that earlier plans hold is free to plan with
            snapshot.remove(uid)
        self.layouts = Layouts(moves, Targets(snapshot, request), preemptors)
        self.doubts = Doubts(self.layouts.targets)

    def move_all(self, blockers: list[Blocker]) -> Answer:
        """Returns a plan for all pods, or why not. Given `blockers`, it refuses, adding any for room."""
        layouts, tried = self.layouts, []
        if self._request.planned_targets is not None and not blockers:
            answer = follow_step(layouts, self._expired)
            if isinstance(answer, Plan) or not self._request.handled:  # the rollout can still plan again
                return answer
        for layout in chain([layouts.home], layouts.elsewhere(self._expired)):
            with layouts.searching(layout) as search:
                found, targets = search.run(self._expired)
            if isinstance(found, list):
                return Infeasible(blockers) if blockers else self._improved(layout, found)
            if found is Unsolved.OUT_OF_TIME:
                break
            tried.append(targets)
        else:
            if not (layouts.home.domains and self._expired()):
                return self._without_room(blockers, tried[0])
        return Infeasible(blockers) if blockers else OutOfTime()

    def _improved(self, layout: Layout, found: list[PlannedMove]) -> Plan:
        layout, found = with_early_moves(self.layouts, layout, found, WorkBudget(self._expired))
        with self.layouts.searching(layout) as whole:
            if layout.early:  # they must not end up on another node of the sort that they leave
                whole = whole.to(off_drained_nodes(whole.targets, found))
            search, found = avoid_doubtful_nodes(whole, found, self.doubts, WorkBudget(self._expired))
            improver = Improver(found, search.targets, self._expired)
            improver.consider(search, found)
            return Plan(avoid_slower_gpus(search, improver.best, self._expired), optimal=improver.optimal)

    def _without_room(self, blockers: list[Blocker], tried: Targets) -> Answer:
        """Plans to evict or move other nodes' pods too, if allowed and only room is lacking, or refuses."""
        policy, protected = self._request.policy, list[Blocker]()
        if policy.preempt_negative_priority and not blockers:
            if isinstance(preempting := self._preempting(), Plan):
                warning = f"To make room, the plan evicts {describe_victims(preempting)}."
                return with_fields(preempting, warnings=[*preempting.warnings, warning])
            protected = preempting.blockers
        answer: Answer = Infeasible([])
        if policy.max_extra_moves and not blockers:
            moving = partial(plan_extra_moves, doubts=self.doubts, expired=self._expired)
            answer = in_best_domains(self.layouts, moving, self._expired)
        if not isinstance(answer, Infeasible) or policy.allow_partial:
            return answer  # a partial plan words its own blockers
        with self.layouts.searching(self.layouts.home) as search:
            no_room = for_members(explain(search.relations, tried), self.layouts)
        return Infeasible(blockers + self.with_hints(no_room) + protected + answer.blockers)

    def _preempting(self) -> Answer:
        doubts, expired = self.doubts, self._expired
        return in_best_domains(
            self.layouts, lambda search, _: plan_preempting(search, doubts, expired), expired
        )

    def with_hints(self, blockers: list[Blocker]) -> list[Blocker]:
        """Returns the blockers for lack of room, naming any room that the plan may not use."""
        blockers = naming_nodes_that_go(blockers, self.layouts.moves, self.layouts.targets)
        if not blockers or self._request.policy.preempt_negative_priority:
            return blockers
        if not isinstance(preempting := self._preempting(), Plan):
            return blockers
        option = "preemptNegativePriority (--preempt-negative-priority)"
        hint = f"Or set {option} to evict {describe_victims(preempting)}."
        return [with_sentence(found, hint) for found in blockers]

    def finish(self, plan: Plan, staying: list[PlannedMove], warnings: list[str]) -> Plan:
        """Returns the plan with all of its warnings, and with the skipped and awaited pods appended."""
        doubtful = self.doubts.used(placements_of(plan.moves))
        warnings = [*warnings, *plan.warnings, *doubtful.values(), *slowdowns(self._snapshot, plan.moves)]
        moves = with_all_members(with_paused(plan.moves, self.layouts.moves), self._snapshot, self._request)
        moves += [with_fields(move, sequence=None) for move in staying]
        return with_fields(
            plan, moves=moves, warnings=list(dict.fromkeys(warnings)), doubtful=frozenset(doubtful)
        )


def verdict_on(pod: PodInfo, snapshot: Snapshot, request: PlanRequest) -> PlannedMove | Blocker:
    """Returns the move of a pod on one of the request's nodes, still without a target, or its blocker."""
    verdict = decide_move(pod, snapshot, request)
    if isinstance(verdict, Blocker):
        return with_budget_advice(verdict, pod, snapshot)
    new = verdict.replacement
    why = snapshot.unmodelled(new, with_sharers=True) if new else None
    return unmodelled_blocker(pod, why) if why else verdict


def _leaving_and_staying(moves: list[PlannedMove]) -> tuple[list[PlannedMove], list[PlannedMove]]:
    stays = (Action.WAIT, Action.SKIP)
    return [m for m in moves if m.action not in stays], [m for m in moves if m.action in stays]


def _cordon(snapshot: Snapshot, sources: Sequence[str]) -> None:
    taint = Taint(UNSCHEDULABLE_TAINT)
    for name in sources:
        if slot := snapshot.ledger.slots.get(name):
            taints = slot.node.taints if taint in slot.node.taints else (*slot.node.taints, taint)
            snapshot.put_node(replace(slot.node, unschedulable=True, taints=taints))

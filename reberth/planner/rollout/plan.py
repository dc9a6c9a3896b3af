"""Plans a rollout. `reberth roll --dry-run` and the controller both get their answer here."""

from collections import Counter
from dataclasses import replace as with_fields

from reberth.placement.snapshot import Snapshot
from reberth.planner.request import PlanRequest
from reberth.planner.rollout.advice import pause_advice, staying_pods
from reberth.planner.rollout.forecast import Forecast
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan, RolloutStepPlan, restarts_in
from reberth.planner.rollout.step_planner import StepPlanner
from reberth.planner.rollout.translate import Translation
from reberth.solver.result import Expired
from reberth.solver.rollout.drain_loop import drain_loop_restarts


def plan_rollout(
    snapshot: Snapshot,
    request: PlanRequest,
    limits: RolloutLimits,
    expired: Expired,
    *,
    compare: bool = False,
) -> RolloutPlan:
    """Returns the steps that empty each of the request's nodes once. `compare` adds a drain loop's cost."""
    partial = request.policy.evict_without_room  # otherwise a partial drain would leave pods on its node
    request = with_fields(request, policy=with_fields(request.policy, allow_partial=partial))

    def plan_with(snapshot: Snapshot, limits: RolloutLimits, compare: bool = False) -> RolloutPlan:
        return _plan(Forecast(snapshot, request, expired), limits, compare)

    plan = plan_with(snapshot, limits, compare)
    advice = pause_advice(plan, snapshot, request, limits, plan_with)
    return with_fields(plan, warnings=[*advice, *plan.warnings])


def _plan(forecast: Forecast, limits: RolloutLimits, compare: bool) -> RolloutPlan:
    request, planner = forecast.request(forecast.pending), StepPlanner(forecast, limits)
    at_start, drain_loop = planner.survey, _drain_loop(planner.translation) if compare else Counter[str]()

    by_pods, no_room = planner.add_steps()
    if by_pods:  # what follows once those pods have gone
        forecast.wait_for(found for some in by_pods.values() for found in some)
        planner = StepPlanner(forecast, with_fields(limits, refused={}))
        planner.add_steps()
    left, most = list(forecast.pending), limits.most_at_once
    rest = (tuple(left[first : first + most]) for first in range(0, len(left), most))
    plan = RolloutPlan(
        steps=forecast.steps + [RolloutStepPlan(n, planner.survey.pods_on(n), blocked=True) for n in rest],
        blockers=dict(sorted((by_pods | no_room).items())),
        lacking_room=frozenset(no_room),
        pods=at_start.pods_on(request.nodes),
        drain_loop=drain_loop,
        warnings=[*staying_pods(at_start), *forecast.warnings],
    )
    is_least = plan.restarts == plan.pods and len(plan.steps) == -(-len(request.nodes) // most)
    # The solver's proof leaves out extra moves, and a second move for some of a Job's pods.
    is_modelled = not (request.policy.max_extra_moves or at_start.moving_once)
    return with_fields(plan, optimal=planner.is_proven and not plan.blockers and (is_least or is_modelled))


def _drain_loop(translation: Translation) -> Counter[str]:
    restarts = Counter[str]()
    for unit, times in drain_loop_restarts(translation.problem).items():
        for workload, pods in restarts_in(translation.units[unit]).items():
            restarts[workload] += pods * times
    return restarts

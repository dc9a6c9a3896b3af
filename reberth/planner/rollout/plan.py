"""Plans a rollout. `reberth roll --dry-run` and the controller both get their answer here.

The solver orders the nodes. The drain planner then checks the first steps, since it knows rules that the
solver does not, and finds the steps that need room to be made. After each surprise the rest is solved again.
"""

from collections import Counter
from dataclasses import replace as with_fields
from itertools import count

from reberth.api.moves import Blocker
from reberth.placement.snapshot import Snapshot
from reberth.planner.request import PlanRequest
from reberth.planner.result import Plan
from reberth.planner.rollout.advice import pause_advice, staying_pods
from reberth.planner.rollout.forecast import Forecast
from reberth.planner.rollout.make_room import RoomMaker
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan, RolloutStepPlan, restarts_in
from reberth.planner.rollout.survey import Survey, survey
from reberth.planner.rollout.translate import Translation
from reberth.solver.result import Expired
from reberth.solver.rollout.drain_loop import drain_loop_restarts
from reberth.solver.rollout.problem import Step
from reberth.solver.rollout.search import find_schedule

_BRANCHES = 60_000
"""Bounds the full search of a small pool alike on every machine."""
_CHECKS_IN_A_ROUND = 4
"""Solving again costs about as much as this many checks."""

_ByNode = dict[str, list[Blocker]]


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
    forecast = Forecast(snapshot, request, expired)
    planner = _Planner(forecast, limits)
    at_start, drain_loop = planner.survey, _drain_loop(planner.translation) if compare else Counter[str]()

    kept, no_room = planner.add_steps()
    if kept:  # what follows once those pods have gone
        forecast.wait_for(found for some in kept.values() for found in some)
        planner = _Planner(forecast, with_fields(limits, refused={}))
        planner.add_steps()
    left, most = list(forecast.pending), limits.most_at_once
    rest = (tuple(left[first : first + most]) for first in range(0, len(left), most))
    plan = RolloutPlan(
        steps=forecast.steps + [RolloutStepPlan(n, planner.survey.pods_on(n), blocked=True) for n in rest],
        blockers=dict(sorted((kept | no_room).items())),
        lacking_room=frozenset(no_room),
        pods=at_start.pods_on(request.nodes),
        drain_loop=drain_loop,
    )
    advice = [*staying_pods(at_start), *pause_advice(plan, snapshot, request, limits)]
    # The solver's proof knows nothing of extra moves, which may spare a pod its second restart.
    is_least = plan.restarts == plan.pods and len(plan.steps) == -(-len(request.nodes) // most)
    optimal = planner.is_proven and not plan.blockers and (is_least or not request.policy.max_extra_moves)
    return with_fields(plan, optimal=optimal, warnings=[*advice, *forecast.warnings])


def _drain_loop(translation: Translation) -> Counter[str]:
    restarts = Counter[str]()
    for unit, times in drain_loop_restarts(translation.problem).items():
        for workload, pods in restarts_in(translation.units[unit]).items():
            restarts[workload] += pods * times
    return restarts


class _Planner:
    """Adds steps to a forecast for as long as any node can be emptied."""

    def __init__(self, forecast: Forecast, limits: RolloutLimits) -> None:
        self._forecast, self._limits, self._room = forecast, limits, RoomMaker(forecast, limits.most_at_once)
        self._refused = {node: list(found) for node, found in limits.refused.items()}
        self._checks, self._branches = forecast.affordable_drains, count()
        self._narrower: int | None = None  # the size of the next step, if a larger one has been refused
        self.is_proven = True
        """False once a step is not the solver's best, or has not been checked."""
        self.survey, self._kept, self.translation = self._translate()

    def add_steps(self) -> tuple[_ByNode, _ByNode]:
        """Returns the blockers of the nodes that are left: for their pods, and for lack of room."""
        while True:
            if self._follow_solver():
                stuck = [node for node in self._forecast.pending if node not in self._kept]
                if not self._room.add_cheapest(stuck):
                    return self._kept, {node: self._room.why_not(node) for node in stuck}
            self.is_proven, self._checks = False, self._checks - _CHECKS_IN_A_ROUND
            self.survey, self._kept, self.translation = self._translate()

    def _translate(self) -> tuple[Survey, _ByNode, Translation]:
        forecast, limits = self._forecast, self._limits
        snapshot, request = forecast.snapshot(), forecast.request(forecast.pending)
        found, most = survey(snapshot, request), self._narrower or limits.most_at_once
        kept = {
            node: some for node, some in self._refused.items() if node in forecast.pending
        } | found.blockers
        return found, kept, Translation(snapshot, request, found.moves, kept, most, pausing=limits.pausing)

    def _follow_solver(self) -> bool:
        """Adds the solver's steps. Returns False if the rest has to be solved again."""
        expired, is_narrowed, self._narrower = self._forecast.expired, self._narrower is not None, None
        schedule = find_schedule(
            self.translation.problem, expired, lambda: next(self._branches) > _BRANCHES or expired()
        )
        self.is_proven &= schedule.optimal
        if is_narrowed and schedule.steps:
            self._add(schedule.steps[0])
            return False
        return all(map(self._add, schedule.steps))  # up to the first surprise

    def _add(self, step: Step) -> bool:
        """Adds the step if a drain could do it. Returns whether the cluster is then as the solver expects."""
        forecast, translation = self._forecast, self.translation
        nodes, moves = [translation.names[node] for node in step.nodes], translation.moves_of(step)
        targets = {move.pod.uid: move.target for move in moves if move.target}
        paused = [translation.units[unit][0].unit for unit in step.paused]
        if forecast.expired() or (forecast.steps and self._checks <= 0):
            self.is_proven = False
            forecast.add(nodes, Plan(moves), targets, paused)
            return True
        if self._room.add_whole_gang(moves):
            return False
        self._checks -= 1
        if isinstance(answer := forecast.drain(forecast.request(nodes).for_step(targets, paused)), Plan):
            found = {m.pod.uid: m.target for m in answer.moves if m.target and (m.paused or not m.in_place)}
            forecast.add(nodes, answer, found, paused)
            return found == targets
        if nodes[1:]:
            self._narrower = len(nodes) // 2
        elif isinstance(answer := forecast.drain(forecast.request(nodes)), Plan) and not answer.left:
            forecast.add(nodes, answer)
        else:
            self._refused[nodes[0]] = answer.blockers or self._room.why_not(nodes[0])
        return False

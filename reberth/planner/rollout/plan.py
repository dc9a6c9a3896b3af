"""Plans a rollout. `reberth roll --dry-run` and the controller both get their answer here.

The solver orders the nodes. The drain planner then checks the first steps, since it knows rules that the
solver does not, and finds the steps that need room to be made.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace as with_fields
from itertools import count

from reberth.api.moves import Blocker
from reberth.api.reasons import Reason
from reberth.placement.snapshot import Snapshot
from reberth.planner.request import PlanRequest
from reberth.planner.result import Plan
from reberth.planner.rollout.advice import pause_advice
from reberth.planner.rollout.forecast import Forecast
from reberth.planner.rollout.result import RolloutLimits, RolloutPlan, RolloutStepPlan, restarts_in
from reberth.planner.rollout.survey import Survey, survey
from reberth.planner.rollout.translate import Translation
from reberth.solver.result import Expired
from reberth.solver.rollout.drain_loop import drain_loop_restarts
from reberth.solver.rollout.problem import Step
from reberth.solver.rollout.search import find_schedule

_CHECKED_NODES = 8_000
"""Asking the drain planner costs about as much as the cluster has nodes. This bounds the sum."""
_FEWEST_CHECKS = 4
_BRANCHES = 60_000
"""Bounds the full search of a small pool alike on every machine."""
_CHECKS_IN_A_ROUND = 4
"""Solving again costs about as much as this many checks."""
_MOST_COMPARED = 8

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
    plan = _RolloutPlanner(snapshot, request, limits, expired, compare).plan()
    return with_fields(plan, warnings=[*pause_advice(plan, snapshot, request, limits), *plan.warnings])


class _RolloutPlanner:
    def __init__(
        self, snapshot: Snapshot, request: PlanRequest, limits: RolloutLimits, expired: Expired, compare: bool
    ) -> None:
        self._forecast, self._limits, self._expired = Forecast(snapshot, request, expired), limits, expired
        self._steps: list[RolloutStepPlan] = []
        self._warnings: dict[str, None] = {}
        self._surveys: list[Survey] = []
        self._refused = {node: list(found) for node, found in limits.refused.items() if node in request.nodes}
        self._checks = self._tries = max(_FEWEST_CHECKS, _CHECKED_NODES // max(len(snapshot.ledger.slots), 1))
        self._next_step_size = limits.most_at_once
        self._branches = count()
        self._optimal = self._has_waited = False
        self._drain_loop: Counter[str] | None = None if compare else Counter()

    def plan(self) -> RolloutPlan:
        forecast, most = self._forecast, self._limits.most_at_once
        kept, no_room = self._add_steps()
        blockers, self._has_waited = dict(sorted((kept | no_room).items())), True
        if kept:  # what follows once those pods have gone
            forecast.assume_gone(found for some in kept.values() for found in some)
            self._refused = {}
            self._add_steps()
        left = list(forecast.pending)
        for nodes in (left[first : first + most] for first in range(0, len(left), most)):
            self._steps.append(RolloutStepPlan(tuple(nodes), self._surveys[-1].pods_on(nodes), blocked=True))
        return RolloutPlan(
            steps=self._steps,
            blockers=blockers,
            lacking_room=frozenset(no_room),
            pods=self._surveys[0].pods_on(self._surveys[0].pods) if self._surveys else Counter(),
            drain_loop=self._drain_loop or Counter(),
            optimal=self._optimal and not blockers,
            warnings=list(self._warnings),
        )

    def _add_steps(self) -> tuple[_ByNode, _ByNode]:
        """Adds every step that can be taken. Returns the other nodes' blockers: pods, and lack of room."""
        forecast = self._forecast
        while forecast.pending:
            snapshot, request = forecast.snapshot(), forecast.request(forecast.pending)
            self._surveys[1:] = [found := survey(snapshot, request)]
            kept = {
                node: some for node, some in self._refused.items() if node in forecast.pending
            } | found.blockers
            size, pausing = self._next_step_size, self._limits.pausing
            if self._follow(
                Translation(snapshot, request, found.moves, kept, most_at_once=size, pausing=pausing)
            ):
                no_room = self._make_room([node for node in forecast.pending if node not in kept])
                if no_room is not None:
                    return kept, no_room
            self._checks -= _CHECKS_IN_A_ROUND
        return {}, {}

    def _follow(self, translation: Translation) -> bool:
        """Adds the solver's steps. Returns False if the rest has to be solved again."""
        problem, expired = translation.problem, self._expired
        if self._drain_loop is None:
            self._drain_loop = Counter()
            for unit, times in drain_loop_restarts(problem).items():
                self._drain_loop.update(
                    dict.fromkeys(own := restarts_in(translation.units[unit]), own.total() * times)
                )
        schedule = find_schedule(problem, expired, lambda: next(self._branches) > _BRANCHES or expired())
        self._optimal = schedule.optimal and len(self._surveys) == 1
        is_narrowed, self._next_step_size = (
            problem.most_at_once < self._limits.most_at_once,
            self._limits.most_at_once,
        )
        return all(self._take(step, translation) and not is_narrowed for step in schedule.steps)

    def _take(self, step: Step, translation: Translation) -> bool:
        """Adds the step if a drain could do it. Returns whether the cluster is then as the solver expects."""
        forecast, moves = self._forecast, translation.moves_of(step)
        nodes = tuple(translation.names[node] for node in step.nodes)
        targets = {move.pod.uid: move.target for move in moves if move.target}
        paused = tuple(translation.units[unit][0].unit for unit in step.paused)
        if self._expired() or (self._steps and self._checks <= 0):
            self._add(nodes, Plan(moves), targets, paused)
            return True
        self._checks -= 1
        answer = forecast.drain(forecast.request(nodes).for_step(targets, paused))
        if isinstance(answer, Plan):
            found = {m.pod.uid: m.target for m in answer.moves if m.target and (m.paused or not m.in_place)}
            self._add(nodes, answer, found, paused)
            return found == targets
        if nodes[1:]:
            self._next_step_size = len(nodes) // 2
        elif isinstance(answer := forecast.drain(forecast.request(nodes)), Plan) and not answer.left:
            self._add(nodes, answer)
        else:
            self._refused[nodes[0]] = answer.blockers or [_no_room(nodes[0])]
        return False

    def _make_room(self, nodes: Sequence[str]) -> _ByNode | None:
        """Adds a step that a drain finds by itself, as with extra moves. If there is none, returns why."""
        forecast, plans = self._forecast, list[tuple[int, str, Plan]]()
        blockers = {node: [_no_room(node)] for node in nodes}
        for node in sorted(nodes, key=lambda node: len(forecast.ledger.pods_on(node))):
            if self._tries <= 0 or len(plans) == _MOST_COMPARED or self._expired():
                break
            self._tries -= 1
            if isinstance(answer := forecast.drain(forecast.request([node])), Plan) and not answer.left:
                plans.append((restarts_in(answer.moves).total(), node, answer))
            elif answer.blockers:
                blockers[node] = answer.blockers
        if not plans:
            return blockers
        _, node, plan = min(plans, key=lambda entry: entry[:2])
        self._add((node,), plan)
        self._optimal = False
        return None

    def _add(
        self,
        nodes: tuple[str, ...],
        plan: Plan,
        targets: Mapping[str, str] | None = None,
        paused: tuple[str, ...] = (),
    ) -> None:
        self._steps.append(RolloutStepPlan(nodes, restarts_in(plan.moves), targets, paused, self._has_waited))
        self._forecast.carry_out(nodes, plan.moves)
        about_targets = tuple(f"{node} " for node in plan.doubtful if node in self._forecast.pending)
        self._warnings |= dict.fromkeys(line for line in plan.warnings if not line.startswith(about_targets))


def _no_room(node: str) -> Blocker:
    message = f"No room was found for the pods of {node}. Add a node, or see why with `reberth plan {node}`."
    return Blocker(reason=Reason.NO_PLACEMENT, message=message)

"""Adds a rollout's steps to a forecast, for as long as any node can be emptied.

The solver orders the nodes. The drain planner then checks the first steps, since it knows rules that the
solver does not, and finds the steps that need room to be made. After each surprise the rest is solved again.
"""

from collections.abc import Mapping, Sequence

from reberth.api.moves import Blocker
from reberth.planner.result import Plan
from reberth.planner.rollout.forecast import Forecast
from reberth.planner.rollout.make_room import RoomMaker
from reberth.planner.rollout.result import RolloutLimits
from reberth.planner.rollout.survey import Survey, survey
from reberth.planner.rollout.translate import Translation
from reberth.solver.rollout.problem import Step
from reberth.solver.rollout.search import ScheduleSearch

_CHECKS_IN_A_ROUND = 4
"""Solving again costs about as much as this many checks."""

_ByNode = dict[str, list[Blocker]]


class StepPlanner:
    def __init__(self, forecast: Forecast, limits: RolloutLimits) -> None:
        self._forecast, self._limits, self._room = forecast, limits, RoomMaker(forecast, limits.most_at_once)
        self._refused = {node: list(found) for node, found in limits.refused.items()}
        self._search, self._checks_left = ScheduleSearch(forecast.expired), forecast.affordable_drains
        self._narrower: int | None = None  # the size of the next step, if a larger one has been refused
        self.is_proven = True
        """False once a step is not the solver's best, or has not been checked."""
        self.survey, self._blocked, self.translation = self._translate()

    def add_steps(self) -> tuple[_ByNode, _ByNode]:
        """Returns the blockers of the nodes that are left: for their pods, and for lack of room."""
        while True:
            if self._follow_solver():
                stuck = [node for node in self._forecast.pending if node not in self._blocked]
                if not self._room.add_cheapest(stuck):
                    return self._blocked, {node: self._room.why_not(node) for node in stuck}
            self.is_proven = False
            self._checks_left -= _CHECKS_IN_A_ROUND
            self.survey, self._blocked, self.translation = self._translate()

    def _translate(self) -> tuple[Survey, _ByNode, Translation]:
        forecast, limits = self._forecast, self._limits
        snapshot, request = forecast.snapshot(), forecast.request(forecast.pending)
        found, most = survey(snapshot, request), self._narrower or limits.most_at_once
        refused = {node: some for node, some in self._refused.items() if node in forecast.pending}
        blocked = refused | found.blockers
        return found, blocked, Translation(snapshot, request, found, blocked, most, pausing=limits.pausing)

    def _follow_solver(self) -> bool:
        """Adds the solver's steps. Returns False if the rest has to be solved again."""
        is_narrowed, self._narrower = self._narrower is not None, None
        schedule = self._search.run(self.translation.problem)
        self.is_proven &= schedule.optimal
        if is_narrowed and schedule.steps:
            self._add(schedule.steps[0])
            return False
        return all(map(self._add, schedule.steps))  # up to the first surprise

    def _add(self, step: Step) -> bool:
        """Adds the step, or one in its place. Returns whether the cluster is then as the solver expects."""
        forecast, translation = self._forecast, self.translation
        nodes, moves = [translation.names[node] for node in step.nodes], translation.moves_of(step)
        targets = {move.pod.uid: move.target for move in moves if move.target}
        paused = [translation.units[unit][0].unit for unit in step.paused]
        if forecast.expired() or (forecast.steps and self._checks_left <= 0):
            self.is_proven = False
            forecast.add(nodes, Plan(moves), targets, paused)
            return True
        return not self._room.add_whole_gang(moves) and self._add_checked(nodes, targets, paused)

    def _add_checked(self, nodes: Sequence[str], targets: Mapping[str, str], paused: Sequence[str]) -> bool:
        """Adds the step as a drain would do it. Returns whether that is with the solver's targets."""
        forecast = self._forecast
        self._checks_left -= 1
        if not isinstance(answer := forecast.drain(forecast.request(nodes).for_step(targets, paused)), Plan):
            self._after_refusal(nodes)
            return False
        found = {m.pod.uid: m.target for m in answer.moves if m.target and (m.paused or not m.in_place)}
        forecast.add(nodes, answer, found, paused)
        return found == targets

    def _after_refusal(self, nodes: Sequence[str]) -> None:
        """Halves the next step. A single node gets the drain's own plan, or else is blocked."""
        forecast = self._forecast
        if nodes[1:]:
            self._narrower = len(nodes) // 2
        elif isinstance(answer := forecast.drain(forecast.request(nodes)), Plan) and not answer.left:
            forecast.add(nodes, answer)
        else:
            self._refused[nodes[0]] = answer.blockers or self._room.why_not(nodes[0])

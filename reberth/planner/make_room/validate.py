"""Holds a plan that is right by the numbers against every other rule, in each state on its way."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields
from itertools import count

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.planner.assignment import preemption
from reberth.planner.eligibility.detached import make_way
from reberth.planner.make_room.candidates import Extras
from reberth.planner.result import Plan, Step
from reberth.solver.packing.problem import Row
from reberth.solver.min_moves import Mover, Resident, Rules, Shift, Transfer, in_order
from reberth.planner.assignment.waves import carry_out, in_waves

_MOST_ORDERS = 300


class Referee(Rules[Plan]):
    """The extras move first. `ending` then says whether what they moved for has come about."""

    def __init__(self, extras: Extras, free: Sequence[Row], wanting: Sequence[PodInfo]) -> None:
        self.extras, self.world = extras, extras.world
        self._free, self._wanting = free, wanting
        self._stuck: dict[str, bool] = {}

    def ending(self, plan: Shift, moved: Sequence[Step]) -> Plan | None:
        """The steps that follow the extras', and the cleared nodes. In the world the extras have moved."""
        cleared = sorted({move.pod.node for move in plan.moves}.intersection(plan.emptied))
        return Plan([], cleared=tuple(self.extras.targets.names[node] for node in cleared))

    def newcomers(self, ending: Plan) -> Sequence[PodInfo]:
        """Bound pods that the end state has beside those of the steps."""
        return ()

    def residents(self, node: int) -> Sequence[Resident]:
        return self.extras.residents(node)

    def mover(self, pod: Resident) -> Mover | None:
        return self.extras.mover(pod)

    def spare(self, pods: Sequence[Resident]) -> bool:
        return not self.extras.review(pod.key for pod in pods).blockers

    def suspects(self, moved: Sequence[Resident]) -> Iterable[Resident]:
        new = [*self._wanting, *filter(None, (self.extras.steps[pod.key].replacement for pod in moved))]
        return [other for pod in new for other in self.extras.neighbours(pod)]

    def judge(self, plan: Shift) -> Plan | None:
        reviewed = self.extras.review(move.pod.key for move in plan.moves)
        turns = {step.pod.uid: turn for turn, step in enumerate(reviewed.steps)}
        moved = self._in_order(sorted(plan.moves, key=lambda move: turns[move.pod.key]))
        if moved is None:
            return None
        with ExitStack() as stack:
            for step in moved:
                carry_out(self.world, step, stack)
            ending = self.ending(plan, moved)
        if ending is None or self._is_preempted([*moved, *ending.steps], self.newcomers(ending)):
            return None
        steps = [
            with_fields(step, sequence=reviewed.steps[turns[step.pod.uid]].sequence)
            for step in (*moved, *ending.steps)
        ]
        return Plan(steps, reviewed.warnings, cleared=ending.cleared)

    def finished(self, plan: Plan, *, optimal: bool) -> Plan:
        """A plan that `judge` gave, with its waves."""
        return with_fields(plan, steps=in_waves(self.world, plan.steps), optimal=optimal)

    def limited(self, looks: int) -> Callable[[], bool]:
        """The `expired` of a search inside a verdict."""
        clock = count()

        def expired() -> bool:
            over = next(clock) >= looks
            self.unsure |= over
            return over

        return expired

    def _in_order(self, moves: Sequence[Transfer]) -> list[Step] | None:
        names = self.extras.targets.names
        steps = {
            move: with_fields(self.extras.steps[move.pod.key], target=names[move.target]) for move in moves
        }

        def may_follow(done: Sequence[Transfer], move: Transfer) -> bool:
            step = steps[move]
            with ExitStack() as stack:
                for earlier in done:
                    carry_out(self.world, steps[earlier], stack)
                stack.callback(make_way(self.world, step.pod, surge=step.surge))
                return self.world.misfit(step.replacement or step.pod, names[move.target]) is None

        new = [step.replacement for step in steps.values() if step.replacement]
        plain = not any(map(self.world.depends_on_neighbours, new))
        ordered = in_order(self._free, moves, self.limited(_MOST_ORDERS), None if plain else may_follow)
        return None if ordered is None else [steps[move] for move in ordered]

    def _is_preempted(self, steps: Sequence[Step], newcomers: Sequence[PodInfo]) -> bool:
        lowest = min((step.replacement.priority for step in steps if step.replacement), default=None)
        rivals = [] if lowest is None else preemption.contenders(self.world, lowest)

        def preempts(rival: PodInfo) -> bool:
            with ExitStack() as stack:
                for pod in newcomers:
                    stack.callback(self.world.put(pod))
                return bool(preemption.ways_around(self.world, [rival], steps))

        return any(preempts(rival) and self._is_stuck(rival) for rival in rivals)

    def _is_stuck(self, rival: PodInfo) -> bool:
        if rival.uid not in self._stuck:
            self._stuck[rival.uid] = preemption.is_stuck(self.world, rival)
        return self._stuck[rival.uid]


class ForOnePod(Referee):
    def __init__(self, extras: Extras, free: Sequence[Row], pod: PodInfo) -> None:
        super().__init__(extras, free, [pod])
        self._pod = pod

    def ending(self, plan: Shift, moved: Sequence[Step]) -> Plan | None:
        node = self.extras.targets.names[plan.nodes[0]]
        return None if self.world.misfit(self._pod, node) else Plan([], cleared=(node,))

    def newcomers(self, ending: Plan) -> Sequence[PodInfo]:
        return [replace(self._pod, node=ending.cleared[0])]

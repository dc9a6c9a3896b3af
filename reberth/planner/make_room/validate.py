"""Holds a plan that is right by the numbers against every other rule, in each state on its way."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace as with_fields
from itertools import count

from msgspec.structs import replace

from reberth.model.pod import PodInfo
from reberth.planner.assignment import preemption
from reberth.planner.assignment.waves import carry_out, in_waves
from reberth.planner.eligibility.detached import make_way
from reberth.planner.make_room.candidates import Extras
from reberth.planner.result import Plan, PlannedMove
from reberth.solver.min_moves import Mover, Resident, Rules, Shift, Transfer, in_order
from reberth.solver.packing.problem import Row

_MOST_ORDERS = 300


class Referee(Rules[Plan]):
    """The extras move first. `ending` then says whether what they moved for has come about."""

    def __init__(self, extras: Extras, free: Sequence[Row], wanting: Sequence[PodInfo]) -> None:
        self.extras, self.snapshot = extras, extras.snapshot
        self._free, self._wanting = free, wanting
        self._stuck: dict[str, bool] = {}

    def ending(self, plan: Shift, moved: Sequence[PlannedMove]) -> Plan | None:
        """The steps that follow the extras', and the cleared nodes. In the world the extras have moved."""
        cleared = sorted({relocation.pod.node for relocation in plan.moves}.intersection(plan.emptied))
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
        new = [*self._wanting, *filter(None, (self.extras.moves[pod.key].replacement for pod in moved))]
        return [other for pod in new for other in self.extras.neighbours(pod)]

    def judge(self, plan: Shift) -> Plan | None:
        reviewed = self.extras.review(relocation.pod.key for relocation in plan.moves)
        turns = {move.pod.uid: turn for turn, move in enumerate(reviewed.moves)}
        moved = self._in_order(sorted(plan.moves, key=lambda relocation: turns[relocation.pod.key]))
        if moved is None:
            return None
        with ExitStack() as stack:
            for move in moved:
                carry_out(self.snapshot, move, stack)
            ending = self.ending(plan, moved)
        if ending is None or self._is_preempted([*moved, *ending.moves], self.newcomers(ending)):
            return None
        moves = [
            with_fields(move, sequence=reviewed.moves[turns[move.pod.uid]].sequence)
            for move in (*moved, *ending.moves)
        ]
        return Plan(moves, reviewed.warnings, cleared=ending.cleared)

    def finished(self, plan: Plan, *, optimal: bool) -> Plan:
        """A plan that `judge` gave, with its waves."""
        return with_fields(plan, moves=in_waves(self.snapshot, plan.moves), optimal=optimal)

    def limited(self, looks: int) -> Callable[[], bool]:
        """The `expired` of a search inside a verdict."""
        clock = count()

        def expired() -> bool:
            over = next(clock) >= looks
            self.unsure |= over
            return over

        return expired

    def _in_order(self, relocations: Sequence[Transfer]) -> list[PlannedMove] | None:
        names = self.extras.targets.names
        moves = {
            relocation: with_fields(self.extras.moves[relocation.pod.key], target=names[relocation.target])
            for relocation in relocations
        }

        def may_follow(done: Sequence[Transfer], relocation: Transfer) -> bool:
            move = moves[relocation]
            with ExitStack() as stack:
                for earlier in done:
                    carry_out(self.snapshot, moves[earlier], stack)
                stack.callback(make_way(self.snapshot, move.pod, surge=move.surge))
                return self.snapshot.misfit(move.replacement or move.pod, names[relocation.target]) is None

        new = [move.replacement for move in moves.values() if move.replacement]
        plain = not any(map(self.snapshot.depends_on_neighbours, new))
        ordered = in_order(self._free, relocations, self.limited(_MOST_ORDERS), None if plain else may_follow)
        return None if ordered is None else [moves[relocation] for relocation in ordered]

    def _is_preempted(self, moves: Sequence[PlannedMove], newcomers: Sequence[PodInfo]) -> bool:
        lowest = min((move.replacement.priority for move in moves if move.replacement), default=None)
        rivals = [] if lowest is None else preemption.contenders(self.snapshot, lowest)

        def preempts(rival: PodInfo) -> bool:
            with ExitStack() as stack:
                for pod in newcomers:
                    stack.callback(self.snapshot.put(pod))
                return bool(preemption.ways_around(self.snapshot, [rival], moves))

        return any(preempts(rival) and self._is_stuck(rival) for rival in rivals)

    def _is_stuck(self, rival: PodInfo) -> bool:
        if rival.uid not in self._stuck:
            self._stuck[rival.uid] = preemption.is_stuck(self.snapshot, rival)
        return self._stuck[rival.uid]


class ForOnePod(Referee):
    def __init__(self, extras: Extras, free: Sequence[Row], pod: PodInfo) -> None:
        super().__init__(extras, free, [pod])
        self._pod = pod

    def ending(self, plan: Shift, moved: Sequence[PlannedMove]) -> Plan | None:
        node = self.extras.targets.names[plan.nodes[0]]
        return None if self.snapshot.misfit(self._pod, node) else Plan([], cleared=(node,))

    def newcomers(self, ending: Plan) -> Sequence[PodInfo]:
        return [replace(self._pod, node=ending.cleared[0])]

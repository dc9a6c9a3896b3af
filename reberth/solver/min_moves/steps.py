"""Joins the moves of a draft into steps, and finds early the groups that wait for each other's room."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from reberth.solver.min_moves.draft import Draft, PendingPod
from reberth.solver.min_moves.problem import Arrival, Group, Relocation, RunningPod, Step
from reberth.solver.min_moves.rows import fits, plus
from reberth.solver.packing.problem import Row


def steps_of(placed: Sequence[tuple[PendingPod, int]]) -> list[Step]:
    """Returns a step for each pod that moves alone, and for each group of which a running pod moves."""
    moves: dict[Group | str, list[Relocation]] = defaultdict(list)
    arrivals: dict[Group | str, list[Arrival]] = defaultdict(list)
    for (needs, who), node in placed:
        if isinstance(who, RunningPod):
            moves[needs.group or who.key].append(Relocation(who, needs.size, node))
        elif needs.group:
            arrivals[needs.group].append(Arrival(who, needs.size, node))
    steps = (
        Step(tuple(sorted(own, key=lambda move: move.pod.key)), tuple(sorted(arrivals.get(key, ()))))
        for key, own in moves.items()
    )
    return sorted(steps, key=lambda step: step.moves[0].pod.key)


def is_deadlocked(
    draft: Draft, free: Sequence[Row], may_leave: Callable[[int], Iterable[RunningPod]]
) -> bool:
    """True if some steps each need room that only another of them frees, whichever pods leave later.

    `may_leave` gives a node's pods that leave in the draft, or still could.
    """
    waiting: dict[Group | RunningPod, dict[int, Row]] = defaultdict(dict)
    for (needs, who), node in draft.placed:
        if not isinstance(step := needs.group or who, int):
            load = waiting[step]
            load[node] = plus(load[node], needs.size) if node in load else needs.size

    def step_of(pod: RunningPod) -> Group | RunningPod:
        return (draft.leaving[pod].group if pod in draft.leaving else draft.prepaid.get(pod)) or pod

    def could_fit(node: int, need: Row) -> bool:
        room = free[node]
        for pod in () if fits(need, room) else may_leave(node):
            if step_of(pod) not in waiting:
                room = plus(room, pod.size)
        return fits(need, room)

    while ready := [step for step, load in waiting.items() if all(map(could_fit, load, load.values()))]:
        for step in ready:
            del waiting[step]
    return bool(waiting)

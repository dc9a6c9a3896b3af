"""Orders steps so that each has room before its old pods go. There is no such order for a swap."""

from collections.abc import Callable, Iterable, Sequence

from reberth.solver.min_moves.problem import Arrival, Relocation, Step
from reberth.solver.min_moves.rows import fits, minus, plus
from reberth.solver.packing.problem import Row
from reberth.solver.result import Expired, Unsolved

MayFollow = Callable[[Sequence[Step], Step], bool]


def in_order(
    free: Sequence[Row], steps: Sequence[Step], expired: Expired, may_follow: MayFollow | None = None
) -> tuple[Step, ...] | Unsolved:
    """Orders the steps so that each target has room in its turn, near the given order, or says why not."""
    loads = [_by_target((*step.moves, *step.arrivals)) for step in steps]
    room = {node: free[node] for load in loads for node in load}
    done: list[Step] = []
    dead_ends: set[tuple[int, ...]] = set()
    failure = Unsolved.INFEASIBLE

    def harmless(target: int, left: Sequence[int]) -> bool:
        """True if the target has room for all moves to it, so that making one first harms no other."""
        needs = (loads[position][target] for position in left if target in loads[position])
        return fits(tuple(map(sum, zip(*needs, strict=True))), room[target])

    def extend(left: tuple[int, ...]) -> bool:
        nonlocal failure
        if not left:
            return True
        if left in dead_ends:
            return False
        if expired():
            failure = Unsolved.OUT_OF_TIME
            return False
        for position in left:
            step, load = steps[position], loads[position]
            if not all(fits(need, room[target]) for target, need in load.items()):
                continue
            if may_follow and not may_follow(done, step):
                continue
            before = room.copy()
            for target, need in load.items():
                room[target] = minus(room[target], need)
            for pod in (move.pod for move in step.moves if move.pod.node in room):
                room[pod.node] = plus(room[pod.node], pod.size)
            done.append(step)
            if extend(tuple(other for other in left if other != position)):
                return True
            done.pop()
            room.update(before)
            if may_follow is None and all(harmless(target, left) for target in load):
                break
        dead_ends.add(left)
        return False

    return tuple(done) if extend(tuple(range(len(steps)))) else failure


def _by_target(moves: Iterable[Relocation | Arrival]) -> dict[int, Row]:
    load: dict[int, Row] = {}
    for _, need, target in moves:
        load[target] = plus(load[target], need) if target in load else need
    return load

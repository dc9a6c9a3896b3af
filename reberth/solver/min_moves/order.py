"""Orders moves so that each has room before its old pod goes. There is no such order for a swap."""

from collections.abc import Callable, Sequence

from reberth.solver.min_moves.problem import Relocation
from reberth.solver.min_moves.rows import fits, minus, plus
from reberth.solver.packing.problem import Row
from reberth.solver.result import Expired, Unsolved

MayFollow = Callable[[Sequence[Relocation], Relocation], bool]


def in_order(
    free: Sequence[Row], moves: Sequence[Relocation], expired: Expired, may_follow: MayFollow | None = None
) -> tuple[Relocation, ...] | Unsolved:
    """Orders the moves so that each target has room in its turn, near the given order, or says why not."""
    room = {node: free[node] for move in moves for node in (move.pod.node, move.target)}
    done: list[Relocation] = []
    dead_ends: set[tuple[int, ...]] = set()
    failure = Unsolved.INFEASIBLE

    def harmless(move: Relocation, left: Sequence[int]) -> bool:
        """True if the target has room for all moves to it, so that making this one first harms no other."""
        needs = (moves[position].need for position in left if moves[position].target == move.target)
        return fits(tuple(map(sum, zip(*needs, strict=True))), room[move.target])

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
            move = moves[position]
            source, target = move.pod.node, move.target
            if not fits(move.need, room[target]) or (may_follow and not may_follow(done, move)):
                continue
            before = room[source], room[target]
            room[source], room[target] = plus(room[source], move.pod.size), minus(room[target], move.need)
            done.append(move)
            if extend(tuple(other for other in left if other != position)):
                return True
            done.pop()
            room[source], room[target] = before
            if may_follow is None and harmless(move, left):
                break
        dead_ends.add(left)
        return False

    return tuple(done) if extend(tuple(range(len(moves)))) else failure

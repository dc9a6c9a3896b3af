"""Where a node's pods can all go: the exact search, in names rather than positions."""

from collections.abc import Iterable, Sequence
from time import monotonic

from reberth.manager.errors import SearchTimeout
from reberth.manager.sizes import largest_first, row
from reberth.model.ledger import Slot
from reberth.model.resources import GPU
from reberth.solver.min_moves import Found, Goal, Mover, Resident, Rules, Shift, shift
from reberth.solver.packing import Impossible, Packed, Problem, pack


def search_moves(
    source: Slot, others: Iterable[Slot], seconds: float, max_extra_moves: int = 0
) -> dict[str, str] | None:
    """Each pod's new node, in move order. None when it is proven that they do not all fit."""
    deadline = monotonic() + seconds

    def expired() -> bool:
        return monotonic() >= deadline

    pods = sorted(source.pods.values(), key=largest_first)
    targets = sorted(others, key=lambda slot: slot.node.name)
    names = [slot.node.name for slot in targets]
    free, needs = [row(slot.free) for slot in targets], [row(pod.requests) for pod in pods]
    outcome = pack(Problem(free, needs), expired)
    if isinstance(outcome, Packed):
        return {pod.name: names[node] for pod, node in zip(pods, outcome.nodes, strict=True)}
    is_proven = isinstance(outcome, Impossible)
    if is_proven and max_extra_moves:
        found = shift(Goal(free, [Mover(need) for need in needs]), _AnyPod(targets), max_extra_moves, expired)
        if isinstance(found, Found):
            extras = {move.pod.key: names[move.target] for move in found.plan.moves}
            return extras | {pod.name: names[node] for pod, node in zip(pods, found.plan.nodes, strict=True)}
        is_proven = isinstance(found, Impossible)
    if is_proven:
        return None
    raise SearchTimeout(
        f"node {source.node.name!r}: no placement of its {len(pods)} pods was found or ruled out "
        f"in {seconds:g} s; raise time_limit"
    )


class _AnyPod(Rules[Shift]):
    """Here every pod may move, and room is the only rule."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self._slots = slots

    def residents(self, node: int) -> Sequence[Resident]:
        pods = self._slots[node].pods.values()
        return [Resident(row(pod.requests), pod.name, node, pod.requests.get(GPU, 0)) for pod in pods]

    def mover(self, pod: Resident) -> Mover:
        return Mover(pod.size)

    def judge(self, plan: Shift) -> Shift:
        return plan
